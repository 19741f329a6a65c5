"""Stating a problem, and bad input to `solve`."""

import numpy as np
import pytest
import sympy as sp
from catalogue import formula, t, unit_square, x, y
from sympy import Eq, Function

import fenpde as fp
from fenpde import Box, Points, Problem, dn, measured, on

k = sp.Symbol("k")
u = Function("u")(x)
line = Box({x: (0, 1)})
ends = on(line.boundary, Eq(u, 0))
good = Problem(on(line, Eq(u.diff(x, 2), -2)), ends)


@pytest.mark.parametrize("features", [None, fp.Features("cos", 30, 2)])
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (sp.sqrt(x - 0.5), "sqrt"),
        (fp.function(lambda s: np.where(s > 0.7, np.nan, s), x), "finite|NaN"),
        (k, r"\bk\b"),
        (y, r"\by\b"),
        (sp.oo * x, "oo"),
        (sp.nan, "nan|NaN"),
        (sp.zoo * x, "zoo"),
        (dn(u), "normal|dn"),
        (u.subs(x, 0.5), "u"),
        (u.subs(x, 2 * x), "u"),
        (sp.Integral(u, (x, 0, 1)), "Integral"),
        (Function("u")(x, y), "u"),
    ],
    ids=str,
)
def test_bad_source(source, cause, features):
    with pytest.raises(fp.ProblemError, match=cause):
        equation = Eq(u.diff(x, 2), source, evaluate=False)
        fp.solve(Problem(on(line, equation), ends), features=features)


@pytest.mark.parametrize(
    "equation", [Eq(u, u), Eq(u + 1, u), u == 0, u > 0, "u = 0", None, []], ids=str
)
def test_bad_equation(equation):
    with pytest.raises(fp.ProblemError, match="equation"):
        on(line, equation)


def test_empty_region():
    w, square = Function("w")(x, y), unit_square()
    with pytest.raises(fp.ProblemError, match="empty"):
        nowhere = square.boundary.where(x > 2)
        fp.solve(Problem(on(square, fp.laplacian(w, x, y)), on(square.boundary, w), on(nowhere, w)))


@pytest.mark.parametrize(
    "build",
    [
        lambda: Problem(),
        lambda: Problem(Eq(u, 0)),
        lambda: on((0, 1), u),
        lambda: fp.solve(None),
        lambda: fp.solve(Problem(on(line, x - 1))),
        lambda: fp.solve(Problem(*good.parts, on(Points({x: 3}), u))),
        lambda: fp.solve(Problem(*good.parts, on(Points({t: 0}), u))),
        lambda: fp.solve(Problem(*good.parts, measured(u, {x: [2.0]}, [1]))),
        lambda: fp.solve(Problem(ends)),
        lambda: measured(u, {x: [0, 1]}, [1]),
        lambda: measured(u, {x: [0, 1]}, [1, np.nan]),
        lambda: measured(u, {x: [0, np.inf]}, [1, 2]),
        lambda: measured(u, {x: [0, 1]}, [1, 2], sigma=0),
        lambda: measured(u, {x: [0, 1]}, [1, 2], sigma=[1, 2, 3]),
        lambda: measured(u, {x: [0, 1], y: [0, 1, 2]}, [1, 2]),
        lambda: measured(u, {x: []}, []),
        lambda: measured(u, [0, 1], [1, 2]),
        lambda: measured("u", {x: [0]}, [1]),
    ],
)
def test_malformed_problem(build):
    with pytest.raises(fp.ProblemError):
        build()


@pytest.mark.parametrize(
    "options",
    [
        *[{"tol": tol} for tol in (0, -1, 1, np.nan, np.inf, "small", [1e-3, 1e-4], 1j)],
        *[{"seed": seed} for seed in (-1, 0.5, None)],
        *[{"guess": guess} for guess in (3, {k: 1}, {u: "a"}, {u: np.ones(3)})],
        *[{"parameters": given} for given in ([k], {"k": 1}, {k: np.nan}, {k: 1}, {x: 1})],
        {"time_limit": 0},
        {"memory_limit": -1},
        {"points": fp.Grid(10)},
        {"features": 100},
    ],
    ids=str,
)
def test_bad_options(options):
    with pytest.raises(fp.ProblemError):
        fp.solve(good, **options)


@pytest.mark.parametrize(
    "equation",
    [
        u.diff(x, 2) + 2,
        Eq(-2, u.diff(x, 2)),
        [Eq(sp.Derivative(u + x**2, x, x), 0)],
        Eq(sp.Matrix([u.diff(x, 2)]), sp.Matrix([-2])),
        Eq((u.diff(x, 2) + 2) / (1 + x), np.float32(0)),
        u.diff(x, 2) + sp.Sum(k, (k, 1, 3)) / 3,
        u.diff(x, 2) + sp.Integral(4 * k, (k, 0, 1)),
    ],
    ids=str,
)
def test_spellings(equation):
    assert formula(x * (1 - x))(fp.solve(Problem(ends, on(line, equation)))) < 1e-6


@pytest.mark.parametrize("kind", ["list", "int", "float32", "read-only", "strided", "pandas"])
def test_data_of_any_type_are_left_alone(kind):
    convert = {
        "list": list,
        "int": np.array,
        "float32": np.float32,
        "read-only": lambda values: np.broadcast_to(np.float64(values), 3),
        "strided": lambda values: np.repeat(np.float64(values), 2)[::2],
        "pandas": lambda values: pytest.importorskip("pandas").Series(values, index=[7, 5, 6]),
    }[kind]
    xs, values, rod = convert([3, 1, 2]), convert([9, 1, 4]), Box({x: (0, 4)})
    problem = Problem(on(rod, u.diff(x, 2) - k), measured(u, {x: xs}, values))
    solution = fp.solve(problem, parameters={k: 1})
    assert solution(xs) == pytest.approx([9, 1, 4], abs=2e-5)
    assert (list(xs), list(values)) == ([3, 1, 2], [9, 1, 4])


def test_problem_keeps_its_own_copy_of_data():
    xs, values = np.array([0.0, 1.0]), np.array([1.0, 3.0])
    problem = Problem(on(line, u.diff(x, 2)), measured(u, {x: xs}, values))
    xs[:], values[:] = 0.5, 0
    assert fp.solve(problem)(0.5) == pytest.approx(2)


def test_problem_is_immutable():
    with pytest.raises(AttributeError):
        good.parts = ()
