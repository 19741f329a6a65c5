"""The surface of a ball in three or more dimensions, and the arithmetic of balls in boxes."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import numpy as np

from fenpde.arrays import Floats, Integers, Mask
from fenpde.geometry.coordinates import rounding
from fenpde.geometry.gauss import gauss, joined_rule
from fenpde.geometry.lattice import (
    budget,
    extended,
    fill,
    joined,
    reparametrised,
    sifted,
    with_range,
    within,
)
from fenpde.geometry.piece import Piece, Test
from fenpde.geometry.region import Bounds, Cell, Rule, Sample
from fenpde.geometry.slicing import OFF_CENTRE, Breaks, gauss_lines, intervals, side_by_side, sliced


def ball_clip(centre: Floats, radius: float, lower: Floats, upper: Floats) -> Bounds | None:
    """The bounding box of a ball's share of a cell, or None if they at most touch."""
    gaps = (np.minimum(np.maximum(centre, lower), upper) - centre) ** 2
    if np.sqrt(gaps.sum()) >= radius - rounding(centre - radius, centre + radius).max():
        return None
    half = np.sqrt(radius**2 - (gaps.sum() - gaps))
    lower, upper = np.maximum(lower, centre - half), np.minimum(upper, centre + half)
    return (lower, upper) if (lower < upper).all() else None


def ball_breaks(
    centre: Floats, radius: float, axis: int, fixed: dict[int, Floats], planes: list[Floats]
) -> Floats:
    """The extremes along `axis` of a ball's sections, and of their meetings with the planes."""
    squares = np.full((1, 1), radius**2)
    for other, middle in enumerate(centre):
        if other in fixed:
            squares = squares - (fixed[other][:, None] - middle) ** 2
        elif other != axis:
            offsets = np.unique(np.append(0, np.abs(planes[other] - middle)))
            offsets = offsets[offsets < radius]
            squares = np.concatenate([squares - offset**2 for offset in offsets], axis=1)
    half = np.sqrt(np.where(squares > 0, squares, np.nan))
    return np.asarray(centre[axis] + np.concatenate([-half, half], axis=1))


def directions(unit: Floats) -> Floats:
    """Points spread over the unit sphere, from points spread over the unit cube."""
    from scipy.special import ndtri

    normal = ndtri(np.clip(unit, 1e-12, 1 - 1e-12))
    return np.asarray(normal / np.linalg.norm(normal, axis=1)[:, None])


