"""The first space follows from the data and the operator, so smooth problems take one solve."""

import numpy as np
import pytest
import sympy as sp
from catalogue import boundary_layer, dirichlet, x, y
from scipy import special
from sympy import atan, cos, exp, log, sin

import fenpde as fp
from fenpde.problem.model import Model
from fenpde.survey.forecast import Forecast

SQUARE, DISC = fp.Box({x: (-1, 1), y: (-1, 1)}), fp.Ball({x: 0, y: 0}, radius=1)


def laplace(w):
    return fp.laplacian(w, *sorted(w.free_symbols, key=str))


def forecast(problem, tol):
    model = Model(problem)
    return Forecast(model).degrees(model.lower, model.upper, tol)


@pytest.mark.parametrize("wavenumber", [5, 40, 300])
def test_degrees_follow_the_chebyshev_series(wavenumber):
    line, u = fp.Box({x: (-1, 1)}), sp.Function("u")(x)
    terms = np.flatnonzero(2 * np.abs(special.jv(np.arange(999), wavenumber)) > 1e-9).max() + 1
    (degree,) = forecast(fp.Problem(fp.on(line, u - cos(wavenumber * x + 1))), 1e-9)
    assert terms <= degree <= 1.5 * terms


def test_each_axis_has_its_own_degree():
    across, along = forecast(dirichlet(SQUARE, laplace, sin(30 * y) * cos(x)).problem, 1e-8)
    assert across < 20
    assert 45 < along < 65


@pytest.mark.parametrize(
    ("domain", "exact"),
    [
        (fp.Box({x: (-1, 2)}), atan(15 * x)),
        (SQUARE, sin(9 * x - 4 * y) * exp(y)),
        (DISC, cos(4 * x * y + y)),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_smooth_data_take_at_most_two_solves(domain, exact, seed):
    case = dirichlet(domain, laplace, exact)
    solution = fp.solve(case.problem, tol=1e-9, seed=seed)
    assert case.error(solution) < 1e-9
    assert solution.report.solves <= 2


@pytest.mark.parametrize("width", [1e-2, 1e-4, 1e-6])
def test_a_boundary_layer_takes_one_solve(width):
    case = boundary_layer(width)
    solution = fp.solve(case.problem, tol=1e-9)
    assert case.error(solution) < 1e-9
    assert solution.report.solves == 1


def test_data_may_be_undefined_outside_the_domain():
    case = dirichlet(DISC, laplace, log(1.9 - x**2 - y**2))
    assert forecast(case.problem, 1e-8) is None
    assert case.error(fp.solve(case.problem, tol=1e-8)) < 1e-8


def test_a_callable_is_never_called_outside_its_region():
    radii, u = [], sp.Function("u")(x, y)

    def source(xs, ys):
        radii.append(np.hypot(xs, ys).max())
        return np.full(xs.shape, -4.0)

    problem = fp.Problem(
        fp.on(DISC, laplace(u) - fp.function(source, x, y)), fp.on(DISC.boundary, u)
    )
    assert fp.solve(problem)(0, 0) == pytest.approx(1, abs=1e-6)
    assert max(radii) <= 1 + 1e-12
