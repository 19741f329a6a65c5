"""Given points, alone or held over an interval of time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fenpde.arrays import Floats, Mask, as_floats
from fenpde.errors import ProblemError
from fenpde.geometry.box import Box
from fenpde.geometry.coordinates import as_coordinates, keys_of, listing, rounding
from fenpde.geometry.gauss import swept_rule
from fenpde.geometry.lattice import budget, crossed, fill, narrowed, reparametrised, within
from fenpde.geometry.region import Cell, Region, Rule, Sample


class Points(Region):
    """Given points: `Points({x: xs, y: ys})`, with numbers or arrays that broadcast together."""

    def __init__(self, values: Mapping[Any, Any]) -> None:
        self.coordinates = keys_of(values, "Points", "{x: 0.5, y: [0, 1]}")
        columns = [as_floats(data, f"the values of {symbol}") for symbol, data in values.items()]
        try:
            self.points = np.column_stack([c.ravel() for c in np.broadcast_arrays(*columns)])
        except ValueError:
            shapes = listing(self.coordinates, [str(column.shape) for column in columns])
            raise ProblemError(f"Points needs arrays of one shape, but got {shapes}") from None
        if not len(self.points):
            raise ProblemError("Points got empty arrays; give at least one point")
        self.lower, self.upper = self.points.min(axis=0), self.points.max(axis=0)
        self.dimension = 0

    def __repr__(self) -> str:
        if len(self.points) == 1:
            return f"Points({listing(self.coordinates, [f'{v:g}' for v in self.points[0]])})"
        return f"Points({len(self.points)} in {', '.join(map(str, self.coordinates))})"

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        return Sample(self.points[within(self.points, cell.lower, cell.upper)])

    def grid(self, n: int) -> Sample:
        return Sample(self.points.copy())

    def contains(self, points: Floats, slack: float = 0.0) -> Mask:
        from scipy.spatial import KDTree

        margin = slack * (self.upper - self.lower) + rounding(self.lower, self.upper) + 1e-100
        tree = KDTree((self.points - self.lower) / margin)
        return np.asarray(tree.query((points - self.lower) / margin, p=np.inf)[0]) <= 1

    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats] = ()
    ) -> Rule:
        points = self.points[within(self.points, lower, upper)]
        return Sample(points), np.ones(len(points))

    def __mul__(self, box: Any) -> Tracks:
        if not isinstance(box, Box):
            raise ProblemError(f"cannot multiply {self} by {box!r}; use a Time or a Box")
        return Tracks(self, box)

    __rmul__ = __mul__


class Tracks(Region):
    """Given points times a Time or a Box."""

    def __init__(self, base: Points, factor: Box) -> None:
        self._base, self._factor = base, factor
        self._split, self.dimension = len(base.coordinates), factor.dimension
        self.coordinates = as_coordinates(base.coordinates + factor.coordinates, repr(self))
        self.lower = np.append(base.lower, factor.lower)
        self.upper = np.append(base.upper, factor.upper)

    def __repr__(self) -> str:
        return f"{self._base} * {self._factor}"

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        rest = reparametrised(cell, self._split, [], [], [])
        span = narrowed(rest, self._factor.lower, self._factor.upper)
        if not span:
            return Sample(np.empty((0, len(self.lower))))
        return crossed(self._base.sample(cell, rng), fill(span, budget(span), rng))

    def grid(self, n: int) -> Sample:
        return crossed(self._base.grid(n), self._factor.grid(n).points)

    def contains(self, points: Floats, slack: float = 0.0) -> Mask:
        inside = self._base.contains(points[:, : self._split], slack)
        return inside & self._factor.contains(points[:, self._split :], slack)

    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats] = ()
    ) -> Rule:
        span = self._factor.lower, self._factor.upper
        return swept_rule(self._base.quadrature(lower, upper, order), span, (lower, upper), order)
