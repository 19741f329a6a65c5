"""Points in one zone, dense enough for its features."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable, Iterable

import numpy as np

from fenpde.arrays import Floats
from fenpde.geometry import Cell, Sample, Solid, spread
from fenpde.problem.placed import Placed
from fenpde.rows.mirrors import SLACK
from fenpde.rows.sites import gather
from fenpde.rows.zone import Zone


class Sampler:
    """Chebyshev-like points, `density` times as many as a solve needs. Zones remember theirs."""

    def __init__(self, rng: np.random.Generator, density: float = 1.0) -> None:
        self.rng, self.density = rng, density

    def _remembered(self, zone: Zone, key: Hashable, draw: Callable[[], Sample]) -> Sample:
        if (self, key) not in zone.samples:
            zone.samples[self, key] = draw()
        return zone.samples[self, key]

    def _extra(self, zone: Zone) -> float:
        """The density of the points around singular sites."""
        return self.density * max(1.0, zone.oversampling / 1.9)

    def _cell(self, zone: Zone, solid: bool) -> Cell:
        d = max(int(np.count_nonzero(zone.degrees)), 1)
        count = zone.oversampling * zone.waves + 4
        across = (zone.oversampling * zone.degrees + 2) * self.density ** (1 / max(d - 1, 1))
        if not solid and d > 2:  # a face sees only a share of the features
            count = count * min(1.0, 1.2 * d / (d + zone.degrees.mean()), 3 / d)
        elif not solid:
            count = 8 * count
        return Cell(zone.lower, zone.upper, across, math.ceil(count * self.density))

    def sample(self, place: Placed, domain: Placed, zone: Zone) -> Sample:
        """Points of `place` that lie in the zone, and in the domain of the zone's unknowns."""
        return self._remembered(zone, place, lambda: self._draw_within(place, domain, zone))

    def _draw_within(self, place: Placed, domain: Placed, zone: Zone) -> Sample:
        region = place.region
        if isinstance(region, Solid) or region.solid == domain.region:
            return self.draw(place, zone, 0.0)
        # A part of another solid's boundary, such as a hole's own, faces either way.
        points, normals = sample = self.draw(place, zone, 1e-9)
        if not len(points) or len(place.axes) < len(place.coordinates):
            return sample
        if normals is not None:
            step = 1e-7 * normals * (domain.upper - domain.lower)
            inward = domain.contains(points + step) & ~domain.contains(points - step)
            normals = np.where(inward[:, None], -normals, normals)
            points_inside = points - 0.1 * np.where(inward[:, None], -step, step)
        else:
            points_inside = points
        within = ((points_inside >= zone.lower) & (points_inside <= zone.upper)).all(axis=1)
        return Sample(points, normals).subset(within & domain.contains(points, 1e-12))

    def draw(self, place: Placed, zone: Zone, margin: float) -> Sample:
        cell = self._cell(zone, isinstance(place.region, Solid))
        if margin:
            reach = margin * zone.size
            cell = Cell(cell.lower - reach, cell.upper + reach, cell.across, cell.count)
        extra = [e.sample(place, cell, self._extra(zone), self.rng) for e in zone.enrichments]
        return gather([self._stretched(place, zone, place.sample(cell, self.rng)), *extra])[0]

    def _stretched(self, place: Placed, zone: Zone, sample: Sample) -> Sample:
        """Moves some points toward the corners at which the zone's own directions end."""
        if zone.directions is None:
            return sample
        points, count = sample.points, len(sample.points)
        mixes = self.rng.standard_normal((count, zone.directions.shape[1]))
        corners = np.where(mixes @ zone.directions.T > 0, zone.upper, zone.lower)
        shares = np.sin(np.pi / 2 * self.rng.random((count, 1))) * (np.arange(count) % 2)[:, None]
        moved = points + shares * (corners - points)
        if sample.normals is not None:
            moved = np.where(sample.normals == 0, moved, points)
        return Sample(np.where(place.contains(moved)[:, None], moved, points), sample.normals)

    def section(self, domain: Placed, axis: int, position: float, *sharing: Zone) -> Sample:
        """Points on the side that one or two zones have at `position`."""

        def draw() -> Sample:
            lower = np.max([zone.lower for zone in sharing], axis=0)
            upper = np.min([zone.upper for zone in sharing], axis=0)
            lower[axis] = upper[axis] = position
            cells = [self._cell(zone, solid=False) for zone in sharing]
            # Chebyshev points put about the root of a stretch's share of the length into it.
            shares = [np.sqrt((upper - lower) / np.maximum(z.size, 1e-300)) for z in sharing]
            across = np.max(
                [c.across * share for c, share in zip(cells, shares, strict=True)], axis=0
            )
            cell = Cell(lower, upper, across, max(cell.count for cell in cells))
            centres = {e.site: e for zone in sharing for e in zone.enrichments}
            extra = [
                e.section(domain, cell, max(map(self._extra, sharing)), self.rng)
                for e in centres.values()
            ]
            return gather([Sample(domain.sample(cell, self.rng).points), *extra])[0]

        return self._remembered(sharing[0], (axis, position, sharing[-1].bases[0]), draw)

    def beside(self, centre: Floats, axes: list[int], zone: Zone) -> Sample:
        """Points of the zone that are as near to `centre`, along `axes`, as rounding allows."""

        def draw() -> Sample:
            count = math.ceil(8 * (1 + np.delete(zone.degrees, axes).sum()))
            points = zone.lower + zone.size * np.sin(np.pi / 2 * spread(count, 1, self.rng)) ** 2
            reach = 3e-12 * zone.size[axes].max() + 100 * np.spacing(np.abs(centre[axes]).max())
            directions = self.rng.standard_normal((count, len(axes)))
            points[:, axes] = (
                centre[axes] + reach * directions / np.linalg.norm(directions, axis=1)[:, None]
            )
            return Sample(points[((points >= zone.lower) & (points <= zone.upper)).all(axis=1)])

        return self._remembered(zone, centre.tobytes(), draw)

    def monitor(self, domain: Placed, zone: Zone) -> Sample:
        """Points for measuring a function. They include corners, where errors peak."""

        def draw() -> Sample:
            corners, inside = _corners(zone, self.rng), self.sample(domain, domain, zone).points
            step = math.ceil(len(inside) / min(1.3 * zone.offsets[1] + 60, 2000))
            points = np.concatenate([inside[:: step | 1], corners[domain.contains(corners)]])
            for enrichment in zone.enrichments:
                kept = ~enrichment.exempt(points)
                points = points[kept] if kept.any() else points
            return Sample(points)

        return self._remembered(zone, None, draw)


