"""A flat, axis-aligned piece of a boundary: the side of a box, or in 1D an end point."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.geometry.condition import Condition, stretches
from fenpde.geometry.gauss import box_rule, joined_rule
from fenpde.geometry.lattice import box_grid, budget, fill, joined, narrowed, within
from fenpde.geometry.piece import Piece
from fenpde.geometry.region import Cell, Rule, Sample


def owns(low: float, high: float, level: float, sign: float, blur: float) -> bool:
    """Whether a cell holds a wall: one on the cell's side counts if its solid is in the cell."""
    if sign > 0:
        return bool(low + blur < level <= high + blur)
    return bool(low - blur <= level < high - blur)


class Face(Piece):
    """A box that is flat along `axis`, with the normal `sign` along that axis."""

    def __init__(self, lower: Floats, upper: Floats, axis: int, sign: int, blur: float) -> None:
        self.lower, self.upper = lower, upper
        self.axis, self.sign = axis, sign
        self.blur = blur  # a cell's side this close to the face counts as on it

    def _owned(self, lower: Floats, upper: Floats) -> bool:
        return owns(lower[self.axis], upper[self.axis], self.lower[self.axis], self.sign, self.blur)

    def normals(self, points: Floats) -> Floats:
        normals = np.zeros(points.shape)
        normals[:, self.axis] = self.sign
        return normals

    def _with_normals(self, points: Floats) -> Sample:
        return Sample(points, self.normals(points))

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        own = self._owned(cell.lower, cell.upper) and narrowed(cell, self.lower, self.upper)
        if not own:
            return joined([], len(cell.lower))
        return self._with_normals(fill(own, budget(own), rng))

    def grid(self, n: int) -> Sample:
        return self._with_normals(box_grid(self.lower, self.upper, n))

    def contains(self, points: Floats, margin: Floats) -> Mask:
        return within(points, self.lower - margin, self.upper + margin)

    def _share(self, lower: Floats, upper: Floats) -> Cell | None:
        cell = Cell(lower, upper, np.ones(len(lower)), 1)
        return narrowed(cell, self.lower, self.upper) if self._owned(lower, upper) else None

    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats]
    ) -> Rule:
        own = self._share(lower, upper)
        if not own:
            return joined_rule([], len(lower))
        nodes, weights = box_rule(own.lower, own.upper, order)
        return self._with_normals(nodes.points), weights

    def cut(self, axis: int, start: float, stop: float) -> Face:
        """The strip of the face between two values of another coordinate."""
        lower, upper = self.lower.copy(), self.upper.copy()
        lower[axis], upper[axis] = start, stop
        return Face(lower, upper, self.axis, self.sign, self.blur)

    def where(self, condition: Condition) -> list[Piece]:
        free = [axis for axis in condition.axes if axis != self.axis]
        if len(free) > 1:
            return self.filtered(condition)
        if not free:
            return [self] if condition(Sample(self.lower[None]))[0] else []
        spans = spans_where(condition, self.lower, self.upper, free[0])
        return [self.cut(free[0], *span) for span in spans]

    def flipped(self) -> Face:
        return Face(self.lower, self.upper, self.axis, -self.sign, self.blur)

    def permuted(self, columns: list[int]) -> Face:
        axis = columns.index(self.axis)
        return Face(self.lower[columns], self.upper[columns], axis, self.sign, self.blur)


def spans_where(condition: Condition, lower: Floats, upper: Floats, axis: int) -> list[list[float]]:
    """The intervals along an edge of a box on which a condition holds."""

    def holds(values: Floats) -> Mask:
        points = np.tile(lower, (len(values), 1))
        points[:, axis] = values
        return condition(Sample(points))

    return stretches(holds, lower[axis], upper[axis])
