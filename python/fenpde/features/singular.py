"""Places where a solution may be singular, and the features and points that resolve it there."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.features.blocks import Block, Product
from fenpde.features.waves import draw_frequencies, waves
from fenpde.geometry import Cell, Sample, spread
from fenpde.problem.placed import Placed

EXEMPT = 1e-3  # of the domain's size, around a point where the solution jumps or is unbounded


@dataclass(frozen=True)
class Character:
    """What the operator says about the form of singular solutions.

    They are sums of conj(ζ)^j times an analytic function. The leading part of the operator needs
    `families` values of j, and each further j is smoother by `step` powers of r.
    """

    families: int
    step: float  # infinite when the operator is only a leading part, with constant coefficients
    shifts: Mapping[int, int]  # each component's powers of r, beyond those of Laplace's equation
    metric: Floats  # maps offsets to coordinates in which the leading part is isotropic
    nonlinear: bool


@dataclass(eq=False)
class Site(ABC):
    domain: Placed
    axes: list[int]  # those of the shape; the domain may have one more, along which it is swept
    centre: Floats
    character: Character

    is_certain = False  # known to be singular
    is_likely = False  # singular unless the solution was manufactured
    is_unbounded = False
    survives_cuts = True
    radius = 0.0

    @property
    def swept_axis(self) -> int | None:
        return next((a for a in range(len(self.domain.lower)) if a not in self.axes), None)

    def distances(self, points: Floats) -> Floats:
        offsets = (points[:, self.axes] - self.centre) @ self.character.metric.T
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", offsets, offsets)))

    def gap(self, lower: Floats, upper: Floats) -> float:
        """The distance from the centre to a box."""
        nearest = np.clip(self.centre, lower[self.axes], upper[self.axes])
        return float(np.linalg.norm(self.character.metric @ (nearest - self.centre)))

    def diameter(self, lower: Floats, upper: Floats) -> float:
        return float(np.linalg.norm(np.abs(self.character.metric) @ (upper - lower)[self.axes]))

    def reaches(self, lower: Floats, upper: Floats) -> bool:
        """Whether the site is too close to the box for waves alone to converge quickly."""
        return self.gap(lower, upper) < 0.15 * self.diameter(lower, upper)

    def is_near(self, points: Floats, lower: Floats, upper: Floats) -> Mask:
        reach = 1.3 * max(self.radius, self.gap(lower, upper)) + 0.04 * self.diameter(lower, upper)
        return self.distances(points) < reach

    def enrich(
        self, lower: Floats, upper: Floats, degrees: Floats, level: int, precision: float
    ) -> Enrichment | None:
        """The site's features for a box, or None if they cannot be continuous in it."""
        digits = -math.log10(precision)
        design = self.design(lower, upper, level, digits)
        if design is None:
            return None
        if (axis := self.swept_axis) is None:
            return Enrichment(self, level, design, design.blocks, 1)
        along = degrees * (np.arange(len(degrees)) == axis)
        factor = waves(draw_frequencies(along, precision, np.random.default_rng(0)), lower, upper)
        blocks = {c: Product(block, factor, axis) for c, block in design.blocks.items()}
        return Enrichment(self, level, design, blocks, factor.native.size)

    @abstractmethod
    def design(self, lower: Floats, upper: Floats, level: int, digits: float) -> Design | None: ...

    def obstacle(self) -> Floats:
        """A point to cut a box at, if the site's features cannot be continuous in all of it."""
        return self.centre

    def directions(self, unit: Floats) -> Floats:
        """Unit vectors from the centre into the domain, given even points of the unit square."""
        turn = 2 * np.pi * unit[:, 0]
        if len(self.axes) == 2:
            return np.column_stack([np.cos(turn), np.sin(turn)])
        ring = 2 * np.sqrt(unit[:, 1] * (1 - unit[:, 1]))
        return np.column_stack([ring * np.cos(turn), ring * np.sin(turn), 2 * unit[:, 1] - 1])

    def wavenumbers(self, design: Design, points: Floats) -> Floats:
        """What a derivative along each axis multiplies the features by."""
        distances = np.maximum(self.distances(points), min(1e-14 * design.outer, design.inner))
        stretch = np.linalg.norm(self.character.metric, axis=0)
        return self.widen(design.wavenumber / distances[:, None] * stretch)

    def scatter(self, design: Design, unit: Floats) -> Floats:
        """Points graded toward the site, given even points of the unit box."""
        offsets = self.directions(unit[:, 1:]) * design.radii(unit[:, :1])
        return self.widen(self.centre + offsets @ np.linalg.inv(self.character.metric).T)

    def on_wall(
        self, place: Placed, cell: Cell, design: Design, count: int, rng: np.random.Generator
    ) -> Sample:
        """About `count` more points of a boundary part, where the site's features vary fast."""
        lower, upper = cell.lower.copy(), cell.upper.copy()
        lower[self.axes] = np.maximum(lower[self.axes], self.centre - 1.5 * self.radius)
        upper[self.axes] = np.minimum(upper[self.axes], self.centre + 1.5 * self.radius)
        if (lower >= upper).any():  # also when the radius is zero
            return Sample(np.empty((0, len(lower))))
        across = np.full(len(lower), 0.7 * count ** (1 / (len(lower) - 1)))
        return place.sample(Cell(lower, upper, across, 2 * count), rng)

    def on_side(self, cell: Cell, design: Design, count: int, rng: np.random.Generator) -> Floats:
        """At most `count` points on a flat cell, graded toward its nearest point to the site."""
        gap = max(self.gap(cell.lower, cell.upper), design.inner)
        share = min(1.0, 0.4 + math.log(design.outer / gap) / 10) * (gap <= 0.5 * design.outer)
        unit = spread(math.ceil(max(count * share, 0)), len(cell.lower), rng)
        radii = design.outer * (0.2 * gap / design.outer) ** unit[:, :1]
        signs = rng.choice([-1.0, 1.0], (len(unit), len(self.axes)))
        nearest = np.clip(self.centre, cell.lower[self.axes], cell.upper[self.axes])
        is_free = (cell.lower < cell.upper)[self.axes]
        slant = unit[:, 1:2] ** np.arange(3)[::-1] if len(self.axes) == 3 else 1
        return self.widen(nearest + radii * signs * slant * is_free)

    def widen(self, own: Floats) -> Floats:
        wide = np.zeros((*own.shape[:-1], len(self.domain.lower)), dtype=own.dtype)
        wide[..., self.axes] = own
        return wide


