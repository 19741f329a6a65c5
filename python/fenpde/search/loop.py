"""The adaptive loop: solve, assess, refine, until the estimate is within the tolerance."""

from __future__ import annotations

import logging

import numpy as np

from fenpde.algebra.folding import Folded
from fenpde.arrays import Floats
from fenpde.attempt import verdicts
from fenpde.attempt.assessment import Assessment
from fenpde.attempt.growth import growth_rate
from fenpde.attempt.lookout import Lookout
from fenpde.attempt.task import Task
from fenpde.errors import IllPosedError
from fenpde.rows.collocation import Collocation, Window
from fenpde.rows.sampling import Sampler, SymmetricSampler
from fenpde.rows.zone import all_zones, column_count
from fenpde.search.directions import Shaped, shaped_spaces
from fenpde.search.planner import FINEST, Planner
from fenpde.search.progress import Progress
from fenpde.search.refinement import Refinement
from fenpde.search.remedy import WindowTooLong
from fenpde.search.uniqueness import SINGULAR, Uniqueness
from fenpde.space.expansion import Field, Space
from fenpde.survey.survey import Survey

log = logging.getLogger("fenpde")


class Search:
    def __init__(self, task: Task, survey: Survey, rng: np.random.Generator) -> None:
        self.task, self.survey, self.rng = task, survey, rng
        self.system = task.system
        self._lookout = Lookout(self.system, rng)
        self.planner = Planner(self.system, survey, rng)
        self._fitting = SymmetricSampler(rng, (s.place for s in self.system.model.statements))
        self._checking = Sampler(rng, density=2.0)
        self.window: Window | None = None
        # Sizes that the components reach outside this window.
        self.floor: Floats = np.zeros(self.system.model.size)
        self.scales: Floats | None = None
        self.best: Assessment | None = None
        self.latest: Assessment | None = None
        self.solves = 0
        # The verdict to give if the iteration never converges.
        self.suspicion: IllPosedError | None = None
        self._uniqueness = Uniqueness(task)

    def aim_at(self, tol: float) -> None:
        self.tol = self.planner.tol = tol
        usual = min(max(0.01 * tol, FINEST), 1e-6)
        self.planner.precision = FINEST if self._uniqueness.is_suspect else usual

    def attempt(self, space: Space, guess: Field) -> Assessment:
        collocation = Collocation(self.system, space, self._fitting, self.window)
        # What an iteration leaves is systematic, so it adds up whole from window to window.
        strictness = 0.01 if self.window and len(self.system.model.lower) == 1 else 1.0
        solved = self.task.solve(collocation, guess, self.scales, self.tol * strictness)
        is_mirrored = any(zone.mirrors for zone in all_zones(space))
        if is_mirrored and not isinstance(solved.linearised.elimination, Folded):
            self.survey.mirrors = None  # they held at the survey's few points only
        fresh = Collocation(self.system, space, self._checking, self.window)
        with np.errstate(all="ignore"):
            assessment = Assessment(self.task, solved, fresh, self.tol, self.floor, self.rng)
            self._lookout.watch(assessment, self.window, thorough=assessment.estimate <= self.tol)
        self.solves += 1
        self.latest = assessment
        self._announce(assessment)
        if solved.converged:
            again = self.task.adjust(assessment, self.tol)
            self._keep(assessment)
            if again:
                self.best = None
                return self.attempt(space, solved.expansion)
        return assessment

    def _announce(self, current: Assessment) -> None:
        space, budget = current.fresh.space, self.task.budget
        zones = list(all_zones(space))
        status = (
            f"{column_count(space)} features in {len(zones)} patches, "
            f"error about {current.estimate:.1e}"
        )
        budget.show(status)
        log.debug(
            "%s (residual %.1e, stability %.1e, Newton %.1e) %s %.3f s",
            *(status, current.local, current.stability, current.solved.leftover),
            *(zones[0].degrees.round(), budget.elapsed),
        )

    def _keep(self, assessment: Assessment) -> None:
        drift = assessment.scales / assessment.solved.linearised.scales
        # Small changes are ignored, since any change discards the stored factors.
        steady = drift.max() < 4 * drift.min() and 1e-3 < drift.max() < 1e3
        self.scales = assessment.solved.linearised.scales if steady else assessment.scales
        if self.best is None or assessment.estimate < self.best.estimate:
            self.best = assessment

    def run(self, space: Space, guess: Field, tol: float) -> Assessment:
        """Refines `space` until it holds a solution within `tol`."""
        self.aim_at(tol)
        self.best = None
        progress = Progress(self.task.budget, tol)
        previous: Assessment | None = None
        explorations = conflicts = 0
        while True:
            current = self.attempt(space, guess)
            refinement = self._refinement(current)
            if not current.solved.converged:
                if self.system.model.parameters and current.stability > SINGULAR:
                    self.suspicion = verdicts.not_unique(current)
                progress.note_failure(current)
                space = refinement.refined()
                continue
            guess = current.solved.expansion if current.local < 0.1 else guess
            settled = self._is_settled(current, previous)
            is_done = settled and self._accepts(current, previous)
            self._watch_growth(current, is_done)
            if is_done:
                return current
            progress.note(current)
            if settled and explorations < 2 and (shaped := shaped_spaces(self.planner, refinement)):
                explorations += 1
                if result := self._explore(shaped, current, guess):
                    return result
            sharpen = not settled and (current.estimate <= tol or len(refinement.layout_of) == 1)
            space = (
                refinement.sharpened() if sharpen and current.local < 1e-4 else refinement.refined()
            )
            conflicts = conflicts + 1 if refinement.is_conflict and current.local > 1e-10 else 0
            if conflicts == 4 and self.task.must_be_unique and not self.system.model.has_data:
                raise verdicts.contradictory(current)
            previous = current

    def _refinement(self, current: Assessment) -> Refinement:
        target, planner = self.target(current), self.planner
        if current.local < 1e-3:
            planner.precision = max(min(planner.precision, 0.3 * target), FINEST)
        return Refinement(planner, current, target, self.window)

    def _is_settled(self, current: Assessment, previous: Assessment | None) -> bool:
        is_unique = self._uniqueness.is_settled(current, previous, self.window)
        if self._uniqueness.is_suspect:
            self.aim_at(self.tol)
        return is_unique and not current.is_provisional

    def _watch_growth(self, current: Assessment, is_done: bool) -> None:
        """Shortens a window within which errors grow too much."""
        if not (window := self.window):
            return
        if is_done and growth_rate(current) * (window.stop - window.start) > 15:
            raise WindowTooLong(0.3)
        if not is_done and 1e4 * current.local < min(current.estimate, 1e-8):
            self._uniqueness.shorten_for_growth(window)

    def resharpened(self, current: Assessment, tol: float) -> Space:
        """The zones of a rough solution, with features that suit a finer tolerance."""
        self.aim_at(tol)
        return Refinement(self.planner, current, tol, self.window).sharpened()

    def _explore(self, shaped: Shaped, current: Assessment, guess: Field) -> Assessment | None:
        previous = current
        while space := shaped.send(previous):
            current = self.attempt(space, guess)
            if not current.solved.converged:
                return None
            if self._accepts(current, previous):
                return current
            guess = current.solved.expansion if current.local < 0.1 else guess
            previous = current
        return None

    def target(self, current: Assessment) -> float:
        """The residual at which the estimate should be comfortably within the tolerance."""
        amplification = min(current.estimate / max(current.local, 1e-300), 1e4)
        return max(0.3 * self.tol / max(amplification, 1.0), 1e-16)

    def _accepts(self, current: Assessment, previous: Assessment | None) -> bool:
        if current.estimate <= self.tol and previous and self.task.comparable:
            # The step from the last solution is that one's error, so it tests the estimate.
            step = current.distance_to(current.fresh.observe(previous.solved.expansion))
            shortfall = step * previous.correction / max(previous.estimate, 1e-300)
            current.correction = min(max(1.5 * shortfall, 1.0), 100.0)
        if self.window and current.local < 1.3 * self.window.inherited:
            return current.estimate <= max(self.tol, self.window.lenient_tol)
        return current.estimate <= self.tol
