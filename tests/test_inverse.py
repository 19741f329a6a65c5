"""Constants and fields from data."""

import numpy as np
import pytest
import sympy as sp
from catalogue import formula, t, unit_square, x, y
from scipy.optimize import curve_fit
from sympy import Eq, Function, exp, pi, sin

import fenpde as fp
from fenpde import Box, Problem, Time, dn, laplacian, measured, on

k, h = sp.symbols("k h")
u, w = Function("u")(x), Function("w")(t)
line = Box({x: (0, 1)})


def decay(values, times, sigma=None):
    span = Time(t, 0, 2)
    return Problem(
        on(span, w.diff(t) + k * w), on(span.initial, w - 1), measured(w, {t: times}, values, sigma)
    )


def test_rate_constant_far_from_its_start():
    span, ts, factor = Time(t, 0, 22000), np.linspace(0, 22000, 50), np.exp(-111000 / (8.314 * 371))
    problem = Problem(
        on(span, Eq(w.diff(t), -k * factor * w**2)),
        on(span.initial, Eq(w, 1000)),
        measured(w, {t: ts}, 1000 / (1 + 7.8e11 * factor * ts)),
    )
    found = fp.solve(problem, parameters={k: 1}, tol=1e-9).parameters[k]
    assert found == pytest.approx(7.8e8, rel=1e-8)


@pytest.mark.parametrize("start", [0, -1, 100])
def test_decay_rate_from_any_start(start):
    ts = np.linspace(0.1, 2, 9)
    solution = fp.solve(decay(np.exp(-1.7 * ts), ts), parameters={k: start})
    assert solution.parameters[k] == pytest.approx(1.7, rel=1e-6)


def test_one_datum_for_one_constant():
    assert fp.solve(decay(0.5, 1), parameters={k: 1}).parameters[k] == pytest.approx(np.log(2))


def test_constants_inside_conditions():
    xs = np.linspace(0.1, 0.9, 7)
    problem = Problem(
        on(line, u.diff(x, 2) - 4 * u),
        on(line.face(x, 0), Eq(u, k)),
        on(line.face(x, 1), Eq(-dn(u), h * u)),
        measured(u, {x: xs}, 350 * np.exp(-2 * xs)),
    )
    found = fp.solve(problem, parameters={k: 1, h: 1}, tol=1e-8).parameters
    assert [found[k], found[h]] == pytest.approx([350, 2], rel=1e-8)


def test_diffusivity_in_si_units(rng):
    heat, rod = Function("T")(x, t), Box({x: (0, 0.01)}) * Time(t, 0, 100)
    xs, ts = 0.01 * rng.random(30), 100 * rng.random(30)
    data = 293 + 20 * np.sin(100 * np.pi * xs) * np.exp(-1.4e-3 * np.pi**2 * ts)
    problem = Problem(
        on(rod, heat.diff(t) - k * heat.diff(x, 2)),
        on(rod.boundary, heat - 293),
        on(rod.initial, heat - 293 - 20 * sin(100 * pi * x)),
        measured(heat, {t: ts, x: xs}, data),
    )
    assert fp.solve(problem, parameters={k: 1e-6}).parameters[k] == pytest.approx(1.4e-7, rel=1e-6)


def test_oscillator_from_velocities_without_initial_conditions():
    span, ts = Time(t, 0, 10), np.linspace(0, 10, 60)
    exact = exp(-t / 5) * sin(3 * t + 1)
    problem = Problem(
        on(span, w.diff(t, 2) + h * w.diff(t) + k * w),
        measured(w.diff(t), {t: ts}, sp.lambdify(t, exact.diff(t))(ts)),
    )
    solution = fp.solve(problem, parameters={k: 7, h: 1})
    assert [solution.parameters[k], solution.parameters[h]] == pytest.approx([9.04, 0.4], rel=1e-6)
    assert formula({w: exact})(solution) < 1e-6


@pytest.mark.parametrize("rate", [k * h, k + h, k])
def test_undeterminable_constant_is_named(rate):
    span, ts = Time(t, 0, 2), np.linspace(0, 2, 20)
    problem = Problem(
        on(span, w.diff(t) + rate * w), on(span.initial, w - 1), measured(w, {t: ts}, np.exp(-ts))
    )
    with pytest.raises(fp.ProblemError, match=r"\b[kh]\b"):
        fp.solve(problem, parameters={k: 2, h: 3})


