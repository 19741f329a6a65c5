"""Builds zones, and the first space of a search."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from fenpde.arrays import Floats
from fenpde.features.blocks import Block, Joined
from fenpde.features.singular import Enrichment, Site
from fenpde.features.waves import draw_frequencies, least_degree, wave_count, waves
from fenpde.solution import Solution
from fenpde.solvers.collocation import System, Window
from fenpde.solvers.survey import Survey
from fenpde.solvers.zone import Zone
from fenpde.space.expansion import Space
from fenpde.space.partition import Cut, Tree

FINEST = 3e-15  # the precision of features that lose nothing but rounding


class Planner:
    def __init__(self, system: System, survey: Survey, rng: np.random.Generator) -> None:
        self.system, self.survey, self.rng = system, survey, rng
        self.layouts = system.model.layouts
        self.precision = FINEST

    def count(self, layout: int, degrees: Floats) -> int:
        """The columns of a zone's waves."""
        return wave_count(degrees, self.precision) * len(self.layouts[layout].components)

    def most_columns(self, layout: int, alone: bool) -> float:
        """The size past which two zones cost less than one. Joins cost more in more dimensions."""
        dimension, components = len(self.layouts[layout].axes), len(self.layouts[layout].components)
        if dimension == 1:
            return (120 if alone and components == 1 else 64) * components
        if dimension == 2:
            return (2000 if alone else 1100) * components**0.5
        return (6000 if alone else 3500) * components**0.5 if dimension <= 4 else np.inf

    def modest_degree(self, layout: int) -> float:
        """A degree at which a zone is cheap, yet a smooth function converges."""
        dimension = len(self.layouts[layout].axes)
        least = least_degree(self.precision)
        if dimension <= 3:
            return (0, least + 10, least + 2, least - 2)[dimension]
        degree = 2.0
        while wave_count(np.full(dimension, degree + 0.5), self.precision) < 500:
            degree += 0.5
        return degree

    def window_degree(self, layout: int) -> float:
        """The degree in time with which a window starts. Tiny problems can afford long ones."""
        return (2.2 if len(self.layouts[layout].axes) == 1 else 1.2) * self.modest_degree(layout)

    def resumed(self, solution: Solution) -> Space | None:
        return None

    def zone(
        self,
        layout: int,
        lower: Floats,
        upper: Floats,
        degrees: Floats,
        levels: Mapping[Site, int] | None = None,
        before: tuple[Floats, float] | None = None,
        frequencies: Floats | None = None,
        directions: Floats | None = None,
    ) -> Zone:
        """`levels` asks for singular features; those that cannot serve this box are left out."""
        if frequencies is None:
            frequencies = draw_frequencies(degrees, self.precision, self.rng)
        smooth = waves(frequencies, lower, upper)
        enrichments: list[Enrichment] = []
        for site, level in (levels or {}).items():
            if enrichment := site.enrich(lower, upper, degrees, level, self.precision):
                enrichments.append(enrichment)
        bases: list[Block] = [
            Joined((smooth, *(e.blocks[component] for e in enrichments))) if enrichments else smooth
            for component in self.layouts[layout].components
        ]
        wavenumbers = np.maximum(degrees, 2) / np.where(upper > lower, upper - lower, 1.0)
        return Zone(
            lower,
            upper,
            tuple(bases),
            degrees=degrees,
            wavenumbers=wavenumbers,
            waves=smooth.native.size,
            oversampling=1.4 if directions is None else 2.0,
            enrichments=tuple(enrichments),
            before=before,
            directions=directions,
        )

    def first_space(self, window: Window | None) -> Space:
        trees = []
        for index, layout in enumerate(self.layouts):
            lower, upper = layout.domain.lower.copy(), layout.domain.upper.copy()
            if window:
                lower[window.axis], upper[window.axis] = window.start, window.stop
            cuts = [
                (axis, position)
                for axis, position in self.survey.breaks
                if layout.is_full and not (window and axis == window.axis)
            ]
            trees.append(self._first_tree(index, lower, upper, cuts, window, alone=not cuts))
        return Space(tuple(trees), self.system.homes)

    def _first_tree(
        self,
        layout: int,
        lower: Floats,
        upper: Floats,
        cuts: Sequence[tuple[int, float]],
        window: Window | None,
        alone: bool,
    ) -> Tree:
        cuts = [(a, position) for a, position in cuts if lower[a] < position < upper[a]]
        degrees = np.zeros(len(lower))
        axes = list(self.layouts[layout].axes)
        if axes:
            # The operator's own waves are resolved from the start, so no resonance goes unseen.
            natural = self.survey.wavenumbers * (upper - lower) / 2 * self.layouts[layout].is_full
            degrees[axes] = np.maximum(
                self.modest_degree(layout), 1.25 * natural[axes] + 8 * (natural[axes] > 3)
            )
        if cuts:
            axis, position = cuts[len(cuts) // 2]
        elif self.count(layout, degrees) > self.most_columns(layout, alone):
            spatial = degrees * (np.arange(len(degrees)) != window.axis) if window else degrees
            axis = int(np.argmax(spatial))
            position = (lower[axis] + upper[axis]) / 2
            if spatial[axis] <= self.modest_degree(layout) or self._is_tiny(layout, lower, upper):
                return self.zone(layout, lower, upper, np.minimum(degrees, 48))
        else:
            return self.zone(layout, lower, upper, degrees)
        trees = [
            self._first_tree(layout, *box, cuts, window, alone=False)
            for box in self.halves(layout, lower, upper, axis, position)
        ]
        return Cut(axis, position, *trees) if len(trees) == 2 else trees[0]

    def _is_tiny(self, layout: int, lower: Floats, upper: Floats) -> bool:
        """Keeps a huge wavenumber from building zones without end before the budget is asked."""
        domain = self.layouts[layout].domain
        return bool(np.prod((upper - lower) / (domain.upper - domain.lower)) < 1e-3)

    def halves(
        self, layout: int, lower: Floats, upper: Floats, axis: int, position: float
    ) -> list[tuple[Floats, Floats]]:
        """The boxes around the domain on each side of a cut."""
        below, above = upper.copy(), lower.copy()
        below[axis] = above[axis] = position
        domain = self.layouts[layout].domain
        return [box for box in (domain.clip(lower, below), domain.clip(above, upper)) if box]
