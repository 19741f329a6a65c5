"""Solves in features that the user chose."""

import csv
from pathlib import Path

import numpy as np
import pytest
from catalogue import bratu_line, formula, struck_string, unit_square, x, y
from sympy import Eq, Function, cos, exp, sin

import fenpde as fp
from fenpde import Features, Grid, Problem, Random, dn, on

PUBLISHED = Path(__file__).parents[1] / "bench" / "data" / "paper_results.csv"


@pytest.mark.parametrize("points", [None, Grid(30), Random(900, boundary=60)])
@pytest.mark.parametrize(("activation", "rho"), [("cos", 3), ("cos_sin", 3), ("tanh", 0.4)])
def test_neumann_and_robin(activation, rho, points):
    u, square, exact = Function("u")(x, y), unit_square(), exp(x) * cos(y)
    problem = Problem(
        on(square, fp.laplacian(u, x, y)),
        on(square.face(x, 0) | square.face(y, 1), Eq(u, exact)),
        on(square.face(y, 0), dn(u)),
        on(square.face(x, 1), Eq(dn(u) + 2 * u, 3 * exact)),
    )
    solution = fp.solve(problem, features=Features(activation, 250, rho), points=points)
    assert formula(exact)(solution) < 1e-8


@pytest.mark.parametrize("seed", range(2))
def test_initial_velocity(seed):
    case = struck_string()
    solution = fp.solve(case.problem, features=Features("cos", 500, 10, seed), points=Grid(45))
    assert case.error(solution) < 1e-9


def test_coupled_unknowns():
    u, v, line = Function("u")(x), Function("v")(x), fp.Box({x: (0, 3)})
    problem = Problem(on(line, u.diff(x) - v, v.diff(x) + u), on(line.face(x, 0), u, v - 1))
    solution = fp.solve(problem, features=Features("sin", 50, 3), points=Grid(200))
    assert formula({u: sin(x), v: cos(x)})(solution) < 1e-11


def test_nonlinear():
    case = bratu_line()
    assert case.error(fp.solve(case.problem, features=Features("cos", 60, 8))) < 1e-10


@pytest.mark.parametrize(
    ("name", "activation"),
    [
        ("function_fit", "sin"),
        ("helmholtz", "cos"),
        ("helmholtz", "tanh"),
        ("oscillating_poisson", "cos"),
        ("nonlinear_helmholtz", "cos"),
    ],
)
def test_published_error(name, activation):
    cells = csv.DictReader(PUBLISHED.read_text().splitlines())
    cell = next(c for c in cells if (c["problem"], c["activation"]) == (name, activation))
    example = getattr(fp.gallery, name)()
    errors = []
    for seed in range(5):  # the published figure is one draw of the features
        features = Features(activation, int(cell["features"]), float(cell["rho_opt"]), seed)
        solution = fp.solve(example.problem, features=features, points=example.points)
        errors.append(example.errors(solution).maximum)
    assert np.median(errors) < 10 * float(cell["max_error"])


def test_only_an_explicit_tolerance_is_enforced():
    example, features = fp.gallery.helmholtz(), Features("cos", 300, 6)
    solution = fp.solve(example.problem, features=features)
    assert 1 / 30 < solution.error_estimate / example.errors(solution).relative_maximum < 100
    with pytest.raises(fp.AccuracyError) as caught:
        fp.solve(example.problem, features=features, tol=1e-9)
    assert caught.value.best(0.1, 0.2) == pytest.approx(solution(0.1, 0.2))


def test_too_few_points_do_not_pass_for_accuracy():
    with pytest.raises(fp.Error):
        fp.solve(
            struck_string().problem, features=Features("cos", 400, 10), points=Grid(6), tol=1e-3
        )


@pytest.mark.parametrize(
    "options",
    [
        lambda: {"features": Features("relu6", 10, 1)},
        lambda: {"features": Features("cos", 0, 1)},
        lambda: {"features": Features("cos", 2.5, 1)},
        lambda: {"features": Features("cos", 10, np.nan)},
        lambda: {"features": Features("cos", 10, -1)},
        lambda: {"features": Features("cos", 10, [1, 2, 3])},
        lambda: {"features": Features("cos", 10)},
        lambda: {"features": Features("cos", 10, 1, seed=-1)},
        lambda: {"features": Features("cos", 10**7, 1)},
        lambda: {"features": Features("cos", 10**30, 1)},
        lambda: {"features": Features("cos", 10, 1), "points": Grid(1)},
        lambda: {"features": Features("cos", 10, 1), "points": Grid(10**7)},
        lambda: {"features": Features("cos", 10, 1), "points": Random(10**14)},
        lambda: {"features": Features("cos", 10, 1), "points": Random(10, boundary=0)},
        lambda: {"features": Features("cos", 10, 1), "points": np.zeros((5, 2))},
    ],
)
def test_bad_input(options):
    with pytest.raises(fp.ProblemError):
        fp.solve(struck_string().problem, **options())
