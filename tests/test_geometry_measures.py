"""Integrals over regions, against formulas and the divergence theorem."""

import itertools

import numpy as np
import pytest
import sympy as sp

from fenpde.geometry import Ball, Box, Cell, Implicit, Polygon, Time

x, y, z, t = sp.symbols("x y z t")
pi = np.pi


def box(*ranges):
    return Box(dict(zip((x, y, z, t), ranges, strict=False)))


def ball(radius, *centre):
    return Ball(dict(zip((x, y, z, t), centre, strict=False)), radius)


def measure(region, order=24):
    return region.quadrature(region.solid.lower, region.solid.upper, order)[1].sum()


def tiles(solid, rng):
    cuts = [[a, rng.uniform(a, b), b] for a, b in zip(solid.lower, solid.upper, strict=True)]
    return [np.array(tile).T for tile in itertools.product(*map(itertools.pairwise, cuts))]


square, cube = box((-1, 1), (-1, 1)), box((-1, 1), (-1, 1), (-1, 1))
angles = np.arange(300) * 2 * pi / 300
KNOWN = {
    "intervals": (lambda: box((0, 3)) - box((1, 2)), 2, 4),
    "ell": (lambda: square - box((0, 1), (0, 1)), 3, 8),
    "abutting": (lambda: box((0, 0.1 + 0.2), (0, 1)) | box((0.3, 1), (0, 2)), 1.7, 6),
    "inscribed": (lambda: square - ball(1, 0, 0), 4 - pi, 8 + 2 * pi),
    "lens": (lambda: ball(1, 0, 0) & ball(1, 1, 0), 2 * pi / 3 - 3**0.5 / 2, 4 * pi / 3),
    "halves": (
        lambda: (
            Polygon((x, y), [(0, 0), (3, 0), (3, 1)]) | Polygon((y, x), [(0, 0), (1, 0), (1, 3)])
        ),
        3,
        8,
    ),
    "300-gon": (
        lambda: Polygon((x, y), np.c_[np.cos(angles), np.sin(angles)]),
        150 * np.sin(2 * pi / 300),
        600 * np.sin(pi / 300),
    ),
    "diamond": (lambda: Implicit(abs(x) + abs(y) <= 1, within=square), 2, 32**0.5),
    "arch": (lambda: Implicit((x**2 + y**2 > 0.25) & (x > 0), square), 2 - pi / 8, 5 + pi / 2),
    "bitten": (
        lambda: Implicit(x**2 + y**2 < 1, square) - ball(1, 1, 0),
        pi / 3 + 0.75**0.5,
        2 * pi,
    ),
    "cylinder": (lambda: ball(1, 0, 0) * Box({z: (0, 1)}), pi, 4 * pi),
    "fichera": (lambda: cube - box((0, 1), (0, 1), (0, 1)), 7, 24),
    "cavity": (lambda: cube - ball(0.1, 0.2, 0, 0), 8 - 4e-3 * pi / 3, 24 + 0.04 * pi),
    "dent": (lambda: cube - ball(1, 1, 1, 1), 8 - pi / 6, 24 - pi / 4),
    "bore": (lambda: cube - ball(0.5, 0, 0) * Box({z: (-2, 2)}), 8 - pi / 2, 24 + 1.5 * pi),
    "twins": (lambda: ball(1, 0, 0, 0) | ball(1, 1, 0, 0), 9 * pi / 4, 6 * pi),
}


@pytest.mark.parametrize("name", KNOWN)
def test_volume_and_surface_add_up_over_cells(name):
    build, volume, surface = KNOWN[name]
    solid = build()
    cells = tiles(solid, np.random.default_rng(1))
    rel = 1e-12 if solid.dimension < 3 else 1e-8
    for region, size in (solid, volume), (solid.boundary, surface):
        assert measure(region, 32) == pytest.approx(size, rel=1e-12)
        total = sum(region.quadrature(*cell, 20 if rel > 1e-9 else 32)[1].sum() for cell in cells)
        assert total == pytest.approx(size, rel=rel)


def test_other_dimensions():
    assert measure(ball(1, 0, 0, 0, 0).boundary) == pytest.approx(2 * pi**2, rel=1e-12)
    assert measure(ball(1, 0, 0) * Time(t, 0, 3)) == pytest.approx(3 * pi, rel=1e-12)
    ellipsoid = Implicit(x**2 + 2 * y**2 + 2 * z**2 < 0.81, within=cube)
    assert measure(ellipsoid) == pytest.approx(2 * pi / 3 * 0.729, rel=1e-11)


