"""A problem together with what is known about its answer."""

from __future__ import annotations

from dataclasses import dataclass

from fenpde.problem.statement import Problem
from fenpde.rows.points import Grid, Random
from fenpde.solution import Solution
from fenpde.solution.exact import Errors, Exact, errors


@dataclass(frozen=True)
class Example:
    problem: Problem
    exact: Exact | None = None
    points: Grid | Random | None = None  # the collocation points of the published figures

    def errors(self, solution: Solution) -> Errors:
        """The errors of a solution against `exact`, at points that no solve uses."""
        return errors(solution, self.exact)
