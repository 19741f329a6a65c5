"""What a user writes: equations on regions, and data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from fenpde.arrays import Floats, Numbers, as_floats, as_numbers
from fenpde.errors import ProblemError
from fenpde.geometry import Points, Region


@dataclass(frozen=True, eq=False)
class Part:
    """Equations that hold on one region. Data also carry `values`, and perhaps `sigma`."""

    region: Region
    equations: tuple[Any, ...]
    values: Numbers | None = None
    sigma: Floats | None = None

    def __repr__(self) -> str:
        verb = "on" if self.values is None else "measured on"
        return f"{', '.join(map(describe, self.equations))} {verb} {self.region!r}"


def describe(equation: Any) -> str:
    """An equation as text, short enough for a message."""
    sides = equation.args if isinstance(equation, sp.Eq) else (equation,)
    # Sorting the terms would take longer than a small solve.
    text = " = ".join(sp.sstr(side, order="none", full_prec=False) for side in sides)
    return text if len(text) <= 120 else f"{text[:117]}..."


def residual_of(equation: Any) -> Any:
    """The expression that an equation sets to zero."""
    if not isinstance(equation, sp.Eq):
        return equation
    left, right = equation.args
    if right.is_Add and not right.has(AppliedUndef):  # negating a long source term by term is slow
        return left + sp.Mul(-1, right, evaluate=False)
    return left - right


def _scalar_equations(equation: Any, number: int, region: Region) -> Iterator[Any]:
    if isinstance(equation, bool | np.bool_ | sp.logic.boolalg.BooleanAtom):
        raise ProblemError(
            f"equation {number} on {region!r} is just {equation}. Either it was written with == "
            "instead of Eq(lhs, rhs), or SymPy has already decided it, because the unknown "
            "cancels or is missing"
        )
    if isinstance(equation, sp.Eq) and isinstance(equation.lhs, sp.MatrixBase):
        equation = list(map(sp.Eq, equation.lhs, equation.rhs))
    if isinstance(equation, list | tuple | sp.MatrixBase):
        for entry in equation:
            yield from _scalar_equations(entry, number, region)
    elif isinstance(equation, sp.Eq | sp.Expr):
        yield equation
    else:
        raise ProblemError(
            f"equation {number} on {region!r} must be a SymPy Eq(lhs, rhs), not {equation!r}"
        )


def on(region: Region, *equations: Any) -> Part:
    """States that each equation holds on `region`. A bare expression is set to zero."""
    if not isinstance(region, Region):
        raise ProblemError(f"the first argument of on must be a region, not {region!r}")
    scalars = tuple(
        scalar
        for number, equation in enumerate(equations, start=1)
        for scalar in _scalar_equations(equation, number, region)
    )
    if not scalars:
        raise ProblemError(f"no equation is given on {region!r}; write on(region, Eq(lhs, rhs))")
    return Part(region, scalars)


def measured(expression: Any, points: Mapping[Any, Any], values: Any, sigma: Any = None) -> Part:
    """Data: `expression` takes `values` at `points`, with standard deviation `sigma` if known."""
    if not isinstance(expression, sp.Expr):
        raise ProblemError(f"measured takes a SymPy expression first, not {expression!r}")
    region = Points(points)
    count = len(region.points)
    data = as_numbers(values, "values").ravel()
    if data.size != count:
        raise ProblemError(f"there are {count} points but {data.size} values; give one for each")
    if sigma is None:
        return Part(region, (expression,), data)
    spread = as_floats(sigma, "sigma").ravel()
    if spread.size not in (1, count) or (spread <= 0).any():
        raise ProblemError("sigma must be one positive number, or one for each point")
    return Part(region, (expression,), data, np.broadcast_to(spread, count))


@dataclass(frozen=True, eq=False, init=False)
class Problem:
    """Equations, conditions and data. The unknowns are the undefined functions in them."""

    parts: tuple[Part, ...]

    def __init__(self, *parts: Part) -> None:
        if not parts:
            raise ProblemError("a Problem needs at least one on(region, equation)")
        for part in parts:
            if not isinstance(part, Part):
                raise ProblemError(
                    f"each part of a Problem is on(region, equation) or measured(...), not {part!r}"
                )
        object.__setattr__(self, "parts", parts)

    def __repr__(self) -> str:
        return "Problem(\n" + "".join(f"  {part!r},\n" for part in self.parts) + ")"
