"""Simple polygons."""

from __future__ import annotations

from typing import Any

import numpy as np

from fenpde.arrays import Floats, Mask, as_count, as_floats
from fenpde.errors import ProblemError
from fenpde.geometry.arcs import Segment, cross
from fenpde.geometry.coordinates import as_coordinates, resolution
from fenpde.geometry.part import Part
from fenpde.geometry.piece import Piece
from fenpde.geometry.shape import Shape


class Polygon(Shape):
    """The inside of a closed chain of vertices: `Polygon((x, y), [(0, 0), (1, 0), (0, 1)])`."""

    def __init__(self, coordinates: Any, vertices: Any) -> None:
        symbols = as_coordinates(coordinates, "Polygon")
        given = as_floats(vertices, "the list of vertices")
        if len(symbols) != 2 or given.ndim != 2 or given.shape[1] != 2 or len(given) < 3:
            raise ProblemError(
                "Polygon takes two coordinates and three or more vertices, such as "
                f"Polygon((x, y), [(0, 0), (1, 0), (0, 1)]); got {symbols} and shape {given.shape}"
            )
        lower, upper = given.min(axis=0), given.max(axis=0)
        close = resolution(lower, upper)
        # Edges keep the user's numbers when repeated vertices are dropped.
        self.edge_numbers = np.flatnonzero(
            (np.abs(np.roll(given, -1, 0) - given) > close).any(axis=1)
        )
        self.vertices = _squared_off(given[self.edge_numbers], close)
        self._next = np.roll(self.vertices, -1, axis=0)
        if len(self.vertices) < 3 or (upper - lower <= close).any():
            raise ProblemError("the polygon has no area; give three vertices that are not in line")
        super().__init__(symbols, self.vertices.min(axis=0), self.vertices.max(axis=0))
        self._check_simple()
        self._key = symbols, self.vertices.tobytes()
        self.is_box = self._fills_its_box()

    def __repr__(self) -> str:
        x, y = self.coordinates
        return f"Polygon({len(self.vertices)} vertices in {x}, {y})"

    def _check_simple(self) -> None:
        size = self.upper - self.lower
        close = (resolution(self.lower, self.upper) / size).max()
        firsts, lasts = (self.vertices - self.lower) / size, (self._next - self.lower) / size
        along = (lasts - firsts) / np.hypot(*(lasts - firsts).T)[:, None]
        lows, highs = np.minimum(firsts, lasts) - close, np.maximum(firsts, lasts) + close

        def straddles(edges: Any, lines: Any) -> Mask:
            a, b = (cross(along[lines], ends[edges] - firsts[lines]) for ends in (firsts, lasts))
            return np.asarray((np.minimum(a, b) <= close) & (np.maximum(a, b) >= -close))

        count = len(firsts)
        for i in range(count):
            others = np.arange(i + 2, count - (i == 0))
            others = others[((lows[others] <= highs[i]) & (highs[others] >= lows[i])).all(axis=1)]
            met = others[straddles(i, others) & straddles(others, i)] if len(others) else others
            folds = np.abs(along[i] + along[i - 1]).max() <= close
            if folds or len(met):
                first, second = sorted(self.edge_numbers[[i, i - 1 if folds else met[0]]])
                raise ProblemError(
                    f"edges {first} and {second} of the polygon cross or touch; list the vertices "
                    "in order around the shape, and cut holes with -"
                )

    def inside(self, points: Floats) -> Mask:
        # Each edge is paired only with the points level with it, whose rays it may cut.
        order = np.argsort(points[:, 1])
        x, y = points[order].T
        (x0, y0), (x1, y1) = self.vertices.T, self._next.T
        first, last = np.searchsorted(y, np.minimum(y0, y1)), np.searchsorted(y, np.maximum(y0, y1))
        counts = last - first
        edge = np.repeat(np.arange(len(counts)), counts)
        point = np.arange(len(edge)) + (last - np.cumsum(counts))[edge]
        cuts = x[point] < x0[edge] + (y[point] - y0[edge]) / (y1 - y0)[edge] * (x1 - x0)[edge]
        inside = np.empty(len(points), bool)
        inside[order] = np.bincount(point[cuts], minlength=len(points)) % 2
        return inside

    def _make_walls(self) -> list[Piece]:
        area = cross(self.vertices - self.lower, self._next - self.lower).sum()
        pairs = zip(self.vertices, self._next, strict=True)
        return [Segment(first, last, int(np.sign(area)), self.blur) for first, last in pairs]

    def edge(self, index: int) -> Part:
        """The edge from vertex `index` to the next one. A negative index counts from the end."""
        index = as_count(index, "the number of an edge", least=-len(self.edge_numbers))
        number = int(self.edge_numbers[index]) if index < 0 else index
        if number not in self.edge_numbers:
            raise ProblemError(
                f"{self} has no edge {index}; edges run from 0 to {self.edge_numbers[-1]}, "
                "and a repeated vertex starts none"
            )
        return Part(
            self, [self.walls.pieces[self.edge_numbers.tolist().index(number)]], f"edge {number}"
        )


def _squared_off(vertices: Floats, close: Floats) -> Floats:
    """The vertices, with edges that only rounding keeps from following an axis made to do so."""
    for index in [*range(1, len(vertices)), 0] if len(vertices) else ():
        level = np.abs(vertices[index] - vertices[index - 1]) <= close
        vertices[index, level] = vertices[index - 1, level]
    return vertices
