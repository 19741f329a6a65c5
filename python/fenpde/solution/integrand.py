"""An expression on a region: the checks that it is defined there, and its weighted sums."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.errors import ProblemError
from fenpde.geometry import Region, Sample, Solid
from fenpde.problem.placed import Placed, describe_point
from fenpde.solution.patches import SLACK
from fenpde.solution.view import CHUNK, View


class Integrand:
    def __init__(self, view: View, region: Region, at: Mapping[Any, float], tol: float) -> None:
        self.view, self.tol = view, tol
        coordinates = self._coordinates = view.solution.scope.coordinates
        if foreign := [c for c in region.coordinates if c not in coordinates]:
            raise ProblemError(
                f"{region} has the coordinate {foreign[0]}, but the solution has {coordinates}; "
                "build the region from the same symbols"
            )
        needed = view.expression.free_symbols
        if lacking := [c for c in coordinates if c in needed - {*region.coordinates, *at}]:
            raise ProblemError(
                f"{region} does not say where {lacking[0]} is; multiply it by a Time or a Box, "
                f"or pass at={{{lacking[0]}: value}}"
            )
        if view.formula.needs_normals and (region.solid is None or isinstance(region, Solid)):
            raise ProblemError(
                f"{view.expression} needs a normal, and {region} has none; "
                "integrate over a boundary part, or write the derivative out"
            )
        self.place = Placed(region, coordinates)
        # The values of the coordinates that the region lacks.
        self.origin = np.array(
            [at.get(c, low) for c, low in zip(coordinates, view.lower, strict=True)]
        )
        self.origin[self.place.axes] = 0
        if view.layouts:
            self._require_cover()

    def _located(self, points: Floats) -> tuple[Floats, Mask]:
        return self.view.located(dict(zip(self._coordinates, points.T, strict=True)))

    def _in_domain(self, points: Floats) -> Floats:
        """The points, moved into the first period. They must lie in the domain."""
        wrapped, inside = self._located(points)
        if not inside.all():
            where = describe_point(self._coordinates, points[inside.argmin()])
            raise ProblemError(
                f"{self.place.region} leaves the domain of {self.view.expression}, at {where}; "
                "intersect it with the domain, or use a part of the domain's boundary"
            )
        return wrapped

    def _require_cover(self) -> None:
        """Looks for gaps that nodes may miss: thin rims, and small holes in the domain."""
        place = self.place
        self._in_domain(self.origin + place.even_sample(2000).points)
        if isinstance(place.region, Solid):
            rim = Placed(place.region.walls, self._coordinates)
            self._in_domain(self.origin + rim.even_sample(64).points)
        flat = place.lower == place.upper
        for domain in self.view.domains if place.region.solid else ():
            walls = domain.widen_sample(
                Placed(domain.solid.walls, domain.solid.coordinates).even_sample(64)
            )
            beyond = walls.points + walls.outward * domain.widen(domain.solid.margin(10 * SLACK))
            beyond[:, flat] = (self.origin + place.lower)[flat]
            self._in_domain(beyond[place.contains(beyond)])

    @functools.cached_property
    def _typical(self) -> Floats:
        """The size of each jet over the domain, and at least that of its unknown's variation."""
        view, sizes = self.view, [np.empty(0)]
        solution = view.solution
        for slot in view.formula.slots:
            layout = solution.expansion.space.homes[slot.component][0]
            domain = Placed(solution.domains[layout], self._coordinates)
            orders = np.concatenate([0 * slot.orders[:1], slot.orders])
            values = solution.expansion.values(
                slot.component, domain.even_sample(64).points, orders
            )
            mean = np.abs(values[:, 0]).mean(axis=1)
            lengths = np.where(domain.upper > domain.lower, domain.upper - domain.lower, 1.0)
            sizes.append(np.maximum(mean[1:], mean[0] / (lengths**slot.orders).prod(axis=1)))
        return np.concatenate(sizes)

    def _filled(self, points: Floats) -> Mask:
        view = self.view
        solids = [d.solid for d in view.domains] if view.layouts else view.solution.domains
        masks = [s.inside(Placed(s, self._coordinates).narrow(points)) for s in solids]
        return np.asarray(np.all(masks, axis=0) if view.layouts else np.any(masks, axis=0))

    def _oriented(self, points: Floats, normals: Floats) -> Sample:
        """Turns normals out of the domain, and takes a wall within it from behind."""
        domain = self.view.domains[0]
        step = normals * domain.widen(8 * domain.solid.probe)
        behind, ahead = self._filled(points - step), self._filled(points + step)
        # Coefficients and derivatives may jump at an inner wall, and must agree on their side.
        nudge = normals * domain.widen(16 * domain.solid.blur) * (behind & ahead)[:, None]
        if not self.place.region.sides:
            normals = np.where((ahead & ~behind)[:, None], -normals, normals)
        return Sample(points - nudge, normals)

    def sum(self, nodes: Sample, weights: Floats) -> tuple[Any, float]:
        """The weighted sum, and how far a relative error of `tol` in the unknowns may move it."""
        view, total, allowance = self.view, 0.0, 0.0
        for first in range(0, len(weights), CHUNK):
            chunk = slice(first, first + CHUNK)
            points, normals = self.place.widen_sample(nodes.subset(chunk))
            points = self.origin + points
            points = self._in_domain(points) if view.layouts else points
            if normals is not None:
                points, normals = self._oriented(points, normals)
            jets = view.jets(points)
            values = view.at(points, normals, jets)
            if not np.isfinite(values).all():
                where = describe_point(self._coordinates, points[np.isfinite(values).argmin()])
                raise ProblemError(
                    f"{view.expression} is not finite at {where}; check its roots, "
                    "logarithms and divisors"
                )
            # Terms that cancel, as in dn(u) on an insulated wall, leave only this uncertainty.
            spread = self.tol * np.abs(values)
            for row, size in enumerate(self._typical):
                moved = jets.copy()
                moved[row] += self.tol * size
                change = np.abs(view.at(points, normals, moved) - values)
                spread += np.where(np.isfinite(change), change, 0)
            total += (values * weights[chunk]).sum()
            allowance += (spread * np.abs(weights[chunk])).sum()
        return total, allowance
