"""Long spans, stiff equations and abrupt starts."""

import catalogue
import numpy as np
import pytest
import sympy as sp
from catalogue import formula, t, x
from scipy import special
from scipy.integrate import solve_ivp
from sympy import Function, cos, exp, pi, sin

import fenpde as fp
from fenpde import Box, Problem, Time, dn, on

a, b, c = (Function(name)(t) for name in "abc")
u = Function("u")(x, t)

ODES = {
    "predators": ([a * (1.5 - b), b * (a - 3)], [10, 5], 15),
    "pendulum": ([b, -sin(a)], [3, 0], 40),
    "stiff relaxation": ([-1e6 * (a - cos(t))], [0], 10),
    "robertson": (
        [1e4 * b * c - 0.04 * a, 0.04 * a - 1e4 * b * c - 3e7 * b**2, 3e7 * b**2],
        [1, 0, 0],
        1e3,
    ),
    "epidemic": ([-3e-7 * a * b, 3e-7 * a * b - 0.1 * b], [1e6, 1], 200),
    "flame": ([a**2 - a**3], [1e-3], 2000),
    "logistic from a trace": ([a * (1 - a)], [1e-8], 40),
    "dip and recovery": ([(t - 6) * a], [1], 12),
    "late pulse": ([exp(-(((t - 70) / 0.05) ** 2)) - a / 100], [1], 100),
    "drag": ([-9.81 - 0.1 * a * abs(a)], [30], 10),
}


@pytest.mark.parametrize("name", ODES)
def test_against_scipy(name):
    rates, start, end = ODES[name]
    unknowns, span = [a, b, c][: len(start)], Time(t, 0, end)
    problem = Problem(
        on(span, [w.diff(t) - rate for w, rate in zip(unknowns, rates, strict=True)]),
        on(span.initial, sp.Matrix(unknowns) - sp.Matrix(start)),
    )
    solution, rate = fp.solve(problem), sp.lambdify((t, unknowns), rates)
    run = solve_ivp(rate, (0, end), start, "LSODA", rtol=1e-12, atol=1e-22, max_step=end / 2000)
    for unknown, exact in zip(unknowns, run.y, strict=True):
        assert np.abs(solution[unknown](run.t) - exact).max() < 1e-6 * np.abs(exact).max()


def test_many_periods():
    span = Time(t, -5, 600)
    problem = Problem(on(span, a.diff(t, 2) + 4 * a), on(span.initial, a, a.diff(t) - 2))
    assert formula(sin(2 * t + 10))(fp.solve(problem, tol=1e-8)) < 1e-8


def test_exponential_growth():
    span = Time(t, 0, 2)
    problem = Problem(on(span, a.diff(t) - 30 * a), on(span.initial, a - 1))
    assert formula(exp(30 * t))(fp.solve(problem, tol=1e-9)) < 1e-9


def test_deep_dip_is_followed_or_refused():
    span = Time(t, 0, 20)
    try:
        solution = fp.solve(Problem(on(span, a.diff(t) - (t - 10) * a), on(span.initial, a - 1)))
    except fp.AccuracyError:
        return
    assert formula(exp(t**2 / 2 - 10 * t))(solution) < 1e-6


def test_algebraic_constraint():
    span = Time(t, 0, 30)
    problem = Problem(on(span, a.diff(t) - b, a + b - cos(t) - sin(t)), on(span.initial, a))
    assert formula({a: sin(t), b: cos(t)})(fp.solve(problem)) < 1e-6


def test_condition_at_the_final_time():
    span = Time(t, 0, 3)
    problem = Problem(on(span, a.diff(t) - a), on(fp.Points({t: 3}), a - 1))
    assert formula(exp(t - 3))(fp.solve(problem)) < 1e-6


def test_advection_over_many_laps():
    ring = Box({x: (0, 1)}, periodic=[x]) * Time(t, 0, 5)
    problem = Problem(on(ring, u.diff(t) - 3 * u.diff(x)), on(ring.initial, u - sin(2 * pi * x)))
    assert formula(sin(2 * pi * (x + 3 * t)))(fp.solve(problem)) < 1e-6


def test_quenched_slab():
    slab = Box({x: (0, 0.05)}) * Time(t, 0, 300)
    problem = Problem(
        on(slab, u.diff(t) - 1e-5 * u.diff(x, 2)),
        on(slab.face(x, 0), u - 300),
        on(slab.face(x, 0.05), dn(u)),
        on(slab.initial, u - 1100),
    )
    xs, ts = np.geomspace(1e-4, 0.05, 30)[:, None], np.geomspace(1e-3, 300, 30)
    images = sum(
        (-1) ** n * special.erfc(distance / np.sqrt(4e-5 * ts))
        for n in range(12)
        for distance in (0.1 * n + xs, 0.1 * (n + 1) - xs)
    )
    assert np.abs(fp.solve(problem, tol=1e-5)(xs, ts) - 1100 + 800 * images).max() < 1e-5 * 1100


def test_steel_rod():
    case = catalogue.steel_rod()
    assert case.error(fp.solve(case.problem)) < 1e-6


def test_blow_up_is_refused():
    span = Time(t, 0, 2)
    with pytest.raises(fp.Error):
        fp.solve(Problem(on(span, a.diff(t) - a**2), on(span.initial, a - 1)))


def test_shock_is_refused():
    ring = Box({x: (-1, 1)}, periodic=[x]) * Time(t, 0, 1)
    problem = Problem(on(ring, u.diff(t) + u * u.diff(x)), on(ring.initial, u + sin(pi * x)))
    with pytest.raises(fp.Error):
        fp.solve(problem, tol=1e-3, time_limit=3)
