"""Problems with measured data, which the solution follows only as far as the equations allow.

The data's rows are weighted down until they no longer pull the equations off by more than the
tolerance. If a function is then still free to follow the noise, a penalty on its third derivatives
holds it back, with the strength that generalised cross-validation favours.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fenpde.algebra.linearised import Solved
from fenpde.arrays import Floats, Integers
from fenpde.attempt.assessment import Assessment
from fenpde.attempt.task import Task
from fenpde.budget import Budget
from fenpde.errors import IllPosedError
from fenpde.problem.formula import Slot
from fenpde.rows.collocation import Collocation, System
from fenpde.rows.equations import Batch, Equation, Inputs, Stated
from fenpde.rows.scales import peaks
from fenpde.rows.sites import Sites
from fenpde.rows.weights import Rows
from fenpde.space.expansion import Field, Space

_STRONGEST, _WEAKEST = 1e-2, 1e-13  # penalties, relative to the data's weight
_FIRST_WEIGHT = 0.1
_RESIDUAL_GAIN = 10.0  # a well-posed problem's usual ratio of error to residual
_MOST_PROBES = 400


@dataclass(eq=False)
class _Penalty(Equation):
    component: int
    order: Integers
    size: float  # of the derivative, for a function that varies over the whole domain
    is_data = True

    def __post_init__(self) -> None:
        self.slots = (Slot(self.component, self.order[None]),)

    def residual(self, sites: Sites, jets: Floats, inputs: Inputs) -> Floats:
        return np.asarray(jets[0])

    def slopes(self, sites: Sites, jets: Floats, inputs: Inputs) -> Floats:
        return np.ones((1, len(sites)))


def _measured(solved: Solved) -> list[int]:
    """The indices of the batches that hold data."""
    equations = [rows.batch.equation for rows in solved.linearised.rows]
    return [i for i, e in enumerate(equations) if isinstance(e, Stated) and e.is_data]


def _respond(
    solved: Solved, noise: Sequence[float], count: int
) -> tuple[Field, list[Floats], float]:
    """The response to at most `count` draws of noise, of the given size in each data set's rows.

    Also the draws, as weighted sides, and the factor on a sum over them that gives an expectation.
    """
    rows, measured = solved.linearised.rows, _measured(solved)
    lengths = [len(rows[index].batch.sites) for index in measured]
    if sum(lengths) <= count:
        draws, share = np.eye(sum(lengths)), 1.0
    else:
        draws = np.random.default_rng(0).choice([-1.0, 1.0], (count, sum(lengths)))
        share = 1 / count
    sides = [np.zeros((len(draws), len(block.batch.sites))) for block in rows]
    parts = np.split(draws, np.cumsum(lengths)[:-1], axis=1)
    for index, level, own in zip(measured, noise, parts, strict=True):
        sides[index] = level * own
    return solved.linearised.elimination.solve(sides), sides, share


def _freedom(solved: Solved) -> float:
    """The degrees of freedom fitted: the trace of the map from the data to their fit."""
    rows, weights, measured = solved.linearised.rows, solved.linearised.weights, _measured(solved)
    response, sides, share = _respond(solved, [1.0] * len(measured), 32)
    fits = {i: rows[i].apply(rows[i].batch.jets(response)) * weights[i] for i in measured}
    return float(sum((fits[i] * sides[i]).sum() for i in measured)) * share


class Inverse(Task):
    def __init__(self, system: System, budget: Budget) -> None:
        super().__init__(system, budget)
        model = system.model
        self.data_weight, self._penalty = _FIRST_WEIGHT, 0.0
        self._is_exact = False
        self._started = np.zeros(model.size)  # the size of each component at the start
        self._lowered_at = 0.0  # the misfit at which the weight was last lowered
        self._space: Space | None = None
        self._misfit, self._persists = math.inf, False
        self._scores: dict[float, float] = {}  # by penalty, while the best is being looked for
        self._chosen_at = math.inf  # the misfit at which the penalty was last chosen
        data = [s.part for s in model.statements if s.is_data and s.part.values is not None]
        self._data_count = sum(len(part.values) for part in data if part.values is not None)
        # Data with a sigma are weighted by it, on a scale that gives the best a size of one.
        self._unit = min(
            (
                float(p.sigma.min() / (np.abs(p.values).max() or 1.0))
                for p in data
                if p.sigma is not None and p.values is not None
            ),
            default=1.0,
        )
        by_order = sorted(
            model.functions, key=lambda u: model.orders[model.scope.components[u][0]].sum()
        )
        # The functions left over once each equation has one; only the data determine them.
        self._fields = by_order[: max(len(model.functions) - len(model.interior), 0)]
        steps, sizes = np.eye(len(model.lower), dtype=np.int64), model.upper - model.lower
        self._penalties = [
            _Penalty(component, 3 * steps[axis], (2 / sizes[axis]) ** 3)
            for unknown in self._fields or model.functions
            for component in model.scope.components[unknown]
            for axis in model.layouts[system.homes[component][0]].axes
        ]
        self._has_sigma = any(part.sigma is not None for part in data)
        if self._fields and self._has_sigma:
            self._penalty = _STRONGEST

    def weights(self, rows: Rows, scales: Floats) -> Floats:
        equation, sites = rows.batch
        if isinstance(equation, _Penalty):
            weight = (
                self._penalty
                * math.sqrt(self._data_count / len(sites))
                / scales[equation.component]
            )
            return np.full(len(sites), self.data_weight * weight / equation.size)
        if not (isinstance(equation, Stated) and equation.is_data):
            return rows.weights(scales)
        part = equation.statement.part
        if part.sigma is not None:
            return self.data_weight * self._unit / equation.given(sites, part.sigma)
        size = np.abs(np.asarray(part.values)).max()
        return np.full(
            len(sites), self.data_weight * (1 / size if size else rows.weights(scales).min())
        )

    def solve(
        self, collocation: Collocation, guess: Field, scales: Floats | None, tol: float
    ) -> Solved:
        if not self._started.any():
            self._started = peaks(self.system.model, collocation.observe(guess))[:, 0]
        self.factors.clear()  # the weights may have changed
        if self._penalty:
            homes = self.system.homes
            collocation.batches += [
                Batch(p, collocation.monitors[homes[p.component][0]]) for p in self._penalties
            ]
        solved = super().solve(collocation, guess, scales, tol)
        solved.converged |= bool(self._penalty) and solved.leftover < 1e-3
        if not solved.converged and self._fields and not self._penalty and not self._is_exact:
            self._penalty = _STRONGEST
            return self.solve(collocation, guess, scales, tol)
        return solved

    def _misfits(self, solved: Solved) -> list[Floats]:
        """Each batch's weighted residual at its own points."""
        linearised = solved.linearised
        return [
            self.residual(rows.batch, rows.batch.jets(solved.expansion)) * weights
            for rows, weights in zip(linearised.rows, linearised.weights, strict=True)
        ]

    def _pull(self, current: Assessment, misfits: list[Floats]) -> float:
        """The relative error that the data cause by pulling the equations off."""
        linearised = current.solved.linearised
        own = [
            misfit * (not rows.batch.equation.is_data)
            for misfit, rows in zip(misfits, linearised.rows, strict=True)
        ]
        if self._penalty:
            return _RESIDUAL_GAIN * max(float(np.abs(values).max()) for values in own)
        pulled = current.fresh.observe(linearised.elimination.solve(own))
        return float((peaks(self.system.model, pulled)[:, 0] / current.references).max())

    def adjust(self, current: Assessment, tol: float) -> bool:
        solved, model = current.solved, self.system.model
        self._require_content(current)
        misfits = self._misfits(solved)
        pull = self._pull(current, misfits)
        if self._penalty:
            # The noise decides the solution to far less than tol. What must hold is the equation.
            current.judge_by_residual(_RESIDUAL_GAIN)
        data = np.concatenate([misfits[index][0] for index in _measured(solved)]) / self.data_weight
        misfit = float(np.sqrt(np.mean(data**2)))
        is_noisy = self._is_noisy(current, misfit, tol)
        if self._penalty and not self.homotopy and misfit < 0.1 * min(tol, 1e-6):
            # Exact data must determine the answer unaided.
            self._penalty, self._scores, self._is_exact = 0.0, {}, True
            return True
        if self._scores or (misfit < self._chosen_at / 3 and (self._penalty or is_noisy)):
            freedom = _freedom(solved)
            constants = len(model.parameters) + (model.orders.sum() if len(model.lower) == 1 else 0)
            if self._penalty or freedom > 1.5 * constants + 3:
                return self._next_penalty(misfit, misfit / max(1 - 1.4 * freedom / len(data), 1e-3))
            self._chosen_at = misfit
        solved.leftover += pull
        if misfit < self._lowered_at / 10:  # it was not noise after all
            self.data_weight, self._lowered_at = _FIRST_WEIGHT, 0.0
            return True
        pulls_too_hard = pull > max(0.2 * tol, 0.1 * (current.estimate - pull))
        if is_noisy and pulls_too_hard and self.data_weight > 1e-7:
            self._lowered_at = misfit
            self.data_weight *= max(math.sqrt(0.03 * tol / pull), 0.03)
            return True
        return False

    def _require_content(self, current: Assessment) -> None:
        """Refuses a fit that meets an equation only by making all its coefficients zero."""
        model = self.system.model
        for unknown in (*self._fields, *model.parameters):
            own = list(model.scope.components[unknown])
            is_zero = (current.magnitudes[own] <= 1e-9 * self._started[own]).all()
            for statement in model.interior if is_zero else ():
                pairs = zip(statement.formula.keys, statement.formula.jets, strict=True)
                zeros = {jet: 0 for (component, _), jet in pairs if component in own}
                if statement.formula.expression.xreplace(zeros) == 0:
                    raise IllPosedError(
                        f"the solution is not unique: the data do not determine the size of "
                        f"{unknown}, since {statement.label} holds for any multiple of it. "
                        "Give its value somewhere, or add a source or a flux"
                    )

    def _is_noisy(self, current: Assessment, misfit: float, tol: float) -> bool:
        """Noise leaves a misfit that a finer space does not lower, and no rough residual."""
        space = current.fresh.space
        if space is not self._space:
            self._persists = 0.5 * self._misfit < misfit
            self._space, self._misfit = space, misfit
        return (self._persists or self._has_sigma) and misfit > max(10 * current.local, 0.1 * tol)

    def _next_penalty(self, misfit: float, score: float) -> bool:
        """Steps down from the strongest penalty until the score has stopped improving."""
        self.comparable = False
        if not self._scores and not self._penalty:
            self._penalty = _STRONGEST
            return True
        self._scores[self._penalty] = score
        best = min(self._scores, key=self._scores.__getitem__)
        if self._penalty > max(best / 50, _WEAKEST):
            self._penalty /= 10
        else:
            self._penalty = best if best > _WEAKEST else 0.0
            self._scores, self._chosen_at = {}, misfit
        return True

    def standard_errors(self, solved: Solved) -> dict[Any, float]:
        model = self.system.model
        if not model.parameters:
            return {}
        misfits, measured = self._misfits(solved), _measured(solved)
        equations = [solved.linearised.rows[index].batch.equation for index in measured]
        freedom = _freedom(solved)
        total = sum(misfits[index].size for index in measured)
        inflation = math.sqrt(total / (total - freedom)) if total > freedom + 0.5 else math.inf
        given = [isinstance(e, Stated) and e.statement.part.sigma is not None for e in equations]
        if inflation == math.inf and not all(given):
            return dict.fromkeys(model.parameters, math.inf)
        noise = [
            self.data_weight * self._unit
            if known
            else inflation * float(np.sqrt(np.mean(misfits[index] ** 2)))
            for index, known in zip(measured, given, strict=True)
        ]
        response, _, share = _respond(solved, noise, _MOST_PROBES)
        point, orders = model.lower[None], np.zeros((1, len(model.lower)), dtype=np.int64)

        def variance(components: Sequence[int]) -> float:
            squares = sum((response.values(c, point, orders) ** 2).sum() for c in components)
            return share * float(squares)

        return {p: math.sqrt(variance(model.scope.components[p])) for p in model.parameters}
