"""A user's condition on the coordinates, and the search for where a test switches."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp

from fenpde.arrays import Floats, Integers, Mask
from fenpde.errors import ProblemError
from fenpde.geometry.region import Sample
from fenpde.geometry.slicing import NO_BREAKS, tabulated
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
        return self._program.one(values, len(sample.points)).astype(bool)

    def factors(self) -> list[Condition]:
        """Conditions that hold together exactly where this one does."""
        return [Condition(term, self.coordinates) for term in sp.And.make_args(self.expression)]


def bisect(test: Callable[[Floats], Mask], low: Floats, high: Floats, steps: int = 56) -> Floats:
    """Where `test` switches in each bracket, on the side of `high`; by default to rounding."""
    first = test(low)
    for _ in range(steps if len(low) else 0):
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
    if len(switch) > 256:
        raise ProblemError(
            "the condition switches on and off all along the boundary, as one does that holds "
            "there only to rounding; leave it some room, or use .boundary_of(shape)"
        )
    cuts = bisect(test, scan[switch], scan[switch + 1])
    cuts = np.array([_tidied(cut, 4e-16 * max(abs(start), abs(stop))) for cut in cuts.tolist()])
    edges = np.concatenate([[start] * int(holds[0]), cuts, [stop] * int(holds[-1])]).reshape(-1, 2)
    # Rounding alone makes x >= 1 hold for 1e-8 of a curve that touches x = 1.
    return [[a, b] for a, b in edges.tolist() if b - a > 1e-7 * (stop - start)]


def _tidied(value: float, blur: float) -> float:
    """The short decimal within rounding of a value, if there is one: it is what the user wrote."""
    return next(v for v in (0.0, float(f"{value:.10g}"), value) if abs(v - value) <= blur)


def spans_where(condition: Condition, lower: Floats, upper: Floats, axis: int) -> list[list[float]]:
    """The intervals along an edge of a box on which a condition holds."""

    def holds(values: Floats) -> Mask:
        points = np.tile(lower, (len(values), 1))
        points[:, axis] = values
        return condition(Sample(points))

    return stretches(holds, lower[axis], upper[axis])


def switches(
    test: Callable[[Floats], Mask], origins: Floats, axis: int, low: float, high: float
) -> tuple[Integers, Floats]:
    """Where a test of points switches on lines along an axis: each line's index, and the place."""

    def along(lines: Floats, places: Floats | float) -> Mask:
        lines[:, axis] = places
        return test(lines)

    scan, lines = np.linspace(low, high, 64), np.array(origins, order="F")
    steps, rows = np.nonzero(np.diff([along(lines, place) for place in scan], axis=0))
    order = np.argsort(rows, kind="stable")
    steps, rows = steps[order], rows[order]
    lines = np.asfortranarray(origins[rows])
    return rows, bisect(lambda places: along(lines, places), scan[steps], scan[steps + 1])


class Switches:
    """The breaks of a condition in a box. They are known only on lines; see `slicing.Breaks`."""

    def __init__(self, condition: Condition, lower: Floats, upper: Floats) -> None:
        self._condition, self._lower, self._upper = condition, lower, upper

    def __call__(self, axis: int, fixed: dict[int, Floats], planes: list[Floats]) -> Floats:
        if not set(self._condition.axes) <= {axis, *fixed}:
            return NO_BREAKS
        origins = np.tile(self._lower, (min(map(len, fixed.values()), default=1), 1))
        for other, values in fixed.items():
            origins[:, other] = values
        span = self._lower[axis], self._upper[axis]
        found = switches(lambda points: self._condition(Sample(points)), origins, axis, *span)
        return tabulated(*found, len(origins))
