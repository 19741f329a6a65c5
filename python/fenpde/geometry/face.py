"""A flat, axis-aligned piece of a boundary: the side of a box, or in 1D an end point."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.geometry.arcs import Segment
from fenpde.geometry.coordinates import rounding
from fenpde.geometry.gauss import joined_rule
from fenpde.geometry.lattice import box_grid, budget, fill, joined, narrowed, with_range, within
from fenpde.geometry.piece import Piece, Test, owns
from fenpde.geometry.region import Cell, Rule, Sample
from fenpde.geometry.slicing import Breaks, gauss_lines, sliced


class Face(Piece):
    """A box that is flat along `axis`, with the normal `sign` along that axis."""

    def __init__(self, lower: Floats, upper: Floats, axis: int, sign: int, blur: Floats) -> None:
        self.lower, self.upper = lower, upper
        self.axis, self.sign = axis, sign
        self.blur = blur  # a cell's side this close to the face counts as on it

    def owned_by(self, lower: Floats, upper: Floats) -> bool:
        """Whether a cell holds the face's level; see `owns`."""
        axis = self.axis
        return owns(lower[axis], upper[axis], self.lower[axis], self.sign, self.blur[axis])

    def with_normals(self, points: Floats) -> Sample:
        """Points of the face, as a sample."""
        normals = np.zeros(points.shape)
        normals[:, self.axis] = self.sign
        return Sample(points, normals)

    def nearest(self, points: Floats) -> Sample:
        return self.with_normals(np.clip(points, self.lower, self.upper))

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        own = self.owned_by(cell.lower, cell.upper) and narrowed(cell, self.lower, self.upper)
        if not own:
            return joined([], len(cell.lower))
        return self.with_normals(fill(own, budget(own), rng))

    def grid(self, n: int) -> Sample:
        return self.with_normals(box_grid(self.lower, self.upper, n))

    def contains(self, points: Floats, margin: Floats) -> Mask:
        return within(points, self.lower - margin, self.upper + margin)

    def _share(self, lower: Floats, upper: Floats) -> Cell | None:
        cell = Cell(lower, upper, np.ones(len(lower)), 1)
        return narrowed(cell, self.lower, self.upper) if self.owned_by(lower, upper) else None

    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats]
    ) -> Rule:
        if len(singular) and self.curve:
            return self.curve.quadrature(lower, upper, order, singular)
        own = self._share(lower, upper)
        if not own:
            return joined_rule([], len(lower))
        graded = singular if self.axis >= 2 else ()
        rule = gauss_lines(order, curved=False)
        points, weights = sliced(own.lower, own.upper, rule, [], singular=graded)
        return self.with_normals(points), weights

    def filtered_rule(
        self, lower: Floats, upper: Floats, order: int, test: Test, breaks: Sequence[Breaks]
    ) -> Rule:
        own = self._share(lower, upper)
        if not own:
            return joined_rule([], len(lower))
        rule = gauss_lines(order, curved=True)
        points, weights = sliced(
            own.lower, own.upper, rule, breaks, lambda p: test(self.with_normals(p))
        )
        return self.with_normals(points), weights

    def cut(self, axis: int, start: float, stop: float) -> list[Piece]:
        lower, upper = with_range(self.lower, self.upper, axis, start, stop)
        return [Face(lower, upper, self.axis, self.sign, self.blur)]

    @cached_property
    def curve(self) -> Segment | None:
        if len(self.lower) != 2:
            return None
        return Segment(self.lower, self.upper, self.sign * (1 - 2 * self.axis), self.blur)

    def flipped(self) -> Face:
        return Face(self.lower, self.upper, self.axis, -self.sign, self.blur)

    def permuted(self, columns: list[int]) -> Face:
        axis = columns.index(self.axis)
        return Face(self.lower[columns], self.upper[columns], axis, self.sign, self.blur[columns])


def box_faces(lower: Floats, upper: Floats) -> list[Face]:
    """The sides of a box: the lower and then the upper one of each axis."""
    faces, blur = [], rounding(lower, upper)
    for axis in range(len(lower)):
        for sign, level in (-1, lower[axis]), (1, upper[axis]):
            faces.append(Face(*with_range(lower, upper, axis, level, level), axis, sign, blur))
    return faces
