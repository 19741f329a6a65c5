"""Gathers what is known before a solve: breaks, mirrors, waves and singularities."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from fenpde.arrays import Floats
from fenpde.features.singular import Site
from fenpde.problem.nodes import Nodes
from fenpde.problem.switches import changes, switches
from fenpde.rows.collocation import System
from fenpde.survey.breaks import find_breaks
from fenpde.survey.forecast import Forecast
from fenpde.survey.singularities import find_sites
from fenpde.survey.symbols import characteristic_roots
from fenpde.survey.symmetry import find_mirrors


class Survey:
    def __init__(self, system: System) -> None:
        self.system, self.model = system, system.model
        self._sites: dict[int, list[Site]] = {}
        self.breaks = find_breaks(system)
        self.mirrors = find_mirrors(system)
        self.forecast = Forecast(self.model)
        # Along each axis, the wavenumber of the operator's undamped waves.
        self.wavenumbers = np.zeros(len(self.model.lower))
        # At the two ends of an interval, how fast the operator's solutions can decay inward.
        self.end_rates = [0.0, 0.0]
        self._read_operator()

    def _read_operator(self) -> None:
        model = self.model
        orders = {sum(order) for s in model.interior for _, order in s.formula.keys}
        is_line = len(model.lower) == 1
        if len(model.functions) > 1 or not model.linear or not (is_line or 0 in orders):
            return
        if is_line:
            points = np.linspace(model.lower[0], model.upper[0], 15)[:, None]
        else:
            points = model.interior[0].place.even_sample().points
        roots = characteristic_roots(self.system, points)
        undamped = np.abs(roots.imag) * (np.abs(roots.real) < 0.1 * np.abs(roots.imag))
        # Not the very largest, which may belong to a singular point.
        self.wavenumbers = np.sort(undamped.max(axis=2))[:, len(points) * 4 // 5]
        if is_line:
            self.end_rates = [-roots[0, 0].real.min(), roots[0, -1].real.max()]

    def add_breaks(self, nodes: Nodes) -> bool:
        """Takes in the breaks of more data, and says whether any is new."""
        model, before = self.model, len(self.breaks)
        for switch in switches(nodes):
            if len(switch.free_symbols) == 1:
                axis = model.coordinates.index(symbol := min(switch.free_symbols))
                found = changes(switch, symbol, model.lower[axis], model.upper[axis], [])
                self.breaks = sorted({*self.breaks, *((axis, p) for p in found.tolist())})
        if len(self.breaks) > before:
            self._sites.clear()
        return len(self.breaks) > before

    def sites_near(self, layout: int, lower: Floats, upper: Floats) -> list[Site]:
        if layout not in self._sites:
            self._sites[layout] = find_sites(self.system, layout, self.breaks)
        return [site for site in self._sites[layout] if site.reaches(lower, upper)]

    def with_images(self, levels: Mapping[Site, int]) -> dict[Site, int]:
        """The levels, where sites that are one another's images all have the highest of theirs."""
        assert self.mirrors
        sites = self._sites[0]
        places = self.mirrors.folded(np.array([site.widen(site.centre) for site in sites]))
        alike = np.abs(places[:, None] - places).max(axis=2) < 1e-12
        highest = np.where(alike, [levels.get(site, -1) for site in sites], -1).max(axis=1)
        return {
            site: level for site, level in zip(sites, highest.tolist(), strict=True) if level >= 0
        }

    def clear_cut(
        self, layout: int, lower: Floats, upper: Floats, axis: int, share: float, reach: float = 1.0
    ) -> float:
        """A position near that share of the box, and as clear as it can be of singular points."""
        shares = share + max(reach, 0.05) * min(share, 1 - share) * np.array(
            [0, -0.2, 0.2, -0.4, 0.4, -0.6, 0.6]
        )
        size = upper[axis] - lower[axis]
        positions = lower[axis] + shares * size
        centres = [
            site.widen(site.centre)[axis]
            for site in self.sites_near(layout, lower, upper)
            if axis in site.axes and not site.radius
        ]
        clearance = np.abs(positions[:, None] - centres).min(axis=1, initial=0.099 * size)
        return float(positions[np.argmax(clearance)])
