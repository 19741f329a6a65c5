"""What the curves that bound a plane shape tell about it: extents, sections and corners."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fenpde.arrays import Floats
from fenpde.geometry.curve import Curve
from fenpde.geometry.region import Bounds, Corner
from fenpde.geometry.slicing import tabulated

if TYPE_CHECKING:
    from fenpde.geometry.solid import Solid

_CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], bool)
_STRAIGHT = 1e-7  # radians by which rounding may bend a smooth joint


def clip_plane(
    solid: Solid, curves: Sequence[Curve], lower: Floats, upper: Floats
) -> Bounds | None:
    """The bounding box of the walls in a cell, and of the cell's corners that are in the solid."""
    step = np.minimum(solid.probe * (1, 0.7), (upper - lower) / 4)
    filled = solid.inside(np.where(_CORNERS, upper - step, lower + step))
    points = [np.where(_CORNERS, upper, lower)[filled]]
    for curve in curves if not filled.all() else ():
        for span in curve.spans(lower, upper):
            points.append(curve.frame(curve.between(curve.turns, *span))[0])
    extent = np.concatenate(points)
    if not len(extent):
        return None
    extent = np.array([extent.min(axis=0), extent.max(axis=0)])
    low, high = np.clip(snapped(extent, solid.levels, lower, upper, 8 * solid.blur), lower, upper)
    return (low, high) if (high - low > solid.blur).all() else None


def snapped(
    points: Floats, levels: Sequence[Floats], lower: Floats, upper: Floats, close: Floats
) -> Floats:
    """Points with each coordinate moved onto a side of the box, or a level, if one is close."""
    points = points.copy()
    for axis, column in enumerate(points.T):
        targets = np.concatenate([[lower[axis], upper[axis]], levels[axis]])
        near = np.abs(column[:, None] - targets) <= close[axis]
        column[:] = np.where(near.any(axis=1), targets[near.argmax(axis=1)], column)
    return points


def plane_breaks(
    curves: Sequence[Curve], axis: int, fixed: dict[int, Floats], planes: list[Floats]
) -> Floats:
    """The breaks of a plane shape; see `slicing.Breaks`."""
    other = 1 - axis
    lines = fixed[other] if other in fixed else planes[other]
    low, high = lines.min(initial=np.inf), lines.max(initial=-np.inf)
    met = [
        c
        for c in curves
        if c.lower[other] - c.blur[other] <= high and c.upper[other] + c.blur[other] >= low
    ]
    found = [(np.empty(0, np.int64), np.empty(0)), *(c.crossings(other, lines) for c in met)]
    rows, places = (np.concatenate(column) for column in zip(*found, strict=True))
    if other in fixed:
        return tabulated(rows, places, len(lines))
    return np.concatenate([places, *(curve.landmarks(axis) for curve in met)])[None]


class _Ray(NamedTuple):
    """The end of a curve, seen from that end."""

    point: Floats
    angle: float
    curvature: float  # positive if it bends left
    opens: bool  # whether the solid lies to its left


def _rays(curve: Curve) -> list[_Ray]:
    rays = []
    step = 1e-6 * (curve.stop - curve.start)
    for s, sense in () if curve.closed else ((curve.start, 1), (curve.stop, -1)):
        points, velocity = curve.frame(np.array([s, s + sense * step]))
        heading = sense * (velocity[:, 0] + 1j * velocity[:, 1])
        bend = np.angle(heading[1] * heading[0].conj()) / (step * abs(heading[0]))
        rays.append(_Ray(points[0], float(np.angle(heading[0])), bend, sense == curve.side))
    return rays


def _opening(first: _Ray, last: _Ray) -> float:
    angle = (last.angle - first.angle) % (2 * np.pi)
    if min(angle, 2 * np.pi - angle) < _STRAIGHT:
        return 0.0 if last.curvature > first.curvature else 2 * np.pi
    return np.pi if abs(angle - np.pi) < _STRAIGHT else angle


def find_corners(solid: Solid) -> tuple[Corner, ...]:
    """Where a plane shape's walls kink or their curvature jumps, apart from periodic sides."""
    rays = [ray for curve in solid.walls.curves for ray in _rays(curve)]
    closing = [ray for ray in rays if not ray.opens]
    ends = np.reshape([ray.point for ray in closing], (-1, 2))
    periodic = np.array([symbol in solid.periodic for symbol in solid.coordinates])
    size = np.max(solid.upper - solid.lower)
    corners = []
    for ray in (ray for ray in rays if ray.opens):
        point = snapped(ray.point[None], solid.levels, solid.lower, solid.upper, 8 * solid.blur)[0]
        partners = np.flatnonzero((np.abs(ends - point) <= 4 * solid.probe).all(axis=1))
        on_side = np.minimum(point - solid.lower, solid.upper - point) <= solid.probe
        if not len(partners) or (on_side & periodic).any():
            continue
        last = min((closing[index] for index in partners), key=lambda other: _opening(ray, other))
        opening, jump = _opening(ray, last), abs(ray.curvature + last.curvature)
        if opening != np.pi or jump > 1e-3 * (abs(ray.curvature) + 1 / size):
            point.flags.writeable = False
            corners.append(Corner(point, ray.angle, opening))
    return tuple(corners)
