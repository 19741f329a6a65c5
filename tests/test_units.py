"""Rescaling or shifting a coordinate, an unknown or an equation changes nothing."""

import numpy as np
import pytest
import sympy as sp
from catalogue import formula, t, unit_square, x, y
from sympy import Eq, Function, cos, exp, pi, sin

import fenpde as fp
from fenpde import Box, Problem, Time, dn, laplacian, on

# A length, the size of the unknown, a factor on the equation, and a shift in lengths.
UNITS = [(1e-9, 1e9, 1e-9, 0), (1e9, 1e-9, 1e9, -3), (1e-9, 1e-9, 1e9, 1000), (1e6, 1e9, 1, 1)]
units = pytest.mark.parametrize(("length", "size", "weight", "shift"), UNITS)


@units
def test_robin_problem_on_a_disc(length, size, weight, shift):
    u, disc = Function("u")(x, y), fp.Ball({x: shift * length, y: 0}, length)
    exact = size * (x / length - shift) * y / length
    problem = Problem(
        on(disc, weight * laplacian(u, x, y)),
        on(disc.boundary, Eq(length * dn(u) + 3 * u, 5 * exact)),
    )
    assert formula(exact)(fp.solve(problem, tol=1e-8)) < 1e-8


@units
def test_coupled_unknowns_of_different_sizes(length, size, weight, shift):
    u, v, s = Function("u")(x), Function("v")(x), x / length - shift
    line = Box({x: (shift * length, (shift + 1) * length)})
    exact = {u: size * sin(5 * s), v: cos(5 * s) / size}
    problem = Problem(
        on(line, weight * (length * u.diff(x) - 5 * size**2 * v)),
        on(line, length * v.diff(x) + 5 * u / size**2),
        on(line.face(x, shift * length), Eq(u, 0)),
        on(line.face(x, (shift + 1) * length), Eq(v, np.cos(5) / size)),
    )
    assert formula(exact)(fp.solve(problem, tol=1e-8)) < 1e-8


@units
def test_nonlinear_boundary_value_problem(length, size, weight, shift):
    u, s = Function("u")(x), x / length - shift
    line, exact = Box({x: (shift * length, (shift + 1) * length)}), size * 4 / (1 + s) ** 2
    problem = Problem(
        on(line, weight * (length**2 * u.diff(x, 2) - 1.5 * u**2 / size)),
        on(line.boundary, Eq(u, size * (4 - 3 * s))),
    )
    assert formula(exact)(fp.solve(problem, tol=1e-8)) < 1e-8


@units
def test_nonlinear_system_in_time(length, size, weight, shift):
    a, b, s = Function("a")(t), Function("b")(t), t / length - shift
    span = Time(t, shift * length, (shift + 1) * length)
    problem = Problem(
        on(span, weight * (length * a.diff(t) + 9 * a**2 / size), length * b.diff(t) - a / size**2),
        on(span.initial, Eq(a, size), Eq(b, 0)),
    )
    exact = {a: size / (1 + 9 * s), b: sp.log(1 + 9 * s) / 9 / size}
    assert formula(exact)(fp.solve(problem, tol=1e-8)) < 1e-8


@units
def test_wave_with_opposite_units_of_space_and_time(length, size, weight, shift):
    u, s, age = Function("u")(t, x), x / length - shift, t * length
    string = Box({x: (shift * length, (shift + 1) * length)}) * Time(t, 0, 1 / length)
    problem = Problem(
        on(string, weight * (u.diff(t, 2) - length**4 * u.diff(x, 2))),
        on(string.boundary, dn(u)),
        on(string.initial, u, Eq(u.diff(t), size * length * 2 * pi * cos(2 * pi * s))),
    )
    assert formula(size * cos(2 * pi * s) * sin(2 * pi * age))(fp.solve(problem)) < 1e-6


@units
def test_eigenvalues(length, size, weight, shift):
    u, value = Function("u")(x), sp.Symbol("value")
    line = Box({x: (shift * length, (shift + 1) * length)})
    problem = Problem(on(line, weight * (u.diff(x, 2) + size * value * u)), on(line.boundary, u))
    exact = (np.arange(1, 5) * np.pi / length) ** 2 / size
    assert np.abs(fp.eigen(problem, value, count=4).values / exact - 1).max() < 1e-6


@pytest.mark.parametrize("offset", [1e3, 1e9])
def test_shifted_unknown(offset):
    u, line = Function("u")(x), Box({x: (0, 1)})
    problem = Problem(on(line, u.diff(x, 2) + exp(u - offset)), on(line.boundary, Eq(u, offset)))
    assert abs(fp.solve(problem, tol=1e-12)(0.5) - offset - 0.14053921440047) < 1e-12 * offset


def test_time_counted_from_a_distant_epoch():
    u, span = Function("u")(t), Time(t, 1e9, 1e9 + 10)
    solution = fp.solve(Problem(on(span, u.diff(t, 2) + u), on(span.initial, u, u.diff(t) - 1)))
    ts = 1e9 + np.linspace(0, 10, 99)
    assert np.abs(solution(ts) - np.sin(ts - 1e9)).max() < 1e-6


@pytest.mark.parametrize("power", [1, 3])
def test_zero_solution(power):
    u, square = Function("u")(x, y), unit_square()
    solution = fp.solve(Problem(on(square, laplacian(u, x, y) - u**power), on(square.boundary, u)))
    assert solution(0.3, 0.6) == 0
    assert solution.error_estimate <= 1e-6


def test_one_unknown_of_a_system_is_zero():
    u, v, line = Function("u")(x), Function("v")(x), Box({x: (0, 1)})
    problem = Problem(
        on(line, u.diff(x, 2) + v - u, v.diff(x, 2) + u - exp(x)),
        on(line.boundary, u - exp(x), v),
    )
    assert formula({u: exp(x), v: 0 * x})(fp.solve(problem)) < 1e-6
