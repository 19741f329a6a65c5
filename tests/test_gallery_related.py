"""The gallery's problems from the literature on trained networks."""

import numpy as np
import pytest
import sympy as sp

import fenpde as fp

# Each answer is written again in NumPy, so that a slip in the gallery cannot hide.
ANSWERS = {
    "reaction": lambda x, t: 1 / (1 + np.expm1(8 * (x / np.pi - 1) ** 2) * np.exp(-5 * t)),
    "string_vibration": lambda x, t: sum(
        np.sin(np.pi * s) / 2 + np.sin(3 * np.pi * s) / 4 for s in (x - 2 * t, x + 2 * t)
    ),
    "convection": lambda x, t: np.sin(x - 50 * t),
    "four_frequencies": lambda x: np.sin(np.pi * np.outer(x, [2, 8, 32, 128])).mean(axis=1),
    "discontinuous_fit": lambda x: np.where(
        x > 0, 1 + 0.3 * x * np.cos(54 * x), np.sin(18 * x) / 5
    ),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_the_solution_and_the_stated_answer_are_right(name):
    example = getattr(fp.gallery, name)()
    domain = example.problem.parts[0].region
    points = np.random.default_rng(0).uniform(domain.lower, domain.upper, (500, domain.dimension)).T
    truth = ANSWERS[name](*points)
    assert np.abs(example.exact(*points) - truth).max() < 1e-12
    solution = fp.solve(example.problem, tol=1e-9)
    assert np.abs(solution(*points) - truth).max() < 1e-9 * np.abs(truth).max()


def test_the_wavefield_matches_finite_elements():
    solution = fp.solve(fp.gallery.seismic_wavefield(3).problem, tol=1e-5)
    # From finite_elements(3, order=10) in bench/networks/wavefield_reference.py.
    x, z = 4000 / 47 * np.array([[0, 47, 18, 30], [0, 47, 12, 25]])
    reference = [
        -0.011231498 + 0.006378745j,
        -0.000672234 - 0.010427931j,
        -0.059611183 + 0.065778463j,
        0.005956607 + 0.019832858j,
    ]
    assert np.abs(solution(x, z) - reference).max() < 1e-5 * np.abs(reference).max()


def test_the_wavefield_is_27_wavelengths_across_by_default():
    (equation,) = fp.gallery.seismic_wavefield().problem.parts[1].equations
    x, z = sp.symbols("x z")
    wavenumber = (equation.rhs / sp.I / sp.Function("u")(x, z)).subs({x: 0, z: 2000})
    assert float(4000 * wavenumber / (2 * sp.pi)) == pytest.approx(26.67, abs=0.01)


@pytest.mark.parametrize("frequency", [0, -1, float("nan"), "high"])
def test_a_bad_frequency_is_refused(frequency):
    with pytest.raises(fp.ProblemError, match="frequency"):
        fp.gallery.seismic_wavefield(frequency)
