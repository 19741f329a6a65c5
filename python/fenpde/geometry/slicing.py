"""Cuts a cell into nested intervals on which a shape's sections change smoothly."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fenpde.arrays import Floats, Integers, Mask
from fenpde.geometry.coordinates import rounding
from fenpde.geometry.gauss import LADDER, gauss

# breaks(axis, fixed, planes) gives the values of `axis` at which a shape's sections stop changing
# smoothly: a row for each set of `fixed` coordinates or one row for all, padded with NaN.
# `planes` holds, for each axis, the flat walls that cut the shape.
Breaks = Callable[[int, dict[int, Floats], list[Floats]], Floats]
# Gives nodes and weights on intervals, equally many on each. The flag marks the innermost axis.
LineRule = Callable[[Floats, Floats, bool], tuple[Floats, Floats]]
NO_BREAKS = np.empty((1, 0))
# Intervals are tested off centre, since the centres of symmetric shapes lie on inner walls.
OFF_CENTRE = 0.4142135


@dataclass(frozen=True)
class Renamed:
    """A shape's breaks, in a space of which its coordinates are these columns."""

    breaks: Breaks
    columns: list[int]

    def __call__(self, axis: int, fixed: dict[int, Floats], planes: list[Floats]) -> Floats:
        if axis not in self.columns:
            return NO_BREAKS
        own = {i: fixed[column] for i, column in enumerate(self.columns) if column in fixed}
        return self.breaks(self.columns.index(axis), own, [planes[c] for c in self.columns])


def gauss_lines(order: int, curved: bool) -> LineRule:
    """Gauss rules that allow for the square roots at the tangents of curved walls."""
    return lambda starts, stops, last: gauss(starts, stops, order, curved and not last)


def side_by_side(tables: Sequence[Floats]) -> Floats:
    """Tables of breaks as one."""
    rows = min((len(table) for table in tables if len(table) != 1), default=1)
    wide = [np.broadcast_to(table, (rows, table.shape[1])) for table in [NO_BREAKS, *tables]]
    return np.concatenate(wide, axis=1)


def tabulated(rows: Integers, values: Floats, count: int) -> Floats:
    """A table of breaks with `count` rows, from each break's row and value."""
    order = np.argsort(rows, kind="stable")
    rows = rows[order]
    columns = np.arange(len(rows)) - np.searchsorted(rows, rows)
    table = np.full((count, columns.max(initial=-1) + 1), np.nan)
    table[rows, columns] = values[order]
    return table


def intervals(table: Floats, low: float, high: float) -> tuple[Integers, Floats, Floats]:
    """The row, start and stop of every interval into which breaks cut low..high."""
    edges = side_by_side([np.array([[low, high]]), np.nan_to_num(table, nan=high)])
    edges = np.sort(np.clip(edges, low, high), axis=1)
    rows, columns = np.nonzero(
        np.diff(edges, axis=1) > rounding(edges[:, 0], edges[:, -1])[:, None]
    )
    return rows, edges[rows, columns], edges[rows, columns + 1]


def _cushions(table: Floats) -> Floats:
    """More breaks, so that no interval is far longer than its distance from the next break."""
    edges = np.unique(table[np.isfinite(table)])
    if len(edges) < 3:
        return NO_BREAKS
    edges = edges[np.append(True, np.diff(edges) > 1e-12 * (edges[-1] - edges[0]))]
    gaps = np.diff(edges)[:, None]
    steps = 30.0 ** np.arange(1, 8)
    ahead, behind = gaps[:-1] * steps, gaps[1:] * steps
    extra = [(edges[1:-1, None] + ahead)[3 * ahead < gaps[1:]]]
    extra.append((edges[1:-1, None] - behind)[3 * behind < gaps[:-1]])
    return np.concatenate(extra)[None]


def _grading(point: Floats, axis: int, fixed: dict[int, Floats], size: float) -> Floats:
    """Breaks that close in on a singular point, as far as each line comes near it."""
    steps = np.concatenate([-LADDER, [0], LADDER]) * size
    reach = np.abs(fixed[1 - axis] - point[1 - axis]) if 1 - axis in fixed else np.zeros(1)
    reach = np.maximum(reach, 1e-11 * np.abs(point).max())
    return np.where((np.abs(steps) >= reach[:, None]) | (steps == 0), point[axis] + steps, np.nan)


def sliced(
    lower: Floats,
    upper: Floats,
    rule: LineRule,
    breaks: Sequence[Breaks],
    test: Callable[[Floats], Mask] | None = None,
    singular: Sequence[Floats] = (),
    depth: int | None = None,
) -> tuple[Floats, Floats]:
    """Nodes and weights for the points of a box that pass `test`, one axis after another.

    With `depth` given, only that many axes are sliced and the rest are left to the caller.
    """
    planes = [np.array(pair) for pair in zip(lower, upper, strict=True)]
    free = np.flatnonzero(lower < upper).tolist()
    known = np.flatnonzero(lower == upper).tolist()
    size = float(np.max((upper - lower)[:2]))
    singular = [
        p for p in singular if np.abs(p - np.clip(p, lower[:2], upper[:2])).max() < size / 2
    ]
    points, weights = lower[None].copy(), np.ones(1)
    for axis in free[:depth]:
        fixed = {other: points[:, other] for other in known}
        tables = [find(axis, fixed, planes) for find in breaks]
        if axis == free[0] != free[-1]:
            tables.append(_cushions(side_by_side([*tables, planes[axis][None]])))
        tables += [_grading(point, axis, fixed, size) for point in singular if axis < 2]
        table = side_by_side([*tables, np.empty((len(points), 0))])
        rows, starts, stops = intervals(table, lower[axis], upper[axis])
        if test and axis == free[-1]:
            probes = points[rows]
            probes[:, axis] = starts + OFF_CENTRE * (stops - starts)
            keep = test(probes)
            rows, starts, stops = rows[keep], starts[keep], stops[keep]
        nodes, factors = rule(starts, stops, axis == free[-1])
        rows = np.repeat(rows, len(nodes) // max(len(rows), 1))
        points, weights = points[rows], weights[rows] * factors
        points[:, axis] = nodes
        known.append(axis)
    return points, weights
