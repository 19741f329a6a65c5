"""Differences, unions and intersections of solids, and the walls that two solids share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.errors import ProblemError
from fenpde.geometry.ball import Ball
from fenpde.geometry.box import Box
from fenpde.geometry.coordinates import columns_of, probe_step
from fenpde.geometry.holes import find_holes
from fenpde.geometry.overlay import Exposed, Upon, arrange, neighbours, select
from fenpde.geometry.part import Part
from fenpde.geometry.piece import Piece
from fenpde.geometry.plane import snapped
from fenpde.geometry.product import Product
from fenpde.geometry.region import Bounds, Cell, Hole
from fenpde.geometry.seams import seams
from fenpde.geometry.shape import Shape
from fenpde.geometry.slicing import Breaks, Renamed, side_by_side
from fenpde.geometry.solid import Solid


def _swept_alike(first: Solid, second: Any) -> tuple[Solid, Solid, Box] | None:
    """The two bases and the common factor, if both solids are swept along the same box."""
    columns_of(second, first)
    if isinstance(first, Product) and isinstance(second, Product) and first.factor == second.factor:
        return first.base, second.base, first.factor
    if first.time or second.time:
        raise ProblemError(
            f"{first} and {second} must both be a shape times the same Time; "
            "combine the shapes first, then multiply by Time"
        )
    return None


def combine(operator: str, first: Solid, second: Any) -> Solid:
    """`first - second`, `first | second` or `first & second`."""
    if not isinstance(second, Solid):
        raise ProblemError(f"cannot form {first} {operator} {second!r}; both must be solids")
    if alike := _swept_alike(first, second):
        return Product(combine(operator, *alike[:2]), alike[2])
    return Composite(operator, first, second)


class Assembled(Shape):
    """A shape whose walls are sorted out of groups of candidates when it is built."""

    def _assemble(
        self,
        groups: Sequence[Sequence[Piece]],
        bounds: Bounds,
        operands: Sequence[Solid],
        changed: Bounds | None = None,
    ) -> None:
        """`bounds` hold the shape. Periodic axes come from those operands that span it."""
        blur = np.max([o.blur[columns_of(o, operands[0])] for o in operands], axis=0)
        probe = probe_step(*bounds) + 16 * blur
        self._pieces = arrange(groups, self.inside, probe, self._operand_breaks, changed)
        if not self._pieces:
            raise ProblemError(f"{self} is empty; check the places and sizes of its shapes")
        lowers = np.array([piece.lower for piece in self._pieces])
        uppers = np.array([piece.upper for piece in self._pieces])
        extent = np.clip([lowers.min(axis=0), uppers.max(axis=0)], *bounds)
        levels = [low[low == high] for low, high in zip(lowers.T, uppers.T, strict=True)]
        super().__init__(
            operands[0].coordinates, *snapped(extent, levels, *bounds, probe / 100 + 4 * blur)
        )
        self.is_box = self._fills_its_box()

    def _make_walls(self) -> list[Piece]:
        return self._pieces

    def _spans(self, operand: Solid, symbol: Any) -> bool:
        """Whether an operand is periodic along a coordinate, over this shape's whole range."""
        own, theirs = self.coordinates.index(symbol), operand.coordinates.index(symbol)
        ranges = (self.lower[own], self.upper[own]), (operand.lower[theirs], operand.upper[theirs])
        return symbol in operand.periodic and ranges[0] == ranges[1]

    @abstractmethod
    def _operand_breaks(self, axis: int, fixed: dict[int, Floats], planes: list[Floats]) -> Floats:
        """The breaks of everything that the shape is built from."""

    def breaks(self, axis: int, fixed: dict[int, Floats], planes: list[Floats]) -> Floats:
        if self.dimension == 2:
            return super().breaks(axis, fixed, planes)
        return self._operand_breaks(axis, fixed, planes)

    def _find_holes(self) -> tuple[Hole, ...]:
        return find_holes(self, self._hole_windows(self))

    def _hole_windows(self, whole: Solid) -> list[Bounds]:
        """Tight boxes in which this shape may give `whole` a hole that is not a ball."""
        columns = columns_of(self, whole)
        return [_box_of(self, columns), *(_box_of(piece, columns) for piece in self._pieces)]


def _box_of(item: Solid | Piece, columns: list[int]) -> Bounds:
    return item.lower[columns], item.upper[columns]


