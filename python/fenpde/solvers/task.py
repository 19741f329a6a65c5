"""Solves a system in one space: at once if it is linear, otherwise by damped Gauss-Newton."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fenpde._native import core
from fenpde.arrays import Floats
from fenpde.solvers.budget import Budget
from fenpde.solvers.collocation import Collocation, System
from fenpde.solvers.elimination import Elimination
from fenpde.solvers.equations import Batch, Inputs, Stated, no_inputs
from fenpde.solvers.rows import Rows, require_finite
from fenpde.solvers.scales import Balance, peaks
from fenpde.space.expansion import Expansion, Field

if TYPE_CHECKING:
    from fenpde.solvers.assessment import Assessment

_MOST_STEPS = 60
_LEAST_DAMPING = 1e-3


@dataclass
class Linearised:
    """The factored rows of a collocation."""

    rows: list[Rows]
    weights: list[Floats]
    scales: Floats
    balance: Balance
    elimination: Elimination

    def solve(self, sides: Sequence[Floats]) -> Expansion:
        return self.elimination.solve([s * w for s, w in zip(sides, self.weights, strict=True)])


@dataclass
class Solved:
    expansion: Expansion
    linearised: Linearised
    # The relative size of the Newton correction that remains.
    leftover: float = 0.0
    converged: bool = True
    # The residual of the last linear problem, which only a better space can lower.
    misfit: float = 0.0


@dataclass
class _Iterate:
    """A function, known by its jets in every batch and its values at the monitors."""

    jets: list[Floats]
    observed: list[Floats]

    def toward(self, other: _Iterate, share: float) -> _Iterate:
        def blend(ours: list[Floats], theirs: list[Floats]) -> list[Floats]:
            return [a + share * (b - a) for a, b in zip(ours, theirs, strict=True)]

        return _Iterate(blend(self.jets, other.jets), blend(self.observed, other.observed))

    def distance(self, observed: list[Floats], scales: Floats) -> float:
        pairs = zip(self.observed, observed, scales, strict=True)
        return float(np.max([np.abs(a - b).max() / scale for a, b, scale in pairs]))


class Task:
    """What to solve in each space. Subclasses solve eigenproblems, or for many inputs at once."""

    must_be_unique = True
    comparable = True  # solutions in successive spaces approach the same functions

    def __init__(self, system: System, budget: Budget) -> None:
        self.system, self.budget = system, budget
        self.inputs: Inputs = no_inputs
        self.functions = 1
        self.leniency: Floats = np.ones((1, 1))  # for each function, a factor on its tolerance
        # With (u₀, s), the equations are F(u) = s F(u₀), which u₀ solves at s = 1.
        self.homotopy: tuple[Field, float] | None = None
        self.factors: dict[Hashable, core.Factor] = {}
        self._factored_scales = np.empty(0)

    def residual(self, batch: Batch, jets: Floats) -> Floats:
        equation, sites = batch
        residual = equation.residual(sites, jets, self.inputs)
        if self.homotopy and isinstance(equation, Stated):
            origin, share = self.homotopy
            if (equation, origin) not in sites.cache:
                sites.cache[equation, origin] = equation.residual(
                    sites, batch.jets(origin), self.inputs
                )
            residual = residual - share * sites.cache[equation, origin]
        return residual

    def rows(self, batch: Batch, jets: Floats) -> Rows:
        return Rows(batch, jets[:, :1], self.inputs)

    def weights(self, rows: Rows, scales: Floats) -> Floats:
        return rows.weights(scales)

    def adjust(self, current: Assessment, tol: float) -> bool:
        """Changes the task in the light of a solution, and says whether to solve again as it is."""
        return False

    def standard_errors(self, solved: Solved) -> dict[Any, float]:
        return {}

    def eliminate(
        self, collocation: Collocation, rows: list[Rows], weights: list[Floats], sides: list[Floats]
    ) -> Elimination:
        elimination = Elimination(collocation.space, rows, weights)
        self.budget.allow(elimination.memory, elimination.flops)
        elimination.factorise(self.factors)
        return elimination

    def linearise(
        self, collocation: Collocation, jets: list[Floats], scales: Floats | None
    ) -> tuple[Linearised, list[Floats]]:
        """Factors the equations about `jets`. The sides are those whose solution is the next iterate."""
        model = self.system.model
        rows = [self.rows(batch, own) for batch, own in zip(collocation.batches, jets, strict=True)]
        sides = self._sides(rows, jets)
        for block, side in zip(rows, sides, strict=True):
            require_finite(block.batch, block.slopes)
            require_finite(block.batch, side)
        balance = Balance(model, rows, sides)
        scales = balance.guess() if scales is None else scales
        if not model.linear or not np.array_equal(scales, self._factored_scales):
            self.factors.clear()
        self._factored_scales = scales
        weights = [self.weights(block, scales) for block in rows]
        elimination = self.eliminate(collocation, rows, weights, sides)
        return Linearised(rows, weights, scales, balance, elimination), sides

    def _sides(self, rows: list[Rows], jets: list[Floats]) -> list[Floats]:
        sides = []
        with np.errstate(all="ignore"):
            for block, own in zip(rows, jets, strict=True):
                if block.batch.equation.linear:  # from zero, which is free of cancellation
                    key = (block.batch.equation, self.homotopy, self.inputs)
                    cache = block.batch.sites.cache
                    if key not in cache:
                        cache[key] = -self.residual(block.batch, np.zeros_like(own))
                    sides.append(cache[key])
                else:
                    sides.append(block.apply(own) - self.residual(block.batch, own))
        return sides

    def solve(
        self, collocation: Collocation, guess: Field, scales: Floats | None, tol: float
    ) -> Solved:
        if self.system.model.linear:
            zeros = [batch.zero_jets(self.functions) for batch in collocation.batches]
            linearised, sides = self.linearise(collocation, zeros, scales)
            return Solved(linearised.solve(sides), linearised)
        with np.errstate(all="ignore"):
            return self._newton(collocation, guess, scales, tol)

    def _iterate(self, collocation: Collocation, function: Field) -> _Iterate:
        jets = [batch.jets(function) for batch in collocation.batches]
        return _Iterate(jets, collocation.observe(function))

    def _newton(
        self, collocation: Collocation, guess: Field, scales: Floats | None, tol: float
    ) -> Solved:
        model = self.system.model
        current, damping = self._iterate(collocation, guess), 1.0
        least, idle = np.inf, 0
        for _ in range(_MOST_STEPS):
            linearised, sides = self.linearise(collocation, current.jets, scales)
            target = linearised.solve(sides)
            reached = self._iterate(collocation, target)
            sizes = np.maximum(peaks(model, current.observed), peaks(model, reached.observed))[:, 0]
            # An unknown that is still about zero is measured against the others.
            floor = 1e-3 * linearised.scales * (sizes / linearised.scales).max()
            sizes = np.maximum(sizes, floor) + 1e-300
            solved = Solved(target, linearised, current.distance(reached.observed, sizes))
            solved.misfit = self._misfit(linearised, reached, sides, sizes)
            enough = max(0.03 * tol, 0.3 * min(solved.misfit, 1e-2), 1e-15)
            if solved.leftover <= enough and self._is_finite(linearised, reached):
                return solved
            idle = 0 if solved.leftover < 0.6 * least else idle + 1
            least = min(least, solved.leftover)
            if idle >= (
                2 if solved.leftover < 30 * solved.misfit else 6 if solved.misfit > 1e-3 else 40
            ):
                # Gauss-Newton creeps when the residual is large, and only a finer space cures that.
                solved.converged = solved.leftover < min(30 * solved.misfit, 0.1)
                return solved
            step = self._damped_step(collocation, solved, current, reached, sizes, damping)
            if step is None:
                # The corrections stop shrinking once they are rounding errors.
                solved.converged = solved.leftover < 1e-7 and self._is_finite(linearised, reached)
                return solved
            damping, current, following = step
            if damping == 1:
                current = self._chord(collocation, solved, current, following, sizes, enough)
                if solved.leftover <= enough:
                    return solved
            damping = min(1.0, 4 * damping)
            reached_sizes = peaks(model, current.observed)[:, 0]
            scales = (
                np.maximum(reached_sizes, 1e-3 * sizes) if model.size > 1 else linearised.scales
            )
        solved.converged = False
        return solved

    def _misfit(
        self, linearised: Linearised, reached: _Iterate, sides: list[Floats], sizes: Floats
    ) -> float:
        return max(
            float(np.abs((block.apply(jets) - side) * block.weights(sizes)).max())
            for block, jets, side in zip(linearised.rows, reached.jets, sides, strict=True)
            if not block.batch.equation.is_data
        )

    def _is_finite(self, linearised: Linearised, iterate: _Iterate) -> bool:
        return all(np.isfinite(side).all() for side in self._sides(linearised.rows, iterate.jets))

    def _following(self, linearised: Linearised, iterate: _Iterate) -> Expansion | None:
        """The next iterate by the old factors, or None if the equations overflow at this one."""
        self.budget.allow(0, 0)
        sides = self._sides(linearised.rows, iterate.jets)
        return linearised.solve(sides) if all(np.isfinite(s).all() for s in sides) else None

    def _damped_step(
        self,
        collocation: Collocation,
        solved: Solved,
        current: _Iterate,
        reached: _Iterate,
        sizes: Floats,
        damping: float,
    ) -> tuple[float, _Iterate, Expansion] | None:
        """Shortens the step until the correction after it is smaller, which no row weight affects."""
        overflowed = 1.0
        while damping >= _LEAST_DAMPING * overflowed:
            trial = reached if damping == 1 else current.toward(reached, damping)
            following = self._following(solved.linearised, trial)
            ratio = np.inf
            if following:
                ratio = trial.distance(collocation.observe(following), sizes) / solved.leftover
                if ratio <= 1 - damping / 4:
                    return damping, trial, following
            if solved.leftover < 1e-7:
                return None
            if not ratio < 1e3:  # far too long a step says nothing about a dead end
                overflowed = max(overflowed / 4, 1e-20)
            damping /= 2 if ratio < 10 else 4
        return None

    def _chord(
        self,
        collocation: Collocation,
        solved: Solved,
        current: _Iterate,
        following: Expansion | None,
        sizes: Floats,
        enough: float,
    ) -> _Iterate:
        """Steps on with the old factors, which is far cheaper, while that converges quickly."""
        while following:
            reached = self._iterate(collocation, following)
            distance = current.distance(reached.observed, sizes)
            if not distance < 0.45 * solved.leftover:
                break
            upcoming = self._following(solved.linearised, reached)
            if not upcoming:
                break
            solved.expansion, solved.leftover, current = following, distance, reached
            following = upcoming if distance > enough else None
        return current
