"""Stops a search that is getting nowhere."""

from __future__ import annotations

import math

import numpy as np

from fenpde.attempt.assessment import Assessment
from fenpde.budget import TIME_LIMIT, Budget, Exhausted, Rounding
from fenpde.problem.placed import describe_point
from fenpde.problem.switches import switches
from fenpde.rows.zone import column_count


class Diverged(Exception):
    """Newton's iteration fails, in a space that is fine enough not to be the cause."""


class Progress:
    def __init__(self, budget: Budget, tol: float) -> None:
        self._budget, self._tol, self._start = budget, tol, budget.elapsed
        self._history: list[tuple[float, float]] = []  # the time taken, and the best estimate
        # The estimate, size and time at the last real gain, and the rounds since.
        self._estimate, self._columns, self._time, self._rounds = math.inf, 0, 0.0, 0
        self._failures = 0

    def note_failure(self, current: Assessment) -> None:
        self._failures += 1
        if current.solved.misfit < 1e-3 or self._failures > 3:
            raise Diverged

    def note(self, current: Assessment) -> None:
        columns, taken = column_count(current.fresh.space), self._budget.elapsed - self._start
        self._history.append((taken, min([current.estimate, *(e for _, e in self._history[-1:])])))
        self._rounds += 1
        if current.estimate < self._estimate / 3 or not self._columns:
            self._estimate, self._columns, self._time, self._rounds = (
                current.estimate,
                columns,
                taken,
                0,
            )
        patience = 2 if current.local < 1e-14 else 4 if current.local < 1e-12 else math.inf
        is_close = self._history[-1][1] < 3 * self._tol  # then small gains are worth having
        if self._rounds >= patience + 6 * is_close:
            raise Rounding("rounding errors leave no more digits in this problem; raise tol")
        waited = (taken - self._time) / max(self._budget.seconds, TIME_LIMIT)
        is_stuck = (columns > 12 * self._columns and waited > 0.015) or (
            self._rounds >= 8 and waited > 0.06
        )
        if is_stuck or self._rounds > 60 or self._is_hopeless():
            raise Exhausted(_diagnosis(current))

    def _is_hopeless(self) -> bool:
        """Whether the error falls so slowly with time that a hundred budgets would not do."""
        taken, estimate = self._history[-1]
        earlier = [pair for pair in self._history if pair[0] < taken / 8]
        if (
            taken < 0.07 * max(self._budget.seconds, TIME_LIMIT)
            or not earlier
            or not self._tol < estimate < 0.03
        ):
            return False
        rate = math.log(earlier[-1][1] / estimate) / math.log(taken / earlier[-1][0])
        return math.log(estimate / self._tol) > rate * math.log(100 * self._budget.seconds / taken)


def _diagnosis(current: Assessment) -> str:
    model = current.task.system.model
    worst = int(np.argmax([values.max() for values in current.relative]))
    equation, sites = current.residuals[worst].batch
    place = describe_point(model.coordinates, sites.points[np.argmax(current.relative[worst])])
    cause = "The solution may jump or be singular there, or the data may be rough; raise tol"
    if any(
        len(s.free_symbols & {*model.coordinates}) > 1
        for own in model.interior
        for s in switches(own.formula.nodes)
    ):
        cause = "Where data jump along a curve, give each side its own unknown and use interface"
    where = f"The residual is largest in {equation.label}, near {place}"
    return f"more features help too little. {where}. {cause}"
