"""Problems with no single answer are refused with the cause, and their neighbours are solved."""

import catalogue
import pytest
from catalogue import formula, t, unit_square, x, y
from scipy import special
from sympy import Function, cos, pi, sin

import fenpde as fp
from fenpde import Ball, Box, Points, Problem, Time, dn, on

u, v, w = Function("u")(x, y), Function("v")(x, t), Function("w")(x)
square, line, disc = unit_square(), Box({x: (0, 1)}), Ball({x: 0, y: 0}, 1)
rod, ring = line * Time(t, 0, 1), disc - Ball({x: 0.3, y: 0}, 0.01)
laplace, heat, wave = fp.laplacian(u, x, y), v.diff(t) - v.diff(x, 2), v.diff(t, 2) - v.diff(x, 2)
three_sides = square.face(x, 0) | square.face(x, 1) | square.face(y, 0)
start = on(rod.initial, v - sin(pi * x))

REFUSED = {
    "bare side": ("not unique.*y = 1", on(square, laplace + 1), on(three_sides, u)),
    "bare hole": ("not unique", on(ring, laplace + 1), on(ring.boundary_of(disc), u)),
    "bare end": ("not unique", on(line, w.diff(x, 2) - 1), on(line.face(x, 0), w)),
    "bare end in time": ("not unique.*x = 1", on(rod, heat), on(rod.face(x, 0), v), start),
    "no inflow": ("not unique", on(rod, v.diff(t) + v.diff(x)), start),
    "no initial value": ("not unique.*initial", on(rod, heat), on(rod.boundary, v)),
    "no initial velocity": ("not unique.*initial", on(rod, wave), on(rod.boundary, v), start),
    "plate with one condition": (
        "not unique",
        on(square, fp.laplacian(laplace, x, y) - 1),
        on(square.boundary, u),
    ),
    "unbalanced source": ("incompatible", on(square, laplace + 1), on(square.boundary, dn(u))),
    "unbalanced and pinned": (
        "incompatible",
        on(square, laplace + 1),
        on(square.boundary, dn(u)),
        on(Points({x: 0.5, y: 0.5}), u),
    ),
    "pure Neumann": (
        "not unique.*Pin",
        on(square, laplace + cos(pi * x)),
        on(square.boundary, dn(u)),
    ),
    "pure Neumann on a disc": ("not unique.*Pin", on(disc, laplace + x), on(disc.boundary, dn(u))),
    "resonant": ("resonant", on(square, laplace + 2 * pi**2 * u - 1), on(square.boundary, u)),
    "resonant disc": (
        "resonant",
        on(disc, laplace + special.jn_zeros(2, 1)[0] ** 2 * u - 1),
        on(disc.boundary, u),
    ),
    "resonant high mode": (
        "resonant",
        on(line, w.diff(x, 2) + (20 * pi) ** 2 * w - 1),
        on(line.boundary, w),
    ),
    "too many conditions": ("incompatible", on(line, w.diff(x)), on(line.boundary, w - x)),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name):
    message, *parts = REFUSED[name]
    with pytest.raises(fp.IllPosedError, match=message):
        fp.solve(Problem(*parts))


def test_past_the_fold():
    with pytest.raises(fp.Error, match="found no solution"):
        fp.solve(catalogue.bratu_square(7).problem)


def test_pinned_neumann_problem_is_solved():
    problem = Problem(
        on(square, laplace + pi**2 * cos(pi * x)),
        on(square.boundary, dn(u)),
        on(Points({x: 0.5, y: 0.2}), u),
    )
    assert formula(cos(pi * x))(fp.solve(problem, tol=1e-9)) < 1e-9


def test_near_resonance_is_solved():
    source = sin(pi * x) * sin(pi * y)
    problem = Problem(on(square, laplace + (2 * pi**2 + 1e-4) * u - source), on(square.boundary, u))
    assert formula(1e4 * source)(fp.solve(problem)) < 1e-6


def test_nearly_insulated_wall_is_solved():
    problem = Problem(on(disc, laplace + 4), on(disc.boundary, dn(u) + 1e-6 * u))
    assert formula(2e6 + 1 - x**2 - y**2)(fp.solve(problem)) < 1e-6
