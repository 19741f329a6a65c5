"""Nonlinear problems, with and without a guess."""

import catalogue
import numpy as np
import pytest
import sympy as sp
from catalogue import formula, t, x, y
from scipy.optimize import brentq
from sympy import Eq, Function, I, exp, log, sqrt

import fenpde as fp
from fenpde import Ball, Box, Problem, Time, dn, laplacian, on

u = Function("u")(x)
line = Box({x: (0, 1)})
slope, bend = u.diff(x), u.diff(x, 2)

# An equation on the line, and its solution for the given end values.
LINES = {
    "conductivity proportional to u": ((u * slope).diff(x), sqrt(1 + 99 * x)),
    "exponential conductivity": ((exp(u) * slope).diff(x), log(1 + 200 * x)),
    "reciprocal": (bend - 1 / u**3, sqrt(1 + x**2)),
    "logarithm": (bend - u * (4 * log(u) + 2), exp(x**2)),
    "square root": (bend - 12 * sqrt(u), (x + 0.5) ** 4),
    "catenary": (bend - 3 * sqrt(1 + slope**2), sp.cosh(3 * x - 1) / 3),
    "steady front": (bend / 10 - u * slope, -sp.tanh(5 * (x - 0.5))),
    "steep reaction": (bend - 2 * u**3, 1 / (x + 1e-3)),
    "power-law fluid": ((slope**3).diff(x) - 1, 0.75 * (x + 1) ** sp.Rational(4, 3)),
    "double layer": (bend - 400 * sp.sinh(u), 4 * sp.atanh(0.9 * exp(-20 * x))),
}


@pytest.mark.parametrize("name", LINES)
def test_without_a_guess(name):
    equation, exact = LINES[name]
    ends = [on(line.face(x, end), Eq(u, exact.subs(x, end))) for end in (0, 1)]
    assert formula(exact)(fp.solve(Problem(on(line, equation), *ends), tol=1e-8)) < 1e-8


@pytest.mark.parametrize(("guess", "bracket"), [(0, (0, 4)), (16 * x * (1 - x), (4, 20))])
def test_guess_picks_the_branch(guess, bracket):
    theta = brentq(lambda s: s - np.sqrt(2) * np.cosh(s / 4), *bracket, xtol=1e-14)
    exact = -2 * log(sp.cosh((x - 0.5) * theta / 2) / np.cosh(theta / 4))
    solution = fp.solve(catalogue.bratu_line().problem, guess={u: guess}, tol=1e-9)
    assert formula(exact)(solution) < 1e-9


@pytest.mark.parametrize("guess", [y, u])
def test_bad_guess(guess):
    with pytest.raises(fp.ProblemError):
        fp.solve(catalogue.bratu_line().problem, guess={u: guess})


def test_solution_as_a_guess():
    problem = catalogue.bratu_line().problem
    upper = fp.solve(problem, guess={u: 16 * x * (1 - x)}, tol=1e-3)
    for guess in (upper, {u: upper}):
        assert fp.solve(problem, guess=guess)(0.5) == pytest.approx(4.0914672462, rel=1e-6)


def test_buckled_column_from_a_guess():
    load = (2 * float(sp.elliptic_k(0.25))) ** 2
    problem = Problem(on(line, bend + load * sp.sin(u)), on(line.boundary, slope))
    solution = fp.solve(problem, guess={u: sp.cos(sp.pi * x)})
    assert solution(0) == pytest.approx(np.pi / 3, rel=1e-6)


def test_blasius():
    depth = Box({x: (0, 20)})
    problem = Problem(
        on(depth, u.diff(x, 3) + u * bend / 2),
        on(depth.face(x, 0), u, slope),
        on(depth.face(x, 20), slope - 1),
    )
    assert fp.solve(problem, tol=1e-9)[bend](0) == pytest.approx(0.332057336215196, abs=1e-7)


def test_radiating_wall():
    wall = Box({x: (0, 0.1)})
    problem = Problem(
        on(wall, 50 * bend + 1e5),
        on(wall.face(x, 0), dn(u)),
        on(wall.face(x, 0.1), Eq(-50 * dn(u), 5.67e-8 * (u**4 - 300**4))),
    )
    assert fp.solve(problem)(0.1) == pytest.approx((1e4 / 5.67e-8 + 300**4) ** 0.25, rel=1e-6)


def test_singular_origin():
    star = Box({x: (0, 5)})
    problem = Problem(on(star, bend + 2 / x * slope + u**5), on(star.face(x, 0), u - 1, slope))
    assert formula(1 / sqrt(1 + x**2 / 3))(fp.solve(problem, tol=1e-9)) < 1e-9


def test_liouville_on_a_disc():
    w, disc = Function("w")(x, y), Ball({x: 0, y: 0}, 0.8)
    problem = Problem(
        on(disc, laplacian(w, x, y) - 8 * exp(w)), on(disc.boundary, w + 2 * log(0.36))
    )
    assert formula(-2 * log(1 - x**2 - y**2))(fp.solve(problem)) < 1e-6


def test_complex_oscillator():
    w, span = Function("w")(t), Time(t, 0, 5)
    problem = Problem(on(span, I * w.diff(t) + abs(w) ** 2 * w), on(span.initial, w - 2 * I))
    assert formula(2 * I * exp(4 * I * t))(fp.solve(problem, tol=1e-8)) < 1e-8


def test_fisher_wave():
    w, strip = Function("w")(x, t), Box({x: (-5, 10)}) * Time(t, 0, 1)
    exact = 1 / (1 + exp(x - 5 * t)) ** 2
    problem = Problem(
        on(strip, w.diff(t) - w.diff(x, 2) - 6 * w * (1 - w)),
        on(strip.boundary | strip.initial, Eq(w, exact)),
    )
    assert formula(exact)(fp.solve(problem)) < 1e-6
