"""Triangles that follow a plane shape exactly, however thin its parts.

Vertical lines through every corner and extreme cut the shape into trapezoids with one wall above
and one below. Each is filled with triangles between the points on its two vertical sides.
"""

from __future__ import annotations

import numpy as np

from fenpde.arrays import Floats, Integers
from fenpde.geometry.solid import Solid

_POINTS_PER_TURN = 128


def distinct(values: Floats, close: float) -> Floats:
    """The values in ascending order, without those that are close to the one before."""
    values = np.sort(values)
    return values[np.diff(values, prepend=-np.inf) > close]


def subdivided(edges: Floats, counts: Floats) -> Floats:
    """The edges, with each interval cut into at least its count of equal ones."""
    steps = np.cumsum([0, *np.maximum(np.ceil(counts - 1e-9), 1)])
    return np.asarray(np.interp(np.arange(steps[-1] + 1), steps, edges))


def _walls(plane: Solid, xs: Floats) -> tuple[Integers, Floats]:
    """For each wall across a strip: the strip, and its height at the left, middle and right."""
    places = subdivided(xs, np.full(len(xs) - 1, 2))
    strips, heights = [], []
    for curve in plane.walls.curves:
        for hit, height in curve.branches(0, places, 2 * plane.probe[0]):
            middles = np.flatnonzero(hit[1:-1] % 2) + 1
            strips.append(hit[middles] // 2)
            heights.append(height[middles[:, None] + np.arange(-1, 2)])
    strip, height = np.concatenate(strips), np.concatenate(heights)
    order = np.lexsort((height[:, 1], strip))
    return strip[order], height[order]


def _lines(plane: Solid, xs: Floats, ys: Floats) -> Floats:
    marks = [line[:, 0] for line in plane.outline(_POINTS_PER_TURN)]
    marks += [curve.turn_points[:, 0] for curve in plane.walls.curves]
    xs = distinct(np.concatenate([xs, *marks]), plane.probe[0])
    # A steep wall needs narrower strips to have points all along it.
    strip, height = _walls(plane, xs)
    counts = np.ones(len(xs) - 1)
    np.maximum.at(counts, strip, np.abs(height[:, 2] - height[:, 0]) / (3 * np.diff(ys).max()))
    return subdivided(xs, np.minimum(counts, np.diff(xs) / (8 * plane.probe[0])))


def triangulate(plane: Solid, xs: Floats, ys: Floats) -> tuple[Floats, Integers]:
    """Points and triangles, at least as fine as the grid of `xs` and `ys`."""
    xs, close = _lines(plane, xs, ys), plane.probe[1]
    strip, height = _walls(plane, xs)
    pairs = np.flatnonzero(strip[:-1] == strip[1:])
    between = (height[pairs, 1] + height[pairs + 1, 1]) / 2
    pairs = pairs[plane.inside(np.column_stack([(xs[:-1] + xs[1:])[strip[pairs]] / 2, between]))]
    # Both strips at a line use the same points on it, so that their triangles match.
    bounds = np.searchsorted(strip, np.arange(-1, len(xs) + 1))
    columns = []
    for before, here, after in zip(bounds, bounds[1:], bounds[2:], strict=False):
        ends = np.concatenate([height[before:here, 2], height[here:after, 0]])
        columns.append(distinct(np.concatenate([ys, ends]), close))
    offsets = np.cumsum([0, *map(len, columns)])
    points = np.column_stack([np.repeat(xs, np.diff(offsets)), np.concatenate(columns)])

    def side(line: int, ends: Floats) -> Integers:
        first, last = np.searchsorted(columns[line], ends + close / 2, side="right") - 1
        return np.arange(first, max(first, last) + 1) + int(offsets[line])

    triangles = [
        _zipped(side(k, height[i : i + 2, 0]), side(k + 1, height[i : i + 2, 2]), points[:, 1])
        for i, k in zip(pairs.tolist(), strip[pairs].tolist(), strict=True)
    ]
    return points, np.concatenate(triangles)


def _zipped(left: Integers, right: Integers, heights: Floats) -> Integers:
    """Triangles between two rising chains of points; each climbs to the lowest point not used."""
    tips = np.concatenate([left[1:], right[1:]])
    order = np.argsort(heights[tips], kind="stable")
    on_left = order < len(left) - 1
    climbed: Integers = np.cumsum(on_left) - on_left
    return np.column_stack([left[climbed], right[np.arange(len(order)) - climbed], tips[order]])
