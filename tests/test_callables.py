"""Callables and interpolators as terms."""

import math

import numpy as np
import pytest
import sympy as sp
from catalogue import formula, unit_square, x, y
from scipy import interpolate
from sympy import Function

import fenpde as fp
from fenpde import Box, Problem, function, on

u, w = Function("u")(x), Function("w")(x, y)
line = Box({x: (0, 1)})
xs = np.linspace(0, 1, 9)


def string(load):
    return Problem(on(line, u.diff(x, 2) + load), on(line.boundary, u))


def in_place(s):
    s *= 6
    return s


@pytest.mark.parametrize(
    "load",
    [
        lambda s: 6 * s,
        lambda s: list(6 * s),
        in_place,
        np.vectorize(lambda s: 6 * s),
        np.polynomial.Polynomial([0, 6]),
        interpolate.CubicSpline(xs, 6 * xs),
        interpolate.PchipInterpolator(xs, 6 * xs, extrapolate=False),
        interpolate.interp1d(xs, 6 * xs),
        interpolate.make_interp_spline(xs, 6 * xs, k=1),
        interpolate.RegularGridInterpolator([xs], 6 * xs),
    ],
)
def test_source(load):
    assert formula(x - x**3)(fp.solve(string(function(load, x)), tol=1e-9)) < 1e-9


@pytest.mark.parametrize("kind", [interpolate.CubicSpline, interpolate.PchipInterpolator, "linear"])
def test_rough_table(kind, rng):
    values = rng.normal(size=9)
    table = (
        interpolate.make_interp_spline(xs, values, k=1) if kind == "linear" else kind(xs, values)
    )
    twice, at = table.antiderivative(2), rng.random(500)
    exact = twice(0) * (1 - at) + twice(1) * at - twice(at)
    assert (
        np.abs(fp.solve(string(function(table, x)))(at) - exact).max() < 1e-6 * np.abs(exact).max()
    )


@pytest.mark.parametrize("kind", ["grid", "spline", "scattered", "radial"])
def test_tables_in_two_dimensions(kind):
    nodes = np.stack(np.meshgrid(xs, xs, indexing="ij"), axis=-1)
    values, square = nodes @ [6, 12], unit_square()
    table = {
        "grid": lambda: interpolate.RegularGridInterpolator((xs, xs), values),
        "spline": lambda: interpolate.RectBivariateSpline(xs, xs, values),
        "scattered": lambda: interpolate.LinearNDInterpolator(nodes.reshape(-1, 2), values.ravel()),
        "radial": lambda: interpolate.RBFInterpolator(nodes.reshape(-1, 2), values.ravel()),
    }[kind]()
    exact = x**3 + 2 * y**3
    problem = Problem(
        on(square, fp.laplacian(w, x, y) - function(table, x, y)), on(square.boundary, w - exact)
    )
    assert formula(exact)(fp.solve(problem)) < 1e-6


@pytest.mark.parametrize(
    "k",
    [lambda s: 1 + s, interpolate.CubicSpline(xs, 1 + xs), interpolate.interp1d(xs, 1 + xs)],
)
def test_coefficient_under_a_derivative(k):
    problem = Problem(on(line, (function(k, x) * u.diff(x)).diff(x)), on(line.boundary, u - x))
    assert formula(sp.log(1 + x) / sp.log(2))(fp.solve(problem, tol=1e-8)) < 1e-8


def test_callable_of_the_unknown():
    solution = fp.solve(string(function(np.exp, u)), tol=1e-10)
    assert solution(0.5) == pytest.approx(0.14053921440047, rel=1e-10)


@pytest.mark.parametrize(
    "k",
    [
        lambda s: s / 100,
        interpolate.CubicSpline([250, 500, 900], [2.5, 5, 9]),
        interpolate.interp1d([250, 900], [2.5, 9]),
    ],
)
def test_conductivity_that_depends_on_the_temperature(k):
    problem = Problem(
        on(line, (function(k, u) * u.diff(x)).diff(x)), on(line.boundary, u - 300 - 500 * x)
    )
    assert formula(100 * sp.sqrt(9 + 55 * x))(fp.solve(problem)) < 1e-6


def test_two_callables_of_one_name_stay_apart():
    load = function(lambda s: 7 * s, x) - function(lambda s: s, x)
    assert formula(x - x**3)(fp.solve(string(load))) < 1e-6


def test_complex_callable():
    solution = fp.solve(string(function(lambda s: 6j * s, x)))
    assert solution(0.5) == pytest.approx(0.375j)


@pytest.mark.parametrize(
    "load",
    [
        math.sin,
        lambda s: s[:-1],
        lambda s: None,
        lambda s: "a",
        lambda s, r: s,
        interpolate.interp1d([0, 0.5], [0, 1]),
    ],
)
def test_bad_callable(load):
    with pytest.raises(fp.ProblemError):
        fp.solve(string(function(load, x)))


@pytest.mark.parametrize("arguments", [(3, x), (np.sin,), (np.sin, "x")])
def test_bad_arguments(arguments):
    with pytest.raises(fp.ProblemError):
        function(*arguments)
