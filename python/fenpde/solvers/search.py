"""The adaptive loop: solve, assess, refine, until the estimate is within the tolerance."""

from __future__ import annotations

import logging

import numpy as np

from fenpde.arrays import Floats
from fenpde.errors import IllPosedError
from fenpde.solvers import verdicts
from fenpde.solvers.assessment import Assessment
from fenpde.solvers.collocation import Collocation, Window
from fenpde.solvers.directions import Shaped, shaped_spaces
from fenpde.solvers.folding import Folded
from fenpde.solvers.growth import growth_rate
from fenpde.solvers.lookout import Lookout
from fenpde.solvers.planner import FINEST, Planner
from fenpde.solvers.progress import Progress
from fenpde.solvers.refinement import Refinement, WindowTooLong
from fenpde.solvers.sampling import Sampler, SymmetricSampler
from fenpde.solvers.survey import Survey
from fenpde.solvers.task import Task
from fenpde.solvers.zone import all_zones, column_count
from fenpde.space.expansion import Field, Space

log = logging.getLogger("fenpde")

# Stability constants. Well-posed problems are mostly below the first; a constant above it must
# be seen to level off. Without a unique solution it climbs past the last.
_SUSPECT, _DOUBTFUL, _SINGULAR = 1e4, 1e7, 1e11
_FAST_GROWTH = 1e5  # within one time window


class Search:
    def __init__(self, task: Task, survey: Survey, rng: np.random.Generator) -> None:
        self.task, self.survey, self.rng = task, survey, rng
        self.system = task.system
        self._lookout = Lookout(self.system, rng)
        self.planner = Planner(self.system, survey, rng)
        self.fitting = SymmetricSampler(rng, (s.place for s in self.system.model.statements))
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
        self._suspect = self._is_proved = False

    def aim_at(self, tol: float) -> None:
        self.tol = self.planner.tol = tol
        self.planner.precision = FINEST if self._suspect else min(max(0.01 * tol, FINEST), 1e-6)

    def attempt(self, space: Space, guess: Field) -> Assessment:
        collocation = Collocation(self.system, space, self.fitting, self.window)
        # What an iteration leaves is systematic, so it adds up whole from window to window.
        strictness = 0.01 if self.window and len(self.system.model.lower) == 1 else 1.0
        solved = self.task.solve(collocation, guess, self.scales, self.tol * strictness)
        if not isinstance(solved.linearised.elimination, Folded) and any(
            zone.mirrors for zone in all_zones(space)
        ):
            log.debug("NOT FOLDED")
            self.survey.mirrors = None  # they held at the survey's few points only
        fresh = Collocation(self.system, space, self._checking, self.window)
        with np.errstate(all="ignore"):
            assessment = Assessment(self.task, solved, fresh, self.tol, self.floor, self.rng)
            self._lookout.watch(assessment, self.window, thorough=assessment.estimate <= self.tol)
        self.solves += 1
        self.latest = assessment
        status = (
            f"{column_count(space)} features in {len(all_zones(space))} patches, "
            f"error about {assessment.estimate:.1e}"
        )
        log.debug(
            "%s (residual %.1e, stability %.1e, Newton %.1e) %s %.3f s",
            *(status, assessment.local, assessment.stability, solved.leftover),
            *(next(iter(all_zones(space))).degrees.round(), self.task.budget.elapsed),
        )
        self.task.budget.show(status)
        if solved.converged:
            again = self.task.adjust(assessment, self.tol)
            self._keep(assessment)
            if again:
                self.best = None
                return self.attempt(space, solved.expansion)
        return assessment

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
            refinement = Refinement(self.planner, current, self.target(current), self.window)
            if current.local < 1e-3:
                self.planner.precision = max(
                    min(self.planner.precision, 0.3 * refinement.target), FINEST
                )
            if not current.solved.converged:
                if self.system.model.parameters and current.stability > _SINGULAR:
                    self.suspicion = verdicts.not_unique(current)
                progress.note_failure(current)
                space = refinement.refined()
                continue
            guess = current.solved.expansion if current.local < 0.1 else guess
            settled = self._is_settled(current, previous) and not current.is_provisional
            if settled and self._accepts(current, previous):
                if (
                    self.window
                    and growth_rate(current) * (self.window.stop - self.window.start) > 15
                ):
                    raise WindowTooLong(0.3)
                return current
            if (
                self.window
                and 1e4 * current.local < min(current.estimate, 1e-8)
                and self._may_be_growth()
            ):
                raise WindowTooLong(0.3)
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

    def _is_settled(self, current: Assessment, previous: Assessment | None) -> bool:
        """Whether the solution is known to be unique. Raises if it is known not to be."""
        stability = current.stability
        if stability >= _SUSPECT:
            stability /= verdicts.grading(current)
        if self.window and self.window.carries:
            # Errors that grow faster than the features can follow would be lost from the estimate.
            if stability > _FAST_GROWTH and self._may_be_growth():
                raise WindowTooLong(0.3)
            return True
        if self._is_proved or not self.task.must_be_unique:
            return True
        if stability < _SUSPECT:
            # What holds for a long, resolved window holds for the shorter ones after it.
            self._is_proved = bool(self.window and previous and len(current.by_zone) > 1)
            return True
        verdicts.require_every_side(self.system)
        if self.window and stability > _DOUBTFUL and self._may_be_growth():
            raise WindowTooLong(0.3)
        if stability > _SINGULAR and verdicts.is_null_function(current):
            raise verdicts.not_unique(current)
        was_suspect, self._suspect = self._suspect, True
        self.aim_at(self.tol)
        if self.system.model.has_data:  # the constant of an inverse problem grows without end
            return was_suspect and stability < 0.1 * _SINGULAR
        if not (was_suspect and previous):
            return False
        # Finer features alone raise the constant, through the rows' weights.
        now, before = (
            np.max([z.wavenumbers for z in a.by_zone], axis=0) for a in (current, previous)
        )
        allowed = 1.8 * np.max(np.maximum(now / before, 1) ** self.system.model.orders.max(axis=0))
        return bool(current.stability < allowed * previous.stability)

    def _may_be_growth(self) -> bool:
        """A solution that grows fast looks like a null function, until the window is short."""
        assert self.window
        model, axis = self.system.model, self.window.axis
        return bool(self.window.stop - self.window.start > 2e-3 * (model.upper - model.lower)[axis])
