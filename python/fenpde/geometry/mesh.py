"""Meshes of segments, triangles or tetrahedra, to draw and export a solid or a slice of one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fenpde.arrays import Floats, Integers, Mask
from fenpde.geometry.condition import bisect
from fenpde.geometry.solid import Solid
from fenpde.geometry.strips import distinct, subdivided, triangulate
from fenpde.resources import require_memory


class Mesh(NamedTuple):
    points: Floats
    cells: Integers  # simplices, positively oriented


def mesh_of(
    solid: Solid,
    free: Sequence[Any],
    at: Mapping[Any, float],
    resolution: int,
    spans: Mapping[Any, Floats] | None = None,
) -> Mesh:
    """The solid's slice at `at`, with a column for each `free` coordinate. It may be empty.

    There are at least `resolution` cells along each axis. `spans` gives, for any coordinate, rows
    (start, stop) of intervals that need several cells however short they are.
    """
    plane = solid.plane
    if plane and (plane.is_box or not {*plane.coordinates} <= {*free}):
        plane = None
    ticks: dict[Any, Floats] = {}
    for symbol in free:
        axis = solid.coordinates.index(symbol)
        wanted = [*(spans or {}).get(symbol, ())]
        if not (plane or solid.is_box):
            wanted += [(piece.lower[axis], piece.upper[axis]) for piece in solid.walls.pieces]
        count = math.prod(len(t) for t in ticks.values()) * resolution ** (len(free) - len(ticks))
        require_memory(200.0 * len(free) ** 2 * count, "the mesh", "lower the resolution")
        ticks[symbol] = _ticks(solid, axis, np.reshape(wanted, (-1, 2)), resolution)
    order = [*plane.coordinates] if plane else []
    mesh = Mesh(np.empty((1, 0)), np.zeros((1, 1), np.int64))
    if plane:
        mesh = _compacted(Mesh(*triangulate(plane, *(ticks[symbol] for symbol in order))))
    for symbol in (symbol for symbol in free if symbol not in order):
        mesh = _extruded(mesh, ticks[symbol])
        order.append(symbol)
    mesh = Mesh(mesh.points[:, [order.index(symbol) for symbol in free]], mesh.cells)

    def holds(points: Floats) -> Mask:
        columns = {**at, **dict(zip(free, points.T, strict=True))}
        wide = np.column_stack(np.broadcast_arrays(*(columns[c] for c in solid.coordinates)))
        return solid.contains(wide, 1e-12)

    if not (plane or solid.is_box):
        mesh = _trimmed(mesh, holds)
    elif not holds(mesh.points[:: max(len(mesh.points) // 50, 1)]).any():
        mesh = Mesh(mesh.points, mesh.cells[:0])
    return _oriented(_compacted(mesh))


def _ticks(solid: Solid, axis: int, spans: Floats, resolution: int) -> Floats:
    low, high = solid.lower[axis], solid.upper[axis]
    spans = np.unique(np.clip(spans, low, high), axis=0)
    edges = distinct(np.append(spans, [low, high]), solid.probe[axis] / 10)
    edges[-1] = high
    middles, widths = (edges[:-1] + edges[1:]) / 2, np.diff(edges)
    steps = np.full(len(widths), (high - low) / resolution)
    each = max(min(2 * resolution / len(widths), resolution / 4), min(3, resolution))
    for start, stop in spans:
        covered = slice(*np.searchsorted(middles, [start, stop]))
        steps[covered] = np.minimum(steps[covered], (stop - start) / each)
    return subdivided(edges, widths / steps)


def _staircases(table: Integers) -> Integers:
    """Simplices that fill products of two simplices, given each one's table of vertices.

    Neighbours agree on their common side if they order their rows and columns alike.
    """
    _, rows, columns = table.shape
    length, simplices = rows + columns - 1, []
    for downs in itertools.combinations(range(1, length), rows - 1):
        row = np.cumsum([step in downs for step in range(length)])
        simplices.append(table[:, row, np.arange(length) - row])
    return np.concatenate(simplices)


def _extruded(mesh: Mesh, ticks: Floats) -> Mesh:
    count = len(mesh.points)
    points = np.column_stack([np.tile(mesh.points, (len(ticks), 1)), np.repeat(ticks, count)])
    layers = count * np.arange(len(ticks) - 1)[:, None, None]
    floors = (np.sort(mesh.cells, axis=1) + layers).reshape(-1, mesh.cells.shape[1])
    return Mesh(points, _staircases(np.stack([floors, floors + count], axis=2)))


def _trimmed(mesh: Mesh, holds: Callable[[Floats], Mask]) -> Mesh:
    """The mesh with the cells that cross a wall cut back to it."""
    points, cells = mesh.points, np.sort(mesh.cells, axis=1)
    inside = holds(points)[cells]
    counts = inside.sum(axis=1)
    whole = cells[counts == cells.shape[1]]
    # In a notch, a cell may lie outside with all its vertices on walls.
    kept = [whole[holds(points[whole].mean(axis=1))]]
    cells = np.take_along_axis(cells, np.argsort(~inside, axis=1, kind="stable"), axis=1)
    groups = [np.split(cells[counts == k], [k], axis=1) for k in range(1, cells.shape[1])]
    keys = [inner[:, :, None] * len(points) + outer[:, None] for inner, outer in groups]
    edges = np.unique(np.concatenate([key.ravel() for key in keys]))
    starts, stops = np.divmod(edges, len(points))
    origins, spans = points[starts], points[stops] - points[starts]
    ones = np.ones(len(edges))
    shares = bisect(lambda s: holds(origins + s[:, None] * spans), ones, 0 * ones, steps=22)
    crossings = np.where(shares < 1e-4, starts, len(points) + np.arange(len(edges)))
    for (inner, _), key in zip(groups, keys, strict=True):
        table = np.concatenate([inner[:, :, None], crossings[np.searchsorted(edges, key)]], axis=2)
        simplices = np.sort(_staircases(table), axis=1)
        kept.append(simplices[np.diff(simplices, axis=1).all(axis=1)])
    return Mesh(np.concatenate([points, origins + shares[:, None] * spans]), np.concatenate(kept))


def _compacted(mesh: Mesh) -> Mesh:
    used = np.zeros(len(mesh.points), bool)
    used[mesh.cells] = True
    return Mesh(mesh.points[used], (np.cumsum(used) - 1)[mesh.cells])


def _oriented(mesh: Mesh) -> Mesh:
    points, cells = mesh
    signs = np.linalg.slogdet(points[cells[:, 1:]] - points[cells[:, :1]])[0]
    cells[signs < 0, :2] = cells[signs < 0, 1::-1]
    return Mesh(points, cells[signs != 0])
