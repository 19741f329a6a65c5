"""Boxes in three dimensions, whose solutions are singular along the edges."""

import catalogue
import numpy as np
import pytest
import sympy as sp
from catalogue import x, y, z

import fenpde as fp
from fenpde import Box, Problem, dn, laplacian, on

u = sp.Function("u")(x, y, z)
CUBE = Box({x: (0, 1), y: (0, 1), z: (0, 1)})
ODD = np.arange(1, 900, 2)
M, N = ODD[:, None], ODD[None]
RATES = np.pi * np.hypot(M, N)


def near_the_edges(seed):
    rng = np.random.default_rng(seed)
    return np.concatenate([rng.uniform(0.02, 0.98, (8, 3)), 10 ** rng.uniform(-1.7, -0.4, (16, 3))])


def _cosh_ratio(rates, place):
    """cosh(rate (place - 1/2)) / cosh(rate/2), without overflow."""
    return (np.exp(-rates * place) + np.exp(-rates * (1 - place))) / (1 + np.exp(-rates))


def _sines(a, b):
    return 16 / (np.pi**2 * M * N) * np.sin(M * np.pi * a) * np.sin(N * np.pi * b)


def torsion(a, b, c):
    rates = np.pi * ODD
    square = a * (1 - a) / 2 - np.sum(4 / rates**3 * np.sin(rates * a) * _cosh_ratio(rates, b))
    return square - np.sum(_sines(a, b) / RATES**2 * _cosh_ratio(RATES, c))


def hot_floor(a, b, c):
    decay = (np.exp(-RATES * c) - np.exp(-RATES * (2 - c))) / (1 - np.exp(-2 * RATES))
    return np.sum(_sines(a, b) * decay)


@pytest.fixture(scope="module")
def loaded():
    return fp.solve(catalogue.cube_torsion().problem)


@pytest.mark.parametrize(("tol", "seed"), [(1e-3, 0), (1e-6, 1), (1e-8, 2)])
def test_a_unit_load(tol, seed):
    case, points = catalogue.cube_torsion(), near_the_edges(seed)
    solution = fp.solve(case.problem, tol=tol, seed=seed)
    assert case.error(solution) < tol
    assert np.abs(solution(*points.T) - [torsion(*p) for p in points]).max() < tol * 0.0562


def test_values_that_jump_along_edges():
    walls = [
        on(CUBE.face(c, end), u - int((c, end) == (z, 0))) for c in (x, y, z) for end in (0, 1)
    ]
    solution, points = fp.solve(Problem(on(CUBE, laplacian(u, x, y, z)), *walls)), near_the_edges(3)
    assert np.abs(solution(*points.T) - [hot_floor(*p) for p in points]).max() < 1e-6


def test_an_insulated_part_in_other_units():
    # An eighth of the cube, swept from a rectangle, stretched along z and moved.
    block = Box({x: (0, 5e-4), y: (7, 7.0005)}) * Box({z: (0, 2)})
    inside = 1e-6 * laplacian(u, x, y) + 16 * u.diff(z, 2) + 1
    cold = block.face(x, 0) | block.face(y, 7) | block.face(z, 0)
    insulated = block.face(x, 5e-4) | block.face(y, 7.0005) | block.face(z, 2)
    solution = fp.solve(Problem(on(block, inside), on(cold, u), on(insulated, dn(u))), tol=1e-5)
    points = near_the_edges(4).clip(max=0.5)
    values = solution(*((0, 7, 0) + points * (1e-3, 1e-3, 4)).T)
    assert np.abs(values - [torsion(*p) for p in points]).max() < 1e-5 * 0.0562


def test_the_flux_balances_the_load(loaded):
    assert loaded.integral(dn(u), CUBE.boundary) == pytest.approx(-1, abs=1e-5)
    assert loaded.integral(dn(u), CUBE.face(y, 1)) == pytest.approx(-1 / 6, abs=1e-5)
    energy = sum(u.diff(c) ** 2 for c in (x, y, z))
    assert loaded.integral(energy, CUBE) == pytest.approx(loaded.integral(u, CUBE), rel=1e-5)


def test_the_gradient_vanishes_on_the_edges(loaded):
    assert np.abs(loaded[u.diff(x)](0, [0, 1], [[0], [0.4], [1]])).max() < 1e-4


def test_edge_features_survive_a_file(loaded, tmp_path):
    loaded.save(tmp_path / "cube.npz")
    points = CUBE.grid(4).points.T
    np.testing.assert_array_equal(fp.load(tmp_path / "cube.npz")(*points), loaded(*points))
