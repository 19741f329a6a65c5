"""Eigenvalues and modes."""

import contextlib

import catalogue
import numpy as np
import pytest
import sympy as sp
from catalogue import unit_square, x, y
from scipy import special
from scipy.optimize import brentq
from sympy import Eq, Function, I

import fenpde as fp
from fenpde import Ball, Box, Problem, dn, laplacian, on

lam = sp.Symbol("lam")
u, w = Function("u")(x), Function("w")(x, y)
line = Box({x: (0, 1)})
string = Problem(on(line, Eq(-u.diff(x, 2), lam * u)), on(line.boundary, u))


def drum(domain, condition=w):
    return Problem(on(domain, Eq(-laplacian(w, x, y), lam * w)), on(domain.boundary, condition))


def check(problem, exact, near=0, **options):
    exact = np.asarray(exact)
    found = fp.eigen(problem, lam, count=len(exact), near=near, **options)
    assert found.values == pytest.approx(exact, rel=1e-6, abs=1e-6 * (0 in exact))
    return found


@pytest.mark.parametrize("near", [0, -1e4, 4 * np.pi**2, 1e5])
def test_nearest_first(near):
    exact = (np.pi * np.arange(1, 200)) ** 2
    check(string, exact[np.argsort(np.abs(exact - near))[:5]], near)


def test_many_values():
    check(string, (np.pi * np.arange(1, 41)) ** 2)


@pytest.mark.parametrize("seed", range(2))
def test_multiplicities_on_a_square(seed):
    check(drum(unit_square()), np.pi**2 * np.array([50, 50, 50, 52, 52]), 495, seed=seed)


def test_zero_eigenvalue():
    check(drum(unit_square(), dn(w)), np.pi**2 * np.array([0, 1, 1, 2, 4, 4]))


def test_disc_modes_are_orthonormal():
    disc = Ball({x: 0, y: 0}, 1)
    found = check(drum(disc), [special.jn_zeros(n, 1)[0] ** 2 for n in (0, 1, 1, 2, 2)])
    for mode in found.modes:
        assert mode.integral(w**2, disc) == pytest.approx(1, abs=1e-5)
    assert abs(found.modes[1].integral(w * fp.function(found.modes[2], x, y), disc)) < 1e-5


def test_l_shape():
    check(drum(catalogue.l_shape()), [9.639723844022, 15.197251926454, 2 * np.pi**2])


def test_modes_of_a_string():
    xs = np.linspace(0, 1, 77)
    for n, mode in enumerate(fp.eigen(string, lam, count=3).modes, start=1):
        assert np.abs(np.abs(mode(xs)) - 2**0.5 * np.abs(np.sin(n * np.pi * xs))).max() < 2e-6


def test_complex_pairs_of_a_real_problem():
    ring = Box({x: (0, 2 * sp.pi)}, periodic=[x])
    problem = Problem(on(ring, Eq(3 * u.diff(x) - u.diff(x, 2), lam * u)))
    values = fp.eigen(problem, lam, count=5).values
    assert values[np.argsort(values.imag)] == pytest.approx(
        [4 - 6j, 1 - 3j, 0, 1 + 3j, 4 + 6j], abs=1e-5
    )


def check_drift(drift):
    problem = Problem(on(line, drift * u.diff(x) - u.diff(x, 2) - lam * u), on(line.boundary, u))
    check(problem, drift**2 / 4 + (np.pi * np.arange(1, 5)) ** 2)


@pytest.mark.parametrize("drift", [5, 20])
def test_non_normal_operator(drift):
    check_drift(drift)


@pytest.mark.parametrize("drift", [30, 60])
def test_ill_conditioned_values_are_right_or_refused(drift):
    with contextlib.suppress(fp.AccuracyError):
        check_drift(drift)


