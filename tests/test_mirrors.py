"""Symmetric problems are solved class by class. Those that only look symmetric must not be."""

import numpy as np
import pytest
import sympy as sp
from catalogue import dirichlet, formula, t, x, y, z
from sympy import Eq, cos, exp, pi, sin

import fenpde as fp
from fenpde.algebra.folding import Folded
from fenpde.problem.model import Model
from fenpde.rows.collocation import System
from fenpde.survey import survey
from fenpde.survey.symmetry import find_mirrors

u, v = sp.Function("u")(x, y), sp.Function("v")(x, y)
LOPSIDED = exp(x / 2) * sin(2 * x + 3 * y + 1)  # neither even nor odd along any axis
BOX = fp.Box({x: (0.3, 1.7), y: (-2.1, -0.9)})
DISC = fp.Ball({x: 0, y: 0}, radius=1)
HEXAGON = fp.Polygon((x, y), [(np.cos(k * np.pi / 3), np.sin(k * np.pi / 3)) for k in range(6)])


def laplace(w):
    return fp.laplacian(w, x, y)


def mirror_axes(problem):
    mirrors = find_mirrors(System(Model(problem)))
    return mirrors.axes if mirrors else ()


@pytest.fixture
def folds(monkeypatch):
    """For each factorisation of a zone with mirrors, whether it was folded."""
    outcomes, original = [], Folded.of

    def recorded(space, rows, weights):
        folded = original(space, rows, weights)
        if getattr(space.trees[0], "mirrors", None):
            outcomes.append(folded is not None)
        return folded

    monkeypatch.setattr(Folded, "of", recorded)
    return outcomes


@pytest.mark.parametrize(
    ("domain", "operator", "axes"),
    [
        (BOX, laplace, (0, 1)),
        (BOX, lambda w: laplace(w) + 3 * w.diff(x), (1,)),
        (BOX, lambda w: laplace(w) + (x - 1) * w.diff(x) - cos(y + 1.5) * w, (0, 1)),
        (BOX, lambda w: laplace(w) + w.diff(x, y), ()),
        (BOX, lambda w: laplace(w) - w**3, ()),
        (DISC - fp.Ball({x: 0.4, y: 0}, radius=0.2), laplace, (1,)),
        (DISC - fp.Ball({x: 0.4, y: 1e-9}, radius=1e-3), laplace, ()),
        (HEXAGON, lambda w: laplace(w) - w, (0, 1)),
        (fp.Polygon((x, y), [(-1, 0), (1, 0), (0, 2)]), laplace, (0,)),
        (fp.Polygon((x, y), [(-1, 0), (1, 0), (1e-8, 2)]), laplace, ()),
    ],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_mirrors_are_found_whatever_the_data(domain, operator, axes, seed, folds):
    case = dirichlet(domain, operator, LOPSIDED)
    assert mirror_axes(case.problem) == axes
    assert case.error(fp.solve(case.problem, tol=1e-10, seed=seed)) < 1e-10
    assert all(folds)
    assert bool(folds) == bool(axes)


@pytest.mark.parametrize(("right", "axes"), [(2, (0, 1)), (2 + 1e-9, (1,)), (-2, (1,))])
def test_opposite_walls_must_have_the_same_kind_of_condition(right, axes):
    left_wall, right_wall = BOX.face(x, 0.3), BOX.face(x, 1.7)
    problem = fp.Problem(
        fp.on(BOX, laplace(u - LOPSIDED)),
        fp.on(BOX.face(y, -2.1) | BOX.face(y, -0.9), u - LOPSIDED),
        fp.on(left_wall, fp.dn(u - LOPSIDED) + 2 * (u - LOPSIDED)),
        fp.on(right_wall, -5 * (fp.dn(u - LOPSIDED) + right * (u - LOPSIDED))),
    )
    assert mirror_axes(problem) == axes
    assert formula(LOPSIDED)(fp.solve(problem, tol=1e-10)) < 1e-10


def test_a_lopsided_spot_that_the_survey_misses_still_counts(folds, monkeypatch):
    spot = 300 * exp(-10000 * ((x - 1.47) ** 2 + (y + 1.32) ** 2))
    problem = fp.Problem(fp.on(BOX, laplace(u) - (spot + 1e-2) * u), fp.on(BOX.boundary, u - 1))
    assert mirror_axes(problem) == (0, 1)
    points = BOX.grid(60).points.T
    values = fp.solve(problem, tol=1e-4)(*points)
    assert not all(folds)
    monkeypatch.setattr(survey, "find_mirrors", lambda system: None)
    assert np.abs(values - fp.solve(problem, tol=1e-4)(*points)).max() < 2e-4
    assert values.min() < 0.95


def test_a_vector_changes_sign_in_its_mirror(folds):
    exact = LOPSIDED, cos(x * y + x)

    def navier(a, b):
        return [laplace(w) + 2 * (a.diff(x) + b.diff(y)).diff(c) for w, c in ((a, x), (b, y))]

    problem = fp.Problem(
        fp.on(BOX, *map(Eq, navier(u, v), navier(*exact))),
        fp.on(BOX.boundary, u - exact[0], v - exact[1]),
    )
    solution, points = fp.solve(problem, tol=1e-9), BOX.grid(17).points.T
    for unknown, truth in zip((u, v), exact, strict=True):
        expected = sp.lambdify((x, y), truth)(*points)
        assert np.abs(solution[unknown](*points) - expected).max() < 1e-9 * np.abs(expected).max()
    assert folds
    assert all(folds)


def test_corner_features_fold_too(folds):
    square = fp.Box({x: (0.1, 2.1), y: (3, 5)})
    problem = fp.Problem(fp.on(square, laplace(u) + 1), fp.on(square.boundary, u))
    assert fp.solve(problem, tol=1e-11)(1.1, 4) == pytest.approx(0.294685413126, abs=3e-12)
    assert len(folds) > 1
    assert all(folds)


def test_a_cube_has_three_mirrors(folds):
    cube, exact = fp.Box({x: (0, 1), y: (0, 1), z: (1, 2)}), LOPSIDED * cos(z + y * z)
    case = dirichlet(cube, lambda w: fp.laplacian(w, x, y, z), exact)
    assert mirror_axes(case.problem) == (0, 1, 2)
    assert case.error(fp.solve(case.problem, tol=1e-9)) < 1e-9
    assert all(folds)


def test_time_windows_fold_in_space(folds):
    w, domain = sp.Function("w")(x, t), fp.Box({x: (0, 1)}) * fp.Time(t, 0, 60)
    exact = sin(pi * x) * cos(pi * t) + sin(2 * pi * x) * cos(2 * pi * t)
    problem = fp.Problem(
        fp.on(domain, w.diff(t, 2) - w.diff(x, 2)),
        fp.on(domain.boundary, w),
        fp.on(domain.initial, w - exact.subs(t, 0), w.diff(t)),
    )
    solution = fp.solve(problem, tol=1e-8)
    assert solution.report.windows > 1
    assert formula(exact)(solution) < 1e-8
    assert all(folds)


def test_a_resonance_is_seen_in_a_class_that_the_source_does_not_excite():
    square = fp.Box({x: (0, 1), y: (0, 1)})
    problem = fp.Problem(fp.on(square, laplace(u) + 8 * pi**2 * u - 1), fp.on(square.boundary, u))
    with pytest.raises(fp.IllPosedError, match="resonant"):
        fp.solve(problem)