@pytest.mark.parametrize("given", [True, False])
def test_noisy_fit_is_the_least_squares_fit(given, rng):
    ts = np.linspace(0.05, 2, 40)
    sigma = 0.01 * (1 + 3 * ts) if given else None
    data = np.exp(-1.7 * ts) + (sigma if given else 0.02) * rng.normal(size=40)
    (best,), variance = curve_fit(
        lambda s, r: np.exp(-r * s), ts, data, [1], sigma, given, ftol=1e-15, xtol=1e-15
    )
    solution = fp.solve(decay(data, ts, sigma), parameters={k: 1})
    assert solution.parameters[k] == pytest.approx(best, rel=1e-5)
    assert solution.standard_errors[k] == pytest.approx(variance.item() ** 0.5, rel=0.05)
    assert formula({w: exp(-solution.parameters[k] * t)})(solution) < 2e-6


def test_standard_errors_cover_the_truth(rng):
    ts, covered = np.linspace(0.05, 2, 40), 0
    for _ in range(40):
        data = np.exp(-1.7 * ts) + 0.01 * rng.normal(size=40)
        solution = fp.solve(decay(data, ts), parameters={k: 1})
        covered += abs(solution.parameters[k] - 1.7) < 2 * solution.standard_errors[k]
    assert covered >= 34


def test_data_in_place_of_boundary_conditions(rng):
    v, square = Function("v")(x, y), unit_square()
    xs, ys = rng.random((2, 400))
    data = measured(v, {x: xs, y: ys}, np.exp(xs) * np.sin(ys))
    solution = fp.solve(Problem(on(square, laplacian(v, x, y)), data), tol=1e-5)
    assert formula(exp(x) * sin(y))(solution) < 1e-5


def test_constant_that_multiplies_zero_is_named():
    v, span, ts = Function("v")(t), Time(t, 0, 2), np.linspace(0, 2, 20)
    problem = Problem(
        on(span, w.diff(t) + k * w + h * v, v.diff(t) + v),
        on(span.initial, w - 1, v),
        measured(w, {t: ts}, np.exp(-ts)),
    )
    with pytest.raises(fp.IllPosedError, match=r"\bh\b"):
        fp.solve(problem, parameters={k: 2, h: 3})


def test_field_known_only_up_to_a_factor():
    q, xs = Function("q")(x), np.linspace(0, 1, 50)
    parts = (
        on(line, (q * u.diff(x)).diff(x)),
        on(line.boundary, u - x),
        measured(u, {x: xs}, np.log2(1 + xs)),
    )
    assert formula({q: 1 + x})(fp.solve(Problem(*parts, on(line.face(x, 0), q - 1)))) < 1e-6
    with pytest.raises(fp.IllPosedError):
        fp.solve(Problem(*parts), guess={q: 1})


def test_too_few_data_in_place_of_conditions():
    problem = Problem(on(line, u.diff(x, 2) + u), measured(u, {x: [0.5]}, [1]))
    with pytest.raises(fp.Error):
        fp.solve(problem)


def test_coefficient_field():
    q, rod, xs = Function("q")(x), Box({x: (-1, 1)}), np.linspace(-1, 1, 100)
    problem = Problem(
        on(rod, Eq(-u.diff(x, 2) + q * u, (pi**2 + x**2) * sin(pi * x))),
        on(rod.boundary, u),
        measured(u, {x: xs}, np.sin(np.pi * xs)),
    )
    inside = np.linspace(0.05, 0.95, 37)
    assert np.abs(fp.solve(problem)[q](inside) - inside**2).max() < 1e-5


@pytest.mark.parametrize("seed", range(2))
def test_source_from_noisy_data(seed):
    q, xs = Function("q")(x), np.linspace(0, 1, 200)
    data = np.sin(np.pi * xs) + 1e-3 * np.random.default_rng(seed).normal(size=200)
    solution = fp.solve(
        Problem(on(line, u.diff(x, 2) + q), on(line.boundary, u), measured(u, {x: xs}, data, 1e-3))
    )
    inside = np.linspace(0.1, 0.9, 37)
    assert np.abs(solution[u](inside) - np.sin(np.pi * inside)).max() < 1e-3
    assert np.abs(solution[q](inside) / np.pi**2 - np.sin(np.pi * inside)).max() < 0.05
