"""Layers, peaks, narrow sources and materials."""

import catalogue
import numpy as np
import pytest
import sympy as sp
from catalogue import formula, t, unit_square, x, y
from scipy import special
from sympy import Eq, Function, Piecewise, exp

import fenpde as fp
from fenpde import Ball, Box, Problem, Time, dn, laplacian, on

u = Function("u")(x)
line = Box({x: (0, 1)})
CROWDED = np.r_[np.geomspace(1e-10, 1, 400), 1 - np.geomspace(1e-10, 1, 400)]


@pytest.mark.parametrize("width", [1e-2, 1e-4, 1e-6])
def test_boundary_layer(width):
    case = catalogue.boundary_layer(width)
    assert case.error(fp.solve(case.problem, tol=1e-9)) < 1e-9


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("width", [1e-3, 1e-7])
def test_reaction_layers_at_both_ends(width, seed):
    problem = Problem(on(line, Eq(u - width**2 * u.diff(x, 2), 1)), on(line.boundary, u))
    exact = 1 - np.exp(-CROWDED / width) - np.exp((CROWDED - 1) / width)
    assert np.abs(fp.solve(problem, seed=seed)(CROWDED) - exact).max() < 1e-6


@pytest.mark.parametrize("width", [1e-2, 1e-4])
def test_layer_at_a_turning_point(width):
    problem = Problem(
        on(line, width**2 * u.diff(x, 2) + 2 * (x - 0.37) * u.diff(x)),
        on(line.boundary, Eq(u, 2 * x - 1)),
    )
    xs = np.r_[CROWDED, 0.37 + width * np.linspace(-5, 5, 101)]
    assert np.abs(fp.solve(problem)(xs) - special.erf((xs - 0.37) / width)).max() < 1e-6


@pytest.mark.parametrize("width", [1e-3, 1e-6])
@pytest.mark.parametrize(
    "shape", [lambda s: exp(-(s**2)) / sp.sqrt(sp.pi), lambda s: 0.5 / sp.cosh(s) ** 2]
)
def test_narrow_source_is_not_missed(shape, width):
    source = shape((x - 0.7183) / width) / width
    solution = fp.solve(Problem(on(line, u.diff(x, 2) + source + 2), on(line.boundary, u)))
    assert solution(0.5) == pytest.approx(0.25 + 0.5 * 0.2817, abs=4e-7)


def test_narrow_absorber_is_not_missed():
    well = exp(-(((x - 0.4321) / 1e-5) ** 2)) / (1e-5 * sp.sqrt(sp.pi))
    solution = fp.solve(Problem(on(line, u.diff(x, 2) - well * u), on(line.boundary, u - 1)))
    assert solution(0.4321) == pytest.approx(1 / (1 + 0.4321 * 0.5679), abs=1e-4)


def test_narrow_bump_in_boundary_data():
    w, disc = Function("w")(x, y), Ball({x: 0, y: 0}, 1)
    bump = exp(-((x - 0.6) ** 2 + (y - 0.8) ** 2) / 0.003**2)
    problem = Problem(on(disc, laplacian(w, x, y)), on(disc.boundary, Eq(w, 1 + bump)))
    assert fp.solve(problem, tol=1e-4)(0, 0) == pytest.approx(
        1 + special.i0e(2 / 0.003**2), abs=2e-4
    )


def test_narrow_window_in_a_round_wall():
    w, disc = Function("w")(x, y), Ball({x: 0, y: 0}, 1)
    window = Piecewise((1e4, (abs(y - 0.6) < 4e-5) & (x > 0)), (0, True))
    problem = Problem(on(disc, laplacian(w, x, y)), on(disc.boundary, Eq(dn(w) + w, 1 + window)))
    try:
        solution = fp.solve(problem, tol=1e-4, time_limit=3)
    except fp.AccuracyError:
        return
    assert solution(0, 0) == pytest.approx(1 + 1 / (2 * np.pi), abs=1e-3)


