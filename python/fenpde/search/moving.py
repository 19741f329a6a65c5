"""Moves one time window's zones into the next, coarser where they were finer than needed."""

from __future__ import annotations

import functools
import math

import numpy as np

from fenpde.arrays import Floats
from fenpde.attempt.assessment import Assessment
from fenpde.rows.collocation import Window
from fenpde.rows.zone import Zone, all_zones
from fenpde.search.planner import Planner
from fenpde.search.profile import Profile, profiles
from fenpde.space.expansion import Space
from fenpde.space.partition import Cut, Tree


def headroom(planner: Planner, current: Assessment, axis: int) -> float:
    """How much longer a window could be before its degree in time makes a zone too large."""
    ratios = [math.inf]
    for zone, layout in all_zones(current.fresh.space).items():
        if zone.degrees[axis] > 1.3 * planner.modest_degree(layout):
            most = planner.most_columns(layout, alone=bool(zone.mirrors), marching=True)
            ratios.append(max(0.9 * most / planner.count(layout, zone.degrees), 1.0))
    return min(ratios)


def moved_space(planner: Planner, earlier: Assessment, window: Window, spare: float) -> Space:
    """A zone whose residual was below `spare` had features to spare."""
    mover, space = _Mover(planner, earlier, window, spare), earlier.fresh.space
    return Space(tuple(map(mover.moved, range(len(space.trees)), space.trees)), space.homes)


class _Mover:
    def __init__(self, planner: Planner, earlier: Assessment, window: Window, spare: float) -> None:
        self._planner, self._earlier, self._window, self._spare = planner, earlier, window, spare

    @functools.cached_property
    def _profiles(self) -> dict[Zone, Profile]:
        zones = list(all_zones(self._earlier.fresh.space))
        return profiles(self._earlier, zones, self._window.axis)

    def moved(self, layout: int, tree: Tree) -> Tree:
        if isinstance(tree, Zone):
            return self._zone(layout, tree, tree, self._degrees(layout, tree))
        assert isinstance(tree, Cut)
        return self._merged(layout, tree) or Cut(
            tree.axis, tree.position, self.moved(layout, tree.low), self.moved(layout, tree.high)
        )

    def _merged(self, layout: int, cut: Cut) -> Zone | None:
        """One zone in place of two that have nothing left to resolve."""
        low, high, residuals = cut.low, cut.high, self._earlier.by_zone
        if not (isinstance(low, Zone) and isinstance(high, Zone)) or low.levels or high.levels:
            return None
        is_break = (cut.axis, cut.position) in self._planner.survey.breaks
        is_busy = max(residuals[low], residuals[high]) >= 3 * self._spare
        if is_break or is_busy:
            return None
        degrees = np.maximum(self._degrees(layout, low), self._degrees(layout, high))
        if degrees[cut.axis] >= 1.15 * self._planner.modest_degree(layout):
            return None
        degrees[cut.axis] *= 1.5
        return self._zone(layout, low, high, degrees)

    def _zone(self, layout: int, low: Zone, high: Zone, degrees: Floats) -> Zone:
        window, alone = self._window, self._earlier.fresh.space.trees[layout] is low
        lower, upper = np.minimum(low.lower, high.lower), np.maximum(low.upper, high.upper)
        lower[window.axis], upper[window.axis] = window.start, window.stop
        return self._planner.zone(layout, lower, upper, degrees, low.levels, alone=alone)

    def _degrees(self, layout: int, zone: Zone) -> Floats:
        window, spare, modest = self._window, self._spare, self._planner.modest_degree(layout)
        residual, idle = self._earlier.by_zone[zone], np.zeros(len(zone.lower))
        if len(zone.lower) > 1:
            profile = self._profiles[zone]
            residual *= max(profile.roughness, 0.1) ** 2
            idle = 0.06 * (1 - profile.shares) ** 2 * (residual < 3 * spare)
        # On a line, a failed round costs more than spare features do.
        boldest, least = (0.2, modest) if len(zone.lower) > 1 else (0.05, 1.7 * modest)
        excess = min(max(math.log(spare / max(residual, 1e-16)) / -math.log(spare), 0), boldest)
        degrees = np.maximum(zone.degrees * (1 - excess - idle), np.minimum(zone.degrees, least))
        # The part of the degree that goes with the length of the window.
        stretch = min((window.stop - window.start) / zone.size[window.axis], 2.0)
        degrees[window.axis] += max(degrees[window.axis] - modest, 0) * (stretch**0.7 - 1)
        return np.asarray(degrees)
