"""The promise: an automatic solve is within `tol`, or raises."""

import catalogue
import numpy as np
import pytest
from catalogue import formula, x, y
from sympy import Function, I, cos, exp, pi, sin

import fenpde as fp
from fenpde import Box, Problem, dn, on

GALLERY = [
    "function_fit",
    "helmholtz",
    "helmholtz_tanh",
    "diffusion",
    "heat",
    "wave",
    "nonlinear_helmholtz",
    "oscillating_poisson",
    "poisson_nd",
]
CASES = [
    "long_oscillator",
    "struck_string",
    "periodic_channel",
    "electrodes",
    "bratu_line",
    "two_level_atom",
    "kovasznay",
]


@pytest.mark.parametrize(("tol", "seed"), [(1e-4, 1), (1e-10, 0)])
@pytest.mark.parametrize("name", GALLERY)
def test_gallery(name, tol, seed):
    example = getattr(fp.gallery, name)()
    solution = fp.solve(example.problem, tol=tol, seed=seed)
    assert example.errors(solution).relative_maximum <= tol
    assert solution.error_estimate <= tol


@pytest.mark.parametrize("name", CASES)
def test_catalogue(name):
    case = getattr(catalogue, name)()
    assert case.error(fp.solve(case.problem, tol=1e-8)) < 1e-8 + case.digits


def test_complex_wave_leaves_through_an_absorbing_end():
    u, line = Function("u")(x), Box({x: (0, 2)})
    problem = Problem(
        on(line, u.diff(x, 2) + 900 * u),
        on(line.face(x, 0), u - 1),
        on(line.face(x, 2), dn(u) - 30 * I * u),
    )
    assert formula(exp(30 * I * x))(fp.solve(problem, tol=1e-10)) < 1e-10


def test_torus():
    u, torus = Function("u")(y, x), Box({x: (0, 1), y: (-pi, pi)}, periodic=[x, y])
    exact = exp(sin(2 * pi * x)) * cos(y + 1)
    problem = Problem(on(torus, u - exact - fp.laplacian(u - exact, x, y)))
    assert formula(exact)(fp.solve(problem, tol=1e-8)) < 1e-8


def test_same_seed_gives_the_same_bits():
    problem = catalogue.struck_string().problem
    assert fp.solve(problem, seed=4)(0.3, 0.7) == fp.solve(problem, seed=4)(0.3, 0.7)


def test_report():
    report = fp.solve(catalogue.struck_string().problem).report
    assert len(report.residuals) == 4
    assert 0 < report.features < report.rows
    assert np.isfinite(list(report.residuals.values())).all()


def test_unreachable_tolerance_keeps_the_best():
    example = fp.gallery.helmholtz_tanh()
    with pytest.raises(fp.AccuracyError, match="tol") as caught:
        fp.solve(example.problem, tol=1e-18)
    assert example.errors(caught.value.best).relative_maximum < 1e-12


@pytest.mark.parametrize("limit", [{"time_limit": 1e-6}, {"memory_limit": 1e5}], ids=str)
def test_budget(limit):
    with pytest.raises(fp.AccuracyError, match=next(iter(limit))):
        fp.solve(catalogue.short_waves().problem, **limit)


@pytest.mark.parametrize("progress", [None, False, True])
def test_progress_line(progress, capsys):
    fp.solve(fp.gallery.helmholtz().problem, progress=progress)
    assert ("fenpde" in capsys.readouterr().err) == bool(progress)
