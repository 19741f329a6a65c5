"""NumPy callables and SciPy interpolators as terms of an equation."""

from __future__ import annotations

import itertools
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp

from fenpde.arrays import Numbers
from fenpde.errors import ProblemError
from fenpde.problem.operators import as_expression

_SERIALS = itertools.count()  # so that sums of callables keep one order from run to run


class _Handle(sp.Symbol):  # type: ignore[misc]
    """Carries a callable through SymPy, which compares and caches by name."""

    __slots__ = ("call", "label")

    def __new__(cls, call: Any, label: str, name: str | None = None) -> Any:
        handle = sp.Symbol.__xnew__(cls, name or f"{next(_SERIALS):012}{uuid.uuid4().hex}")
        handle.call, handle.label = call, label
        return handle

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _Handle, (self.call, self.label, self.name)

    @property
    def free_symbols(self) -> set[Any]:
        return set()


class Called(sp.Function):  # type: ignore[misc]
    """`Called(handle, *arguments)` is the handle's callable at those arguments."""

    @property
    def operands(self) -> tuple[Any, ...]:
        return tuple(self.args[1:])

    def on_arrays(self, *arguments: Any) -> Numbers:
        try:
            return call_on_arrays(self.args[0].call, self.args[0].label, *arguments)
        except ProblemError as error:
            # An iterate may leave a table's range. NaN makes the iteration step back.
            if isinstance(error.__cause__, ValueError) and self.has(sp.Dummy):
                return np.full(np.broadcast(*arguments).shape, np.nan)
            raise

    def fdiff(self, argindex: int = 1) -> Any:
        handle = self.args[0]
        if len(self.args) == 2 and getattr(handle.call, "k", 3) > 1 and _is_spline(handle.call):
            slope = handle.call.derivative()
        else:
            slope = _Slope(handle.call, handle.label, argindex - 2)
        return Called(
            _Handle(slope, f"{handle.label}'", f"{handle.name}_{argindex}"), *self.operands
        )

    def _sympystr(self, printer: Any) -> str:
        return f"{self.args[0].label}({', '.join(map(printer.doprint, self.operands))})"


def _is_spline(call: Any) -> bool:
    return type(call).__module__.startswith("scipy.interpolate") and hasattr(call, "derivative")


def call_on_arrays(call: Any, label: str, *arguments: Any) -> Numbers:
    """`call` at flat copies of the arguments, whichever convention it takes them in."""
    shaped = np.broadcast_arrays(*arguments)
    flat = [argument.flatten() for argument in shaped]
    kind = type(call).__name__
    try:
        if kind in ("RegularGridInterpolator", "RBFInterpolator", "NdBSpline"):
            values = call(np.column_stack(flat))
        else:
            values = call.ev(*flat) if kind.endswith("BivariateSpline") else call(*flat)
        values = np.broadcast_to(values, flat[0].shape).reshape(shaped[0].shape)
        return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)
    except (TypeError, ValueError, IndexError) as error:
        raise ProblemError(
            f"the callable {label} must take {len(flat)} array(s) of points anywhere in its region "
            f"and return one number for each point, but: {error}"
        ) from error


class _Slope:
    """A callable's partial derivative, by Richardson extrapolation of central differences."""

    def __init__(self, call: Any, label: str, argument: int) -> None:
        self.call, self.label, self.argument = call, label, argument

    def _at(self, arguments: list[Any], shifted: Numbers) -> Numbers:
        arguments[self.argument] = shifted
        try:
            return call_on_arrays(self.call, self.label, *arguments)
        except ProblemError:  # a long step may leave a table's range, and a shorter one will serve
            return np.full(shifted.shape, np.nan)

    def __call__(self, *arguments: Any) -> Numbers:
        centre = arguments[self.argument]
        step = 0.1 * (np.ptp(centre) or np.abs(centre).max() or 1.0)
        noise = 2e-16 * np.abs(self._at(list(arguments), centre))
        best, least = np.full(centre.shape, np.nan), np.full(centre.shape, np.inf)
        previous: list[Numbers] = []
        for _ in range(20):
            high, low = centre + step, centre - step
            row = [
                (self._at(list(arguments), high) - self._at(list(arguments), low)) / (high - low)
            ]
            for level, coarser in enumerate(previous[:5], start=1):
                row.append(row[-1] + (row[-1] - coarser) / (2.9 ** (2 * level) - 1))
                change = np.abs(row[-1] - coarser) + noise / step
                best, least = np.where(change < least, row[-1], best), np.fmin(change, least)
            previous, step = row, step / 2.9
        return best


def function(f: Callable[..., Any], *arguments: Any) -> Any:
    """A NumPy callable or SciPy interpolator as a term, such as `function(f, x, y)`.

    The arguments may be any expressions, including the unknowns.
    """
    if not callable(f) or not arguments:
        raise ProblemError("function takes a callable and then its arguments: function(f, x, y)")
    label = str(getattr(f, "__name__", type(f).__name__))
    return Called(_Handle(f, label), *[as_expression(a, "an argument") for a in arguments])