class Sphere(Piece):
    """The part of a sphere inside the box lower..upper. `sign` is 1 if the ball is the solid."""

    def __init__(self, centre: Floats, radius: float) -> None:
        self.centre, self.radius, self.sign = centre, radius, 1
        self.lower, self.upper = centre - radius, centre + radius

    def _toward(self, outward: Floats) -> Sample:
        return Sample(self.centre + self.radius * outward, self.sign * outward)

    def nearest(self, points: Floats) -> Sample:
        offsets = points - self.centre
        offsets[~offsets.any(axis=1), 0] = 1
        return self._toward(offsets / np.linalg.norm(offsets, axis=1)[:, None])

    def contains(self, points: Floats, margin: Floats) -> Mask:
        margin = margin + 2 * rounding(self.centre - self.radius, self.centre + self.radius).max()
        inside = within(points, self.lower - margin, self.upper + margin)
        return inside & within(self.nearest(points).points - points, -margin, margin)

    def _window(self, lower: Floats, upper: Floats) -> Bounds | None:
        lower, upper = np.maximum(lower, self.lower), np.minimum(upper, self.upper)
        farthest = np.maximum(self.centre - lower, upper - self.centre)
        if (lower >= upper).any() or np.linalg.norm(farthest) <= self.radius * (1 + 1e-14):
            return None
        return ball_clip(self.centre, self.radius, lower, upper)

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        axes = len(self.centre)
        window = self._window(cell.lower[:axes], cell.upper[:axes])
        if not window:
            return joined([], len(cell.lower))
        low, high = ((bound - self.centre) / self.radius for bound in window)
        # Points per radian: as dense as the cell asks, and enough for a small sphere's turning.
        across = cell.across[:axes]
        density = (across * self.radius / (cell.upper - cell.lower)[:axes]).mean()
        density = max(density, across.max() / 3)
        pole = int(np.abs(low + high).argmin())
        whole = bool((high - low > 1.99).all())
        if axes == 3:
            first, last = _longitudes(np.delete(low, pole), np.delete(high, pole))
            low, high = np.array([low[pole], first]), np.array([high[pole], last])
        own = reparametrised(cell, axes, [*low], [*high], [*(density * (high - low))])

        def draw(count: int) -> Sample:
            values = fill(own, count, rng, even=len(low))
            chart = values[:, : len(low)]
            if axes == 3:
                ring = np.sqrt(1 - chart[:, :1] ** 2) * np.exp(1j * chart[:, 1:]).view(float)
                sample = self._toward(np.insert(ring, pole, chart[:, 0], axis=1))
            elif whole:
                sample = self._toward(directions((chart - low) / (high - low)))
            else:
                sample = self.nearest(self.centre + self.radius * chart)
            return extended(sample, values[:, len(low) :]).subset(within(sample.points, *window))

        return sifted(draw, budget(own), lambda share: budget(own, share))

    def _breaks(self, axis: int, fixed: dict[int, Floats], planes: list[Floats]) -> Floats:
        return ball_breaks(self.centre, self.radius, axis, fixed, planes)

    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats]
    ) -> Rule:
        return self.filtered_rule(lower, upper, order, lambda s: np.ones(len(s.points), bool), [])

    def filtered_rule(
        self, lower: Floats, upper: Floats, order: int, test: Test, breaks: Sequence[Breaks]
    ) -> Rule:
        window = self._window(lower, upper)
        if not window:
            return joined_rule([], len(lower))
        # The area element is radius * angle in the last two axes, times length in the others.
        depth = len(lower) - 2
        finders = [self._breaks, *breaks]
        points, weights = sliced(*window, gauss_lines(order, True), finders, depth=depth)
        squares = 1 - (((points - self.centre)[:, :depth] / self.radius) ** 2).sum(axis=1)
        points, weights, squares = (values[squares > 0] for values in (points, weights, squares))
        heights, rings = (points - self.centre)[:, :depth] / self.radius, np.sqrt(squares)[:, None]
        fixed, planes = dict(enumerate(points.T[:depth])), list(np.transpose(window))
        cosines, sines = (
            side_by_side([planes[axis][None], *(find(axis, fixed, planes) for find in breaks)])
            - self.centre[axis]
            for axis in (depth, depth + 1)
        )
        with np.errstate(invalid="ignore"):
            first = np.arccos(cosines / (self.radius * rings))
            second = np.arcsin(sines / (self.radius * rings))
        angles = side_by_side([first, -first, second, np.pi - second, np.array([[np.pi]])])
        rows, starts, stops = intervals(angles % (2 * np.pi), 0, 2 * np.pi)

        def place(rows: Integers, angles: Floats) -> Sample:
            ring = rings[rows] * np.exp(1j * angles[:, None]).view(float)
            return self._toward(np.concatenate([heights[rows], ring], axis=1))

        probes = place(rows, starts + OFF_CENTRE * (stops - starts))
        keep = within(probes.points, *window) & test(probes)
        nodes, arcs = gauss(starts[keep], stops[keep], order)
        rows = np.repeat(rows[keep], order)
        return place(rows, nodes), self.radius * weights[rows] * arcs

    def cut(self, axis: int, start: float, stop: float) -> list[Piece]:
        window = self._window(*with_range(self.lower, self.upper, axis, start, stop))
        if not window:
            return []
        other = copy.copy(self)
        other.lower, other.upper = window
        return [other]

    def flipped(self) -> Sphere:
        other = copy.copy(self)
        other.sign = -self.sign
        return other

    def permuted(self, columns: list[int]) -> Sphere:
        other = copy.copy(self)
        other.centre = self.centre[columns]
        other.lower, other.upper = self.lower[columns], self.upper[columns]
        return other


def _longitudes(low: Floats, high: Floats) -> tuple[float, float]:
    """The range of angles that a rectangle covers, seen from the origin."""
    if ((low < 0) & (high > 0)).all():
        return 0.0, 2 * np.pi
    middle = complex(*(low + high))
    corners = [complex(a, b) for a in (low[0], high[0]) for b in (low[1], high[1]) if a or b]
    angles = np.angle(middle) + np.angle(np.array(corners) / middle)
    return float(angles.min()), float(angles.max())