@dataclass(frozen=True)
class Design:
    """A site's features in one box, before any product with waves in time."""

    blocks: Mapping[int, Block]
    inner: float  # the range of distances over which they vary
    outer: float
    wavenumber: float  # times the distance
    wall_points: int
    crowd_inward: bool = False

    def radii(self, unit: Floats) -> Floats:
        """Distances in geometric progression, denser at the end where more features matter."""
        powers = 1 - unit**2 if self.crowd_inward else unit**2
        return np.asarray(self.outer * (self.inner / self.outer) ** powers)


@dataclass(frozen=True, eq=False)
class Enrichment:
    site: Site
    level: int
    design: Design
    blocks: Mapping[int, Block]
    copies: int  # of each feature, along the swept axis

    def wavenumbers(self, points: Floats) -> Floats:
        return self.site.wavenumbers(self.design, points)

    def exempt(self, points: Floats) -> Mask:
        size = self.site.diameter(self.site.domain.lower, self.site.domain.upper) / 2
        return self.site.distances(points) < EXEMPT * size * self.site.is_unbounded

    def _swept(self, points: Floats, cell: Cell, unit: Floats) -> Floats:
        if (axis := self.site.swept_axis) is not None:
            points[:, axis] = (
                cell.lower[axis] + (cell.upper - cell.lower)[axis] * np.sin(np.pi / 2 * unit) ** 2
            )
        return points

    def around(self, place: Placed, cell: Cell, density: float, rng: np.random.Generator) -> Sample:
        """Points of a solid, or of a slice of it across the swept axis, graded toward the site."""
        site = self.site
        own = Cell(
            np.maximum(cell.lower, place.lower), np.minimum(cell.upper, place.upper), cell.across, 0
        )
        columns = max(block.native.size for block in self.design.blocks.values())
        count = (
            (1.5 * columns + 20) * density * (1 if (own.lower == own.upper).any() else self.copies)
        )
        unit = spread(math.ceil(count), len(cell.lower), rng)
        points = self._swept(site.scatter(self.design, unit), own, unit[:, -1])
        # Those beyond a cut come back just inside it, where a nearby site's features vary most.
        low = np.where(own.lower > place.lower, own.lower, -np.inf)
        high = np.where(own.upper < place.upper, own.upper, np.inf)
        nearest = np.minimum(np.maximum(points, low), high)
        points = nearest + 0.25 * (nearest - points)
        points = points[_within(points, own)]
        return Sample(points[place.contains(points)])

    def sample(self, place: Placed, cell: Cell, density: float, rng: np.random.Generator) -> Sample:
        """More points of any region, for the rows that these features need."""
        region = place.region
        nothing = Sample(np.empty((0, len(cell.lower))))
        if region.solid is None:
            return nothing
        swept = self.site.swept_axis
        is_slice = swept is not None and place.lower[swept] == place.upper[swept]
        if is_slice or region.dimension == len(cell.lower):
            points = self.around(place, cell, density, rng).points
            outward = (
                place.sample(Cell(cell.lower, cell.upper, cell.across, 1), rng).normals
                if is_slice
                else None
            )
            if outward is None:
                return Sample(points)
            return (
                Sample(points, np.tile(outward[0], (len(points), 1))) if len(outward) else nothing
            )
        count = math.ceil(self.design.wall_points * self.copies * density)
        points, normals = self.site.on_wall(place, cell, self.design, count, rng)
        if len(points) and self.site.radius == 0:
            own = Cell(
                np.maximum(cell.lower, place.lower),
                np.minimum(cell.upper, place.upper),
                cell.across,
                0,
            )
            points = self._swept(points, own, spread(len(points), 2, rng)[:, 1])
        return Sample(points, normals).subset(_within(points, cell)) if len(points) else nothing

    def section(
        self, domain: Placed, cell: Cell, density: float, rng: np.random.Generator
    ) -> Sample:
        """More points on a side of a zone, graded toward the nearest point to the site."""
        site = self.site
        if (axis := site.swept_axis) is not None and cell.lower[axis] == cell.upper[axis]:
            return self.around(domain, cell, density, rng)
        count = math.ceil(self.design.wall_points * self.copies * density)
        points = site.on_side(cell, self.design, count, rng)
        points = self._swept(points, cell, spread(len(points), 2, rng)[:, 1])
        points = points[_within(points, cell)]
        return Sample(points[domain.contains(points)])


def _within(points: Floats, cell: Cell) -> Mask:
    return np.asarray(((points >= cell.lower) & (points <= cell.upper)).all(axis=1))
