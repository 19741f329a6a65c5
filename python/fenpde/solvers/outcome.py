"""Turns what a search found into a Solution."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from fenpde.problem.formula import Scope
from fenpde.solution import Report, Solution
from fenpde.solvers.assessment import Assessment
from fenpde.solvers.equations import Stated
from fenpde.solvers.task import Task
from fenpde.space.expansion import Expansion, Space
from fenpde.space.partition import Patch, graft, leaves


@dataclass
class Outcome:
    expansion: Expansion
    estimate: float
    residuals: Mapping[Stated, float]
    rows: int
    windows: int = 1

    @classmethod
    def of(cls, assessment: Assessment) -> Outcome:
        rows = sum(len(block.batch.sites) for block in assessment.solved.linearised.rows)
        return cls(assessment.solved.expansion, assessment.estimate, assessment.by_equation, rows)

    def solution(self, task: Task, solves: int) -> Solution:
        model = task.system.model
        residuals: dict[str, float] = {}
        for equation, value in self.residuals.items():
            residuals[equation.label] = max(residuals.get(equation.label, 0.0), value)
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
        return Solution(scope, domains, expansion, self.estimate, report)


def bare(expansion: Expansion) -> Expansion:
    """The same functions on plain patches, which do not hold on to collocation points."""
    trees = expansion.space.trees
    plain = {p: Patch(p.lower, p.upper, p.bases) for tree in trees for p in leaves(tree)}
    space = Space(tuple(graft(tree, plain.__getitem__) for tree in trees), expansion.space.homes)
    return Expansion(space, {plain[patch]: expansion.weights[patch].copy() for patch in plain})
