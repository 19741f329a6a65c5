"""One solve with features that the user chose."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np

from fenpde.algebra.elimination import Elimination
from fenpde.algebra.tall import SKETCHED_ROWS, Distributed, Sketched
from fenpde.arrays import Floats
from fenpde.attempt.assessment import Assessment
from fenpde.attempt.outcome import Outcome
from fenpde.attempt.task import Task
from fenpde.budget import Budget, Exhausted
from fenpde.errors import AccuracyError, ProblemError
from fenpde.features.network import Features
from fenpde.features.waves import waves
from fenpde.problem.model import Layout
from fenpde.resources import require_memory
from fenpde.rows.collocation import Collocation, System
from fenpde.rows.points import ChosenSampler, Grid, Random
from fenpde.rows.sampling import Sampler
from fenpde.rows.weights import Rows
from fenpde.rows.zone import Zone
from fenpde.solution import Solution
from fenpde.space.expansion import Space
from fenpde.survey.starts import starts


def _zone(features: Features, layout: Layout) -> Zone:
    lower, upper, dimension = layout.domain.lower, layout.domain.upper, len(layout.axes)
    constant = waves(np.zeros((1, len(lower))), lower, upper)
    block = features.block(lower, upper, layout.axes) if dimension else constant
    count, degrees = block.native.size, np.zeros(len(lower))
    degrees[list(layout.axes)] = (count * min(dimension, 2)) ** (1 / max(dimension, 1))
    slowest = 2 / np.where(upper > lower, upper - lower, 1.0)
    wavenumbers = np.maximum(np.sqrt(np.mean(block.frequencies**2, axis=0)), slowest)
    bases = (block,) * len(layout.components)
    return Zone(lower, upper, bases, degrees, wavenumbers, count, oversampling=2.5)


class Explicit(Task):
    """Holds what the solves of a scan share: the model, the points and the start."""

    executor: Executor | None = None

    def __init__(
        self,
        system: System,
        points: Grid | Random | None,
        guesses: Mapping[Any, Any],
        seed: int,
        budget: Budget,
    ) -> None:
        super().__init__(system, budget)
        if not isinstance(points, Grid | Random | None):
            raise ProblemError(f"points must be Grid(n) or Random(n, boundary=m), not {points!r}")
        model, self._seed, self._guesses = system.model, seed, guesses
        self._sampler: Sampler | None = None
        if points:
            numbers = sum(
                points.count(e.statement.place)
                * (len(model.coordinates) + len(e.statement.formula.jets) + 4)
                for e in system.stated
            )
            require_memory(40 * numbers, f"the points of {points}", "use fewer")
            self._sampler = ChosenSampler(points, model, np.random.default_rng(seed))

    def eliminate(
        self, collocation: Collocation, rows: list[Rows], weights: list[Floats], sides: list[Floats]
    ) -> Elimination:
        if len(collocation.space.trees) > 1:
            return super().eliminate(collocation, rows, weights, sides)
        if self.executor:
            distributed = Distributed(collocation.space, rows, weights)
            distributed.executor = self.executor
            return distributed
        sketched = Sketched(collocation.space, rows, weights)
        weighted = [side * weight for side, weight in zip(sides, weights, strict=True)]
        sketched.compress(weighted, not self.system.model.has_data, self.budget)
        return sketched

    def _space(self, features: Features) -> Space:
        model = self.system.model
        columns = features.count * model.size
        require_memory(8 * (SKETCHED_ROWS + 1) * columns**2, f"{columns} features", "use fewer")
        return Space(tuple(_zone(features, layout) for layout in model.layouts), self.system.homes)

    def assess(self, features: Features) -> Assessment:
        if not isinstance(features, Features):
            raise ProblemError(
                f"features must be Features(activation, count, rho), not {features!r}"
            )
        system, space = self.system, self._space(features)
        rng = np.random.default_rng(self._seed)
        collocation = Collocation(system, space, self._sampler or Sampler(rng))
        fresh = Collocation(system, space, Sampler(rng, density=min(1.0, 800 / features.count)))
        best = None
        for start in starts(system, self._guesses):
            scales = None
            # The unknowns' sizes set the rows' weights, and may take a first pass to learn.
            for _ in range(3):
                solved = self.solve(collocation, start, scales, tol=1e-14)
                with np.errstate(all="ignore"):
                    current = Assessment(
                        self, solved, fresh, 1e-14, np.zeros(system.model.size), rng
                    )
                drift, scales = current.scales / solved.linearised.scales, current.scales
                if drift.max() < 100 * drift.min():
                    break
            best = current if best is None or current.estimate < best.estimate else best
            if solved.converged:
                return current
        assert best
        return best

    def solution(self, features: Features, tol: float | None) -> Solution:
        try:
            current = self.assess(features)
        except Exhausted as reason:
            raise AccuracyError(f"the solve was stopped: {reason}") from None
        solution = Outcome.of(current).solutions(self, solves=1)[0]
        if not current.solved.converged and current.solved.misfit < 1e-3:
            raise AccuracyError(
                "the iteration found no solution; if there is one, pass a guess near it", solution
            )
        if tol is not None and solution.error_estimate > tol:
            raise AccuracyError(
                f"tol={tol:g} was not reached (the result, in .best, has about "
                f"{solution.error_estimate:.1e}); use more features, "
                "scan rho, or leave features out",
                solution,
            )
        return solution
