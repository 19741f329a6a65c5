"""Decides, zone by zone, between more points, more waves, singular features and a cut."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from fenpde.arrays import Floats
from fenpde.features.singular import Site
from fenpde.solvers.assessment import Assessment
from fenpde.solvers.collocation import Window
from fenpde.solvers.cuts import Cutter
from fenpde.solvers.layers import is_stiff, missed_walls, thin_sides
from fenpde.solvers.planner import Planner
from fenpde.solvers.profile import Profile, profiles
from fenpde.solvers.zone import Zone, all_zones
from fenpde.space.expansion import Space
from fenpde.space.partition import Patch, Tree, graft

# A zone's residual leaks into its neighbours at up to about this share.
_LEAK = 0.03
# The contrast above which a residual is local to one spot, so that a cut isolates its cause.
_PEAKED = 18.0


class WindowTooLong(Exception):
    def __init__(self, shrink: float) -> None:
        self.shrink = shrink


class Refinement:
    """One round: every zone whose residual stands out, and is above `target`, is replaced."""

    def __init__(
        self, planner: Planner, assessment: Assessment, target: float, window: Window | None
    ) -> None:
        self.planner, self.assessment = planner, assessment
        self.target, self.window = target, window
        self.space = assessment.fresh.space
        self.layout_of = all_zones(self.space)
        # Set by `refined` if the residual is smooth everywhere, which no lack of features explains.
        self.is_conflict = False

    def refined(self) -> Space:
        residuals = {z: r for z, r in self.assessment.by_zone.items() if z.degrees.any()}
        worst = max(residuals.values())
        threshold = min(max(self.target, 1e-3 * worst), 0.5 * worst)
        time = self.window.axis if self.window else None
        found = profiles(self.assessment, [z for z, r in residuals.items() if r >= threshold], time)
        roughness = max(p.roughness for z, p in found.items() if residuals[z] >= 0.2 * worst)
        stalled = {
            z for z in found if z.before and residuals[z] > max(0.5 * z.before[1], 0.1 * worst)
        }
        thin = thin_sides(self.assessment) if stalled or roughness < 0.3 else set()
        self.is_conflict = roughness < 0.3 and not thin and not is_stiff(self.assessment)
        walls = missed_walls(self.assessment, {pair for pair in thin if pair[1][0] != time})
        hidden = [
            z for z in walls if z in stalled or (roughness < 0.3 and residuals[z] > 0.1 * worst)
        ]
        if hidden:
            return self._replaced({zone: self._peel(zone, walls[zone]) for zone in hidden})
        own = {zone: residuals[zone] * profile.roughness**2 for zone, profile in found.items()}
        # A zone with too few points is far off by itself, and says nothing of the others' needs.
        starved = {zone for zone in own if self._is_starved(zone)}
        worst = max((r for zone, r in own.items() if zone not in starved), default=0.0)
        threshold = (
            max(self.target, _LEAK * worst)
            if starved
            else min(max(self.target, _LEAK * worst), 0.5 * worst)
        )
        return self._replaced(
            {
                zone: self._refine(zone, found[zone])
                for zone, r in own.items()
                if r >= threshold and zone not in starved
            }
            | {
                z: dataclasses.replace(z, oversampling=1.6 * z.oversampling, samples={})
                for z in starved
            }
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

    def _is_starved(self, zone: Zone) -> bool:
        """Whether the fit is far better at its own points than between them."""
        is_plain = (
            self.planner.layouts[self.layout_of[zone]].domain.solid.is_box and not zone.levels
        )
        if is_plain or zone.oversampling > 4:
            return False
        return self.assessment.by_zone[zone] > max(25 * self.assessment.fitted(zone), self.target)

    def _rebuilt(self, zone: Zone, degrees: Floats, levels: dict[Site, int] | None = None) -> Zone:
        before = (zone.degrees, self.assessment.by_zone.get(zone, 1.0))
        built = self.planner.zone(
            self.layout_of[zone],
            zone.lower,
            zone.upper,
            degrees,
            zone.levels if levels is None else levels,
            alone=bool(zone.mirrors),
        )
        # New singular features start a new rate of convergence.
        history = before if built.levels.keys() == zone.levels.keys() else None
        return dataclasses.replace(
            built, before=history, oversampling=max(built.oversampling, zone.oversampling)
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
        cheap = self.planner.leverage(bool(zone.mirrors))
        most = max(400 * cheap, columns * (3.0 if columns < 500 * cheap else 2.0))
        # Features past what the data can determine only amplify errors.
        growth = min(
            max(1.04 * growth, 1.12 if len(shares) > 1 else 1.3),
            1.4 if self.planner.system.model.has_data else 2.5,
        )
        while self.planner.count(layout, zone.degrees * growth**shares) > most:
            growth = growth**0.9
        return np.asarray(zone.degrees * growth**shares)

    def _refine(self, zone: Zone, profile: Profile) -> Tree:
        planner, layout, shares = self.planner, self.layout_of[zone], profile.shares
        hopeful, measured = self.needed_growth(zone)
        degrees = self._grown(zone, shares, hopeful)
        alone = isinstance(self.space.trees[layout], Zone)
        most = planner.most_columns(
            layout, alone, bool(self.window and not self._spans_all(layout))
        )
        if not planner.layouts[layout].is_full or most == math.inf:
            return self._rebuilt(zone, degrees)
        expected = planner.expected(zone.lower, zone.upper) if alone else None
        is_resolved = expected is not None and bool((expected < 1.1 * zone.degrees).all())
        if expected is not None and not (is_resolved or zone.levels):
            raised_degrees = np.maximum(
                np.minimum(expected, 1.04 * hopeful * zone.degrees), 1.1 * zone.degrees
            )
            if planner.count(layout, raised_degrees) < most:
                return self._rebuilt(zone, raised_degrees)
        needed = planner.count(layout, zone.degrees * min(measured, 5.0) ** shares)
        # Where the data are resolved, what is left is likely to come from the shape.
        is_shape = is_resolved and (hopeful > 1.2 or measured > 1.3)
        is_slow = needed > most / planner.leverage(alone) or is_shape
        levels, peaked = self._levels(zone, profile, is_slow, is_shape), profile.contrast > _PEAKED
        if levels:  # cuts also grade toward the singularities, so they pay sooner
            most = min(most, 1.3 * planner.most_columns(layout, False) * planner.leverage(alone))
        if levels.keys() != zone.levels.keys():
            enriched = self._rebuilt(
                zone, self._grown(zone, shares, 1.3 if zone.waves < 300 else 1.0), levels
            )
            if levels.keys() <= enriched.levels.keys() and enriched.offsets[-1] < 1.5 * most:
                return enriched
            pieces = self._cutter(zone, levels).whole(zone.lower, zone.upper)
            return self._split(zone, profile, levels, False) if isinstance(pieces, Zone) else pieces
        if levels:
            growth = min(hopeful, 1.2 if peaked and levels != zone.levels else 1.5)
            raised = self._rebuilt(zone, self._grown(zone, shares, growth), levels)
            is_slow = zone.before and needed > 1.5 * most and measured > 1.5
            fits = raised.offsets[-1] < (1.2 if measured > 1.3 else 1.5) * most
            return (
                raised if fits and not is_slow else self._split(zone, profile, zone.levels, peaked)
            )
        if peaked and needed > (1 if zone.before and len(shares) < 3 else 2.5) * most:
            return self._split(zone, profile, {}, peaked)
        if planner.count(layout, degrees) > most:
            # Each piece of a cut pays again for the least degree, so finishing here may cost less.
            # Resolved waves converge ever faster, so one step is tried before trusting a rate.
            is_untried = zone.before is None and hopeful < 2.2 and zone.waves < 0.8 * most
            is_near = (needed < 1.7 * most or is_untried) and not self.window and not alone
            degrees = self._grown(zone, shares, min(hopeful, 1.35 if is_near else 1.2))
            if not is_near and (needed > 1.2 * most or planner.count(layout, degrees) > 1.3 * most):
                return self._split(zone, profile, {}, peaked)
        return self._rebuilt(zone, degrees)

    def _spans_all(self, layout: int) -> bool:
        assert self.window
        domain, axis = self.planner.layouts[layout].domain, self.window.axis
        return bool(self.window.stop - self.window.start == domain.upper[axis] - domain.lower[axis])

    def _levels(self, zone: Zone, profile: Profile, slow: bool, is_shape: bool) -> dict[Site, int]:
        """Each singular site's level, raised or started where the residual gathers around it."""
        levels = dict(zone.levels)
        worst = profile.residuals.max()
        # Rounding gathers at corners too. A jump in the data leaves far more than 1e-5.
        if worst < (1e-12 if slow or levels or self.planner.system.point_loads else 1e-5):
            return levels
        sites = self.planner.survey.sites_near(self.layout_of[zone], zone.lower, zone.upper)
        if not sites:
            return levels
        near = np.array([site.is_near(profile.points, zone.lower, zone.upper) for site in sites])
        elsewhere = profile.residuals[~near.any(axis=0)].max(initial=0.0)
        # Slow convergence with the rest of the solution resolved points to a singularity.
        lingering = zone.before is not None and worst < 1e-3
        stands_out = slow and (0.05 > worst > 2 * elsewhere or lingering or bool(levels))
        for site, mask in zip(sites, near, strict=True):
            own = profile.residuals[mask].max(initial=0.0)
            if site in levels:
                levels[site] += int(own > max(self.target, 0.05 * worst, 0.5 * elsewhere))
            elif site.is_certain or (slow and site.is_likely) or (stands_out and own > 0.1 * worst):
                levels[site] = 0
            elif is_shape and own > max(0.02 * worst, self.target):
                levels[site] = 0
        return levels

    def _cutter(self, zone: Zone, levels: dict[Site, int]) -> Cutter:
        return Cutter(
            self.planner, self.layout_of[zone], zone, levels, self.assessment.by_zone[zone]
        )

    def _peel(self, zone: Zone, sides: list[tuple[int, bool]]) -> Tree:
        cutter = self._cutter(zone, zone.levels)
        cutter.divisible([axis for axis, _ in sides], zone.lower)
        return cutter.peeled(zone.lower, zone.upper, sides)

    def _split(self, zone: Zone, profile: Profile, levels: dict[Site, int], peaked: bool) -> Tree:
        layout, shares = self.layout_of[zone], profile.shares.copy()
        if self.window:
            time = self.window.axis
            # Newton's iteration needs a start near the solution, which short windows give.
            needs_start = self._spans_all(layout) and not self.planner.system.model.linear
            if shares[time] > 0.6 or needs_start:
                at_start = profile.peak[time] - zone.lower[time] < 0.05 * zone.size[time]
                is_far_off = self.assessment.local > 1e-2 or (at_start and not self.window.carries)
                raise WindowTooLong(0.2 if is_far_off else 0.5)
            shares[time] = 0
        for site in list(levels)[:1]:  # singular features want zones that are about as wide as long
            lengths = np.linalg.norm(site.character.metric, axis=0) * zone.size[site.axes]
            if lengths.max() > 6 * lengths.min():
                shares = site.widen(1.0 * (lengths == lengths.max()))
        cutter = self._cutter(zone, levels)
        axes = [int(a) for a in np.argsort(-shares) if shares[a] > 0.6 * shares.max()]
        axes = cutter.divisible(axes, profile.peak)[: 2 if len(shares) == 2 else 1]
        return cutter.halved(zone.lower, zone.upper, axes, profile.peak if peaked else None)
