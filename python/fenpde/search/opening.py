"""The first space of a search, from what the survey has learnt or from an earlier solution."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import numpy as np

from fenpde.arrays import Floats
from fenpde.rows.collocation import Window
from fenpde.rows.zone import Zone
from fenpde.search.planner import Planner
from fenpde.solution import Solution
from fenpde.space.expansion import Space
from fenpde.space.partition import Patch, Tree, graft, leaves
from fenpde.survey.breaks import Plane

# By dimension, the columns whose solve costs about twice as much as one with the fewest.
_CHEAP = {1: 200, 2: 700, 3: 900}


def first_space(planner: Planner, window: Window | None = None) -> Space:
    trees = (_Opening(planner, layout, window).tree() for layout in range(len(planner.layouts)))
    return Space(tuple(trees), planner.system.homes)


def resumed_space(planner: Planner, solution: Solution) -> Space | None:
    """Zones like those of an earlier solution on the same domains, if it has any."""
    trees, system, survey = solution.expansion.space.trees, planner.system, planner.survey
    domains = tuple(layout.domain.solid for layout in planner.layouts)
    same = solution.scope.coordinates == system.model.coordinates and solution.domains == domains
    planned = all(isinstance(p, Zone) and p.is_regular for tree in trees for p in leaves(tree))
    if not (same and planned) or survey.breaks or system.point_loads:
        return None

    def again(layout: int, zone: Patch) -> Zone:
        assert isinstance(zone, Zone)
        earlier = {site.centre.tobytes(): level for site, level in zone.levels.items()}
        sites = survey.sites_near(layout, zone.lower, zone.upper) if earlier else []
        levels = {s: earlier[s.centre.tobytes()] for s in sites if s.centre.tobytes() in earlier}
        alone = zone is trees[layout]
        return planner.zone(layout, zone.lower, zone.upper, zone.degrees, levels, alone=alone)

    resumed = (graft(tree, functools.partial(again, i)) for i, tree in enumerate(trees))
    return Space(tuple(resumed), system.homes)


def _middle_first(planes: list[Plane]) -> list[Plane]:
    """The order of cutting that gives a balanced tree."""
    if not planes:
        return []
    half = len(planes) // 2
    return [planes[half], *_middle_first(planes[:half]), *_middle_first(planes[half + 1 :])]


class _Opening:
    """The first tree of one layout."""

    def __init__(self, planner: Planner, index: int, window: Window | None) -> None:
        self._planner, self._index, self._window = planner, index, window
        self._survey, self._model = planner.survey, planner.system.model
        self._layout, self._modest = planner.layouts[index], planner.modest_degree(index)

    def tree(self) -> Tree:
        window, domain = self._window, self._layout.domain
        lower, upper = domain.lower.copy(), domain.upper.copy()
        planes = _middle_first(self._survey.breaks) if self._layout.is_full else []
        if window:
            lower[window.axis], upper[window.axis] = window.start, window.stop
            planes = [p for p in planes if p[0] != window.axis]
        elif self._layout.is_full:
            planes = planes + self._behind_layers()
        return self._divided(lower, upper, planes, alone=not planes)

    def _behind_layers(self) -> list[Plane]:
        """Where the boundary layers that an equation on an interval can form have died out."""
        start, stop = self._model.lower[0], self._model.upper[0]
        depth, length = -math.log(self._planner.precision), stop - start
        ends = zip((start, stop), (1, -1), self._survey.end_rates, strict=True)
        return [
            (0, float(end + inward * min(depth / rate, 0.3 * length)))
            for end, inward, rate in ends
            if 1.3 * depth < rate * length < 1e11
        ]

    def _divided(self, lower: Floats, upper: Floats, planes: Sequence[Plane], alone: bool) -> Tree:
        planner, index, window = self._planner, self._index, self._window
        planes = [(axis, at) for axis, at in planes if lower[axis] < at < upper[axis]]
        if planes:
            axis, position = planes[0]
        else:
            degrees = self._degrees(lower, upper, alone)
            if planner.count(index, degrees) <= planner.most_columns(index, alone):
                is_singular = planner.system.point_loads or (planner.onsets and len(lower) == 2)
                sites = self._survey.sites_near(index, lower, upper) if is_singular else []
                levels = {site: 0 for site in sites if site.is_certain}
                return planner.zone(index, lower, upper, degrees, levels, alone=alone)
            spatial = degrees * (np.arange(len(degrees)) != window.axis) if window else degrees
            axis = int(np.argmax(spatial))
            position = (lower[axis] + upper[axis]) / 2
            if spatial[axis] <= self._modest or self._is_tiny(lower, upper):
                return planner.zone(index, lower, upper, np.minimum(degrees, 48))
        side = functools.partial(self._divided, planes=planes, alone=False)
        return planner.cut(index, lower, upper, axis, position, side)

    def _is_tiny(self, lower: Floats, upper: Floats) -> bool:
        """Keeps a huge wavenumber from building zones without end before the budget is asked."""
        domain = self._layout.domain
        return bool(np.prod((upper - lower) / (domain.upper - domain.lower)) < 1e-3)

    def _degrees(self, lower: Floats, upper: Floats, alone: bool) -> Floats:
        model, is_line = self._model, len(lower) == 1
        degrees = np.zeros(len(lower))
        degrees[list(self._layout.axes)] = self._modest
        if not self._layout.is_full:
            return degrees
        # The operator's own waves are resolved from the start, so no resonance goes unseen.
        natural = self._survey.wavenumbers * (upper - lower) / 2
        degrees = np.maximum(degrees, 1.25 * natural + 8 * (natural > 3))
        if is_line and model.orders.max() <= 2 and not model.has_data:
            # On a line, a round costs far more in Python than twice the features do.
            degrees = np.maximum(degrees, np.maximum(2 * self._modest, 1.5 * natural + 10))
        return self._for_data(lower, upper, degrees, alone)

    def _for_data(self, lower: Floats, upper: Floats, degrees: Floats, alone: bool) -> Floats:
        planner, is_linear, is_line = self._planner, self._model.linear, len(lower) == 1
        may_cut = is_line and is_linear and not self._window
        # Newton's first steps are best taken with few features.
        is_wanted = may_cut or (alone and (is_linear or is_line))
        if not is_wanted or (expected := planner.expected(lower, upper)) is None:
            return degrees
        raised = np.maximum(degrees, expected)
        # Before a costly round, a cheap one may show that far fewer features will do.
        cheap = _CHEAP[len(lower)] * planner.leverage(alone) * len(self._layout.components) ** 0.5
        return raised if may_cut or planner.count(self._index, raised) < cheap else degrees
