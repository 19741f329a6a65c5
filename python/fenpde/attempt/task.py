"""Solves a system in one space: at once if it is linear, otherwise by damped Gauss-Newton."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from fenpde._native import core
from fenpde.algebra.elimination import Elimination
from fenpde.algebra.folding import Folded
from fenpde.algebra.linearised import Linearised, Solved
from fenpde.algebra.lstsq import RIDGE
from fenpde.arrays import Floats
from fenpde.attempt.newton import Newton
from fenpde.budget import Budget
from fenpde.rows.collocation import Collocation, System
from fenpde.rows.equations import Batch, Inputs, Stated, no_inputs
from fenpde.rows.scales import Balance
from fenpde.rows.weights import Rows, require_finite
from fenpde.space.expansion import Field

if TYPE_CHECKING:
    from fenpde.attempt.assessment import Assessment


class Task:
    """What to solve in each space. Subclasses solve eigenproblems, or for many inputs at once."""

    ridge = RIDGE
    data_weight = 1.0  # of measured data, relative to the equations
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
        space = collocation.space
        elimination = Folded.of(space, rows, weights) or Elimination(space, rows, weights)
        self.budget.allow(elimination.memory, elimination.flops)
        elimination.factorise(self.factors, self.ridge)
        return elimination

    def linearise(
        self, collocation: Collocation, jets: list[Floats], scales: Floats | None
    ) -> tuple[Linearised, list[Floats]]:
        """Factors the equations about `jets`, and gives the sides that yield the next iterate."""
        model = self.system.model
        rows = [self.rows(batch, own) for batch, own in zip(collocation.batches, jets, strict=True)]
        sides = self.sides(rows, jets)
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

    def sides(self, rows: list[Rows], jets: list[Floats]) -> list[Floats]:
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
            return Newton(self, collocation, tol).run(guess, scales)
