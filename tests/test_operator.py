"""One factorisation for many inputs."""

import numpy as np
import pytest
import sympy as sp
from catalogue import formula, t, x, y
from sympy import Function, exp, pi, sin

import fenpde as fp
from fenpde import Box, Problem, on

u, g = Function("u")(x), Function("g")(x)
line = Box({x: (0, 1)})
problem = Problem(on(line, u.diff(x, 2) + g), on(line.boundary, u))


@pytest.fixture
def string():
    return fp.operator(problem, inputs=[g], tol=1e-8)


@pytest.mark.parametrize("load", [2, sp.S(2), lambda s: 2, lambda s: 2 + 0 * s])
def test_kinds_of_input(string, load):
    assert formula(x * (1 - x))(string({g: load})) < 1e-8


def test_each_member_of_a_batch_meets_the_tolerance(string):
    cases = [(1e9, 1), (1e-9, 40), (0, 1), (1, 7)]
    solutions = string({g: [size * (n * pi) ** 2 * sin(n * pi * x) for size, n in cases]})
    for (size, n), solution in zip(cases, solutions, strict=True):
        assert formula(size * sin(n * pi * x))(solution) < 1e-8


def test_refinement_leaves_earlier_solutions_alone(string):
    first = string({g: 2})
    assert formula(sin(150 * pi * x))(string({g: (150 * pi) ** 2 * sin(150 * pi * x)})) < 1e-8
    assert formula(x * (1 - x))(first) < 1e-8
    assert formula(x * (1 - x))(string({g: 2})) < 1e-8


@pytest.mark.parametrize("as_callable", [False, True])
def test_narrow_input_is_not_missed(string, as_callable):
    string({g: 2})
    load = 2 + exp(-(((x - 0.7183) / 1e-4) ** 2)) / (1e-4 * sp.sqrt(pi))
    solution = string({g: sp.lambdify(x, load) if as_callable else load})
    assert solution(0.5) == pytest.approx(0.25 + 0.5 * 0.2817, abs=4e-9)


def test_input_with_a_jump(string):
    exact = 0.18 * x - sp.Max(x - 0.4, 0) ** 2 / 2
    assert formula(exact)(string({g: sp.Heaviside(x - 0.4)})) < 1e-8


def test_boundary_input_in_its_own_argument_order():
    w, rim, disc = Function("w")(x, y), Function("rim")(y, x), fp.Ball({x: 0, y: 0}, 1)
    parts = on(disc, fp.laplacian(w, x, y)), on(disc.boundary, w - rim)
    solution = fp.operator(Problem(*parts), [rim])({rim: lambda s, r: np.exp(r) * np.sin(s)})
    assert formula(exp(x) * sin(y))(solution) < 1e-6


def test_initial_input_and_a_number():
    w, level, rod = Function("w")(x, t), sp.Symbol("level"), line * fp.Time(t, 0, 0.1)
    parts = on(rod, w.diff(t) - w.diff(x, 2)), on(rod.boundary, w - level), on(rod.initial, w - g)
    heat = fp.operator(Problem(*parts), [g, level])
    for n in (1, 4):
        solution = heat({g: n + sin(n * pi * x), level: n})
        assert formula(n + sin(n * pi * x) * exp(-((n * pi) ** 2) * t))(solution) < 1e-6


@pytest.mark.parametrize(
    "case", [{}, {u: 1}, {g: "a"}, {g: y}, {g: lambda s: s * np.nan}, {g: lambda s: s[1:]}, 3]
)
def test_bad_input_leaves_the_operator_usable(string, case):
    with pytest.raises(fp.ProblemError):
        string(case)
    assert formula(x * (1 - x))(string({g: 2})) < 1e-8


@pytest.mark.parametrize(
    ("term", "inputs"), [(g * u + 1, [g]), (u**2 + g, [g]), (1, [g]), (g, []), (g, ["g"]), (g, [x])]
)
def test_bad_operator(term, inputs):
    with pytest.raises(fp.ProblemError):
        fp.operator(Problem(on(line, u.diff(x, 2) + term), on(line.boundary, u)), inputs)
