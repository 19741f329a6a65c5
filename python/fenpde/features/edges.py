"""Features along the edges of a box in three dimensions, and at its vertices.

At right angles, reflection turns a problem with a Laplacian into one with sources that change sign
from octant to octant. Their potentials are polynomials times a few known functions.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fenpde.arrays import Floats, Integers
from fenpde.features.blocks import Joined, Octant
from fenpde.features.singular import Design, Site
from fenpde.geometry import Cell, Sample, spread
from fenpde.problem.placed import Placed

# The kinds of `Octant`. All but the last are followed by their like for the other two axes.
_EDGE_LOG, _EDGE_ANGLE, _VERTEX_LOG, _VERTEX_ANGLE, _DISTANCE = range(0, 15, 3)


def _vertex_exponents(degree: int, jumps: bool) -> Integers:
    powers = [p for p in itertools.product(range(degree + 1), repeat=3) if sum(p) <= degree]
    rows = [(_VERTEX_LOG + axis, *p) for axis in range(3) for p in powers if any(p)]
    for p in powers:
        # An angle jumps on the edges along the other axes, unless its monomial is zero there.
        fitting = [axis for axis in range(3) if jumps or p[axis] or max(p) < sum(p)]
        rows += [(_VERTEX_ANGLE + axis, *p) for axis in fitting[:2]]  # all three sum to π/2
    return np.array(sorted(rows) + [(_DISTANCE, *p) for p in powers if sum(p) < degree])


def _edge_exponents(axis: int, across: int, along: int, jumps: bool) -> Integers:
    rows = [
        (kind + axis, *np.roll([c, a, b], axis))
        for kind in (_EDGE_LOG, _EDGE_ANGLE)
        for a, b in itertools.product(range(across + 1), repeat=2)
        if (kind == _EDGE_LOG or not jumps) <= a + b <= across
        for c in range(along + 1 - 2 * max(a + b - 2, 0))
    ]
    return np.array(rows)


@dataclass(eq=False)
class EdgeSite(Site):
    """All the edges of the domain's box. They serve only a zone that is the whole of it."""

    jumps: bool  # whether the given values may disagree across an edge

    survives_cuts = False

    def __post_init__(self) -> None:
        self.is_certain = self.is_unbounded = self.jumps
        self._stretch = self.character.metric.diagonal()

    def distances(self, points: Floats) -> Floats:
        gaps = np.minimum(points - self.domain.lower, self.domain.upper - points) * self._stretch
        x, y, z = gaps.T**2
        return np.asarray(np.sqrt(np.minimum(np.minimum(x + y, y + z), z + x)))

    def reaches(self, lower: Floats, upper: Floats) -> bool:
        return bool((lower == self.domain.lower).all() and (upper == self.domain.upper).all())

    def _blocks(self, degree: int, along: int, length: float) -> Iterator[Octant]:
        ends, gradient = np.array([self.domain.lower, self.domain.upper]), self._stretch / length
        at_vertex = _vertex_exponents(degree, self.jumps)
        on_edge = [_edge_exponents(axis, degree, along, self.jumps) for axis in range(3)]
        for sides in map(np.array, itertools.product((0, 1), repeat=3)):
            vertex, inward = ends[sides, range(3)], gradient * (1 - 2 * sides)
            yield Octant(vertex, inward, at_vertex)
            for axis in np.flatnonzero(sides == 0):
                middle = np.where(np.arange(3) == axis, self.centre, vertex)
                yield Octant(middle, inward, on_edge[axis])

    def design(self, lower: Floats, upper: Floats, level: int, digits: float) -> Design:
        sizes = (upper - lower) * self._stretch
        # The lowest degree is exact for a constant source. Each further one gains over a digit.
        degree, along = 2 + level + (digits > 7.5), 4 + 2 * level
        block = Joined(tuple(self._blocks(degree, along, float(sizes.max()))))
        outer, wall_points = 0.5 * float(sizes.min()), math.ceil(0.6 * block.native.size)
        blocks = dict.fromkeys(self.character.shifts, block)
        return Design(blocks, 1e-4 * outer, outer, 1.0, wall_points)

    def _beside_edges(self, design: Design, unit: Floats, across: Floats) -> Floats:
        """Points graded toward the edges and along them, in the directions `across` each."""
        halves, along = np.divmod(24 * unit[:, 0], 1)
        axes, sides = np.divmod(halves.astype(np.int64), 8)
        lower, upper = self.domain.lower, self.domain.upper
        local = np.column_stack(
            [along**2 * (upper - lower)[axes] / 2, design.radii(unit[:, 1:2]) * across]
        )
        gaps = np.take_along_axis(local, (np.arange(3) - axes[:, None]) % 3, axis=1)
        gaps = np.where(np.arange(3) == axes[:, None], gaps, gaps / self._stretch)
        return np.asarray(np.where(sides[:, None] >> np.arange(3) & 1, upper - gaps, lower + gaps))

    def scatter(self, design: Design, unit: Floats) -> Floats:
        angles = np.pi / 2 * np.sin(np.pi / 2 * unit[:, 2]) ** 2
        return self._beside_edges(design, unit, np.column_stack([np.cos(angles), np.sin(angles)]))

    def on_wall(
        self, place: Placed, cell: Cell, design: Design, count: int, rng: np.random.Generator
    ) -> Sample:
        unit = spread(count, 3, rng)
        points = self._beside_edges(design, unit, np.eye(2)[(unit[:, 2] < 0.5).astype(np.int64)])
        points = points[place.contains(points)]
        normals = 1.0 * (points == self.domain.upper) - (points == self.domain.lower)
        return Sample(points, normals).subset(np.abs(normals).sum(axis=1) == 1)