def test_orr_sommerfeld():
    channel, vorticity = Box({x: (-1, 1)}), u.diff(x, 2) - u
    equation = Eq(
        (vorticity.diff(x, 2) - vorticity) / (10000 * I), (1 - x**2 - lam) * vorticity + 2 * u
    )
    problem = Problem(on(channel, equation), on(channel.boundary, u, u.diff(x)))
    check(problem, [0.23752649 + 0.00373967j], 0.24)


def test_eigenvalue_only_in_the_condition():
    disc = Ball({x: 0, y: 0}, 2)
    problem = Problem(on(disc, laplacian(w, x, y)), on(disc.boundary, Eq(dn(w), lam * w)))
    check(problem, [0, 0.5, 0.5, 1, 1])


def test_rod_with_a_tip_mass():
    problem = Problem(
        on(line, u.diff(x, 2) + lam * u),
        on(line.face(x, 0), u),
        on(line.face(x, 1), u.diff(x) - 2 * lam * u),
    )
    roots = [brentq(lambda s: 2 * s * np.tan(s) - 1, n * np.pi, n * np.pi + 1.5) for n in range(4)]
    check(problem, np.square(roots))


def test_hydrogen():
    radius = Box({x: (0, 120)})
    problem = Problem(on(radius, -u.diff(x, 2) / 2 - u / x - lam * u), on(radius.boundary, u))
    check(problem, -0.5 / np.arange(1, 4) ** 2, -1)


def test_legendre_needs_no_conditions():
    problem = Problem(on(Box({x: (-1, 1)}), ((1 - x**2) * u.diff(x)).diff(x) + lam * u))
    check(problem, [0, 2, 6, 12])


def test_narrow_well_is_not_missed():
    span, well = Box({x: (-10, 10)}), 2e4 / sp.cosh(100 * (x - 1.234)) ** 2
    problem = Problem(on(span, -u.diff(x, 2) - well * u - lam * u), on(span.boundary, u))
    check(problem, [-1e4], -9e3)


def test_coupled_unknowns():
    v = Function("v")(x)
    problem = Problem(
        on(line, u.diff(x, 2) + lam * u - 1e6 * v, v.diff(x, 2) + lam * v - 1e-6 * u),
        on(line.boundary, u, v),
    )
    check(problem, np.pi**2 * np.array([1, 1, 4, 4]) + [-1, 1, -1, 1])


def test_free_beam():
    problem = Problem(
        on(line, u.diff(x, 4) - lam * u), on(line.boundary, u.diff(x, 2), u.diff(x, 3))
    )
    values, first = fp.eigen(problem, lam, count=4).values, 4.730040744862704**4
    # A zero value is judged on the scale of its neighbours.
    assert values / first == pytest.approx([0, 0, 1, 7.853204624095838**4 / first], 1e-6, 1e-6)


@pytest.mark.parametrize("term", [lam * u + 1, lam * u**2, lam**2 * u, u])
def test_not_an_eigenproblem(term):
    with pytest.raises(fp.ProblemError):
        fp.eigen(Problem(on(line, u.diff(x, 2) + term), on(line.boundary, u)), lam)


def test_coefficient_that_is_zero_on_the_whole_domain():
    equation = u.diff(x, 2) + lam * sp.Heaviside(x - 2) * u
    with pytest.raises(fp.ProblemError, match="coefficient of lam is zero"):
        fp.eigen(Problem(on(line, equation), on(line.boundary, u)), lam)


def test_missing_condition():
    with pytest.raises(fp.Error):
        fp.eigen(Problem(string.parts[0], on(line.face(x, 0), u)), lam, time_limit=3)


@pytest.mark.parametrize(
    "options",
    [
        {"count": 0},
        {"count": 2.5},
        {"count": 10**9},
        {"near": np.nan},
        {"near": [1, 2]},
        {"near": "a"},
        {"tol": 0},
        {"seed": -1},
    ],
    ids=str,
)
def test_bad_options(options):
    with pytest.raises(fp.ProblemError):
        fp.eigen(string, lam, **options)