class Composite(Assembled):
    """The result of a set operation, in the coordinate order of its first operand."""

    def __init__(self, operator: str, first: Solid, second: Solid) -> None:
        self.operator, self.first, self.second = operator, first, second
        self._ours, self._theirs = columns_of(second, first), columns_of(first, second)
        self._key = operator, (first, second)
        others = second.walls.pieces_for(first)
        if operator == "-":
            others = [piece.flipped() for piece in others]
        everywhere = np.full(first.dimension, np.inf)
        bounds = self._bound(-everywhere, everywhere)
        if not bounds:
            raise ProblemError(f"{self} is empty, since the two shapes do not overlap")
        # Or cutting n holes one by one would test every earlier wall against every earlier hole.
        changed = None if operator == "&" else (second.lower[self._ours], second.upper[self._ours])
        self._assemble([first.walls.pieces, others], bounds, [first, second], changed)
        donors = [first] if operator == "-" else [first, second]
        self.periodic = tuple(x for x in self.coordinates if any(self._spans(d, x) for d in donors))

    def __repr__(self) -> str:
        text = f"({self.first} {self.operator} {self.second})"
        return text if len(text) <= 160 else f"({text[1:70]} ... {text[-70:-1]})"

    def inside(self, points: Floats) -> Mask:
        first, second = self.first.inside(points), self.second.inside(points[:, self._theirs])
        if self.operator == "|":
            return first | second
        return first & (second if self.operator == "&" else ~second)

    def _bound(self, lower: Floats, upper: Floats) -> Bounds | None:
        first = self.first.clip(lower, upper)
        if self.operator == "-" or (self.operator == "&" and not first):
            return first
        if self.operator == "&" and first:
            lower, upper = first
        clipped = self.second.clip(lower[self._theirs], upper[self._theirs])
        second = clipped and (clipped[0][self._ours], clipped[1][self._ours])
        if self.operator == "&":
            return second and self.first.clip(*second)
        if first and second:
            return np.minimum(first[0], second[0]), np.maximum(first[1], second[1])
        return first or second

    def propose(self, cell: Cell, count: int, rng: np.random.Generator) -> Floats:
        if self.operator == "|":
            return super().propose(cell, count, rng)
        return self.first.propose(cell, count, rng)

    def _operand_breaks(self, axis: int, fixed: dict[int, Floats], planes: list[Floats]) -> Floats:
        levels = [self.second.levels[column] for column in self._ours]
        planes = [np.concatenate(p) for p in zip(planes, self.first.levels, levels, strict=True)]
        second = Renamed(self.second.breaks, self._theirs)
        finders: list[Breaks] = [self.first.breaks, second, *self._seams]
        return side_by_side([find(axis, fixed, planes) for find in finders])

    @cached_property
    def _seams(self) -> list[Breaks]:
        return seams(self._pieces)

    def _hole_windows(self, whole: Solid) -> list[Bounds]:
        operands = [shape for shape in (self.first, self.second) if isinstance(shape, Assembled)]
        windows = [window for shape in operands for window in shape._hole_windows(whole)]
        own = _box_of(self, columns_of(self, whole))
        if self.operator == "|":
            return [*windows, own]
        lower, upper = _box_of(self.second, columns_of(self.second, whole))
        surrounded = (lower > whole.lower).all() and (upper < whole.upper).all()
        if self.operator == "-" and surrounded and not isinstance(self.second, Ball):
            # A cut may also close a hole together with earlier ones.
            windows += [(lower, upper), own] if self is whole else [(lower, upper)]
        return windows


def shared_boundary(solid: Solid, shape: Any) -> Part:
    """The part of a solid's boundary that lies on another solid's, or on a boundary part."""
    if not isinstance(shape, Solid | Part):
        raise ProblemError(f"boundary_of takes a solid or a boundary part, not {shape!r}")
    other = shape.walls if isinstance(shape, Solid) else shape
    if isinstance(solid, Product):
        if set(other.coordinates) <= set(solid.base.coordinates):
            return shared_boundary(solid.base, shape) * solid.factor
        if solid.time and isinstance(other.solid, Product) and other.solid.factor == solid.factor:
            unswept = shape.base if isinstance(shape, Product) else other.unswept()
            if unswept:
                return shared_boundary(solid.base, unswept) * solid.factor
    own, pieces = solid.boundary.pieces, []
    for piece, near in zip(own, neighbours(own, other.pieces_for(solid), solid.probe), strict=True):
        if piece in near:
            pieces.append(piece)
        elif near:
            pieces += select(
                piece, Upon(near, solid.probe), near, solid.probe, _breaks_for(other, solid)
            )
    return Part(solid, pieces, f"the part on {shape} of the boundary")


def _breaks_for(other: Part, solid: Solid) -> Breaks:
    """The breaks of another part's solid, in this solid's coordinate order."""
    return Renamed(other.solid.breaks, columns_of(solid, other))


class _Inside:
    """A solid's test of membership, for points in another solid's coordinate order."""

    def __init__(self, solid: Solid, reference: Solid) -> None:
        self._solid, self._columns = solid, columns_of(reference, solid)

    def __call__(self, points: Floats) -> Mask:
        return self._solid.inside(points[:, self._columns])


def interface(a: Solid, b: Solid) -> Part:
    """Where two solids meet, as a boundary part of `a`: the normal points from `a` to `b`."""
    if not (isinstance(a, Solid) and isinstance(b, Solid)):
        raise ProblemError(f"interface takes two solids, not {a!r} and {b!r}")
    if alike := _swept_alike(a, b):
        return Part(a, (interface(*alike[:2]) * alike[2]).pieces, "the interface", b)
    probe = a.probe + b.probe[columns_of(b, a)]
    test, own, pieces = Exposed(_Inside(b, a), probe, sign=-1), a.walls.pieces, []
    for piece, near in zip(own, neighbours(own, b.walls.pieces_for(a), probe), strict=True):
        pieces += select(piece, test, near, probe, _breaks_for(b.walls, a)) if near else []
    if not pieces:
        raise ProblemError(
            f"{a} and {b} share no wall; they must abut, so if they overlap, "
            "subtract one from the other first"
        )
    return Part(a, pieces, "the interface", b)
