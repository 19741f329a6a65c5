"""What all full-dimensional regions share: their boundary parts and their operators.

The operators and `boundary_of` build on subclasses of `Solid`, so they import them when called.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np

from fenpde.arrays import Floats, Mask, as_float, as_floats
from fenpde.errors import ProblemError
from fenpde.geometry.coordinates import probe_step, resolution, rounding
from fenpde.geometry.lattice import fill
from fenpde.geometry.part import Part
from fenpde.geometry.piece import Piece
from fenpde.geometry.plane import find_corners
from fenpde.geometry.region import Bounds, Cell, Corner, Hole, Region


class Solid(Region):
    """A region with a volume in its coordinates."""

    periodic: tuple[Any, ...] = ()
    time: Any = None
    is_box: bool = False
    _key: Hashable  # equal for solids that were built alike

    def __init__(self, coordinates: tuple[Any, ...], lower: Floats, upper: Floats) -> None:
        self.coordinates, self.dimension = coordinates, len(coordinates)
        self.lower, self.upper = lower, upper
        self.blur, self.probe = rounding(lower, upper), probe_step(lower, upper)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Solid) and self._key == other._key)

    def __hash__(self) -> int:
        return hash(self._key)

    @abstractmethod
    def clip(self, lower: Floats, upper: Floats) -> Bounds | None:
        """The bounding box of the solid's share of a cell, or None if that has no volume."""

    @abstractmethod
    def holds(self, points: Floats, margin: Floats) -> Mask:
        """Which points lie in the closed solid, give or take `margin` along each axis."""

    @abstractmethod
    def inside(self, points: Floats) -> Mask:
        """A faster `contains`, which may give either answer on a wall."""

    @abstractmethod
    def breaks(self, axis: int, fixed: dict[int, Floats], planes: list[Floats]) -> Floats:
        """Where the solid's sections stop changing smoothly; see `slicing.Breaks`."""

    def propose(self, cell: Cell, count: int, rng: np.random.Generator) -> Floats:
        """At most `count` points of the cell that cover the solid's share of it evenly."""
        return fill(cell, count, rng)

    @abstractmethod
    def _make_walls(self) -> list[Piece]:
        """Every piece of the surface, also periodic sides and the two ends of time."""

    @cached_property
    def walls(self) -> Part:
        """The whole surface, with periodic sides and the two ends of time."""
        return Part(self, self._make_walls(), "the surface")

    @cached_property
    def levels(self) -> list[Floats]:
        """For each axis, the places of the flat walls across it."""
        bounds = np.array([(piece.lower, piece.upper) for piece in self.walls.pieces])
        return [np.unique(low[low == high]) for low, high in bounds.T]

    def _fills_its_box(self) -> bool:
        return all(
            ((piece.upper == self.lower) | (piece.lower == self.upper)).any()
            for piece in self.walls.pieces
        )

    @property
    def solid(self) -> Solid:
        return self

    def margin(self, slack: float) -> Floats:
        """`slack` times the solid's size along each axis, plus rounding."""
        return slack * (self.upper - self.lower) + self.blur

    def contains(self, points: Floats, slack: float = 0.0) -> Mask:
        return self.holds(points, self.margin(slack))

    def _flat_walls(self, axis: int, level: float) -> list[Piece]:
        close = resolution(self.lower, self.upper)[axis]
        return [
            piece
            for piece in self.walls.pieces
            if level - close <= piece.lower[axis] and piece.upper[axis] <= level + close
        ]

    @cached_property
    def _spatial_walls(self) -> list[Piece]:
        skipped = {
            piece
            for axis, symbol in enumerate(self.coordinates)
            if symbol in (*self.periodic, self.time)
            for level in (self.lower[axis], self.upper[axis])
            for piece in self._flat_walls(axis, level)
        }
        return [piece for piece in self.walls.pieces if piece not in skipped]

    @property
    def has_boundary(self) -> bool:
        """False if every side is periodic or an end of time, so that `boundary` would raise."""
        return bool(self._spatial_walls)

    @cached_property
    def boundary(self) -> Part:
        """The spatial boundary, without periodic sides."""
        if not self.has_boundary:
            remedy = "use .initial or .final" if self.time else "it needs no boundary condition"
            raise ProblemError(f"{self} has no boundary in space; {remedy}")
        return Part(self, self._spatial_walls, "the boundary")

    def face(self, coordinate: Any, value: Any) -> Part:
        """The flat part of the boundary on which `coordinate` equals `value`."""
        if coordinate not in self.coordinates:
            raise ProblemError(
                f"{coordinate!r} is not a coordinate of {self}; use one of {self.coordinates}"
            )
        axis, level = self.coordinates.index(coordinate), as_float(value, "the place of a face")
        if pieces := self._flat_walls(axis, level):
            return Part(self, pieces, f"the face {coordinate} = {level:g}")
        remedy = " or ".join(f"{coordinate} = {other:.15g}" for other in self.levels[axis][:6])
        raise ProblemError(
            f"{self} has no face at {coordinate} = {level:.15g}; "
            f"use {remedy or '.boundary.where(condition)'}"
        )

    def boundary_of(self, shape: Any) -> Part:
        """The part of the boundary that lies on another solid's boundary, or on a part of it."""
        from fenpde.geometry.composite import shared_boundary

        return shared_boundary(self, shape)

    def _end_of_time(self, bound: Floats) -> Part:
        if self.time is None:
            raise ProblemError(f"{self} has no time; multiply it by Time(t, start, stop) first")
        return self.face(self.time, bound[self.coordinates.index(self.time)])

    @cached_property
    def initial(self) -> Part:
        """The solid at the first time."""
        return self._end_of_time(self.lower)

    @cached_property
    def final(self) -> Part:
        """The solid at the last time."""
        return self._end_of_time(self.upper)

    def _combined(self, operator: str, other: Any) -> Solid:
        from fenpde.geometry.composite import combine

        return combine(operator, self, other)

    def __sub__(self, other: Solid) -> Solid:
        return self._combined("-", other)

    def __or__(self, other: Solid) -> Solid:
        return self._combined("|", other)

    def __and__(self, other: Solid) -> Solid:
        return self._combined("&", other)

    def __mul__(self, other: Any) -> Any:
        from fenpde.geometry.product import multiply

        if isinstance(other, Region) and not isinstance(other, Solid):
            return NotImplemented
        return multiply(self, other)

    @property
    def plane(self) -> Solid | None:
        """The plane shape that this solid is, or is swept from."""
        return self if self.dimension == 2 and self.time is None else None

    @cached_property
    def corners(self) -> tuple[Corner, ...]:
        """The points where the boundary of `plane` kinks, or its curvature jumps."""
        if self.plane is self:
            return find_corners(self)
        return self.plane.corners if self.plane else ()

    def corner_at(self, point: Any) -> Corner:
        """The corner of `plane` at a point of its boundary; a smooth stretch opens by pi."""
        plane, place = self.plane, as_floats(point, "the point")
        if not plane or place.shape != (2,):
            raise ProblemError(f"corner_at takes a point in the plane of a plane shape, not {self}")
        for corner in self.corners:
            if (np.abs(corner.point - place) <= 8 * plane.probe).all():
                return corner
        feet = [curve.nearest(place[None]) for curve in plane.walls.curves]
        foot = min(feet, key=lambda foot: np.abs((foot.points - place) / plane.probe).max())
        x, y = foot.outward[0]
        return Corner(place, float(np.arctan2(x, -y)), np.pi)

    def outline(self, n: int = 200) -> list[Floats]:
        return self.walls.outline(n)

    @cached_property
    def holes(self) -> tuple[Hole, ...]:
        """Balls in the holes, cavities and round notches of the spatial shape."""
        return self._find_holes()

    def _find_holes(self) -> tuple[Hole, ...]:
        return ()
