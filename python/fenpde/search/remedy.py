"""Decides, for one zone, between more waves, singular features and a cut."""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import NamedTuple

import numpy as np

from fenpde.arrays import Floats
from fenpde.attempt.assessment import Assessment
from fenpde.features.singular import Site
from fenpde.rows.collocation import Window
from fenpde.rows.zone import Zone
from fenpde.search.cuts import Cutter
from fenpde.search.layers import Side
from fenpde.search.planner import Planner
from fenpde.search.profile import Profile
from fenpde.space.partition import Tree

Levels = dict[Site, int]

_SOME = 0.55  # a share that makes an axis grow, and is too small to have it cut


class WindowTooLong(Exception):
    def __init__(self, shrink: float) -> None:
        self.shrink = shrink


class Growth(NamedTuple):
    """The factor on the degrees that should reach the target."""

    hopeful: float
    measured: float  # by the last step, if there was one


@dataclasses.dataclass
class Remedy:
    planner: Planner
    assessment: Assessment
    target: float
    window: Window | None
    zone: Zone
    layout: int

    def __post_init__(self) -> None:
        self._model = self.planner.system.model
        self._is_alone = self.assessment.fresh.space.trees[self.layout] is self.zone
        self._leverage = self.planner.leverage(self._is_alone)
        self._is_marching = bool(self.window and not self.window.spans_all(self._model))

    @functools.cached_property
    def growth(self) -> Growth:
        zone, residual = self.zone, max(self.assessment.by_zone[self.zone], 1e-300)
        missing = max(math.log(residual / self.target), 0.0)
        from_one = 1 + missing / -math.log(min(residual, 0.3))
        if zone.before is None:
            return Growth(from_one, from_one)
        degrees, earlier = zone.before
        step = 1 - float((degrees[degrees > 0] / zone.degrees[degrees > 0]).min())
        gain = math.log(max(earlier, 1e-300) / residual)
        measured = 1 + missing * step / gain if gain > 0.2 and step > 0 else math.inf
        return Growth(min(from_one, measured), measured)

    def with_more_points(self) -> Zone:
        zone, survey = self.zone, self.planner.survey
        if zone.mirrors and zone.oversampling > 2.5:
            survey.mirrors = None  # the mirrored points may miss a part of the shape
        mirrors, oversampling = zone.mirrors and survey.mirrors, 1.6 * zone.oversampling
        return dataclasses.replace(zone, oversampling=oversampling, mirrors=mirrors, samples={})

    def sharpened(self) -> Zone:
        return self._rebuilt(self._grown(np.ones(len(self.zone.lower)), 1.35))

    def peeled(self, sides: list[Side]) -> Tree:
        cutter = self._cutter(self.zone.levels)
        cutter.divisible([axis for axis, _ in sides], self.zone.lower)
        return cutter.peeled(self.zone.lower, self.zone.upper, sides)

    def refined(self, profile: Profile) -> Tree:
        planner, zone, (hopeful, measured) = self.planner, self.zone, self.growth
        most = planner.most_columns(self.layout, self._is_alone, self._is_marching)
        if not planner.layouts[self.layout].is_full or most == math.inf:
            return self._rebuilt(self._grown(profile.shares, hopeful))
        if self._model.has_data and len(zone.lower) > 2:
            # A fit to measurements spreads what one axis lacks over the others.
            profile.shares = np.maximum(profile.shares, 0.8)
        expected = planner.expected(zone.lower, zone.upper) if self._is_alone else None
        is_resolved = expected is not None and bool((expected < 1.1 * zone.degrees).all())
        if expected is not None and not (is_resolved or zone.levels):
            # In space, the residual's own profile is the better guide, once it has one.
            is_led = len(zone.lower) < 3 or hopeful > 2.2
            if is_led and self._count(degrees := self._toward(expected)) < most:
                return self._rebuilt(degrees)
            profile.shares = np.maximum(profile.shares, _SOME * (expected > 1.15 * zone.degrees))
        profile.shares = np.maximum(profile.shares, _SOME * self._neglected())
        needed = self._count(zone.degrees * min(measured, 5.0) ** profile.shares)
        # Where the data are resolved, what is left is likely to come from the shape.
        # In space, features for that are costly, and the forecast is less sure.
        is_plain = len(zone.lower) < 3 or not (self.window or profile.residuals.max() < 1e-5)
        blames_shape = is_resolved and is_plain and (hopeful > 1.2 or measured > 1.3)
        levels = self._levels(profile, needed > most / self._leverage, blames_shape)
        if not levels:
            return self._with_waves(profile, needed, most)
        if all(site.survives_cuts for site in levels):  # which grade toward it, and so pay sooner
            most = min(most, 1.3 * planner.most_columns(self.layout, alone=False) * self._leverage)
        else:
            most *= 1.5
        if levels.keys() != zone.levels.keys():
            return self._with_new_sites(profile, levels, most)
        return self._with_old_sites(profile, levels, needed, most)

    def _neglected(self) -> Floats:
        """One for the axes that may be at fault, though the residual looks smoother along them."""
        zone, residual = self.zone, self.assessment.by_zone[self.zone]
        is_close = bool(self.window) and len(zone.lower) == 3 and residual < 1e-6
        lags = is_close & (1.5 * zone.degrees < zone.degrees.max())
        if zone.before is None or not 0.2 * zone.before[1] < residual < 1e-5:
            return np.where(lags, 1.0, 0.0)
        # Growth along the others has stalled.
        ratios = zone.degrees / np.maximum(zone.before[0], 1e-300)
        return np.where(lags | (ratios > 0) & (ratios**2 < ratios.max()), 1.0, 0.0)

    def _with_waves(self, profile: Profile, needed: int, most: float) -> Tree:
        zone, shares, hopeful = self.zone, profile.shares, self.growth.hopeful
        # A peak, or a long span of time, is cut as soon as one zone is seen not to hold it.
        wants_cut = profile.is_peaked or bool(self.window and zone.before and zone.mirrors)
        if wants_cut and needed > (1 if zone.before and len(shares) < 3 else 2.5) * most:
            return self._split(profile, {}, profile.is_peaked)
        degrees = self._grown(shares, hopeful)
        if self._count(degrees) > most:
            # Each piece of a cut pays again for the least degree, so finishing here may cost less.
            # Resolved waves converge ever faster, so one step is tried before trusting a rate.
            is_untried = zone.before is None and hopeful < 2.2 and zone.waves < 0.8 * most
            is_near = (needed < 1.7 * most or is_untried) and not (self.window or self._is_alone)
            degrees = self._grown(shares, min(hopeful, 1.35 if is_near else 1.2))
            if not is_near and (needed > 1.2 * most or self._count(degrees) > 1.3 * most):
                return self._split(profile, {}, profile.is_peaked)
        return self._rebuilt(degrees)

    def _with_new_sites(self, profile: Profile, levels: Levels, most: float) -> Tree:
        growth = 1.3 if self.zone.waves < 300 else 1.0
        enriched = self._rebuilt(self._grown(profile.shares, growth), levels)
        if levels.keys() <= enriched.levels.keys() and enriched.offsets[-1] < 1.5 * most:
            return enriched
        pieces = self._cutter(levels).whole(self.zone.lower, self.zone.upper)
        return self._split(profile, levels, False) if isinstance(pieces, Zone) else pieces

    def _with_old_sites(self, profile: Profile, levels: Levels, needed: int, most: float) -> Tree:
        zone, (hopeful, measured) = self.zone, self.growth
        growth = min(hopeful, 1.2 if profile.is_peaked and levels != zone.levels else 1.5)
        raised = self._rebuilt(self._grown(profile.shares, growth), levels)
        is_slow = zone.before and needed > 1.5 * most and measured > 1.5
        if raised.offsets[-1] < (1.2 if measured > 1.3 else 1.5) * most and not is_slow:
            return raised
        return self._split(profile, zone.levels, profile.is_peaked)

    def _levels(self, profile: Profile, is_slow: bool, blames_shape: bool) -> Levels:
        """Each singular site's level, raised or started where the residual gathers around it."""
        zone, levels, worst = self.zone, dict(self.zone.levels), profile.residuals.max()
        is_slow |= blames_shape
        # Rounding gathers at corners too. A jump in the data leaves far more than 1e-5.
        if worst < (1e-12 if is_slow or levels or self.planner.system.point_loads else 1e-5):
            return levels
        if not (sites := self.planner.survey.sites_near(self.layout, zone.lower, zone.upper)):
            return levels
        near = np.array([site.is_near(profile.points, zone.lower, zone.upper) for site in sites])
        elsewhere = profile.residuals[~near.any(axis=0)].max(initial=0.0)
        # Slow convergence with the rest of the solution resolved points to a singularity.
        lingering = zone.before is not None and worst < 1e-3
        stands_out = is_slow and (0.05 > worst > 2 * elsewhere or lingering or bool(levels))
        if len(zone.lower) > 2 and worst < 1e-5:  # costly features wait for waves to stall
            stands_out = stands_out and self.growth.measured > 2 and not self._neglected().any()
        least = max(0.02 * worst, self.target) if blames_shape else math.inf
        least = min(least, 0.1 * worst) if stands_out else least
        for site, mask in zip(sites, near, strict=True):
            own = profile.residuals[mask].max(initial=0.0)
            if site in levels:
                levels[site] += int(own > max(self.target, 0.05 * worst, 0.5 * elsewhere))
            elif site.is_certain or (is_slow and site.is_likely) or own > least:
                levels[site] = 0
        return levels

    def _count(self, degrees: Floats) -> int:
        return self.planner.count(self.layout, degrees)

    def _grown(self, shares: Floats, growth: float) -> Floats:
        """The degrees after growth, which at most triples a zone that is past Python's overhead."""
        degrees, leverage = self.zone.degrees, self._leverage
        columns = self._count(degrees)
        most = max(400 * leverage, columns * (3.0 if columns < 500 * leverage else 2.0))
        is_cheap = len(degrees) == self._model.size == 1
        # Features past what the data can determine only amplify errors.
        highest = 1.4 if self._model.has_data else 2.5
        growth = min(max(1.04 * growth, 1.3 if is_cheap else 1.12), highest)
        while self._count(degrees * growth**shares) > most:
            growth = growth**0.9
        return np.asarray(degrees * growth**shares)

    def _toward(self, expected: Floats) -> Floats:
        """The data's degrees, but no more than the residual asks for."""
        ratios = np.clip(expected / self.zone.degrees, 1.1, max(1.04 * self.growth.hopeful, 1.1))
        if len(ratios) < 3:
            return self.zone.degrees * ratios
        # In space, a step too far costs more than another round.
        return self._grown(np.log(ratios) / math.log(ratios.max()), ratios.max() / 1.04)

    def _rebuilt(self, degrees: Floats, levels: Levels | None = None) -> Zone:
        zone, levels = self.zone, self.zone.levels if levels is None else levels
        built = self.planner.zone(
            self.layout, zone.lower, zone.upper, degrees, levels, alone=self._is_alone
        )
        before = (zone.degrees, self.assessment.by_zone.get(zone, 1.0))
        return dataclasses.replace(
            built,
            # New singular features start a new rate of convergence.
            before=before if built.levels.keys() == zone.levels.keys() else None,
            oversampling=max(built.oversampling, zone.oversampling),
        )

    def _cutter(self, levels: Levels) -> Cutter:
        residual = self.assessment.by_zone[self.zone]
        return Cutter(self.planner, self.layout, self.zone, levels, residual)

    def _split(self, profile: Profile, levels: Levels, is_peaked: bool) -> Tree:
        zone, shares = self.zone, profile.shares.copy()
        if self.window:
            time = self.window.axis
            # Newton's iteration needs a start near the solution, which short windows give.
            if shares[time] > 0.6 or not (self._is_marching or self._model.linear):
                at_start = profile.peak[time] - zone.lower[time] < 0.05 * zone.size[time]
                is_far_off = self.assessment.local > 1e-2 or (at_start and not self.window.carries)
                raise WindowTooLong(0.2 if is_far_off else 0.5)
            shares[time] = 0
        # Singular features in space want zones that are about as wide as long.
        for site in [] if self.window and len(shares) == 2 else list(levels)[:1]:
            lengths = np.linalg.norm(site.character.metric, axis=0) * zone.size[site.axes]
            if lengths.max() > 6 * lengths.min():
                shares = site.widen(1.0 * (lengths == lengths.max()))
        cutter = self._cutter(levels)
        axes = [int(a) for a in np.argsort(-shares) if shares[a] > 0.6 * shares.max()]
        axes = cutter.divisible(axes, profile.peak)[: 2 if len(shares) == 2 else 1]
        return cutter.halved(zone.lower, zone.upper, axes, profile.peak if is_peaked else None)
