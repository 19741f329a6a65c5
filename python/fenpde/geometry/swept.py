"""The boundary pieces of a product: walls swept along a box, and the caps at its ends."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.geometry.condition import Condition
from fenpde.geometry.face import Face
from fenpde.geometry.gauss import joined_rule, swept_rule
from fenpde.geometry.lattice import (
    box_grid,
    crossed,
    extended,
    joined,
    narrowed,
    with_range,
    within,
)
from fenpde.geometry.piece import Piece, Test
from fenpde.geometry.region import Cell, Rule, Sample
from fenpde.geometry.slicing import Breaks, Renamed

if TYPE_CHECKING:
    from fenpde.geometry.curve import Curve
    from fenpde.geometry.solid import Solid


def sweep(piece: Piece, box: Solid) -> Piece:
    """A piece times a Time or a Box."""
    swept = Swept(piece, box.lower, box.upper)
    if isinstance(piece, Face) and not box.time:
        blur = np.append(piece.blur, box.blur)
        return Face(swept.lower, swept.upper, piece.axis, piece.sign, blur)
    return swept


class Swept(Piece):
    """A piece times a box in further coordinates."""

    def __init__(self, base: Piece, lower: Floats, upper: Floats) -> None:
        self.base, self.span = base, (lower, upper)
        self._split = len(base.lower)
        self.lower, self.upper = np.append(base.lower, lower), np.append(base.upper, upper)

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        own = narrowed(cell, *self.span, self._split)
        return self.base.sample(own, rng) if own else joined([], len(cell.lower))

    def grid(self, n: int) -> Sample:
        return crossed(self.base.grid(n), box_grid(*self.span, n))

    def contains(self, points: Floats, margin: Floats) -> Mask:
        inside = within(points, self.lower - margin, self.upper + margin)
        return inside & self.base.contains(points[:, : self._split], margin[: self._split])

    def nearest(self, points: Floats) -> Sample:
        along = np.clip(points[:, self._split :], *self.span)
        return extended(self.base.nearest(points[:, : self._split]), along)

    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats]
    ) -> Rule:
        split = self._split
        rule = self.base.quadrature(lower[:split], upper[:split], order, singular)
        return swept_rule(rule, self.span, (lower, upper), order)

    def where(self, condition: Condition) -> list[Piece]:
        if condition.axes[-1] < self._split:
            return [Swept(piece, *self.span) for piece in self.base.where(condition)]
        return super().where(condition)

    def cut(self, axis: int, start: float, stop: float) -> list[Piece] | None:
        if axis < self._split:
            cuts = self.base.cut(axis, start, stop)
            return cuts and [Swept(piece, *self.span) for piece in cuts]
        return [Swept(self.base, *with_range(*self.span, axis - self._split, start, stop))]

    def flipped(self) -> Swept:
        return Swept(self.base.flipped(), *self.span)

    @property
    def curve(self) -> Curve | None:
        return self.base.curve


class Cap(Piece):
    """A solid times a face of a box in further coordinates."""

    def __init__(self, base: Solid, face: Face) -> None:
        self._base, self._face = base, face
        self._split = base.dimension
        self.lower = np.append(base.lower, face.lower)
        self.upper = np.append(base.upper, face.upper)
        axis, blur = self._split + face.axis, np.append(base.blur, face.blur)
        self.bounding_face = Face(self.lower, self.upper, axis, face.sign, blur)

    def nearest(self, points: Floats) -> Sample:
        return self.bounding_face.nearest(points)

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        owned = self.bounding_face.owned_by(cell.lower, cell.upper)
        own = owned and narrowed(cell, self._face.lower, self._face.upper, self._split)
        if not own:
            return joined([], len(cell.lower))
        return self.bounding_face.with_normals(self._base.sample(own, rng).points)

    def grid(self, n: int) -> Sample:
        points = crossed(self._base.grid(n), self._face.grid(n).points).points
        return self.bounding_face.with_normals(points)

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
        nodes = self.bounding_face.with_normals(crossed(nodes, side.points).points)
        return nodes, np.outer(weights, side_weights).ravel()

    def filtered_rule(
        self, lower: Floats, upper: Floats, order: int, test: Test, breaks: Sequence[Breaks]
    ) -> Rule:
        def both(sample: Sample) -> Mask:
            return self._base.inside(sample.points[:, : self._split]) & test(sample)

        outline = Renamed(self._base.breaks, list(range(self._split)))
        return self.bounding_face.filtered_rule(lower, upper, order, both, [outline, *breaks])

    def flipped(self) -> Cap:
        return Cap(self._base, self._face.flipped())
