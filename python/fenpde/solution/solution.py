"""The result of a solve."""

from __future__ import annotations

from typing import Any

import numpy as np

from fenpde.errors import ProblemError
from fenpde.geometry import Solid
from fenpde.problem.formula import Scope
from fenpde.solution.report import Report
from fenpde.solution.view import View
from fenpde.space.expansion import Expansion


class Solution:
    """`s(x, y)` evaluates the unknown, and `s[expr](x, y)` any expression in the unknowns."""

    def __init__(
        self,
        scope: Scope,
        domains: tuple[Solid, ...],
        expansion: Expansion,
        error_estimate: float,
        report: Report,
    ) -> None:
        self.scope, self.domains, self.expansion = scope, domains, expansion
        # The maximum error, relative to each unknown's largest magnitude.
        self.error_estimate = error_estimate
        self.report = report
        # For each of `parameters`, the standard error that the noise in the data leaves.
        self.standard_errors: dict[Any, float] = {}
        self._views: dict[Any, View] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_views": {}}

    @property
    def unknowns(self) -> tuple[Any, ...]:
        """The unknown functions."""
        return tuple(unknown for unknown in self.scope.components if unknown.args)

    @property
    def parameters(self) -> dict[Any, Any]:
        """The value found for each unknown constant."""
        origin = np.zeros((1, len(self.scope.coordinates)))
        return {p: self[p].at(origin).item() for p in self.scope.components if not p.args}

    def __getitem__(self, expression: Any) -> View:
        view = self._views.get(expression) if getattr(expression, "is_Function", False) else None
        if view is None:
            view = View(self, expression)
            if view.expression in self.scope.components:
                self._views[view.expression] = view
        return view

    def only(self) -> View:
        if len(self.unknowns) > 1:
            raise ProblemError(
                f"this solution has the unknowns {', '.join(map(str, self.unknowns))}; "
                f"choose one, as in solution[{self.unknowns[0].func}]"
            )
        return self[self.unknowns[0]]

    def __call__(self, *coordinates: Any) -> Any:
        """The one unknown at the given coordinates, which broadcast. NaN outside the domain."""
        return self.only()(*coordinates)

    def __repr__(self) -> str:
        names = ", ".join(map(str, self.unknowns))
        found = "".join(f", {name} = {value:.8g}" for name, value in self.parameters.items())
        return (
            f"<Solution for {names} on {self.domains[0]}{found}: "
            f"{self.report.features} features, error about {self.error_estimate:.1e}>"
        )
