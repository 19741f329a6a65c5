"""A user's condition on the coordinates, and the search for where a test switches."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp

from fenpde.arrays import Floats, Mask
from fenpde.errors import ProblemError
from fenpde.geometry.region import Sample
from fenpde.numeric import Program


class Condition:
    """An inequality in the coordinates, or a logical combination of them, as a test of points."""

    def __init__(self, expression: Any, coordinates: tuple[Any, ...]) -> None:
        logical = sp.core.relational.Relational | sp.logic.boolalg.BooleanFunction
        if not isinstance(expression, logical):
            raise ProblemError(
                f"expected a condition on the coordinates, such as x > 0, not {expression!r}; "
                "write Eq(x, 0) for x == 0, and join conditions with & and |"
            )
        unknown = expression.free_symbols - set(coordinates)
        unknown |= expression.atoms(sp.core.function.AppliedUndef)
        if unknown:
            raise ProblemError(
                f"the condition {expression} uses {', '.join(sorted(map(str, unknown)))}; "
                f"it may use only numbers and the coordinates {coordinates}"
            )
        self.expression = expression
        self.coordinates = coordinates
        self.axes = [i for i, symbol in enumerate(coordinates) if symbol in expression.free_symbols]
        self._program = Program([expression])

    def __call__(self, sample: Sample) -> Mask:
        values = dict(zip(self.coordinates, sample.points.T, strict=False))
        return self._program(values, len(sample.points))[0].astype(bool)

    def factors(self) -> list[Condition]:
        """Conditions that hold together exactly where this one does."""
        return [Condition(term, self.coordinates) for term in sp.And.make_args(self.expression)]


def bisect(test: Callable[[Floats], Mask], low: Floats, high: Floats) -> Floats:
    """Where `test` switches in each bracket, to rounding."""
    first = test(low)
    for _ in range(56 if len(low) else 0):
        middle = (low + high) / 2
        same = test(middle) == first
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return high


def stretches(test: Callable[[Floats], Mask], start: float, stop: float) -> list[list[float]]:
    """The intervals of start..stop on which `test` holds."""
    # The scan leaves out the ends and round numbers, where a test may hold at a point alone.
    unit = np.concatenate([[1e-9], (np.arange(4096) + 0.381966) / 4096, [1 - 1e-9]])
    scan = start + (stop - start) * unit
    holds = test(scan)
    switch = np.flatnonzero(holds[1:] != holds[:-1])
    cuts = bisect(test, scan[switch], scan[switch + 1])
    edges = np.concatenate([[start] * int(holds[0]), cuts, [stop] * int(holds[-1])]).reshape(-1, 2)
    # Rounding alone makes x >= 1 hold for 1e-8 of a curve that touches x = 1.
    return [[a, b] for a, b in edges.tolist() if b - a > 1e-7 * (stop - start)]
