"""Turns what a search found into a Solution."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

from fenpde.algebra.linearised import Solved
from fenpde.arrays import Floats
from fenpde.attempt.assessment import MARGIN, Assessment
from fenpde.attempt.task import Task
from fenpde.problem.formula import Scope
from fenpde.rows.equations import Stated
from fenpde.rows.zone import Zone, zones
from fenpde.solution import Report, Solution
from fenpde.solution.report import Residuals
from fenpde.space.expansion import Expansion, Space
from fenpde.space.partition import graft


@dataclass
class Outcome:
    expansion: Expansion
    estimate: float
    residuals: Mapping[Stated, float]
    rows: int
    windows: int = 1
    solved: Solved | None = None
    sizes: Floats | float = 1.0  # what each component's error is relative to, after a march

    @classmethod
    def of(cls, assessment: Assessment) -> Outcome:
        rows = sum(len(block.batch.sites) for block in assessment.solved.linearised.rows)
        return cls(
            assessment.solved.expansion,
            assessment.estimate,
            assessment.by_equation,
            rows,
            solved=assessment.solved,
        )

    def solutions(self, task: Task, solves: int) -> list[Solution]:
        """One for each of the expansion's functions."""
        model = task.system.model
        residuals = Residuals({e.statement.alone: value for e, value in self.residuals.items()})
        expansion = bare(self.expansion)
        report = Report(
            residuals,
            features=sum(len(weights) for weights in expansion.weights.values()),
            rows=self.rows,
            patches=len(expansion.weights),
            windows=self.windows,
            solves=solves,
            seconds=task.budget.elapsed,
        )
        scope = Scope(model.coordinates, model.scope.components)
        domains = tuple(layout.domain.solid for layout in model.layouts)
        standard_errors = task.standard_errors(self.solved) if self.solved else {}
        solutions = []
        for column in range(expansion.width):
            own = expansion.select(slice(column, column + 1))
            solution = Solution(scope, domains, own, self.estimate / MARGIN, report)
            solution.equations = tuple((s.residual, s.part.region) for s in model.interior)
            solution.standard_errors = standard_errors
            solutions.append(solution)
        return solutions


def bare(expansion: Expansion) -> Expansion:
    """The same functions, on zones that do not hold on to their collocation points."""
    trees = expansion.space.trees
    plain = {z: dataclasses.replace(z, samples={}) for tree in trees for z in zones(tree)}
    space = Space(
        tuple(graft(tree, lambda z: plain[cast("Zone", z)]) for tree in trees),
        expansion.space.homes,
    )
    return Expansion(space, {plain[zone]: expansion.weights[zone].copy() for zone in plain})
