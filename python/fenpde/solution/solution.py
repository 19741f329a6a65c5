"""The result of a solve."""

from __future__ import annotations

import os
import pickle
from collections.abc import Mapping
from typing import Any

import numpy as np

from fenpde.errors import ProblemError
from fenpde.geometry import Region, Solid
from fenpde.problem.formula import Scope
from fenpde.solution.integral import integrate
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
        # The residual of each stated equation, with its region. A saved file leaves these out.
        self.equations: tuple[tuple[Any, Region], ...] = ()
        self._views: dict[Any, View] = {}

    def __getstate__(self) -> dict[str, Any]:
        state = {**self.__dict__, "_views": {}}
        try:
            pickle.dumps(self.equations)
        except (pickle.PicklingError, AttributeError, TypeError):
            # A lambda in an equation must not keep the values from reaching another process.
            state["equations"] = ()
        return state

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
        expression = next((u for u in self.unknowns if _names(expression, u)), expression)
        view = self._views.get(expression) if getattr(expression, "is_Function", False) else None
        if view is None:
            view = View(self, expression)
            if view.expression in self.scope.components:
                self._views[view.expression] = view
        return view

    def only(self) -> View:
        """The one unknown function. Raises if there are several."""
        if len(self.unknowns) > 1:
            raise ProblemError(
                f"this solution has the unknowns {', '.join(map(str, self.unknowns))}; "
                f"choose one, as in solution[{self.unknowns[0].func}]"
            )
        return self[self.unknowns[0]]

    def __call__(self, *coordinates: Any) -> Any:
        """The one unknown at the given coordinates, which broadcast. NaN outside the domain."""
        return self.only()(*coordinates)

    def integral(
        self,
        expression: Any,
        region: Region | None = None,
        *,
        at: Mapping[Any, Any] | None = None,
        tol: float | None = None,
    ) -> Any:
        """The integral over a solid or a boundary part, or the sum over Points.

        `region` defaults to the domain of the unknowns in `expression`. `at` fixes coordinates,
        as in `at={t: 0.5}`. `tol` defaults to the solution's own accuracy.
        """
        return integrate(self[expression], region, at, tol)

    def plot(
        self,
        ax: Any = None,
        *,
        at: Mapping[Any, Any] | None = None,
        resolution: int | None = None,
        **style: Any,
    ) -> Any:
        """Draws every unknown; see `View.plot`."""
        from fenpde.plots.fields import plot_views

        return plot_views([self[u] for u in self.unknowns], ax, at, resolution, style)

    def plot_residual(
        self,
        ax: Any = None,
        *,
        at: Mapping[Any, Any] | None = None,
        resolution: int | None = None,
        **style: Any,
    ) -> Any:
        """Draws the magnitude of each interior equation's residual, on a logarithmic scale."""
        from fenpde.plots.fields import plot_residuals

        return plot_residuals(self, ax, at, resolution, style)

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        at: Mapping[Any, Any] | None = None,
        fields: Mapping[str, Any] | None = None,
        resolution: int | None = None,
    ) -> None:
        """Writes the unknowns on a mesh to a .vtu or .vtk file, for ParaView.

        `fields` names further expressions, or lists of them for vectors. `resolution` is the
        least number of cells along each axis.
        """
        from fenpde.storage.vtk import export

        export(self, path, at, fields, resolution)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the solution to exactly this path, as an .npz file that `fenpde.load` reads."""
        from fenpde.storage.solutions import save

        save(self, path)

    def __repr__(self) -> str:
        names = ", ".join(map(str, self.unknowns))
        found = "".join(f", {name} = {value:.8g}" for name, value in self.parameters.items())
        return (
            f"<Solution for {names} on {self.domains[0]}{found}: "
            f"{self.report.features} features, error about {self.error_estimate:.1e}>"
        )


def _names(index: Any, unknown: Any) -> bool:
    """Whether an index is the unknown's bare Function."""
    return isinstance(index, type) and index == unknown.func
