"""What can be learnt of a problem before solving it: its breaks, corners and narrow features."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fenpde.arrays import Floats
from fenpde.features.singular import Site
from fenpde.geometry import Cell, Sample
from fenpde.numeric import Program
from fenpde.problem.callables import Called
from fenpde.problem.model import Statement
from fenpde.problem.switches import changes, separate_minima, steep_arguments, switches, zoom
from fenpde.solvers.assessment import Assessment
from fenpde.solvers.collocation import Collocation, System, Window
from fenpde.solvers.equations import Batch, Stated
from fenpde.solvers.singularities import find_sites
from fenpde.solvers.sites import arrange, gather
from fenpde.solvers.symbols import natural_wavenumbers

# Points at which data that cannot be looked into are checked, by the region's dimension.
_DENSE = (1, 20_000, 160_000, 250_000)


class Survey:
    def __init__(self, system: System, rng: np.random.Generator) -> None:
        self.system, self.model, self.rng = system, system.model, rng
        self._sites: dict[int, list[Site]] = {}
        self.breaks = self._find_breaks()
        self.wavenumbers = natural_wavenumbers(
            system, self.model.interior[0].place.even_sample(16).points
        )
        self._opaque = {
            s
            for s in self.model.statements
            if s.formula.expression.has(Called, *self.model.scope.inputs.values())
        }
        self._watched = {
            s: self._narrow_features(s) for s in self.model.statements if s.place.region.dimension
        }

    def _even(self, statement: Statement, count: int, window: Window | None = None) -> Sample:
        lower, upper = self.model.lower.copy(), self.model.upper.copy()
        if window:
            axis = window.axis
            share = (window.stop - window.start) / (upper[axis] - lower[axis])
            lower[axis], upper[axis], count = window.start, window.stop, math.ceil(count * share)
        dimension = max(statement.place.region.dimension, 1)
        across = np.full(len(lower), count ** (1 / dimension))
        count = math.ceil(count / min(len(statement.place.region.parts), count) ** (dimension > 2))
        return statement.place.sample(Cell(lower, upper, across, count, False), self.rng)

    def _find_breaks(self) -> list[tuple[int, float]]:
        """The planes, normal to an axis, on which data switch or an equation's region ends."""
        model = self.model
        found: list[list[float]] = [[] for _ in model.coordinates]
        for load in self.system.plane_loads:
            found[load.axis].append(load.position)
        for statement in model.statements:
            region = statement.place.region
            if statement.is_interior and region.solid and region.solid.is_box:
                for axis in statement.place.axes:
                    found[axis] += [statement.place.lower[axis], statement.place.upper[axis]]
            # Inner switches first: they show where an outer one may have a narrow interval.
            for switch in sorted(
                switches(statement.formula.expression), key=lambda s: s.count_ops()
            ):
                symbols = switch.free_symbols
                if len(symbols) == 1 and symbols <= {*model.coordinates} and region.dimension:
                    axis = model.coordinates.index(symbol := symbols.pop())
                    ends = statement.place.lower[axis], statement.place.upper[axis]
                    plane = region.solid.plane if region.solid else None
                    if not (
                        plane
                        and not statement.is_interior
                        and region.plane_part
                        and symbol in plane.coordinates
                    ):
                        found[axis] += changes(switch, symbol, *ends, found[axis]).tolist()
        breaks = []
        for axis, positions in enumerate(found):
            last, close = model.lower[axis], 1e-12 * (model.upper[axis] - model.lower[axis])
            for position in sorted(positions):
                if last + close < position < model.upper[axis] - close:
                    breaks.append((axis, last := float(position)))
        return breaks

    def add_breaks(self, expression: Any) -> bool:
        """Takes in the breaks of more data, and says whether any is new."""
        model, before = self.model, len(self.breaks)
        for switch in switches(expression):
            if len(switch.free_symbols) == 1:
                axis = model.coordinates.index(symbol := min(switch.free_symbols))
                found = changes(switch, symbol, model.lower[axis], model.upper[axis], [])
                self.breaks = sorted({*self.breaks, *((axis, p) for p in found.tolist())})
        if len(self.breaks) > before:
            self._sites.clear()
        return len(self.breaks) > before

    def _narrow_features(self, statement: Statement) -> Sample:
        coordinates = self.model.coordinates
        arguments = {
            argument: relative
            for argument, relative in steep_arguments(statement.formula.expression)
            if argument.free_symbols and argument.free_symbols <= {*coordinates}
        }
        clouds = [Sample(np.empty((0, len(coordinates))))]
        if arguments:
            points = self._even(statement, 256).points
            values = Program(list(arguments))(
                dict(zip(coordinates, points.T, strict=True)), len(points)
            )
            for (argument, relative), value in zip(
                arguments.items(), map(np.abs, values), strict=True
            ):
                is_steep = value.max() / 100 > (value.min() if relative else 1)
                if is_steep and not argument.is_Symbol:
                    for start in separate_minima(points, value):
                        clouds += zoom(argument, statement.place, start, self.rng)
                    if not argument.is_polynomial(*coordinates) and not relative:
                        self._opaque.add(statement)  # it may have many such places
        return gather(clouds)[0]

    def _batch(self, equation: Stated, fresh: Collocation, sample: Sample) -> Batch | None:
        layouts = self.system.layouts_of(equation)
        domain = self.model.layouts[layouts[0]].domain
        sites = arrange(
            fresh.space,
            layouts,
            [(layouts[0], None, sample.subset(domain.contains(sample.points, 1e-12)))],
        )
        return Batch(equation, sites) if sites else None

    def watch(self, current: Assessment, window: Window | None, thorough: bool) -> None:
        """Adds the residual at narrow features, and if `thorough` looks for more of them."""
        for equation in self.system.stated:
            statement = equation.statement
            if statement not in self._watched:
                continue
            sample = self._watched[statement]
            if window:
                times = sample.points[:, window.axis]
                sample = sample.subset((window.start <= times) & (times <= window.stop))
            if len(sample.points) and (batch := self._batch(equation, current.fresh, sample)):
                current.include(current.measure(batch))
            if thorough and statement in self._opaque:
                count = _DENSE[min(statement.place.region.dimension, 3)]
                if not statement.formula.expression.has(
                    Called
                ):  # an operator's calls must be quick
                    count //= 8 if current.task.functions == 1 else 40
                if batch := self._batch(
                    equation, current.fresh, self._even(statement, count + 8, window)
                ):
                    before = current.local
                    current.include(current.measure(batch))
                    worst = np.argsort(-current.relative[-1])[:16]
                    missed = Sample(batch.sites.points, batch.sites.normals).subset(
                        worst[current.relative[-1][worst] > 3 * before]
                    )
                    self._watched[statement] = gather([self._watched[statement], missed])[0]

    def sites_near(self, layout: int, lower: Floats, upper: Floats) -> list[Site]:
        if layout not in self._sites:
            self._sites[layout] = find_sites(self.system, layout, self.breaks)
        return [site for site in self._sites[layout] if site.reaches(lower, upper)]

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
