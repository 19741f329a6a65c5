"""Finds the holes, cavities and round notches of a shape."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fenpde.arrays import Floats
from fenpde.geometry.arcs import Arc
from fenpde.geometry.lattice import tensor
from fenpde.geometry.piece import Piece
from fenpde.geometry.region import Bounds, Hole
from fenpde.geometry.solid import Solid
from fenpde.geometry.sphere import Sphere

_PIXELS = {2: 127, 3: 47}  # a side; odd, so that a symmetric hole has one at its centre


def find_holes(solid: Solid, windows: Sequence[Bounds]) -> tuple[Hole, ...]:
    """The balls that concave walls lie on, then a large ball in each other hole in a window."""
    if solid.dimension not in _PIXELS:
        return ()
    holes: list[Hole] = []
    for hole in filter(None, map(_concave_ball, solid.walls.pieces)):
        known = any(
            np.abs(hole.centre - other.centre).max() < 1e-9 * hole.radius for other in holes
        )
        if not known and not solid.contains(hole.centre[None])[0]:
            holes.append(hole)
    for lower, upper in sorted(windows, key=lambda box: np.prod(box[1] - box[0])):
        holes += _enclosed(solid, lower, upper, holes)
    return tuple(holes)


def _concave_ball(piece: Piece) -> Hole | None:
    piece = piece.carrier
    if (isinstance(piece, Arc) and piece.concave) or (isinstance(piece, Sphere) and piece.sign < 0):
        return Hole(piece.centre.copy(), piece.radius)
    return None


def _enclosed(solid: Solid, lower: Floats, upper: Floats, known: list[Hole]) -> list[Hole]:
    """The largest ball in each void that a picture of the window shows, unless it has one."""
    if (lower == upper).any():
        return []
    from scipy import ndimage

    count, axes = _PIXELS[solid.dimension], solid.dimension
    pixel = (upper - lower) / (count - 4.3)
    origin = (lower + upper - (count - 1) * pixel) / 2
    points = origin + pixel * tensor([np.arange(float(count))] * axes)
    void = ~solid.inside(points).reshape([count] * axes)
    labels = ndimage.label(void, np.ones([3] * axes))[0]
    open_labels = {0, *np.concatenate([labels.take([0, -1], a).ravel() for a in range(axes)])}
    for hole in known:
        index = np.round((hole.centre - origin) / pixel).astype(int)
        if ((index >= 0) & (index < count)).all():
            open_labels.add(labels[tuple(index)])
    closed = sorted(set(np.unique(labels)) - open_labels)
    depth = np.ravel(ndimage.distance_transform_edt(void, pixel)) if closed else np.empty(0)
    holes = []
    for label in closed:
        own = np.flatnonzero(labels.ravel() == label)
        if depth[own].max() < 2 * pixel.min():
            continue  # a speck, where a thin notch falls between pixels
        deepest = points[own[depth[own] >= 0.99 * depth[own].max()]]
        centre = deepest[np.linalg.norm(deepest - points[own].mean(axis=0), axis=1).argmin()]
        radius = depth[own].max() - pixel.min() / 2
        if axes == 2:
            walls = [piece.nearest(centre[None]).points for piece in solid.walls.pieces]
            radius = np.linalg.norm(np.concatenate(walls) - centre, axis=1).min()
        holes.append(Hole(centre, float(radius)))
    return holes
