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
_PEAKED = 18.0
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
        threshold = min(max(self.target, 1e-3 * worst), 0.5 * worst)
        found = profiles(self.assessment, [z for z, r in residuals.items() if r >= threshold])
        roughness = max(p.roughness for z, p in found.items() if residuals[z] > 0.2 * worst)
        if roughness < 0.3 and (layers := self._hidden_layers(worst)):
            return self._replaced(layers)
        own = {zone: residuals[zone] * profile.roughness**2 for zone, profile in found.items()}
        worst = max(own.values())
        marked = [
            zone
            for zone, r in own.items()
            if r >= min(max(self.target, _LEAK * worst), 0.5 * worst)
        ]
        return self._replaced({zone: self._refine(zone, found[zone]) for zone in marked})

    def _hidden_layers(self, worst: float) -> dict[Zone, Tree]:
        """Cuts thin slabs along the walls whose conditions are missed.

        A layer far thinner than the spacing of the points leaves no rough residual. The misfit at
        its wall is spread smoothly over the whole domain instead.
        """
        replacements: dict[Zone, Tree] = {}
        walls: dict[Zone, dict[tuple[int, bool], None]] = {}
        for residual, relative in zip(
            self.assessment.residuals, self.assessment.relative, strict=True
        ):
            sites = residual.batch.sites
            for (begin, end), zone in zip(
                sites.runs, next(iter(sites.zones.values())), strict=True
            ):
                for index in begin + np.flatnonzero(relative[begin:end] > 0.1 * worst):
                    if sites.normals is not None:
                        axis = int(np.argmax(np.abs(sites.normals[index])))
                        if not (self.window and axis == self.window.axis):
                            walls.setdefault(zone, {})[axis, sites.normals[index, axis] > 0] = None
        for zone, sides in walls.items():
            self._require_divisible(zone, [axis for axis, _ in sides], zone.lower)
            replacements[zone] = self._peeled(zone, zone.lower, zone.upper, list(sides))
        return replacements

    def _peeled(
        self, zone: Zone, lower: Floats, upper: Floats, sides: list[tuple[int, bool]]
    ) -> Tree:
        layout = self.layout_of[zone]
        if not sides:
            return self._cut(layout, lower, upper, zone.degrees, [], None, zone.levels)
        axis, high = sides[0]
        position = lower[axis] + (0.9 if high else 0.1) * (upper[axis] - lower[axis])
        trees = [
            self._peeled(zone, low, top, [] if (low[axis] >= position) == high else sides[1:])
            for low, top in self.planner.halves(layout, lower, upper, axis, position)
        ]
        return Cut(axis, position, *trees) if len(trees) == 2 else trees[0]

    def _require_divisible(self, zone: Zone, axes: list[int], place: Floats) -> list[int]:
        """Those of the axes along which the zone is still long enough to cut."""
        model = self.planner.system.model
        # Without second derivatives there are no layers, so a thin feature is a shock.
        smallest = _SMALLEST if model.linear or model.orders.max() > 1 or len(place) == 1 else 1e-4
        resolution = np.maximum(
            smallest * (model.upper - model.lower), 1e3 * np.spacing(np.abs(zone.upper))
        )
        if divisible := [axis for axis in axes if zone.size[axis] > resolution[axis]]:
            return divisible
        raise Exhausted(
            f"the solution cannot be resolved near {describe_point(model.coordinates, place)}. It may "
            "be singular there or form a shock, which needs viscosity, or the conditions may "
            "contradict each other"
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
        alone = isinstance(self.space.trees[layout], Zone)
        most = planner.most_columns(
            layout, alone, bool(self.window and not self._spans_all(layout))
        )
        if not planner.layouts[layout].is_full or most == math.inf:
            return self._rebuilt(zone, degrees)
        needed = planner.count(layout, zone.degrees * min(measured, 5.0) ** shares)
        slow = needed > most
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
        if peaked and needed > (1 if zone.before else 2.5) * most:
            return self._split(zone, profile, {}, peaked)
        if planner.count(layout, degrees) > most:
            degrees = self._grown(zone, shares, 1.2)
            if slow or planner.count(layout, degrees) > 1.2 * most:
                return self._split(zone, profile, {}, peaked)
        return self._rebuilt(zone, degrees)

    def _spans_all(self, layout: int) -> bool:
        assert self.window
        domain, axis = self.planner.layouts[layout].domain, self.window.axis
        return bool(self.window.stop - self.window.start == domain.upper[axis] - domain.lower[axis])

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
        # Slow convergence with the rest of the solution resolved points to a singularity.
        lingering = zone.before is not None and worst < 1e-3
        stands_out = slow and (worst > 2 * elsewhere or lingering)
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
            # Newton's iteration needs a start near the solution, which short windows give.
            if shares[time] > 0.6 or (
                self._spans_all(layout) and not self.planner.system.model.linear
            ):
                raise self._too_long(zone, profile)
            shares[time] = 0
        axes = [int(a) for a in np.argsort(-shares) if shares[a] > 0.6 * shares.max()]
        axes = self._require_divisible(zone, axes, profile.peak)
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
            share = 0.25 if place < 0.12 else 0.75 if place > 0.88 else 0.5
        position = planner.survey.clear_cut(layout, lower, upper, axis, share)
        modest = planner.modest_degree(layout)
        trees = []
        for low, high in planner.halves(layout, lower, upper, axis, position):
            # A degree is a fixed part for the precision and a part that goes with the length.
            fixed = np.minimum(degrees, modest)
            own = fixed + (degrees - fixed) * ((high - low) / (upper - lower)) ** 0.7
            if len(own) <= 2:  # a cut was needed, so the least degree is unlikely to do
                own[axis] = max(own[axis], 1.3 * modest)
            holds_peak = peak is None or low[axis] <= peak[axis] <= high[axis]
            trees.append(
                self._cut(layout, low, high, own, axes[1:] if holds_peak else [], peak, levels)
            )
        return Cut(axis, position, *trees) if len(trees) == 2 else trees[0]
