"""A solid times an interval of time, or extruded along a box."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.errors import ProblemError
from fenpde.geometry.box import Box
from fenpde.geometry.coordinates import as_coordinates
from fenpde.geometry.face import box_faces
from fenpde.geometry.gauss import swept_rule
from fenpde.geometry.lattice import crossed, narrowed
from fenpde.geometry.part import Part
from fenpde.geometry.piece import Piece
from fenpde.geometry.region import Bounds, Cell, Hole, Rule, Sample
from fenpde.geometry.slicing import Renamed
from fenpde.geometry.solid import Solid
from fenpde.geometry.swept import Cap, Swept


def multiply(first: Solid, second: Any) -> Solid:
    """The product of two solids, one of which is a Box or a Time. Time comes last."""
    if not isinstance(second, Solid) or not (isinstance(first, Box) or isinstance(second, Box)):
        raise ProblemError(f"cannot multiply {first} by {second!r}; use a Time or a Box")
    as_coordinates(first.coordinates + second.coordinates, f"{first} * {second}")
    if first.time and second.time:
        raise ProblemError(f"{first} * {second} has two times; make one of them a Box")
    if not isinstance(second, Box) or (isinstance(first, Box) and first.time):
        return multiply(second, first) if second.time is None else _before_time(second, first)
    if isinstance(first, Box) and not second.time:
        return Box(first.ranges | second.ranges, first.periodic + second.periodic)
    if first.dimension == 1 and not second.time:
        return _union_of_boxes(first, second)
    return _before_time(first, second) if first.time else Product(first, second)


def _union_of_boxes(line: Solid, box: Box) -> Solid:
    """A union of intervals times a box, as a union of boxes, so that a plane shape has curves."""
    (x,), ends = line.coordinates, line.levels[0].reshape(-1, 2)
    boxes = [
        multiply(Box({x: pair}, line.periodic if len(ends) == 1 else ()), box) for pair in ends
    ]
    return functools.reduce(operator.or_, boxes)


def _before_time(timed: Solid, box: Solid) -> Solid:
    assert isinstance(timed, Product)
    return Product(multiply(timed.base, box), timed.factor)


def shadow(solid: Solid, coordinates: Sequence[Any]) -> Solid:
    """The solid without its other coordinates: exact for a product, otherwise a bounding box."""
    kept = [c for c in solid.coordinates if c in coordinates]
    if len(kept) in (0, solid.dimension):
        return solid
    if isinstance(solid, Product):
        factors = [f for f in (solid.base, solid.factor) if {*kept} & {*f.coordinates}]
        return functools.reduce(multiply, [shadow(factor, kept) for factor in factors])
    ranges = zip(solid.coordinates, solid.lower, solid.upper, strict=True)
    periodic = [c for c in solid.periodic if c in kept]
    return Box({c: (low, high) for c, low, high in ranges if c in kept}, periodic)


class Product(Solid):
    """`base * factor`, with the coordinates of the base first."""

    def __init__(self, base: Solid, factor: Box) -> None:
        lower, upper = np.append(base.lower, factor.lower), np.append(base.upper, factor.upper)
        super().__init__(base.coordinates + factor.coordinates, lower, upper)
        self.base, self.factor = base, factor
        self.periodic, self.time = base.periodic + factor.periodic, factor.time
        self.is_box = base.is_box
        self._split = base.dimension
        self._key = "*", base, factor

    def __repr__(self) -> str:
        return f"{self.base} * {self.factor}"

    def clip(self, lower: Floats, upper: Floats) -> Bounds | None:
        span = self.factor.clip(lower[self._split :], upper[self._split :])
        own = span and self.base.clip(lower[: self._split], upper[: self._split])
        if not (span and own):
            return None
        return np.concatenate([own[0], span[0]]), np.concatenate([own[1], span[1]])

    def inside(self, points: Floats) -> Mask:
        inside = self.base.inside(points[:, : self._split])
        return inside & self.factor.inside(points[:, self._split :])

    def breaks(self, axis: int, fixed: dict[int, Floats], planes: list[Floats]) -> Floats:
        if axis < self._split:
            return Renamed(self.base.breaks, list(range(self._split)))(axis, fixed, planes)
        return self.factor.breaks(axis - self._split, {}, [])

    def holds(self, points: Floats, margin: Floats) -> Mask:
        inside = self.base.holds(points[:, : self._split], margin[: self._split])
        return inside & self.factor.holds(points[:, self._split :], margin[self._split :])

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        own = narrowed(cell, self.factor.lower, self.factor.upper, self._split)
        return self.base.sample(own, rng) if own else Sample(np.empty((0, len(cell.lower))))

    def grid(self, n: int) -> Sample:
        return crossed(self.base.grid(n), self.factor.grid(n).points)

    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats] = ()
    ) -> Rule:
        split = self._split
        rule = self.base.quadrature(lower[:split], upper[:split], order, singular)
        return swept_rule(rule, (self.factor.lower, self.factor.upper), (lower, upper), order)

    def _make_walls(self) -> list[Piece]:
        span = self.factor.lower, self.factor.upper
        sides = [Swept(piece, *span) for piece in self.base.walls.pieces]
        caps = [Cap(self.base, face) for face in box_faces(*span)]
        return [*sides, *(cap.bounding_face if self.is_box else cap for cap in caps)]

    def _find_holes(self) -> tuple[Hole, ...]:
        return self.base.holes

    def edge(self, index: int) -> Part:
        """An edge of the polygon that this solid is swept from, all along the sweep."""
        if not hasattr(self.base, "edge"):
            raise ProblemError(f"{self.base} has no numbered edges; use .face or .boundary_of")
        edge: Part = self.base.edge(index)
        return edge * self.factor

    @property
    def plane(self) -> Solid | None:
        return self.base.plane
