"""Seeded polygons with holes and mixed conditions. Their solutions are singular at the corners."""

from __future__ import annotations

import numpy as np
import sympy as sp
from elliptic import Ball, Elliptic, Operator, Polygon, Wall, x, y

COUNT = 50
_CLEARANCE = 0.07  # between any two walls that do not meet; a polygon is about 2 across


def _complex(points):
    return np.asarray(points, float) @ [1, 1j]


def _real(points):
    return np.stack([points.real, points.imag], axis=-1)


def _depth(shape, points):
    """The distance of complex points from a shape's boundary, positive inside."""
    if isinstance(shape, Ball):
        return shape.radius - np.abs(points - _complex(shape.centre))
    starts = _complex(shape.vertices) - points[:, None]
    ends = np.roll(starts, -1, axis=1)
    along = (starts / (starts - ends)).real.clip(0, 1)
    distance = np.abs(starts + along * (ends - starts)).min(axis=1)
    return np.where(np.angle(ends / starts).sum(axis=1) > np.pi, distance, -distance)


def _depth_in(outer, holes, points):
    return np.min([_depth(outer, points), *(-_depth(hole, points) for hole in holes)], axis=0)


def _angles(vertices):
    turns = (np.roll(vertices, -1) - vertices) / (vertices - np.roll(vertices, 1))
    return 180 - np.angle(turns, deg=True)


def _outline(rng, count: int, convex: bool):
    """Complex vertices of a polygon that is star-shaped about the origin."""
    while True:
        phases = (np.arange(count) + rng.uniform(-0.35, 0.35, count)) / count + rng.random()
        radii = 1 if convex else rng.uniform(0.25, 1.1, count)
        vertices = radii * np.exp(2j * np.pi * phases)
        vertices = (vertices.real + 1j * rng.uniform(0.6, 1) * vertices.imag).round(3)
        angles, shortest = _angles(vertices), np.abs(vertices - np.roll(vertices, 1)).min()
        is_usual = angles.min() > 30 and angles.max() < 285 and shortest > 2 * _CLEARANCE
        if is_usual and convex == (angles.max() < 180):
            return vertices


def _holes(rng, outer: Polygon, count: int):
    holes = []
    for _ in range(2000):
        centre, radius = _complex(rng.uniform(-1, 1, 2).round(3)), round(rng.uniform(0.05, 0.25), 3)
        if len(holes) == count or _depth_in(outer, holes, centre[None])[0] < radius + _CLEARANCE:
            continue
        if rng.random() < 0.55:
            holes.append(Ball((float(centre.real), float(centre.imag)), radius))
        else:
            corners = centre + radius * _outline(rng, rng.integers(3, 7), convex=True)
            holes.append(Polygon(_real(corners).round(4).tolist()))
    return tuple(holes)


def _data(rng, smooth: bool):
    a, b, c, d = rng.uniform(-2, 2, 4).round(2).tolist()
    if not smooth:
        return sp.Float(a) if rng.random() < 0.7 else sp.S.Zero
    forms = [a + b * x + c * x * y, a * sp.sin(2 * b * x + 2 * c * y + d), a * sp.exp(b * x * y)]
    return forms[rng.integers(len(forms))]


def _walls(rng, edges: int, holes: int, smooth: bool):
    # With one expression for all fixed walls the data are continuous; otherwise they may jump.
    shared = _data(rng, smooth) if rng.random() < 0.6 else None
    walls = []
    for index in range(edges + holes):
        kind = rng.choice(["dirichlet", "neumann", "robin"], p=[0.45, 0.3, 0.25])
        if 0 < index < edges and rng.random() < 0.35:
            walls.append(walls[-1])
        elif kind == "dirichlet" or index == 0:
            is_shared = shared is not None and index < edges
            walls.append(Wall(shared if is_shared else _data(rng, smooth)))
        else:
            transfer = round(10 ** rng.uniform(-0.5, 1.3), 2) if kind == "robin" else 0
            walls.append(Wall(_data(rng, smooth), transfer))
    return tuple(walls)


def generate(number: int) -> Elliptic:
    """Case `number`: -Δu = f, with a reaction term in every fifth."""
    rng = np.random.default_rng([number, 1])
    edges, smooth = 4 + number % 11, number % 2 == 1
    outer = Polygon(_real(_outline(rng, edges, convex=number % 3 == 0)).tolist())
    holes = _holes(rng, outer, rng.integers(1, 4))
    operator = Operator(reaction=round(rng.uniform(1, 10), 1) if number % 5 == 4 else 0)
    return Elliptic(
        outer, holes, _walls(rng, edges, len(holes), smooth), _data(rng, smooth), operator
    )


def jumps(case: Elliptic):
    """The complex vertices at which two fixed walls disagree."""
    found = []
    for index, vertex in enumerate(case.outer.vertices):
        before, after = (case.walls[edge % case.outer_walls] for edge in (index - 1, index))
        gap = (before.value - after.value).subs({x: vertex[0], y: vertex[1]})
        if before.is_fixed and after.is_fixed and gap != 0:
            found.append(_complex(vertex))
    return np.array(found, complex)


def probes(case: Elliptic):
    """200 points anywhere inside, 40 near walls and 120 from 1e-4 to 1e-1 of a corner.

    Points within 1e-3 of the polygon's size of a jump in the data are left out: the promise for
    `tol` exempts them.
    """
    rng = np.random.default_rng(0)
    size = np.ptp(case.outer.vertices, axis=0).max()
    shapes = [shape for shape in (case.outer, *case.holes) if not isinstance(shape, Ball)]
    corners = np.concatenate([_complex(shape.vertices) for shape in shapes])

    def kept(candidates, count: int, deepest: float = np.inf):
        points = _complex(_real(candidates).astype(np.float32))  # as they are stored
        depth = _depth_in(case.outer, case.holes, points)
        is_clear = (np.abs(points[:, None] - jumps(case)) > 1e-3 * size).all(axis=1)
        return points[(depth > 1e-5) & (depth < deepest) & is_clear][:count]

    anywhere = _complex(rng.uniform(-1.1, 1.1, (20_000, 2)))
    offsets = size * 10 ** rng.uniform(-4, -1, 2000) * np.exp(2j * np.pi * rng.random(2000))
    groups = [
        kept(anywhere[:5000], 200),
        kept(anywhere[5000:], 40, deepest=0.005 * size),
        kept(np.resize(corners, 2000) + offsets, 120),
    ]
    return _real(np.concatenate(groups))
