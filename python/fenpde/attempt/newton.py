"""Damped Gauss-Newton iteration in one space.

Each linear problem is solved for the next iterate itself, not for a step. An iterate is then
needed only at the points, so the iteration can start from any function.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fenpde.algebra.linearised import Linearised, Solved
from fenpde.arrays import Floats
from fenpde.rows.collocation import Collocation
from fenpde.rows.scales import peaks
from fenpde.space.expansion import Expansion, Field

if TYPE_CHECKING:
    from fenpde.attempt.task import Task

_MOST_STEPS = 60
_LEAST_DAMPING = 1e-3
_ROUNDING = 1e-7  # corrections that stop shrinking below this are rounding errors


@dataclass
class _Iterate:
    """A function, known by its jets in every batch and its values at the monitors."""

    jets: list[Floats]
    observed: list[Floats]

    def toward(self, other: _Iterate, share: float) -> _Iterate:
        def blend(ours: list[Floats], theirs: list[Floats]) -> list[Floats]:
            return [a + share * (b - a) for a, b in zip(ours, theirs, strict=True)]

        return _Iterate(blend(self.jets, other.jets), blend(self.observed, other.observed))


class _Target(NamedTuple):
    """The solution of the linear problem with these right sides."""

    expansion: Expansion
    sides: list[Floats]


class Newton:
    def __init__(self, task: Task, collocation: Collocation, tol: float) -> None:
        self._task, self._collocation, self._tol = task, collocation, tol
        self._model = task.system.model
        self._linearised: Linearised
        self._sizes: Floats  # of each component, against which corrections are measured

    def _at_points(self, function: Field) -> _Iterate:
        jets = [batch.jets(function) for batch in self._collocation.batches]
        return _Iterate(jets, self._collocation.observe(function))

    def _distance(self, one: list[Floats], other: list[Floats]) -> float:
        triples = zip(one, other, self._sizes, strict=True)
        return float(np.max([np.abs(a - b).max() / size for a, b, size in triples]))

    def _solved(self, target: _Target, start: _Iterate, reached: _Iterate) -> Solved:
        misfit = max(
            float(np.abs((rows.apply(jets) - side) * rows.weights(self._sizes)).max())
            for rows, jets, side in zip(
                self._linearised.rows, reached.jets, target.sides, strict=True
            )
            if not rows.batch.equation.is_data
        )
        leftover = self._distance(start.observed, reached.observed)
        return Solved(target.expansion, self._linearised, leftover, misfit=misfit)

    def _is_enough(self, solved: Solved) -> bool:
        """There is no gain in iterating far below the error that the space leaves."""
        return solved.leftover <= max(0.03 * self._tol, 0.3 * min(solved.misfit, 1e-2), 1e-15)

    def _sides(self, iterate: _Iterate) -> list[Floats] | None:
        """None if the equations overflow at the iterate, or are not defined there."""
        self._task.budget.allow(0, 0)
        sides = self._task.sides(self._linearised.rows, iterate.jets)
        return sides if all(np.isfinite(side).all() for side in sides) else None

    def _following(self, iterate: _Iterate) -> _Target | None:
        """The next iterate, by the old factors."""
        sides = self._sides(iterate)
        return _Target(self._linearised.solve(sides), sides) if sides else None

    def run(self, guess: Field, scales: Floats | None) -> Solved:
        current, damping, least, idle = self._at_points(guess), 1.0, np.inf, 0
        for _ in range(_MOST_STEPS):
            self._linearised, sides = self._task.linearise(self._collocation, current.jets, scales)
            target, scales = _Target(self._linearised.solve(sides), sides), self._linearised.scales
            reached = self._at_points(target.expansion)
            sizes = np.maximum(
                *(peaks(self._model, it.observed)[:, 0] for it in (current, reached))
            )
            # An unknown that is still about zero is measured against the others.
            self._sizes = np.maximum(sizes, 1e-3 * scales * (sizes / scales).max()) + 1e-300
            solved = self._solved(target, current, reached)
            if self._is_enough(solved) and (following := self._following(reached)):
                observed = self._collocation.observe(following.expansion)
                solved.leftover = min(
                    solved.leftover, 2 * self._distance(reached.observed, observed)
                )
                return solved
            idle, least = (
                0 if solved.leftover < 0.6 * least else idle + 1,
                min(least, solved.leftover),
            )
            # Gauss-Newton creeps when the residual is large, and only a finer space cures that.
            is_limited = solved.leftover < max(min(30 * solved.misfit, 0.1), _ROUNDING)
            is_patient = idle < (2 if is_limited else 6 if solved.misfit > 1e-3 else 40)
            step = self._damped(solved, current, reached, damping) if is_patient else None
            if step is None:
                solved.converged = is_limited and bool(self._sides(reached))
                return solved
            damping, current, following = step
            if damping == 1:
                solved, current = self._chord(solved, current, following)
                if self._is_enough(solved):
                    return solved
            damping = min(1.0, 4 * damping)
            if self._model.size > 1:
                scales = np.maximum(peaks(self._model, current.observed)[:, 0], 1e-3 * self._sizes)
        solved.converged = False
        return solved

    def _damped(
        self, solved: Solved, current: _Iterate, reached: _Iterate, damping: float
    ) -> tuple[float, _Iterate, _Target] | None:
        """Shortens the step until the correction after it is smaller, which no weight affects."""
        least = _LEAST_DAMPING
        while damping >= least:
            trial = reached if damping == 1 else current.toward(reached, damping)
            ratio = np.inf
            if following := self._following(trial):
                observed = self._collocation.observe(following.expansion)
                ratio = self._distance(trial.observed, observed) / solved.leftover
                if ratio <= 1 - damping / 4:
                    return damping, trial, following
            if solved.leftover < _ROUNDING:
                return None
            if not ratio < 1e3:  # far too long a step says nothing about a dead end
                least = max(least / 4, 1e-20)
            damping /= 2 if ratio < 10 else 4
        return None

    def _chord(
        self, solved: Solved, current: _Iterate, following: _Target
    ) -> tuple[Solved, _Iterate]:
        """Steps on with the old factors, which is far cheaper, while that converges quickly."""
        while True:
            reached = self._at_points(following.expansion)
            trial = self._solved(following, current, reached)
            if not (trial.leftover < 0.45 * solved.leftover and (sides := self._sides(reached))):
                return solved, current
            if self._is_enough(trial):
                # Later corrections would go on shrinking at about this rate.
                trial.leftover *= min(1.0, 4 * trial.leftover / solved.leftover)
                return trial, reached
            solved, current, following = (
                trial,
                reached,
                _Target(self._linearised.solve(sides), sides),
            )