def random_shape(rng):
    """A shape on a coarse grid, so that walls often coincide or touch, and its own formula."""
    centre, size = rng.integers(-2, 3, 2) / 4, rng.integers(1, 4) / 4
    kind = rng.integers(3)
    if kind == 0:
        shape = box(*np.transpose([centre - size, centre + size]))
    elif kind == 1:
        shape = ball(size, *centre)
    else:
        shape = Polygon((x, y), centre + size * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)]))
    return shape, lambda p: np.linalg.norm(p - centre, (np.inf, 2, 1)[kind], axis=1) < size


@pytest.mark.parametrize("seed", range(25))
def test_random_set_operations(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(-1.3, 1.3, (2000, 2))
    solid, formula = random_shape(rng)
    expected = formula(points)
    for operator in rng.choice(["__sub__", "__or__", "__and__"], 4):
        shape, formula = random_shape(rng)
        other = ~formula(points) if operator == "__sub__" else formula(points)
        result = expected | other if operator == "__or__" else expected & other
        if result.any():
            solid, expected = getattr(solid, operator)(shape), result
    assert (solid.contains(points) == expected).all()

    inner, area = solid.quadrature(solid.lower, solid.upper, 32)
    (wall, normals), length = solid.boundary.quadrature(solid.lower, solid.upper, 32)
    flux = length @ (np.exp(wall @ [1, 0.5]) * (normals @ [1, 2]))
    assert flux == pytest.approx(2 * area @ np.exp(inner.points @ [1, 0.5]), rel=1e-11)
    assert solid.contains(inner.points).all()

    for lower, upper in tiles(solid, rng):
        bounds = solid.clip(lower, upper)
        held = points[expected & ((points > lower) & (points < upper)).all(axis=1)]
        drawn = solid.sample(Cell(lower, upper, np.full(2, 8.0), 60), rng).points
        assert len(drawn) >= 30 if bounds else not len(held)
        assert solid.contains(drawn).all()
        assert not bounds or ((held >= bounds[0]) & (held <= bounds[1])).all()


@pytest.mark.parametrize(("size", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e6), (1e-6, -3)])
def test_any_scale_and_offset(size, offset):
    middle, end = offset + size / 2, offset + size
    frame = box((offset, end), (offset, end))
    solid = frame - box((middle, end), (middle, end)) - ball(size / 4, offset, offset)
    rel = 1e-12 + 1e-14 * abs(offset) / size
    assert measure(solid) / size**2 == pytest.approx(0.75 - pi / 64, rel=rel)
    assert measure(solid.boundary) / size == pytest.approx(3.5 + pi / 8, rel=rel)
    assert len(solid.corners) == 7
    disc = Implicit((x - middle) ** 2 + (y - middle) ** 2 < size**2 / 9, within=frame)
    assert measure(disc) / size**2 == pytest.approx(pi / 9, rel=rel)


def test_a_different_scale_on_each_axis():
    solid = box((0, 1e-9), (0, 1e9)) - box((5e-10, 1e-9), (5e8, 1e9))
    assert measure(solid) == pytest.approx(0.75)
    assert len(solid.corners) == 6
    assert measure(solid.face(y, 5e8)) * 1e9 == pytest.approx(0.5)


@pytest.mark.parametrize("solid", [square, square - box((0, 1), (0, 1))], ids=["box", "ell"])
def test_grading_integrates_singular_functions(solid):
    corner = np.array([-1.0, -1.0])
    (points, _), weights = solid.quadrature(corner, np.zeros(2), 12, [corner])
    total = weights @ (1 / np.linalg.norm(points - corner, axis=1))
    assert total == pytest.approx(2 * np.arcsinh(1), rel=1e-9)
    (points, _), weights = solid.boundary.quadrature(corner, np.zeros(2), 12, [corner])
    assert weights @ np.linalg.norm(points - corner, axis=1) ** -0.5 == pytest.approx(4, rel=1e-9)


def test_a_wall_with_flat_tangents():
    area = 4 * sp.gamma(1.25) ** 2 / sp.gamma(1.5)
    assert measure(Implicit(x**4 + y**4 < 1, square)) == pytest.approx(float(area), rel=1e-12)
