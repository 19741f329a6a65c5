"""A part of a solid's boundary, as the user holds it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.errors import ProblemError
from fenpde.geometry.condition import Condition
from fenpde.geometry.coordinates import columns_of
from fenpde.geometry.curve import Curve
from fenpde.geometry.gauss import joined_rule
from fenpde.geometry.lattice import joined
from fenpde.geometry.overlay import outside_of
from fenpde.geometry.piece import Piece
from fenpde.geometry.plane import snapped
from fenpde.geometry.region import Cell, Region, Rule, Sample
from fenpde.geometry.swept import Swept, sweep

if TYPE_CHECKING:
    from fenpde.geometry.solid import Solid


class Part(Region):
    """Some smooth pieces of a solid's boundary. `name` says which, as in "the face x = 0"."""

    def __init__(
        self, solid: Solid, pieces: Sequence[Piece], name: str, beyond: Solid | None = None
    ) -> None:
        self._solid, self._name, self._beyond = solid, name, beyond
        if not pieces:
            raise ProblemError(f"{self} is empty; choose a part that lies on the boundary")
        self.pieces = tuple(pieces)
        self.coordinates, self.dimension = solid.coordinates, solid.dimension - 1
        self._lowers = np.array([piece.lower for piece in pieces]) - solid.blur
        self._uppers = np.array([piece.upper for piece in pieces]) + solid.blur
        self.lower = np.maximum(np.min([piece.lower for piece in pieces], axis=0), solid.lower)
        self.upper = np.minimum(np.max([piece.upper for piece in pieces], axis=0), solid.upper)

    def __repr__(self) -> str:
        if self._beyond:
            return f"{self._name} between {self._solid} and {self._beyond}"
        return f"{self._name} of {self._solid}"

    @property
    def solid(self) -> Solid:
        return self._solid

    @property
    def sides(self) -> tuple[Solid, ...]:
        return (self._solid, self._beyond) if self._beyond else ()

    @cached_property
    def parts(self) -> tuple[Region, ...]:
        if len(self.pieces) == 1:
            return (self,)
        names = [self._name_of(index) for index in range(len(self.pieces))]
        return tuple(self._with([p], name) for p, name in zip(self.pieces, names, strict=True))

    def _name_of(self, index: int) -> str:
        piece = self.pieces[index]
        flat = np.flatnonzero(piece.lower == piece.upper)
        if len(flat) and not self._beyond:
            return f"the face {self.coordinates[flat[0]]} = {piece.lower[flat[0]]:g}"
        return f"piece {index} of {self._name}"

    def _with(self, pieces: Sequence[Piece], name: str) -> Part:
        return Part(self._solid, pieces, name, self._beyond)

    def pieces_in(self, lower: Floats, upper: Floats) -> Sequence[Piece]:
        """The pieces that may reach a cell."""
        if len(self.pieces) == 1:
            return self.pieces
        axes = len(self.lower)
        reach = ((self._lowers <= upper[:axes]) & (self._uppers >= lower[:axes])).all(axis=1)
        return [self.pieces[index] for index in np.flatnonzero(reach).tolist()]

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        pieces = self.pieces_in(cell.lower, cell.upper)
        return joined([piece.sample(cell, rng) for piece in pieces], len(cell.lower))

    def grid(self, n: int) -> Sample:
        return joined([piece.grid(n) for piece in self.pieces], len(self.lower))

    def contains(self, points: Floats, slack: float = 0.0) -> Mask:
        return self.holds(points, self._solid.margin(slack))

    def holds(self, points: Floats, margin: Floats) -> Mask:
        """Which points lie on the part, give or take `margin` along each axis."""
        inside = np.zeros(len(points), bool)
        if len(points):
            for piece in self.pieces_in(points.min(axis=0) - margin, points.max(axis=0) + margin):
                inside |= piece.contains(points, margin)
        return inside

    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats] = ()
    ) -> Rule:
        pieces = self.pieces_in(lower, upper)
        rules = [piece.quadrature(lower, upper, order, singular) for piece in pieces]
        return joined_rule(rules, len(lower))

    def where(self, condition: Any) -> Part:
        """The points of this part at which a condition such as `x > 0` holds."""
        pieces = list(self.pieces)
        for factor in Condition(condition, self.coordinates).factors():
            pieces = [kept for piece in pieces for kept in piece.where(factor)]
        return self._with(pieces, f"the part where {condition} of {self._name}")

    def __or__(self, other: Any) -> Part:
        if not isinstance(other, Part):
            raise ProblemError(f"cannot join {self} with {other!r}; | joins two boundary parts")
        columns_of(other, self)
        if other.solid != self.solid or other.sides != self.sides:
            raise ProblemError(
                f"cannot join {self} with {other}; take both from the same solid, "
                "or give each its own equations"
            )
        theirs = other.pieces_for(self)
        return self._with(
            [*self.pieces, *outside_of(theirs, self.pieces, self._solid.probe)],
            f"{self._name} and {other._name}",
        )

    def pieces_for(self, reference: Region) -> Sequence[Piece]:
        """The pieces, with their coordinates in the order of another region's."""
        columns = columns_of(self, reference)
        if columns == sorted(columns):
            return self.pieces
        return [piece.permuted(columns) for piece in self.pieces]

    def __mul__(self, box: Any) -> Part:
        # A Box is a Solid, whose module imports this one.
        from fenpde.geometry.box import Box

        if not isinstance(box, Box):
            raise ProblemError(f"cannot multiply {self} by {box!r}; use a Time or a Box")
        if self._solid.time:
            raise ProblemError(f"{self} already has a time; multiply by Time last")
        solid = self._solid * box
        pieces = [sweep(piece, box) for piece in self.pieces]
        return Part(solid, pieces, self._name, self._beyond * box if self._beyond else None)

    __rmul__ = __mul__

    def unswept(self) -> Part | None:
        """The boundary part that this one is the product of, with all of a Time or a Box."""
        base = getattr(self._solid, "base", None)
        if base is None:
            return None
        span = np.array([self._solid.lower, self._solid.upper])[:, base.dimension :]
        swept = [p for p in self.pieces if isinstance(p, Swept) and np.array_equal(p.span, span)]
        if len(swept) < len(self.pieces):
            return None
        return Part(base, [piece.base for piece in swept], self._name)

    @cached_property
    def curves(self) -> list[Curve]:
        """The plane curves that the pieces are, or are swept from."""
        found = [piece.curve for piece in self.pieces] if self._solid.plane else []
        return list(dict.fromkeys(curve for curve in found if curve))

    @cached_property
    def plane_part(self) -> Part | None:
        plane = self._solid.plane
        if plane is self._solid:
            return self
        return Part(plane, self.curves, self._name) if plane and self.curves else None

    @cached_property
    def ends(self) -> Floats:
        plane = self._solid.plane
        tips = [curve.turn_points[[0, -1]] for curve in self.curves if not curve.closed]
        if not (plane and tips):
            return np.empty((0, 2))
        points = snapped(
            np.concatenate(tips), plane.levels, plane.lower, plane.upper, 8 * plane.blur
        )
        seen = [
            (np.abs(points[:i] - p) <= plane.probe).all(axis=1).any() for i, p in enumerate(points)
        ]
        ends: Floats = points[~np.array(seen)]
        ends.flags.writeable = False
        return ends

    def near(self, point: Floats, distances: Floats) -> Sample:
        if self.plane_part is not self:
            return super().near(point, distances)
        point, steps = np.asarray(point, float), np.asarray(distances, float)
        close, samples = 4 * self._solid.probe, []
        for curve in (piece.curve for piece in self.pieces_in(point - close, point + close)):
            if curve and curve.contains(point[None], close)[0]:
                samples.append(curve.at(curve.around(point, steps)))
        return joined(samples, 2)

    def outline(self, n: int = 200) -> list[Floats]:
        lines = []
        for curve in self.curves:
            turns = np.abs(curve.turning(curve.start, curve.stop)[1]).sum() / (2 * np.pi)
            lines.append(curve.frame(np.linspace(curve.start, curve.stop, 2 + int(n * turns)))[0])
        return lines