def test_conductivity_that_nearly_vanishes():
    k = 1e-8 + (x - 0.4) ** 2
    solution = fp.solve(Problem(on(line, (k * u.diff(x)).diff(x)), on(line.boundary, u - x)))
    exact = (sp.atan(1e4 * (x - 0.4)) + sp.atan(4e3)) / (sp.atan(4e3) + sp.atan(6e3))
    assert formula(exact)(solution) < 1e-6


def test_sharp_peak():
    case = catalogue.sharp_peak()
    assert case.error(fp.solve(case.problem)) < 1e-6


def test_two_layers():
    case = catalogue.two_layers()
    assert case.error(fp.solve(case.problem, tol=1e-9)) < 1e-9


def test_thin_coating_with_contact_resistance():
    wall, coat, v = Box({x: (0, 0.2)}), Box({x: (0.2, 0.20001)}), Function("v")(x)
    problem = Problem(
        on(wall, u.diff(x, 2)),
        on(coat, v.diff(x, 2)),
        on(
            fp.interface(coat, wall), Eq(400 * dn(u), 0.02 * dn(v)), Eq(-400 * dn(u), 1e3 * (v - u))
        ),
        on(wall.face(x, 0), u - 300),
        on(coat.face(x, 0.20001), v - 900),
    )
    flux = 600 / (0.2 / 400 + 1e-3 + 1e-5 / 0.02)
    exact = {u: 300 + flux * x / 400, v: 900 + flux * (x - 0.20001) / 0.02}
    assert formula(exact)(fp.solve(problem, tol=1e-8)) < 1e-8


@pytest.mark.parametrize("contrast", [1e-4, 1e4])
def test_round_inclusion(contrast):
    a, b, square = Function("a")(x, y), Function("b")(x, y), Box({x: (-1, 2), y: (-1, 1)})
    core = Ball({x: 0, y: 0}, 0.5)
    rest, share = square - core, (1 - contrast) / (1 + contrast)
    exact = {a: (1 + share) * x, b: x + share * x / (4 * (x**2 + y**2))}
    problem = Problem(
        on(core, laplacian(a, x, y)),
        on(rest, laplacian(b, x, y)),
        on(fp.interface(core, rest), Eq(a, b), Eq(contrast * dn(a), dn(b))),
        on(rest.boundary_of(square), Eq(b, exact[b])),
    )
    assert formula(exact)(fp.solve(problem)) < 1e-6


def test_heat_through_two_materials():
    a, b, span = Function("a")(x, t), Function("b")(x, t), Time(t, 0, 1)
    left, right = Box({x: (-1, 0)}), Box({x: (0, 1)})
    exact = {a: exp(-4 * t) * sp.sin(2 * x), b: exp(-4 * t) * sp.sin(x) / 2}
    problem = Problem(
        on(left * span, a.diff(t) - a.diff(x, 2)),
        on(right * span, b.diff(t) - 4 * b.diff(x, 2)),
        on(fp.interface(left * span, right * span), a - b, dn(a) - 4 * dn(b)),
        on((left * span).face(x, -1) | (left * span).initial, a - exact[a]),
        on((right * span).face(x, 1) | (right * span).initial, b - exact[b]),
    )
    assert formula(exact)(fp.solve(problem)) < 1e-6


@pytest.mark.parametrize(
    "k", [Piecewise((1, x < 0.4), (5, True)), 1 + sp.Heaviside(x - 0.4), 2 + sp.sign(x - 0.4)]
)
@pytest.mark.parametrize("inside", [True, False])
def test_jump_in_the_leading_coefficient_is_refused(k, inside):
    equation = (k * u.diff(x)).diff(x) if inside else k * u.diff(x, 2) - 1
    with pytest.raises(fp.ProblemError, match="interface"):
        fp.solve(Problem(on(line, equation), on(line.boundary, u - x)))


def test_jump_in_a_lower_coefficient():
    w, strip = Function("w")(x, y), unit_square(periodic=[x])
    exact = Piecewise((1 + 3 * (y - 0.5), y < 0.5), (exp(3 * (y - 0.5)), True))
    problem = Problem(
        on(strip, laplacian(w, x, y) - 9 * sp.Heaviside(y - 0.5) * w),
        on(strip.boundary, Eq(w, exact)),
    )
    assert formula(exact)(fp.solve(problem, tol=1e-8)) < 1e-8