class SymmetricSampler(Sampler):
    """In a zone with mirrors, the regions' points together are their own image."""

    def __init__(self, rng: np.random.Generator, places: Iterable[Placed]) -> None:
        super().__init__(rng)
        self._places = list(dict.fromkeys(places))

    def sample(self, place: Placed, domain: Placed, zone: Zone) -> Sample:
        if not (mirrors := zone.mirrors):
            return super().sample(place, domain, zone)
        dimension = place.region.dimension
        alike = [other for other in self._places if other.region.dimension == dimension]

        def pooled() -> Sample:
            return mirrors.symmetric(gather([self.draw(other, zone, 0.0) for other in alike])[0])

        def own() -> Sample:
            pool = self._remembered(zone, dimension, pooled)
            return pool if len(alike) == 1 else pool.subset(place.contains(pool.points, SLACK))

        return self._remembered(zone, place, own)

    def section(self, domain: Placed, axis: int, position: float, *sharing: Zone) -> Sample:
        sample, mirrors = super().section(domain, axis, position, *sharing), sharing[0].mirrors
        return mirrors.symmetric(sample) if mirrors else sample


def _corners(zone: Zone, rng: np.random.Generator) -> Floats:
    d = len(zone.lower)
    high = (
        np.array([*itertools.product((0, 1), repeat=d)]) if d <= 8 else rng.random((256, d)) < 0.5
    )
    return np.where(high, zone.upper, zone.lower)
