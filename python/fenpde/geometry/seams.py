"""Breaks that curved surfaces in space add to a shape's sections; see `slicing.Breaks`."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from fenpde.arrays import Floats
from fenpde.geometry.level import Surface
from fenpde.geometry.piece import Piece
from fenpde.geometry.slicing import NO_BREAKS, Breaks, side_by_side, tabulated
from fenpde.geometry.sphere import Sphere


class Seam:
    """The circle in which two spheres meet in 3D."""

    def __init__(self, first: Sphere, second: Sphere) -> None:
        offset = second.centre - first.centre
        distance = np.linalg.norm(offset)
        along = (distance**2 + first.radius**2 - second.radius**2) / (2 * distance)
        u, v = np.linalg.svd(offset[None])[2][1:]
        self._centre = first.centre + along / distance * offset
        # Each coordinate is the centre's plus the real part of its amplitude times exp(i angle).
        self._amplitude = np.sqrt(max(first.radius**2 - along**2, 0)) * (u - 1j * v)

    def _crossings(self, axis: int, other: int, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            half = np.arccos((values - self._centre[other]) / np.abs(self._amplitude[other]))
            angles = half[:, None] * (1, -1) - np.angle(self._amplitude[other])
            places: Floats = (self._amplitude[axis] * np.exp(1j * angles)).real
        return places + float(self._centre[axis])

    def __call__(self, axis: int, fixed: dict[int, Floats], planes: list[Floats]) -> Floats:
        if fixed:
            return (
                NO_BREAKS if len(fixed) > 1 else self._crossings(axis, *next(iter(fixed.items())))
            )
        extremes = self._centre[axis] + np.abs(self._amplitude[axis]) * np.array([[-1, 1]])
        cuts = [self._crossings(axis, other, planes[other]) for other in range(3) if other != axis]
        return side_by_side([extremes, *(cut.reshape(1, -1) for cut in cuts)])


def seams(pieces: Sequence[Piece]) -> list[Breaks]:
    """The circles in which the spheres that some pieces lie on meet."""
    carriers = (piece.carrier for piece in pieces if len(piece.lower) == 3)
    spheres = {(*s.centre, s.radius): s for s in carriers if isinstance(s, Sphere)}
    return [
        Seam(a, b)
        for a, b in itertools.combinations(spheres.values(), 2)
        if abs(a.radius - b.radius) < np.linalg.norm(a.centre - b.centre) < a.radius + b.radius
    ]


class Silhouette:
    """The extremes of the sections of an implicit surface, found by Newton's method."""

    def __init__(self, surface: Surface) -> None:
        self._surface, self._size = surface, surface.upper - surface.lower
        self._seeds = surface.survey(60).points

    def __call__(self, axis: int, fixed: dict[int, Floats], planes: list[Floats]) -> Floats:
        lower, upper = self._surface.lower, self._surface.upper
        rest = [other for other in range(len(lower)) if other != axis and other not in fixed]
        seeds = self._seeds if rest else lower[None]
        count = min(map(len, fixed.values()), default=1)
        starts = np.tile(seeds, (count, 1))
        for other, values in fixed.items():
            starts[:, other] = np.repeat(values, len(seeds))
        if not rest:
            return self._surface.level.zeros(starts, axis, lower[axis], upper[axis])
        # Along each remaining axis, an extreme is either on a plane or where the surface turns.
        options = [[None, *{p for p in planes[i] if lower[i] <= p <= upper[i]}] for i in rest]
        found = []
        for choice in itertools.product(*options):
            points = starts.copy()
            for other, place in zip(rest, choice, strict=True):
                points[:, other] = points[:, other] if place is None else place
            turning = [other for other, place in zip(rest, choice, strict=True) if place is None]
            found.append(self._newton(points, axis, turning).reshape(count, len(seeds)))
        table = np.sort(side_by_side(found), axis=1)
        distinct = np.diff(table, axis=1, prepend=-np.inf) > 1e-9 * self._size[axis]
        return tabulated(distinct.nonzero()[0], table[distinct], count)

    def _newton(self, points: Floats, axis: int, turning: list[int]) -> Floats:
        """`axis` where the function and its slopes along `turning` vanish; NaN if not found."""
        free = [axis, *turning]
        size, nudges = self._size[free], np.diag(1e-7 * self._size)[free]

        def residual(points: Floats) -> Floats:
            value, gradient = self._surface.level(points)
            return np.column_stack([value, gradient[:, turning] * size[1:]])

        with np.errstate(all="ignore"):
            for _ in range(14):
                here = residual(points)
                jacobian = np.stack([residual(points + n) - here for n in nudges], axis=2) / 1e-7
                stuck = ~(np.abs(np.linalg.det(jacobian)) > 0) | ~np.isfinite(here).all(axis=1)
                jacobian[stuck] = np.eye(len(free))
                step = np.linalg.solve(jacobian, np.nan_to_num(here)[..., None])[..., 0]
                length = np.abs(step).max(axis=1)
                points[:, free] -= size * step / np.maximum(4 * length, 1)[:, None]
        return np.where(stuck | ~(length < 1e-10), np.nan, points[:, axis])
