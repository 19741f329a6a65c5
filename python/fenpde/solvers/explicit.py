"""One solve with features that the user chose."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fenpde._native import core
from fenpde.arrays import Floats
from fenpde.errors import AccuracyError, ProblemError
from fenpde.features.network import Features
from fenpde.features.waves import waves
from fenpde.resources import require_memory
from fenpde.solution import Solution
from fenpde.solvers.assessment import Assessment
from fenpde.solvers.budget import Budget, Exhausted
from fenpde.solvers.collocation import Collocation, System
from fenpde.solvers.elimination import Elimination, Front
from fenpde.solvers.lstsq import RIDGE, dense
from fenpde.solvers.outcome import Outcome
from fenpde.solvers.points import ChosenSampler, Grid, Random
from fenpde.solvers.rows import Rows
from fenpde.solvers.sampling import Sampler
from fenpde.solvers.starts import starts
from fenpde.solvers.task import Task
from fenpde.solvers.zone import Zone
from fenpde.space.expansion import Space

# Rows for each column after sketching. Fewer raised the error by more than half.
_SKETCHED_ROWS = 2.5
# The residual, relative to the right side, below which columns that gain nothing are dropped.
_FLOOR = 3e-14


class _Sketched(Elimination):
    """One tall front, factored with fewer rows, and with no more columns than help."""

    def compress(
        self, weighted_sides: Sequence[Floats], rows: Sequence[Rows], budget: Budget
    ) -> None:
        (front,) = self.fronts
        # Conditions are few and each one counts, so they pass through; data may be noisy.
        front.strips.sort(key=lambda strip: strip.end - strip.begin)
        heights = np.cumsum([0] + [strip.end - strip.begin for strip in front.strips])
        self._kept = int(heights[heights <= front.width // 2].max())
        self._sketched = math.ceil(_SKETCHED_ROWS * front.width) + 200
        has_data = any(block.batch.equation.is_data for block in rows)
        if has_data or front.height < 1.3 * (self._kept + self._sketched):
            self._sketched = 0
        height = self._kept + self._sketched if self._sketched else front.height
        memory = 8.0 * front.width * (height + front.width / 2)
        require_memory(memory, "the factorisation", "use fewer features or points")
        budget.allow(memory, 0)
        self._first = np.concatenate(front.own_sides(weighted_sides))
        matrix, sides = self._sketch(front.matrix()), self._sketch(dense(self._first))
        front.factor = core.Factor(matrix, sides, RIDGE, 0, _FLOOR)

    def _sketch(self, source: core.Source) -> core.Source:
        return core.Sketch(source, self._kept, self._sketched, 0) if self._sketched else source

    def _project(self, sides: Sequence[Floats]) -> dict[Front, Floats]:
        (front,) = self.fronts
        stacked = np.concatenate(front.own_sides(sides))
        if np.array_equal(stacked, self._first):
            return {front: front.factor.projected()}
        return {front: front.factor.project(self._sketch(dense(stacked)))}


class Explicit(Task):
    """Holds what the solves of a scan share: the model, the points and the start."""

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
        elimination = _Sketched(collocation.space, rows, weights)
        elimination.compress(
            [s * w for s, w in zip(sides, weights, strict=True)], rows, self.budget
        )
        return elimination

    def _space(self, features: Features) -> Space:
        model, zones = self.system.model, []
        columns = features.count * model.size
        require_memory(8 * (_SKETCHED_ROWS + 1) * columns**2, f"{columns} features", "use fewer")
        for layout in model.layouts:
            lower, upper, used = (
                layout.domain.lower,
                layout.domain.upper,
                np.isin(range(len(model.lower)), layout.axes),
            )
            block = (
                features.block(lower, upper, layout.axes)
                if layout.axes
                else waves(np.zeros((1, len(lower))), lower, upper)
            )
            count = block.native.size
            degrees = used * (count * math.factorial(min(len(layout.axes), 2))) ** (
                1 / max(len(layout.axes), 1)
            )
            wavenumbers = np.maximum(
                np.sqrt(np.mean(block.frequencies**2, axis=0)),
                2 / np.where(used, upper - lower, 1.0),
            )
            zones.append(
                Zone(
                    lower,
                    upper,
                    (block,) * len(layout.components),
                    degrees,
                    wavenumbers,
                    count,
                    oversampling=2.5,
                )
            )
        return Space(tuple(zones), self.system.homes)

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
            # The unknowns' sizes set the rows' weights, so a first pass may be needed to learn them.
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
                f"{solution.error_estimate:.1e}); use more features, scan rho, or leave features out",
                solution,
            )
        return solution
