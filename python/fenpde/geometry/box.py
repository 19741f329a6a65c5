"""Boxes in any dimension, and the interval of time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fenpde.arrays import Floats, Mask, as_floats
from fenpde.errors import ProblemError
from fenpde.geometry.coordinates import as_coordinates, keys_of, listing
from fenpde.geometry.face import box_faces
from fenpde.geometry.lattice import box_grid, budget, fill, is_section, narrowed, within
from fenpde.geometry.piece import Piece
from fenpde.geometry.region import Bounds, Cell, Rule, Sample
from fenpde.geometry.slicing import gauss_lines, sliced
from fenpde.geometry.solid import Solid


def _interval(symbol: Any, ends: Any) -> Floats:
    pair = as_floats(ends, f"the range of {symbol}")
    if pair.shape != (2,):
        raise ProblemError(f"the range of {symbol} must be a pair (start, stop), not {ends!r}")
    start, stop = pair.tolist()
    if start >= stop:
        raise ProblemError(
            f"the range {start:g}..{stop:g} of {symbol} is empty; give the smaller end first"
        )
    if not 1e-13 * max(abs(start), abs(stop)) < stop - start < np.inf:
        raise ProblemError(
            f"double precision cannot resolve the range {start!r}..{stop!r} of {symbol}; "
            "shift or rescale that coordinate"
        )
    return pair


class Box(Solid):
    """The points with each coordinate in a range: `Box({x: (0, 1), y: (0, 2)}, periodic=[x])`."""

    is_box = True

    def __init__(self, ranges: Mapping[Any, Any], periodic: Any = ()) -> None:
        coordinates = keys_of(ranges, "Box", "{x: (0, 1)}")
        lower, upper = np.array([_interval(*item) for item in ranges.items()]).T.copy()
        super().__init__(coordinates, lower, upper)
        wrapped = as_coordinates(periodic, "periodic")
        if not set(wrapped) <= set(coordinates):
            raise ProblemError(f"periodic lists {wrapped}; choose among the box's {coordinates}")
        self.periodic = tuple(symbol for symbol in coordinates if symbol in wrapped)
        self._key = frozenset(self.ranges.items()), frozenset(wrapped), self.time

    @property
    def ranges(self) -> dict[Any, tuple[float, float]]:
        """The range of each coordinate."""
        pairs = zip(self.lower.tolist(), self.upper.tolist(), strict=True)
        return dict(zip(self.coordinates, pairs, strict=True))

    def __repr__(self) -> str:
        ranges = listing(self.coordinates, [f"{a:g}..{b:g}" for a, b in self.ranges.values()])
        wrapped = f", periodic in {', '.join(map(str, self.periodic))}" if self.periodic else ""
        return f"{type(self).__name__}({ranges}{wrapped})"

    def clip(self, lower: Floats, upper: Floats) -> Bounds | None:
        lower, upper = np.maximum(lower, self.lower), np.minimum(upper, self.upper)
        return (lower, upper) if (lower < upper).all() else None

    def inside(self, points: Floats) -> Mask:
        return within(points, self.lower, self.upper)

    def holds(self, points: Floats, margin: Floats) -> Mask:
        return within(points, self.lower - margin, self.upper + margin)

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        own = narrowed(cell, self.lower, self.upper)
        if not own:
            return Sample(np.empty((0, len(cell.lower))))
        return Sample(fill(own, budget(own) if is_section(own) else own.count, rng))

    def grid(self, n: int) -> Sample:
        return Sample(box_grid(self.lower, self.upper, n))

    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats] = ()
    ) -> Rule:
        bounds = self.clip(lower, upper)
        if not bounds:
            return Sample(np.empty((0, self.dimension))), np.empty(0)
        graded = singular if self.dimension == 2 else ()
        points, weights = sliced(*bounds, gauss_lines(order, curved=False), [], singular=graded)
        return Sample(points), weights

    def breaks(self, axis: int, fixed: dict[int, Floats], planes: list[Floats]) -> Floats:
        return np.array([[self.lower[axis], self.upper[axis]]])

    def _make_walls(self) -> list[Piece]:
        return [*box_faces(self.lower, self.upper)]


class Time(Box):
    """An interval of time. `region * Time(t, 0, 1)` is space-time; alone it serves for ODEs."""

    def __init__(self, symbol: Any, start: Any, stop: Any) -> None:
        (self.time,) = as_coordinates([symbol], "Time")
        super().__init__({symbol: (start, stop)})
