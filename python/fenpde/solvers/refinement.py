"""Decides, zone by zone, between more waves, singular features and a cut."""

from __future__ import annotations

import math

import numpy as np

from fenpde.arrays import Floats
from fenpde.features.singular import Site
from fenpde.problem.placed import describe_point
from fenpde.solvers.assessment import Assessment
from fenpde.solvers.budget import Exhausted
from fenpde.solvers.collocation import Window
from fenpde.solvers.planner import Planner
from fenpde.solvers.profile import Profile, profiles
from fenpde.solvers.zone import Zone, all_zones
from fenpde.space.expansion import Space
from fenpde.space.partition import Cut, Patch, Tree, graft

# A zone's residual leaks into its neighbours at up to about this share.
_LEAK = 0.03
_PEAKED = 25.0
_SMALLEST = 1e-11  # of the domain's size


class WindowTooLong(Exception):
    def __init__(self, shrink: float) -> None:
        self.shrink = shrink


class Refinement:
    """One round: every zone whose residual stands out, and is above `target`, is replaced."""

    def __init__(
        self, planner: Planner, assessment: Assessment, target: float, window: Window | None
    ) -> None:
        self.planner, self.assessment, self.target, self.window = (
            planner,
            assessment,
            target,
            window,
        )
        self.space = assessment.fresh.space
        self.layout_of = all_zones(self.space)

    def refined(self) -> Space:
        residuals = {z: r for z, r in self.assessment.by_zone.items() if z.degrees.any()}
        worst = max(residuals.values())
        threshold = min(max(self.target, _LEAK * worst), 0.5 * worst)
        marked = profiles(self.assessment, [z for z, r in residuals.items() if r >= threshold])
        return self._replaced(
            {zone: self._refine(zone, profile) for zone, profile in marked.items()}
        )

    def sharpened(self) -> Space:
        """Every zone with somewhat more waves, at the planner's present precision."""
        return self._replaced(
            {
                z: self._rebuilt(z, self._grown(z, np.ones(len(z.lower)), 1.35))
                for z in self.layout_of
            }
        )

    def _replaced(self, replacements: dict[Zone, Tree]) -> Space:
        def replace(patch: Patch) -> Tree:
            assert isinstance(patch, Zone)
            return replacements.get(patch, patch)

        return Space(tuple(graft(tree, replace) for tree in self.space.trees), self.space.homes)

    def _rebuilt(self, zone: Zone, degrees: Floats, levels: dict[Site, int] | None = None) -> Zone:
        levels = zone.levels if levels is None else levels
        before = (zone.degrees, self.assessment.by_zone.get(zone, 1.0))
        # New singular features start a new rate of convergence.
        history = before if levels.keys() == zone.levels.keys() else None
        return self.planner.zone(
            self.layout_of[zone], zone.lower, zone.upper, degrees, levels, history
        )

    def needed_growth(self, zone: Zone) -> tuple[float, float]:
        """The factor on the degrees that should reach the target: a hopeful and a measured one."""
        residual = max(self.assessment.by_zone[zone], 1e-300)
        missing = max(math.log(residual / self.target), 0.0)
        from_one = 1 + missing / -math.log(min(residual, 0.3))
        if zone.before is None:
            return from_one, from_one
        degrees, earlier = zone.before
        step = 1 - float((degrees[degrees > 0] / zone.degrees[degrees > 0]).min())
        gain = math.log(max(earlier, 1e-300) / residual)
        measured = 1 + missing * step / gain if gain > 0.2 and step > 0 else math.inf
        return min(from_one, measured), measured

    def _grown(self, zone: Zone, shares: Floats, growth: float) -> Floats:
        """The degrees after growth, which at most triples a zone that is past Python's overhead."""
        layout = self.layout_of[zone]
        columns = self.planner.count(layout, zone.degrees)
        most = max(400, columns * (3.0 if columns < 500 else 2.0))
        growth = min(max(1.04 * growth, 1.12), 2.5)
        while self.planner.count(layout, zone.degrees * growth**shares) > most:
            growth = growth**0.9
        return np.asarray(zone.degrees * growth**shares)

    def _refine(self, zone: Zone, profile: Profile) -> Tree:
        layout = self.layout_of[zone]
        planner, shares = self.planner, profile.shares
        hopeful, measured = self.needed_growth(zone)
        degrees = self._grown(zone, shares, hopeful)
        most = planner.most_columns(layout, alone=isinstance(self.space.trees[layout], Zone))
        if not planner.layouts[layout].is_full or most == math.inf:
            return self._rebuilt(zone, degrees)
        slow = planner.count(layout, zone.degrees * min(measured, 5.0) ** shares) > most
        levels = self._levels(zone, profile, slow)
        if levels.keys() != zone.levels.keys():
            enriched = self._rebuilt(zone, self._grown(zone, shares, 1.0), levels)
            if len(enriched.enrichments) == len(levels) and enriched.offsets[-1] < 1.5 * most:
                return enriched
            return self._split(zone, profile, levels, peaked=False)
        if zone.enrichments:
            raised = self._rebuilt(zone, self._grown(zone, shares, min(hopeful, 1.3)), levels)
            if raised.offsets[-1] < 1.5 * most and not (slow and zone.before and measured > 2.5):
                return raised
            return self._split(zone, profile, zone.levels, profile.contrast > _PEAKED)
        peaked = profile.contrast > _PEAKED
        if self.window and degrees[self.window.axis] > self._most_in_time(layout):
            if shares[self.window.axis] > 0.6:
                raise self._too_long(zone, profile)
            degrees[self.window.axis] = zone.degrees[self.window.axis]
        if slow and peaked:
            return self._split(zone, profile, {}, peaked)
        if planner.count(layout, degrees) > most:
            degrees = self._grown(zone, shares, 1.2)
            if slow or planner.count(layout, degrees) > 1.2 * most:
                return self._split(zone, profile, {}, peaked)
        return self._rebuilt(zone, degrees)

    def _most_in_time(self, layout: int) -> float:
        """One window may take a high degree in time. Of many, shorter ones cost less."""
        assert self.window
        domain, axis = self.planner.layouts[layout].domain, self.window.axis
        whole = self.window.stop - self.window.start == domain.upper[axis] - domain.lower[axis]
        if whole and isinstance(self.space.trees[layout], Zone):
            return math.inf
        return 1.35 * self.planner.window_degree(layout)

    def _too_long(self, zone: Zone, profile: Profile) -> WindowTooLong:
        assert self.window
        axis = self.window.axis
        at_start = profile.peak[axis] - zone.lower[axis] < 0.05 * zone.size[axis]
        unresolved = self.assessment.local > 1e-2
        return WindowTooLong(0.2 if unresolved or (at_start and not self.window.carries) else 0.5)

    def _levels(self, zone: Zone, profile: Profile, slow: bool) -> dict[Site, int]:
        """Each singular site's level, raised or started where the residual gathers around it."""
        levels = dict(zone.levels)
        sites = self.planner.survey.sites_near(self.layout_of[zone], zone.lower, zone.upper)
        if not sites:
            return levels
        near = np.array([site.is_near(profile.points, zone.lower, zone.upper) for site in sites])
        worst = profile.residuals.max()
        elsewhere = profile.residuals[~near.any(axis=0)].max(initial=0.0)
        stands_out = slow and (worst > 2.5 * elsewhere or bool(levels))
        for site, mask in zip(sites, near, strict=True):
            own = profile.residuals[mask].max(initial=0.0)
            if site in levels:
                levels[site] += own > max(self.target, 0.03 * worst)
            elif site.is_certain or (
                own > 0.1 * worst and (stands_out or (slow and site.is_likely))
            ):
                levels[site] = 0
        return levels

    def _split(self, zone: Zone, profile: Profile, levels: dict[Site, int], peaked: bool) -> Tree:
        layout = self.layout_of[zone]
        shares = profile.shares.copy()
        if self.window:
            time = self.window.axis
            if shares[time] > 0.6 and zone.degrees[time] >= 0.99 * self.planner.modest_degree(
                layout
            ):
                raise self._too_long(zone, profile)
            shares[time] = 0
        domain = self.planner.layouts[layout].domain
        resolution = np.maximum(
            _SMALLEST * (domain.upper - domain.lower), 1e3 * np.spacing(np.abs(zone.upper))
        )
        axes = [
            int(a) for a in np.argsort(-shares) if shares[a] >= 0.6 * shares.max() and shares[a] > 0
        ]
        axes = [axis for axis in axes if zone.size[axis] > resolution[axis]]
        if not axes:
            raise Exhausted(
                f"the solution cannot be resolved near {describe_point(domain.coordinates, profile.peak)}. "
                "It may be singular there, or the conditions may contradict each other"
            )
        axes = axes[: 2 if len(shares) == 2 else 1]
        return self._cut(
            layout,
            zone.lower,
            zone.upper,
            zone.degrees,
            axes,
            profile.peak if peaked else None,
            levels,
        )

    def _cut(
        self,
        layout: int,
        lower: Floats,
        upper: Floats,
        degrees: Floats,
        axes: list[int],
        peak: Floats | None,
        levels: dict[Site, int],
    ) -> Tree:
        """Cuts a box along each axis in turn; with a peak, only the part that holds it."""
        planner = self.planner
        if not axes:
            nearby = planner.survey.sites_near(layout, lower, upper)
            kept = {site: level for site, level in levels.items() if site in nearby}
            return planner.zone(layout, lower, upper, degrees, kept)
        axis, share = axes[0], 0.5
        if peak is not None:  # grade toward a peak at the edge
            place = (peak[axis] - lower[axis]) / (upper[axis] - lower[axis])
            share = 0.25 if place < 0.06 else 0.75 if place > 0.94 else 0.5
        position = planner.survey.clear_cut(layout, lower, upper, axis, share)
        modest = planner.modest_degree(layout)
        trees = []
        for low, high in planner.halves(layout, lower, upper, axis, position):
            # A degree is a fixed part for the precision and a part that goes with the length.
            fixed = np.minimum(degrees, modest)
            own = fixed + (degrees - fixed) * ((high - low) / (upper - lower)) ** 0.7
            holds_peak = peak is None or low[axis] <= peak[axis] <= high[axis]
            trees.append(
                self._cut(layout, low, high, own, axes[1:] if holds_peak else [], peak, levels)
            )
        return Cut(axis, position, *trees) if len(trees) == 2 else trees[0]
