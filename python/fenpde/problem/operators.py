"""Differential operators for writing equations."""

from __future__ import annotations

import numbers
from typing import Any

import sympy as sp

from fenpde.errors import ProblemError


def as_expression(value: Any, name: str) -> Any:
    """`value` as a SymPy expression. Text is refused, because parsing it would run it."""
    if isinstance(value, sp.Expr):
        return value
    if isinstance(value, numbers.Complex) and not isinstance(value, bool):
        real = sp.Float(float(value.real), 17) if value.real else sp.S.Zero
        return real + sp.I * float(value.imag) if value.imag else real
    raise ProblemError(f"{name} must be a SymPy expression or a number, not {value!r}")


class normal(sp.Function):  # type: ignore[misc]
    """`normal(x)` is the x component of the boundary's outward unit normal."""

    nargs = 1
    is_real = True

    @classmethod
    def eval(cls, coordinate: Any) -> None:
        if not coordinate.is_Symbol:
            raise ProblemError(f"normal takes a coordinate symbol, not {coordinate}")

    def fdiff(self, argindex: int = 1) -> Any:
        raise ProblemError(
            "the normal cannot be differentiated along the boundary; "
            "differentiate first, then multiply by normal(...)"
        )


def laplacian(expression: Any, *coordinates: Any) -> Any:
    """The sum of second derivatives in `coordinates`, such as `laplacian(u, x, y)`."""
    if not coordinates or not all(isinstance(c, sp.Symbol) for c in coordinates):
        raise ProblemError("name the coordinates to differentiate in: laplacian(u, x, y)")
    expression = as_expression(expression, "the argument of laplacian")
    return sp.Add(*[expression.diff(c, 2) for c in coordinates])


def dn(expression: Any) -> Any:
    """The derivative along the outward normal."""
    expression = as_expression(expression, "the argument of dn")
    # The normal is constant along itself, so dn(dn(u)) holds it fixed.
    held = {component: sp.Dummy() for component in expression.atoms(normal)}
    frozen = expression.xreplace(held)
    coordinates = frozen.free_symbols - set(held.values())
    derivative = sp.Add(*[normal(c) * frozen.diff(c) for c in coordinates])
    return derivative.xreplace({dummy: component for component, dummy in held.items()})
