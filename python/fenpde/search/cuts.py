"""Ways to cut one zone into several."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping, Sequence

import numpy as np

from fenpde.arrays import Floats
from fenpde.budget import Exhausted
from fenpde.features.singular import Site
from fenpde.problem.placed import describe_point
from fenpde.rows.zone import Zone
from fenpde.search.planner import Planner
from fenpde.space.partition import Tree

_SMALLEST = 1e-11  # of the domain's size
_MOST_NESTED = 14


class Cutter:
    """Cuts `zone`. The pieces inherit its resolution, and those of `levels` that are near them."""

    def __init__(
        self, planner: Planner, layout: int, zone: Zone, levels: Mapping[Site, int], residual: float
    ) -> None:
        self.planner, self.layout, self.zone, self.levels = planner, layout, zone, levels
        self._residual, self._cut = residual, functools.partial(planner.cut, layout)

    def _troubled(self, lower: Floats, upper: Floats) -> Tree:
        """The piece that holds the trouble. If the cut gains little, it is cut again at once."""
        piece = self.whole(lower, upper)
        if isinstance(piece, Zone) and not piece.levels:
            return dataclasses.replace(piece, before=(piece.degrees / 1.5, self._residual))
        return piece

    def divisible(self, axes: Sequence[int], place: Floats) -> list[int]:
        """Those of the axes along which the zone is still long enough to cut."""
        model, zone = self.planner.system.model, self.zone
        # Without second derivatives there are no layers, so a thin feature is a shock.
        inviscid = not model.linear and model.orders.max() == 1 and len(place) > 1
        smallest = (2e-3 if inviscid else _SMALLEST) * (model.upper - model.lower)
        resolution = np.maximum(smallest, 1e3 * np.spacing(np.abs(zone.upper)))
        if result := [axis for axis in axes if zone.size[axis] > resolution[axis]]:
            return result
        cause = (
            "It seems to form a shock there, which needs viscosity"
            if inviscid
            else "It may be singular there, or the conditions may contradict each other"
        )
        where = describe_point(model.coordinates, place)
        raise Exhausted(f"the solution cannot be resolved near {where}. {cause}")

    def _degrees(self, lower: Floats, upper: Floats) -> Floats:
        """A degree is a fixed part for the precision, and a part that goes with the length."""
        modest, shares = self.planner.modest_degree(self.layout), (upper - lower) / self.zone.size
        fixed = np.minimum(self.zone.degrees, modest)
        degrees = fixed + (self.zone.degrees - fixed) * shares**0.7
        # A cut was needed, so the least degree is unlikely to do.
        return np.where(
            (shares < 0.95) & (len(lower) <= 2), np.maximum(degrees, 1.3 * modest), degrees
        )

    def whole(self, lower: Floats, upper: Floats, depth: int = 0) -> Tree:
        """One zone on the box; more if its singular features cannot fit or be continuous."""
        planner, layout = self.planner, self.layout
        nearby = planner.survey.sites_near(layout, lower, upper) if self.levels else []
        levels = {site: level for site, level in self.levels.items() if site in nearby}
        zone = planner.zone(layout, lower, upper, self._degrees(lower, upper), levels)
        blocked = [site for site in levels if site not in zone.levels]
        crowded = len(levels) > 3 and zone.offsets[-1] > 2 * planner.most_columns(
            layout, alone=False
        )
        if depth == _MOST_NESTED or not (blocked or crowded):
            return zone
        axes = next(iter(levels)).axes
        target = (
            blocked[0].obstacle()
            if blocked
            else np.median([site.centre for site in levels], axis=0)
        )
        shares = (target - lower[axes]) / (upper - lower)[axes]
        # Along the longer axis, unless that would shave off a sliver.
        index = int(
            np.argmax(
                (upper - lower)[axes] * np.sqrt(np.clip(np.minimum(shares, 1 - shares), 1e-3, 1))
            )
        )
        reach = 0.0 if blocked else 1.0
        position = planner.survey.clear_cut(
            layout, lower, upper, axes[index], float(np.clip(shares[index], 0.04, 0.96)), reach
        )
        return self._cut(
            lower, upper, axes[index], position, lambda a, b: self.whole(a, b, depth + 1)
        )

    def halved(
        self, lower: Floats, upper: Floats, axes: Sequence[int], peak: Floats | None
    ) -> Tree:
        """Cuts a box along each axis in turn; given a peak, only the part that holds it."""
        if peak is not None and not ((lower <= peak) & (peak <= upper)).all():
            return self.whole(lower, upper)
        if not axes:
            return self.whole(lower, upper) if peak is None else self._troubled(lower, upper)
        axis, share = axes[0], 0.5
        if peak is not None:  # grade toward a peak at the edge
            place = (peak[axis] - lower[axis]) / (upper[axis] - lower[axis])
            share = 0.25 if place < 0.12 else 0.75 if place > 0.88 else 0.5
        position = self.planner.survey.clear_cut(self.layout, lower, upper, axis, share)
        return self._cut(
            lower, upper, axis, position, lambda a, b: self.halved(a, b, axes[1:], peak)
        )

    def peeled(self, lower: Floats, upper: Floats, sides: Sequence[tuple[int, bool]]) -> Tree:
        """Cuts a thin slab off each side, given as an axis and whether it is the upper one."""
        if not sides:
            return self.whole(lower, upper)
        axis, is_upper = sides[0]
        position = lower[axis] + (0.9 if is_upper else 0.1) * (upper[axis] - lower[axis])

        def rest(low: Floats, high: Floats) -> Tree:
            is_slab = (low[axis] >= position) == is_upper
            return self._troubled(low, high) if is_slab else self.peeled(low, high, sides[1:])

        return self._cut(lower, upper, axis, position, rest)
