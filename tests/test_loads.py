"""Point loads, and data with jumps or kinks."""

import numpy as np
import pytest
import sympy as sp
from catalogue import formula, loaded_cantilever, t, unit_square, x, y, z
from sympy import DiracDelta, Eq, Function, Heaviside, Piecewise, exp

import fenpde as fp
from fenpde import Ball, Box, Problem, Time, laplacian, on

u = Function("u")(x)
line = Box({x: (0, 1)})


def green(at):
    return Piecewise((x * (1 - at), x < at), (at * (1 - x), True))


def string(load):
    return Problem(on(line, Eq(-u.diff(x, 2), load)), on(line.boundary, u))


@pytest.mark.parametrize(
    ("load", "exact"),
    [
        (DiracDelta(x - 0.3), green(0.3)),
        (DiracDelta(3 - 10 * x), green(0.3) / 10),
        (exp(x) * DiracDelta(x - 0.3) - DiracDelta(x - 0.31), exp(0.3) * green(0.3) - green(0.31)),
        (DiracDelta(x - 1e-4), green(1e-4)),
        (Heaviside(x - 0.4), 0.18 * x - sp.Max(x - 0.4, 0) ** 2 / 2),
        (sp.sign(x - 0.5), (x - 0.5) * (0.5 - abs(x - 0.5)) / 2),
        (abs(x - 0.5), (0.125 - abs(x - 0.5) ** 3) / 6),
        (sp.floor(2 * x), x / 8 - sp.Max(x - 0.5, 0) ** 2 / 2),
        (
            Piecewise((1e4, abs(x - 0.6) < 5e-5), (0, True)),
            0.4 * x - 5e3 * (sp.Max(x - 0.59995, 0) ** 2 - sp.Max(x - 0.60005, 0) ** 2),
        ),
    ],
    ids=str,
)
def test_loaded_string(load, exact):
    assert formula(exact)(fp.solve(string(load), tol=1e-7)) < 1e-7


def test_loaded_cantilever():
    case = loaded_cantilever()
    assert case.error(fp.solve(case.problem, tol=1e-9)) < 1e-9


def test_steel_beam_with_a_point_load():
    beam, stiffness = Box({x: (0, 6)}), 2.1e11 * 8e-6
    problem = Problem(
        on(beam, Eq(stiffness * u.diff(x, 4), 1e4 * DiracDelta(x - 2))),
        on(beam.boundary, u, u.diff(x, 2)),
    )
    assert fp.solve(problem)(2) == pytest.approx(1e4 * 4 * 16 / (18 * stiffness), rel=2e-6)


@pytest.mark.parametrize("load", [DiracDelta(x), DiracDelta(x**2 - 0.49), DiracDelta(x - 0.5, 1)])
def test_unsupported_load_is_refused(load):
    with pytest.raises(fp.ProblemError, match="DiracDelta"):
        fp.solve(string(load))


def test_hammer_blow_on_an_oscillator():
    w, span = Function("w")(t), Time(t, 0, 20)
    problem = Problem(
        on(span, Eq(2 * w.diff(t, 2) + 8 * w, DiracDelta(t - 3))), on(span.initial, w, w.diff(t))
    )
    assert formula(Heaviside(t - 3) * sp.sin(2 * (t - 3)) / 4)(fp.solve(problem)) < 1e-6


def test_repeated_doses():
    w, span = Function("w")(t), Time(t, 0, 24)
    doses = sum(DiracDelta(t - at) for at in (4, 12))
    solution = fp.solve(Problem(on(span, Eq(w.diff(t), doses - w / 5)), on(span.initial, w)))
    assert solution(20) == pytest.approx(np.exp(-16 / 5) + np.exp(-8 / 5), abs=1e-6)


@pytest.mark.parametrize("radius", [1, 1e-6])
def test_point_source_in_a_disc(radius, rng):
    w, disc = Function("w")(y, x), Ball({x: 0, y: 0}, radius)
    load = DiracDelta(x - 0.2 * radius) * DiracDelta(y + 0.5 * radius)
    solution = fp.solve(Problem(on(disc, Eq(-7 * laplacian(w, x, y), load)), on(disc.boundary, w)))
    at, source = rng.random(200) * np.exp(7j * rng.random(200)), 0.2 - 0.5j
    exact = -np.log(np.abs((at - source) / (1 - np.conj(source) * at))) / (14 * np.pi)
    assert np.abs(solution(radius * at.imag, radius * at.real) - exact).max() < 1e-6 * exact.max()


def test_point_source_in_an_anisotropic_medium():
    w, square = Function("w")(x, y), unit_square()
    exact = -sp.log((x - 0.4) ** 2 / 9 + (y - 0.7) ** 2) / (12 * sp.pi)
    load = DiracDelta(x - 0.4) * DiracDelta(y - 0.7)
    problem = Problem(
        on(square, 9 * w.diff(x, 2) + w.diff(y, 2) + load), on(square.boundary, w - exact)
    )
    assert fp.solve(problem)(0.5, 0.6) == pytest.approx(float(exact.subs({x: 0.5, y: 0.6})), 1e-5)


def test_screened_point_source_in_a_ball():
    w, ball = Function("w")(x, y, z), Ball({x: 0, y: 0, z: 0}, 1)
    load = DiracDelta(x) * DiracDelta(y) * DiracDelta(z)
    problem = Problem(on(ball, Eq(4 * w - laplacian(w, x, y, z), load)), on(ball.boundary, w))
    exact = np.sinh(1) / np.sinh(2) / (2 * np.pi)
    assert fp.solve(problem)(0, 0.3, 0.4) == pytest.approx(exact, rel=1e-4)


def test_line_load():
    w, strip = Function("w")(x, y), unit_square(periodic=[y])
    problem = Problem(on(strip, laplacian(w, x, y) + DiracDelta(x - 0.3)), on(strip.boundary, w))
    assert formula(green(0.3))(fp.solve(problem)) < 1e-6
