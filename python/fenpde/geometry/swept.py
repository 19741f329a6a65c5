"""The boundary pieces of a product: walls swept along a box, and the caps at its ends."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.geometry.condition import Condition
from fenpde.geometry.face import Face, owns, spans_where
from fenpde.geometry.gauss import joined_rule, swept_rule
from fenpde.geometry.lattice import box_grid, crossed, joined, narrowed, within
from fenpde.geometry.piece import Piece
from fenpde.geometry.region import Cell, Rule, Sample

if TYPE_CHECKING:
    from fenpde.geometry.curve import Curve
    from fenpde.geometry.solid import Solid


class Swept(Piece):
    """A piece times a box in further coordinates."""

    def __init__(self, base: Piece, lower: Floats, upper: Floats) -> None:
        self._base, self._span = base, (lower, upper)
        self._split = len(base.lower)
        self.lower, self.upper = np.append(base.lower, lower), np.append(base.upper, upper)

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        own = narrowed(cell, *self._span, self._split)
        return self._base.sample(own, rng) if own else joined([], len(cell.lower))

    def grid(self, n: int) -> Sample:
        return crossed(self._base.grid(n), box_grid(*self._span, n))

    def contains(self, points: Floats, margin: Floats) -> Mask:
        inside = within(points, self.lower - margin, self.upper + margin)
        return inside & self._base.contains(points[:, : self._split], margin[: self._split])

    def normals(self, points: Floats) -> Floats:
        normals = np.zeros(points.shape)
        normals[:, : self._split] = self._base.normals(points[:, : self._split])
        return normals

    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats]
    ) -> Rule:
        split = self._split
        rule = self._base.quadrature(lower[:split], upper[:split], order, singular)
        span = np.maximum(lower, self.lower)[split:], np.minimum(upper, self.upper)[split:]
        return swept_rule(rule, *span, order)

    def where(self, condition: Condition) -> list[Piece]:
        if condition.axes[-1] < self._split:
            return [Swept(piece, *self._span) for piece in self._base.where(condition)]
        free = [axis for axis in condition.axes if self.lower[axis] < self.upper[axis]]
        if len(free) > 1:
            return self.filtered(condition)
        pieces: list[Piece] = []
        for span in spans_where(condition, self.lower, self.upper, free[0]):
            lower, upper = self.lower.copy(), self.upper.copy()
            lower[free[0]], upper[free[0]] = span
            pieces.append(Swept(self._base, lower[self._split :], upper[self._split :]))
        return pieces

    def flipped(self) -> Swept:
        return Swept(self._base.flipped(), *self._span)

    @property
    def curve(self) -> Curve | None:
        return self._base.curve


class Cap(Piece):
    """A solid times a face of a box in further coordinates."""

    def __init__(self, base: Solid, face: Face) -> None:
        self._base, self._face = base, face
        self._split = base.dimension
        self.lower = np.append(base.lower, face.lower)
        self.upper = np.append(base.upper, face.upper)

    def normals(self, points: Floats) -> Floats:
        normals = np.zeros(points.shape)
        normals[:, self._split + self._face.axis] = self._face.sign
        return normals

    def _with_normals(self, sample: Sample) -> Sample:
        return Sample(sample.points, self.normals(sample.points))

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        face, axis = self._face, self._split + self._face.axis
        owned = owns(cell.lower[axis], cell.upper[axis], self.lower[axis], face.sign, face.blur)
        own = owned and narrowed(cell, face.lower, face.upper, self._split)
        if not own:
            return joined([], len(cell.lower))
        return self._with_normals(self._base.sample(own, rng))

    def grid(self, n: int) -> Sample:
        return self._with_normals(crossed(self._base.grid(n), self._face.grid(n).points))

    def contains(self, points: Floats, margin: Floats) -> Mask:
        inside = within(points, self.lower - margin, self.upper + margin)
        return inside & self._base.holds(points[:, : self._split], margin[: self._split])

    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats]
    ) -> Rule:
        split = self._split
        side, side_weights = self._face.quadrature(lower[split:], upper[split:], order, ())
        if not len(side_weights):
            return joined_rule([], len(lower))
        nodes, weights = self._base.quadrature(lower[:split], upper[:split], order, singular)
        nodes = self._with_normals(crossed(nodes, side.points))
        return nodes, np.outer(weights, side_weights).ravel()

    def flipped(self) -> Cap:
        return Cap(self._base, self._face.flipped())
