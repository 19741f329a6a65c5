"""Intervals, discs and balls."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from fenpde.arrays import Floats, Mask, as_float, as_positive
from fenpde.errors import ProblemError
from fenpde.geometry.arcs import Arc
from fenpde.geometry.coordinates import keys_of, listing
from fenpde.geometry.face import box_faces
from fenpde.geometry.lattice import fill, reparametrised, within
from fenpde.geometry.piece import Piece
from fenpde.geometry.region import Bounds, Cell
from fenpde.geometry.shape import Shape
from fenpde.geometry.sphere import Sphere, ball_breaks, ball_clip, directions


class Ball(Shape):
    """The points within `radius` of a centre: `Ball({x: 0, y: 0}, radius=1)`."""

    def __init__(self, centre: Mapping[Any, Any], radius: Any) -> None:
        coordinates = keys_of(centre, "Ball", "{x: 0, y: 0}")
        self.centre = np.array([as_float(centre[x], f"the centre's {x}") for x in coordinates])
        self.radius = as_positive(radius, "the radius")
        if not max(1e-12 * np.abs(self.centre).max(), 1e-100) < self.radius < 1e100:
            raise ProblemError(
                f"double precision cannot resolve a ball of radius {self.radius:g} at "
                f"{self.centre.tolist()}; shift or rescale the coordinates"
            )
        super().__init__(coordinates, self.centre - self.radius, self.centre + self.radius)
        self.is_box = self.dimension == 1
        self._key = frozenset(zip(coordinates, self.centre.tolist(), strict=True)), self.radius

    def __repr__(self) -> str:
        centre = listing(self.coordinates, [f"{value:g}" for value in self.centre])
        return f"Ball({centre}, radius {self.radius:g})"

    def _distances(self, points: Floats) -> Floats:
        offsets = points - self.centre
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", offsets, offsets)))

    def inside(self, points: Floats) -> Mask:
        return self._distances(points) <= self.radius

    def holds(self, points: Floats, margin: Floats) -> Mask:
        return self._distances(points) <= self.radius + float(margin.max() + self.blur.max())

    def _clip(self, lower: Floats, upper: Floats) -> Bounds | None:
        return ball_clip(self.centre, self.radius, lower, upper)

    def breaks(self, axis: int, fixed: dict[int, Floats], planes: list[Floats]) -> Floats:
        return ball_breaks(self.centre, self.radius, axis, fixed, planes)

    def propose(self, cell: Cell, count: int, rng: np.random.Generator) -> Floats:
        axes = self.dimension
        widths = (cell.upper - cell.lower)[:axes]
        if axes <= 4 or np.prod(widths / (2 * self.radius)) < 0.1:
            return fill(cell, count, rng)
        # In many dimensions a ball fills next to none of its bounding box.
        zeros, ones = [0.0] * (axes + 1), [1.0] * (axes + 1)
        unit = fill(reparametrised(cell, axes, zeros, ones, ones), count, rng, even=axes + 1)
        offsets = self.radius * unit[:, :1] ** (1 / axes) * directions(unit[:, 1 : axes + 1])
        points = np.concatenate([self.centre + offsets, unit[:, axes + 1 :]], axis=1)
        return points[within(points, cell.lower[:axes], cell.upper[:axes])]

    def _make_walls(self) -> list[Piece]:
        if self.dimension == 1:
            return [*box_faces(self.lower, self.upper)]
        if self.dimension == 2:
            return [Arc(self.centre, self.radius, self.blur)]
        return [Sphere(self.centre, self.radius)]
