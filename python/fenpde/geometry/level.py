"""A smooth function of the coordinates, and the surface in 3D and above on which it vanishes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from fenpde.arrays import Floats, Integers, Mask
from fenpde.errors import ProblemError
from fenpde.geometry.condition import bisect, switches
from fenpde.geometry.coordinates import resolution
from fenpde.geometry.gauss import box_rule, joined_rule
from fenpde.geometry.lattice import FEWEST, budget, fill, joined, narrowed, sifted, tensor, within
from fenpde.geometry.piece import Piece
from fenpde.geometry.region import Cell, Rule, Sample
from fenpde.geometry.slicing import intervals, tabulated
from fenpde.numeric import Program


def scan_lines(lower: Floats, upper: Floats, count: int) -> list[Floats]:
    """Grid lines that reach just past a box and avoid its round numbers."""
    unit = np.concatenate([[-1e-4], (np.arange(count) + 0.4142135) / count, [1 + 1e-4]])
    return [a + (b - a) * unit for a, b in zip(lower, upper, strict=True)]


class Level:
    """An expression in the coordinates, with its gradient."""

    def __init__(self, expression: Any, coordinates: tuple[Any, ...]) -> None:
        self.expression, self._coordinates = expression, coordinates
        self._value = Program([expression])
        self._jet = Program([expression, *(sp.diff(expression, x) for x in coordinates)])

    def _run(self, program: Program, points: Floats) -> Floats:
        return program(dict(zip(self._coordinates, points.T, strict=False)), len(points))

    def __call__(self, points: Floats) -> tuple[Floats, Floats]:
        value, *gradient = self._run(self._jet, points)
        return value, np.column_stack(gradient)

    def negative(self, points: Floats) -> Mask:
        """Where the function is below zero."""
        return np.asarray(self._run(self._value, points)[0] < 0)

    def zeros(self, origins: Floats, axis: int, low: float, high: float) -> Floats:
        """A table of the zeros on lines along an axis, however close a pair of them is."""
        extremes = switches(lambda points: self(points)[1][:, axis] > 0, origins, axis, low, high)
        rows, starts, stops = intervals(tabulated(*extremes, len(origins)), low, high)
        lines = origins[rows]

        def negative(places: Floats) -> Mask:
            lines[:, axis] = places
            return self.negative(lines)

        crossed = negative(starts) != negative(stops)
        return tabulated(rows[crossed], bisect(negative, starts, stops)[crossed], len(origins))

    def finite_values(self, points: Floats) -> Floats:
        """The function's values, which must be real and finite."""
        (values,) = self._run(self._value, points)
        if np.iscomplexobj(values) or not np.isfinite(values).all():
            raise ProblemError(
                f"{self.expression} is not real and finite all over the box and just beyond it; "
                "write the inequality without roots and logarithms, or shrink `within`"
            )
        return np.asarray(values)

    def project(self, points: Floats, direction: Floats | None = None) -> tuple[Floats, Floats]:
        """Zeros near the points, along `direction` or else the gradient, and the gradient there."""
        with np.errstate(all="ignore"):
            for _ in range(8):
                value, gradient = self(points)
                path = gradient if direction is None else direction
                step = path * (value / (path * gradient).sum(axis=1))[:, None]
                points = points - np.where(np.isfinite(step), step, 0)
        return points, self(points)[1]


class Surface(Piece):
    """Where a function vanishes in a box, with normals toward its positive side."""

    def __init__(self, level: Level, lower: Floats, upper: Floats) -> None:
        self.level, self.lower, self.upper = level, lower, upper
        self._blur = resolution(lower, upper).max()

    def nearest(self, points: Floats) -> Sample:
        points, gradient = self.level.project(points)
        return Sample(points, gradient / (np.linalg.norm(gradient, axis=1)[:, None] + 1e-300))

    def contains(self, points: Floats, margin: Floats) -> Mask:
        margin = margin + self._blur
        value, gradient = self.level(points)
        close = np.abs(value) <= (np.abs(gradient) * margin).sum(axis=1)
        return np.asarray(close & within(points, self.lower - margin, self.upper + margin))

    def _hits(self, origins: Floats, axis: int, low: float, high: float) -> tuple[Integers, Sample]:
        """Where lines along an axis meet the surface: the index of each line, and the point."""
        rows, places = switches(self.level.negative, origins, axis, low, high)
        points = origins[rows]
        points[:, axis] = places
        normals = np.zeros(points.shape)
        gradient = self.level(points)[1]
        normals[:, : len(self.lower)] = gradient / np.linalg.norm(gradient, axis=1)[:, None]
        return rows, Sample(points, normals)

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        axes = len(self.lower)
        own = narrowed(cell, self.lower, self.upper)
        if not own or (own.lower == own.upper)[:axes].any():
            return joined([], len(cell.lower))
        # A small surface turns as far as a large one, and needs as many points.
        own = replace(own, across=np.maximum(own.across, cell.across / 2))
        floors = [
            replace(own, upper=_flattened(own.lower, own.upper, axis)) for axis in range(axes)
        ]
        tried = max(budget(floor) for floor in floors)

        def draw(count: int) -> Sample:
            samples = []
            for axis, floor in enumerate(floors):
                origins = fill(floor, count, rng, even=axes - 1)
                hits = self._hits(origins, axis, own.lower[axis], own.upper[axis])[1]
                # Each point comes from the lines that meet the surface most squarely there.
                squareness = np.abs(hits.outward[:, :axes] * (own.upper - own.lower)[:axes])
                samples.append(hits.subset(squareness.argmax(axis=1) == axis))
            return joined(samples, len(cell.lower))

        least = cell.count if tried >= cell.count else FEWEST
        return sifted(
            draw, tried, lambda share: min(max(round(share * tried), least), cell.count), 8
        )

    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats]
    ) -> Rule:
        lower, upper = np.maximum(lower, self.lower), np.minimum(upper, self.upper)
        rules = []
        for axis in range(len(lower) if (lower < upper).all() else 0):
            origins, weights = box_rule(lower, _flattened(lower, upper, axis), 2 * order)
            rows, hits = self._hits(origins.points, axis, lower[axis], upper[axis])
            # A partition of unity that fades each family of lines out before it grazes the surface.
            normals = np.abs(hits.outward)
            rules.append((hits, weights[rows] * normals[:, axis] ** 7 / (normals**8).sum(axis=1)))
        return joined_rule(rules, len(lower))


def _flattened(lower: Floats, upper: Floats, axis: int) -> Floats:
    return np.where(np.arange(len(lower)) == axis, lower, upper)


def surfaces(level: Level, lower: Floats, upper: Floats) -> list[Piece]:
    """The zero set in a box of three or more dimensions, as one piece or none."""
    lines = scan_lines(lower, upper, max(int(3e5 ** (1 / len(lower))) - 2, 1))
    negative = level.finite_values(tensor(lines)).reshape([len(line) for line in lines]) < 0
    changes = np.concatenate([np.argwhere(np.diff(negative, axis=a)) for a in range(len(lines))])
    if not len(changes):
        return []
    first = np.maximum(changes.min(axis=0) - 2, 0)
    last = np.minimum(changes.max(axis=0) + 3, len(lines[0]) - 1)
    low, high = (np.array(lines)[np.arange(len(lines)), index] for index in (first, last))
    return [Surface(level, np.maximum(low, lower), np.minimum(high, upper))]
