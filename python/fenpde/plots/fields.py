"""Lays out the panels that show a solution, an expression in it, or its residuals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from fenpde.errors import ProblemError
from fenpde.geometry import Solid
from fenpde.plots.canvas import given_axes, new_axes, pyplot
from fenpde.plots.panels import Trace, colour_scale, draw_curves, draw_map
from fenpde.plots.slices import slices
from fenpde.solution import Solution, View
from fenpde.solution.extent import domain_of, fixed_values
from fenpde.solution.section import Section, describe_slice


class _Subject(NamedTuple):
    name: str
    view: View
    solid: Solid


class _Panel(NamedTuple):
    """Any number of curves, or one map and the colour scale of its series."""

    traces: list[Trace]
    colours: dict[str, Any] | None = None


def plot_views(
    views: Sequence[View], ax: Any, at: Any, resolution: Any, style: Mapping[str, Any]
) -> Any:
    subjects = [_Subject(_short(view.expression), view, domain_of(view)) for view in views]
    return _plot(subjects, ax, at, resolution, style, log=False)


def plot_residuals(
    solution: Solution, ax: Any, at: Any, resolution: Any, style: Mapping[str, Any]
) -> Any:
    subjects = [
        _Subject(_short(expression), solution[expression], region)
        for expression, region in solution.equations
        if isinstance(region, Solid)
    ]
    if not subjects:
        raise ProblemError(
            "this solution holds no equations: it was loaded from a file, fitted to data, or "
            "pickled with a lambda in them; plot solution[lhs - rhs] instead"
        )
    return _plot(subjects, ax, at, resolution, style, log=True)


def _short(expression: Any) -> str:
    """The expression with u for u(x, y), and u_xx for its second derivative."""
    names = {u: u.name for u in expression.atoms(AppliedUndef)}
    for term in expression.atoms(sp.Derivative):
        if term.expr in names:
            names[term] = f"{term.expr.name}_{''.join(map(str, term.variables))}"
    return str(expression.xreplace({term: sp.Symbol(name) for term, name in names.items()}))


def _series(
    subject: _Subject, at: Any, resolution: Any, single: bool, log: bool
) -> list[list[Trace]]:
    """For each real quantity that shows the subject, a trace on each slice."""
    name, view, solid = subject
    coordinates, found = view.solution.scope.coordinates, []
    for fixed in slices(solid, coordinates, fixed_values(at, coordinates), several=not single):
        section = Section(view.solution, solid, fixed, resolution)
        if not len(section.mesh.cells):
            raise ProblemError(f"the slice {describe_slice(fixed)} misses {solid}; move it inside")
        found.append((section, section.values(view)))
    is_complex = np.iscomplexobj(found[0][1])
    parts: dict[str, Any] = {name: np.real}
    if log or (is_complex and single and len(found[0][0].free) == 2):
        parts = {f"|{name}|": np.abs}
    elif is_complex:
        parts = {f"Re {name}": np.real, f"Im {name}": np.imag}
    return [
        [Trace(label, section, part(values)) for section, values in found]
        for label, part in parts.items()
    ]


def _laid_out(panels: Sequence[_Panel], columns: int) -> list[Any]:
    """New axes for the panels. `columns` is the most maps that share a colour scale, or one."""
    aspect = max(panel.traces[0].aspect or 0.72 for panel in panels)
    if aspect < 0.4:
        columns = 1
    elif columns == 1:
        columns = 2 if len(panels) == 4 else min(len(panels), 3)
    return new_axes(len(panels), min(columns, 4), aspect)


def _plot(
    subjects: Sequence[_Subject],
    ax: Any,
    at: Any,
    resolution: Any,
    style: Mapping[str, Any],
    log: bool,
) -> Any:
    pyplot()
    axes = given_axes(ax)
    panels: list[_Panel] = []
    columns = 1
    for subject in subjects:
        series = _series(subject, at, resolution, len(axes) == 1, log)
        if len(series[0][0].section.free) == 1:
            panels.append(_Panel([trace for traces in series for trace in traces]))
            continue
        for traces in series:
            scale = colour_scale(traces, log)
            panels += [_Panel([trace], scale) for trace in traces]
            columns = max(columns, len(traces))
    abscissas = {tuple(traces[0].section.free) for traces, _ in panels}
    if len(axes) == len(abscissas) == 1 and not panels[0].colours:
        panels = [_Panel([trace for traces, _ in panels for trace in traces])]
    if axes and len(axes) != len(panels):
        raise ProblemError(
            f"this plot has {len(panels)} panel(s), but ax gives {len(axes)}; pass one Axes for "
            "each, or plot one expression and slice, as in solution[u].plot(ax)"
        )
    axes = axes or _laid_out(panels, columns)
    for one, (traces, colours) in zip(axes, panels, strict=True):
        if colours:
            draw_map(one, traces[0], colours, style)
        else:
            draw_curves(one, traces, log, style)
    return axes[0] if len(axes) == 1 else axes[0].figure
