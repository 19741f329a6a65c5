"""Chooses the zones to change in one round."""

from __future__ import annotations

import math

from fenpde.attempt.assessment import Assessment
from fenpde.rows.collocation import Window
from fenpde.rows.zone import Zone, all_zones
from fenpde.search.layers import is_stiff, missed_walls, thin_sides
from fenpde.search.planner import Planner
from fenpde.search.profile import Profile, profiles
from fenpde.search.remedy import Remedy
from fenpde.space.expansion import Space
from fenpde.space.partition import Patch, Tree, graft

# A zone's residual leaks into its neighbours at up to about this share.
_LEAK = 0.03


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

    def remedy(self, zone: Zone) -> Remedy:
        layout = self.layout_of[zone]
        return Remedy(self.planner, self.assessment, self.target, self.window, zone, layout)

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
            return self._replaced({zone: self.remedy(zone).peeled(walls[zone]) for zone in hidden})
        return self._replaced(self._remedies(found))

    def _remedies(self, found: dict[Zone, Profile]) -> dict[Zone, Tree]:
        """For the zones whose residual is their own fault, and has not leaked in."""
        own = {z: self.assessment.by_zone[z] * p.roughness**2 for z, p in found.items()}
        # A zone with too few points is far off by itself, and says nothing of the others' needs.
        starved = [zone for zone in own if self._is_starved(zone)]
        others = {zone: residual for zone, residual in own.items() if zone not in starved}
        worst = max(others.values(), default=0.0)
        threshold = min(max(self.target, _LEAK * worst), math.inf if starved else 0.5 * worst)
        marked = [zone for zone, residual in others.items() if residual >= threshold]
        return {zone: self.remedy(zone).refined(found[zone]) for zone in marked} | {
            zone: self.remedy(zone).with_more_points() for zone in starved
        }

    def sharpened(self) -> Space:
        """Every zone with somewhat more waves, at the planner's present precision."""
        return self._replaced({zone: self.remedy(zone).sharpened() for zone in self.layout_of})

    def _replaced(self, replacements: dict[Zone, Tree]) -> Space:
        def replace(patch: Patch) -> Tree:
            assert isinstance(patch, Zone)
            return replacements.get(patch, patch)

        return Space(tuple(graft(tree, replace) for tree in self.space.trees), self.space.homes)

    def _is_starved(self, zone: Zone) -> bool:
        """Whether the fit is far better at its own points than between them."""
        is_box = self.planner.layouts[self.layout_of[zone]].domain.solid.is_box
        if (is_box and not zone.levels) or zone.oversampling > 4:
            return False
        return self.assessment.by_zone[zone] > max(25 * self.assessment.fitted(zone), self.target)
