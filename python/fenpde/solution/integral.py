"""Integrals of a solution, by Gauss rules whose order rises until the sum settles."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fenpde.arrays import Floats, as_positive
from fenpde.errors import AccuracyError, ProblemError
from fenpde.geometry import Region, Sample, Solid
from fenpde.geometry.face import Face
from fenpde.geometry.part import Part
from fenpde.geometry.product import shadow
from fenpde.solution.extent import domain_of, fixed_point
from fenpde.solution.integrand import Integrand
from fenpde.solution.tiles import Tile, tiles
from fenpde.solution.view import View

_MOST_NODES = 4_000_000  # in one tile's rule
_HIGHEST_ORDER = 1000
# Tensor rules of two or three useful orders fit within _MOST_NODES up to these dimensions.
_MOST_BOX_DIMENSIONS = 8
_MOST_SHAPE_DIMENSIONS = 5


def integrate(view: View, region: Any, at: Any, tol: Any) -> Any:
    """See `Solution.integral`."""
    fixed = fixed_point(at, view.solution.scope.coordinates)
    region = _sliced(domain_of(view) if region is None else region, fixed)
    _require_few_dimensions(region)
    if tol is None:
        # A rough solution is still a smooth function, whose integral can be had to some digits.
        tol = max(np.fmin(view.solution.error_estimate, 1e-6), 1e-13)
    integrand = Integrand(view, region, fixed, as_positive(tol, "tol"))
    sums = [_Sum(integrand, tile) for tile in tiles(view, integrand.place, integrand.origin)]
    share = sum(s.allowance for s in sums) / len(sums)
    for one in sums:
        one.settle(share)
    total = np.sum([s.value for s in sums]).item()
    change = sum(s.change for s in sums)
    if change > 2 * sum(s.allowance for s in sums):
        raise AccuracyError(
            f"the integral of {view.expression} over {region} did not settle: it is near "
            f"{total:.8g}, and still moves by {change:.1e} at the largest rule. Pass a larger "
            "tol, or split the region, above all where the integrand jumps or kinks",
            best=total,
        )
    return total


def _sliced(region: Any, fixed: dict[Any, float]) -> Region:
    """The region without the fixed coordinates, along which it must be swept."""
    if not isinstance(region, Region):
        raise ProblemError(
            f"integral takes a solid, a boundary part or Points as its region, not {region!r}"
        )
    for axis, symbol in enumerate(region.coordinates):
        low, high = region.lower[axis], region.upper[axis]
        slack = 1e-12 * (high - low)
        if symbol in fixed and not low - slack <= fixed[symbol] <= high + slack:
            raise ProblemError(
                f"{symbol} = {fixed[symbol]:g} misses {region}; choose it in {low:g}..{high:g}"
            )
    free = [c for c in region.coordinates if c not in fixed]
    if len(free) == len(region.coordinates):
        return region
    if isinstance(region, Solid) and free:
        base = shadow(region, free)
        if region.is_box or (region.plane and {*region.plane.coordinates} <= {*free}):
            return base
        if base == getattr(region, "base", None):
            return base
    if isinstance(region, Part) and (part := region.unswept()) and [*part.coordinates] == free:
        return part
    raise ProblemError(
        f"at cannot slice {region}; give a region in just the other coordinates, "
        "such as the shape or boundary part before it was multiplied by a Time"
    )


def _require_few_dimensions(region: Region) -> None:
    is_box = region.solid is None or region.solid.is_box
    most = _MOST_BOX_DIMENSIONS if is_box else _MOST_SHAPE_DIMENSIONS
    if region.dimension > most:
        raise ProblemError(
            f"{region} has {region.dimension} dimensions, and integrals over such a region stop "
            f"at {most}; average the solution over random points instead"
        )


def _is_whole_sides(region: Region) -> bool:
    """Whether the region is a box, or some whole faces of one."""
    solid = region.solid
    if not (solid and solid.is_box):
        return False
    ends = np.array([(piece.lower, piece.upper) for piece in getattr(region, "pieces", [solid])])
    are_faces = all(isinstance(piece, Face) for piece in getattr(region, "pieces", ()))
    return are_faces and bool(((ends == solid.lower) | (ends == solid.upper)).all())


def _crowded(region: Region, nodes: Sample, weights: Floats) -> tuple[Sample, Floats]:
    """The rule after a change of variable that smooths out whatever is singular at the edges."""
    assert region.solid
    lower, size = region.solid.lower, region.solid.upper - region.solid.lower
    unit = (nodes.points - lower) / size
    is_free = np.ones(unit.shape, bool) if nodes.normals is None else nodes.normals == 0
    points = np.where(
        is_free, lower + size * unit**3 * (10 - 15 * unit + 6 * unit**2), nodes.points
    )
    slopes = np.where(is_free, 30 * (unit * (1 - unit)) ** 2, 1.0)
    return Sample(points, nodes.normals), weights * slopes.prod(axis=1)


class _Sum:
    """The integral over one tile, at the highest order tried."""

    def __init__(self, integrand: Integrand, tile: Tile) -> None:
        self._integrand, self._tile = integrand, tile
        self._region = integrand.place.region
        dimension = self._region.dimension
        # A graded rule has many panels, so a low order already samples it densely.
        self._order = 6 if tile.singular else {1: 24, 2: 12, 3: 8}.get(dimension, 4)
        self._evaluate()
        self.change = np.inf if dimension else 0.0

    def _evaluate(self) -> None:
        lower, upper, singular, has_edges = self._tile
        nodes, weights = self._region.quadrature(lower, upper, self._order, singular)
        if has_edges and _is_whole_sides(self._region):
            nodes, weights = _crowded(self._region, nodes, weights)
        if self._region.solid is None:  # two tiles both report a given point on their common side
            own = (nodes.points < upper).all(axis=1)
            nodes, weights = nodes.subset(own), weights[own]
        self._count = len(weights)
        self.value, self.allowance = self._integrand.sum(nodes, weights)

    def settle(self, share: float) -> None:
        """Raises the order. `share` is the error that any tile may have, however small its sum."""
        dimension, calm = self._region.dimension, 0
        # One small change may be chance. It takes a far smaller one, or two in a row.
        while calm < 2 and self.change > 0.03 * (self.allowance + share):
            order = self._order + math.ceil(self._order * (0.4 if dimension <= 3 else 0.15))
            nodes = self._count * (order / self._order) ** dimension
            if order > _HIGHEST_ORDER or (nodes > _MOST_NODES and self.change < np.inf):
                return
            previous, self._order = self.value, order
            self._evaluate()
            self.change = abs(self.value - previous)
            calm = calm + 1 if self.change <= self.allowance + share else 0
