"""Builds zones, and the first space of a search."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from fenpde.arrays import Floats
from fenpde.features.blocks import Block, Joined
from fenpde.features.onset import Onset
from fenpde.features.singular import Enrichment, Site
from fenpde.features.waves import draw_frequencies, least_degree, wave_count, waves
from fenpde.geometry import spread
from fenpde.solution import Solution
from fenpde.solvers.budget import Exhausted
from fenpde.solvers.collocation import System, Window
from fenpde.solvers.survey import Survey
from fenpde.solvers.zone import Zone
from fenpde.space.expansion import Space
from fenpde.space.partition import Cut, Patch, Tree, graft, leaves

FINEST = 3e-15  # the precision of features that lose nothing but rounding
# By dimension, the columns whose solve costs about as much as a round with the fewest.
_CHEAP = {1: 200, 2: 700, 3: 900}


class Planner:
    def __init__(self, system: System, survey: Survey, rng: np.random.Generator) -> None:
        self.system, self.survey, self.rng = system, survey, rng
        self.layouts = system.model.layouts
        self.tol = self.precision = FINEST
        self.onsets: list[Onset] = []

    def count(self, layout: int, degrees: Floats) -> int:
        """The columns of a zone's waves."""
        return wave_count(degrees, self.precision) * len(self.layouts[layout].components)

    def most_columns(self, layout: int, alone: bool, marching: bool = False) -> float:
        """The size past which two zones cost less than one. Joins cost more in more dimensions."""
        own = self.layouts[layout]
        dimension, components = len(own.axes), len(own.components)
        if dimension == 1:
            # High derivatives amplify rounding by a high power of the degree.
            is_roomy = alone and components == 1 and self.system.model.orders.max() <= 2
            return (200 if is_roomy else 76) * components
        if dimension > 4:
            return np.inf
        lone, joined, windowed = (1800, 850, 600) if dimension == 2 else (6000, 3500, 3000)
        most = (windowed if marching else lone if alone else joined) * components**0.5
        return float(most * self.leverage(alone))

    def leverage(self, alone: bool) -> float:
        """How many times as many columns mirrors allow, for the same cost."""
        return self.survey.mirrors.images ** (2 / 3) if alone and self.survey.mirrors else 1.0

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

    def resumed(self, solution: Solution) -> Space | None:
        """Zones like those of an earlier solution on the same domains, if it has any."""
        trees = solution.expansion.space.trees
        same = (
            solution.scope.coordinates == self.system.model.coordinates
            and solution.domains == tuple(layout.domain.solid for layout in self.layouts)
        )
        planned = all(isinstance(p, Zone) and p.is_regular for tree in trees for p in leaves(tree))
        if not (same and planned) or self.survey.breaks or self.system.point_loads:
            return None

        def again(layout: int, zone: Patch) -> Zone:
            assert isinstance(zone, Zone)
            earlier = {site.centre.tobytes(): level for site, level in zone.levels.items()}
            sites = self.survey.sites_near(layout, zone.lower, zone.upper) if earlier else []
            levels = {
                s: earlier[s.centre.tobytes()] for s in sites if s.centre.tobytes() in earlier
            }
            alone = zone is trees[layout]
            return self.zone(layout, zone.lower, zone.upper, zone.degrees, levels, alone=alone)

        return Space(
            tuple(graft(t, functools.partial(again, i)) for i, t in enumerate(trees)),
            self.system.homes,
        )

    def zone(
        self,
        layout: int,
        lower: Floats,
        upper: Floats,
        degrees: Floats,
        levels: Mapping[Site, int] | None = None,
        frequencies: Floats | None = None,
        directions: Floats | None = None,
        alone: bool = False,
    ) -> Zone:
        """`levels` asks for singular features; those that cannot serve this box are left out."""
        is_regular, mirrors = frequencies is None, self.survey.mirrors if alone else None
        if frequencies is None:
            frequencies = draw_frequencies(degrees, self.precision, self.rng)
        if mirrors:
            frequencies = mirrors.symmetric_frequencies(frequencies)
            levels = levels and self.survey.with_images(levels)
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
            oversampling=2.0
            if directions is not None
            else self._oversampling(layout, lower, upper),
            enrichments=tuple(enrichments),
            onsets=tuple(o for o in self.onsets if 0 <= lower[o.time_axis] - o.time < o.duration),
            is_regular=is_regular,
            directions=directions,
            mirrors=mirrors,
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
            if not window and layout.is_full:
                cuts = sorted(cuts + self._layer_cuts())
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
        degrees = self._first_degrees(layout, lower, upper, window, alone)
        if cuts:
            axis, position = cuts[len(cuts) // 2]
        elif self.count(layout, degrees) > self.most_columns(layout, alone):
            spatial = degrees * (np.arange(len(degrees)) != window.axis) if window else degrees
            axis = int(np.argmax(spatial))
            position = (lower[axis] + upper[axis]) / 2
            if spatial[axis] <= self.modest_degree(layout) or self._is_tiny(layout, lower, upper):
                return self.zone(layout, lower, upper, np.minimum(degrees, 48))
        else:
            sites = self.survey.sites_near(layout, lower, upper) if self.system.point_loads else []
            levels = {site: 0 for site in sites if site.is_certain}
            return self.zone(layout, lower, upper, degrees, levels, alone=alone)
        return self.cut(
            layout,
            lower,
            upper,
            axis,
            position,
            lambda low, high: self._first_tree(layout, low, high, cuts, window, alone=False),
        )

    def _first_degrees(
        self, layout: int, lower: Floats, upper: Floats, window: Window | None, alone: bool
    ) -> Floats:
        model, own, modest = self.system.model, self.layouts[layout], self.modest_degree(layout)
        degrees = np.zeros(len(lower))
        degrees[list(own.axes)] = modest
        if not own.is_full:
            return degrees
        # The operator's own waves are resolved from the start, so no resonance goes unseen.
        natural = self.survey.wavenumbers * (upper - lower) / 2
        degrees = np.maximum(degrees, 1.25 * natural + 8 * (natural > 3))
        if len(lower) == 1 and model.orders.max() <= 2 and not model.has_data:
            # On a line, a round costs far more in Python than twice the features do.
            degrees = np.maximum(degrees, np.maximum(2 * modest, 1.5 * natural + 10))
        is_cut = len(lower) == 1 and model.linear and not window  # if the data ask for it
        # Newton's first steps are best taken with few features.
        is_trusted = is_cut or (alone and (model.linear or len(lower) == 1))
        expected = self.expected(lower, upper) if is_trusted else None
        if expected is None:
            return degrees
        raised = np.maximum(degrees, expected)
        # A first round that costs little may show that far fewer features will do.
        cheap = _CHEAP[len(lower)] * self.leverage(alone) * len(own.components) ** 0.5
        return raised if is_cut or self.count(layout, raised) < cheap else degrees

    def expected(self, lower: Floats, upper: Floats) -> Floats | None:
        """The degrees that the data need in a box, if that is known."""
        return self.survey.forecast.degrees(lower, upper, self.tol)

    def _layer_cuts(self) -> list[tuple[int, float]]:
        """Where the boundary layers that an equation on an interval can form have died out."""
        model, (low, high) = self.system.model, self.survey.end_rates
        depth, length = -math.log(self.precision), float(model.upper[0] - model.lower[0])
        ends = (model.lower[0], low, 1), (model.upper[0], high, -1)
        return [
            (0, float(end + inward * min(depth / rate, 0.3 * length)))
            for end, rate, inward in ends
            if 1.3 * depth < rate * length < 1e11
        ]

    def _is_tiny(self, layout: int, lower: Floats, upper: Floats) -> bool:
        """Keeps a huge wavenumber from building zones without end before the budget is asked."""
        domain = self.layouts[layout].domain
        return bool(np.prod((upper - lower) / (domain.upper - domain.lower)) < 1e-3)

    def cut(
        self,
        layout: int,
        lower: Floats,
        upper: Floats,
        axis: int,
        position: float,
        then: Callable[[Floats, Floats], Tree],
    ) -> Tree:
        """Cuts a box, and builds each side on the box around the domain's share of it."""
        below, above = upper.copy(), lower.copy()
        below[axis] = above[axis] = position
        domain = self.layouts[layout].domain
        trees = [
            then(*box) for box in (domain.clip(lower, below), domain.clip(above, upper)) if box
        ]
        if not trees:
            raise Exhausted("a part of the domain is too thin to find; simplify the shape")
        return Cut(axis, position, *trees) if len(trees) == 2 else trees[0]

    def _oversampling(self, layout: int, lower: Floats, upper: Floats) -> float:
        """Interior points for each wave. With fewer, the residual between them began to grow."""
        domain, dimension = self.layouts[layout].domain, len(lower)
        if (
            domain.solid.is_box
            or domain.contains(lower + (upper - lower) * _unit_points(dimension)).all()
        ):
            return 1.5 if dimension == 1 else 1.25
        return 1.9 if dimension == 2 else 1.4  # a wall crosses where Chebyshev points are sparse


@functools.cache
def _unit_points(dimension: int) -> Floats:
    return np.sin(np.pi / 2 * spread(100, dimension, np.random.default_rng(0))) ** 2
