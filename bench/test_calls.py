"""Each public call on a tiny input, a usual one, and one ten times as large."""

from __future__ import annotations

import io

import numpy as np
import pytest
import sympy as sp
from elliptic import Elliptic, Polygon, Wall, relative_error, x, y
from matplotlib.figure import Figure
from timing import TIME_LIMIT

import fenpde as fp

u = sp.Function("u")(x, y)
SQUARE = fp.Box({x: (0, 1), y: (0, 1)})
SMOOTH = sp.exp(x) * sp.sin(2 * y)


def sizes(name: str, *values):
    return pytest.mark.parametrize(name, values, ids=[f"{name}:{value}" for value in values])


def _poisson(exact) -> fp.Problem:
    return fp.Problem(
        fp.on(SQUARE, sp.Eq(fp.laplacian(u, x, y), fp.laplacian(exact, x, y))),
        fp.on(SQUARE.boundary, sp.Eq(u, exact)),
    )


def _scattered(count: int, seed: int = 0):
    return np.random.default_rng(seed).random((2, count))


def _check(race, solution, exact, bound: float) -> None:
    points = _scattered(2000, seed=1)
    race.record(error=relative_error(solution(*points), sp.lambdify((x, y), exact)(*points)))
    assert race.info["error"] <= bound


def _network(count: int) -> fp.Features:
    return fp.Features("cos", count, 0.2 * count**0.5)


def _ring(count: int):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


@pytest.fixture(scope="module", params=[100, 300, 3000], ids="features:{}".format)
def solved(request):
    return fp.solve(_poisson(SMOOTH), features=_network(request.param), progress=False)


@sizes("vertices", 4, 40, 400)
def test_polygon(race, vertices):
    polygon = race.ours(lambda: fp.Polygon((x, y), _ring(vertices)))
    assert polygon.contains(np.array([[0.0, 0.0], [1.0, 1.0]])).tolist() == [True, False]


@sizes("holes", 1, 4, 40)
def test_set_operations(race, holes):
    centres = 0.5 + 0.4 * _ring(holes)

    def drill():
        plate = SQUARE
        for a, b in centres:
            plate = plate - fp.Ball({x: a, y: b}, radius=0.02)
        return plate.boundary, plate

    assert not race.ours(drill)[1].contains(centres).any()


@sizes("lobes", 1, 4, 40)
def test_implicit(race, lobes):
    wall = sp.Rational(1, 2) + sp.sin(lobes * x) / 10
    shape = race.ours(lambda: fp.Implicit(y < wall, within=SQUARE).boundary)
    assert shape.contains(np.array([[0.0, 0.5]])).all()


@sizes("conditions", 3, 10, 100)
def test_problem(race, conditions):
    walls = tuple(Wall(edge * x, transfer=edge + 1) for edge in range(conditions))
    race.ours(Elliptic(Polygon(_ring(conditions)), (), walls, SMOOTH).problem)


@sizes("features", 60, 300, 3000)
def test_solve_with_features(race, features):
    problem = _poisson(SMOOTH)
    solution = race.ours(lambda: fp.solve(problem, features=_network(features), progress=False))
    _check(race, solution, SMOOTH, 1e-3 if features < 100 else 1e-10)


@sizes("wavenumber", 1, 10, 32)  # the work grows with its square
def test_solve(race, wavenumber):
    problem = _poisson(exact := sp.sin(wavenumber * x + 1) * sp.cos(wavenumber * y))
    solution = race.ours(lambda: fp.solve(problem, time_limit=TIME_LIMIT, progress=False))
    _check(race, solution, exact, 1e-6)


@sizes("features", 40, 120, 1200)
def test_scan(race, features):
    problem = _poisson(SMOOTH)
    scan = race.ours(lambda: fp.scan(problem, fp.Features("cos", features), progress=False))
    _check(race, scan.best, SMOOTH, 1e-3 if features < 100 else 1e-7)


@sizes("columns", 10, 100, 1000)
def test_lstsq(race, columns):
    matrix = np.random.default_rng(0).standard_normal((5 * columns, columns))
    side = matrix.sum(axis=1)
    race.peer("NumPy", lambda: np.linalg.lstsq(matrix, side, rcond=None))
    race.record(error=relative_error(race.ours(lambda: fp.lstsq(matrix, side)), 1))
    assert race.info["error"] < 1e-13


@sizes("points", 50, 2000, 20_000)
def test_fit(race, points):
    where = _scattered(points)
    where[:, :4] = [[0, 1, 0, 1], [0, 0, 1, 1]]  # a fit has no value beyond its data
    values = sp.lambdify((x, y), SMOOTH)(*where)
    _check(race, race.ours(lambda: fp.fit(where.T, values)), SMOOTH, 1e-2 if points < 99 else 1e-6)


@sizes("count", 1, 4, 40)
def test_eigen(race, count):
    value = sp.Symbol("value")
    problem = fp.Problem(
        fp.on(SQUARE, sp.Eq(-fp.laplacian(u, x, y), value * u)), fp.on(SQUARE.boundary, sp.Eq(u, 0))
    )
    modes = np.arange(1, 12) ** 2
    exact = np.pi**2 * np.sort(np.add.outer(modes, modes), axis=None)[:count]
    result = race.ours(lambda: fp.eigen(problem, value, count=count))
    race.record(error=float(np.abs(result.values / exact - 1).max()))
    assert race.info["error"] <= 1e-6


@sizes("inputs", 1, 10, 100)
def test_operator(race, inputs):
    """Set-up, and then that many applications."""
    source = sp.Function("source")(x, y)
    problem = fp.Problem(
        fp.on(SQUARE, sp.Eq(-fp.laplacian(u, x, y), source)), fp.on(SQUARE.boundary, sp.Eq(u, 0))
    )

    def load(size: float):
        return lambda a, b: size * 2 * np.pi**2 * np.sin(np.pi * a) * np.sin(np.pi * b)

    def sweep():
        operator = fp.operator(problem, inputs=[source])
        return [operator({source: load(size)}) for size in range(1, inputs + 1)]

    _check(race, race.ours(sweep)[0], sp.sin(sp.pi * x) * sp.sin(sp.pi * y), 1e-6)


@sizes("points", 1, 10_000, 100_000)
@pytest.mark.parametrize("solved", [1000], indirect=True, ids=["features:1000"])
def test_evaluation(race, solved, points):
    where = _scattered(points)
    values = race.ours(lambda: solved(*where))
    race.record(error=relative_error(values, sp.lambdify((x, y), SMOOTH)(*where)))
    assert race.info["error"] < 1e-10


def test_integral(race, solved):
    value = race.ours(lambda: solved.integral(u, SQUARE))
    race.record(error=relative_error(value, (np.e - 1) * np.sin(1) ** 2))
    assert race.info["error"] < 1e-6


def test_plot(race, solved):
    def draw():
        figure = Figure()
        solved.plot(ax=figure.subplots())
        figure.savefig(io.BytesIO(), format="png")

    race.ours(draw)


def test_save(race, solved, tmp_path):
    race.ours(lambda: solved.save(tmp_path / "solution.npz"))
    race.record(note=f"{(tmp_path / 'solution.npz').stat().st_size / 1e3:.0f} kB")


def test_load(race, solved, tmp_path):
    solved.save(tmp_path / "solution.npz")
    loaded, points = race.ours(lambda: fp.load(tmp_path / "solution.npz")), _scattered(100)
    assert np.array_equal(loaded(*points), solved(*points))
