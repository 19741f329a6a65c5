"""Heat flow on a line from data that jump, kink or disagree, checked close to where they do."""

import numpy as np
import pytest
import sympy as sp
from catalogue import t, x
from scipy import special

import fenpde as fp
from fenpde import Box, Problem, Time, dn, on

u = sp.Function("u")(x, t)
ROD = Box({x: (0, 1)})
PLACES = np.concatenate([np.geomspace(2e-3, 0.5, 25), np.linspace(0.5, 1, 12)])[:, None]
IMAGES = np.arange(-12, 13)[:, None, None]


def heat(start, stop, initial, left, right, rate=1):
    domain = ROD * Time(t, start, stop)
    return Problem(
        on(domain, u.diff(t) - rate * u.diff(x, 2)),
        on(domain.initial, u - initial),
        on(domain.face(x, 0), left),
        on(domain.face(x, 1), right),
    )


def times(start, stop):
    """Moments from just after the start, and their ages as rounding leaves them."""
    moments = start + np.geomspace(1e-9, 0.999, 40) * (stop - start)
    return moments, moments - start


def strip(low, high, ages):
    """The solution from ones on low..high, between cold ends."""

    def free(places):
        return special.erf((places - low) / 2 / ages**0.5) - special.erf(
            (places - high) / 2 / ages**0.5
        )

    return (free(PLACES + 2 * IMAGES) - free(2 * IMAGES - PLACES)).sum(axis=0) / 2


@pytest.mark.parametrize(("start", "tol", "seed"), [(0, 1e-3, 0), (0, 1e-9, 1), (3600, 1e-6, 2)])
def test_a_hot_rod_between_cold_ends(start, tol, seed):
    solution = fp.solve(heat(start, start + 0.3, 1, u, u), tol=tol, seed=seed)
    moments, ages = times(start, start + 0.3)
    assert np.abs(solution(PLACES, moments) - strip(0, 1, ages)).max() < tol


@pytest.mark.parametrize("start", [0, 2])
def test_a_step_in_the_initial_data(start):
    solution = fp.solve(heat(start, start + 0.1, sp.Heaviside(x - 0.6), u, u))
    moments, ages = times(start, start + 0.1)
    assert np.abs(solution(PLACES, moments) - strip(0.6, 1, ages)).max() < 1e-6


@pytest.mark.parametrize("start", [0, 10])
def test_sudden_convection_holds_even_at_the_wall(start):
    rate, places = 1e-3, np.concatenate([[[0.0], [1e-6], [1e-4]], PLACES])
    solution = fp.solve(heat(start, start + 1, 0, dn(u) - 50 * (1 - u), dn(u), rate))
    moments, ages = times(start, start + 1)
    depth = np.sqrt(rate * ages)
    eta = places / 2 / depth
    exact = special.erfc(eta) - np.exp(-(eta**2)) * special.erfcx(eta + 50 * depth)
    assert np.abs(solution(places, moments) - exact).max() < 1e-6 * exact.max()


@pytest.fixture(scope="module")
def quenched():
    return fp.solve(heat(0, 0.01, 0, u - 1, dn(u)), tol=1e-8)


@pytest.mark.parametrize("age", [1e-10, 1e-6, 1e-2])
def test_the_heat_in_a_thin_layer_is_not_missed(quenched, age):
    content = quenched.integral(u, ROD, at={t: age})
    assert content == pytest.approx(2 * np.sqrt(age / np.pi), abs=1e-8)


def test_an_unbounded_flux_adds_up(quenched):
    wall = (ROD * Time(t, 0, 0.01)).face(x, 0)
    assert quenched.integral(dn(u), wall) == pytest.approx(0.2 / np.sqrt(np.pi), abs=1e-6)
    assert quenched.integral(u) == pytest.approx(4e-3 / 3 / np.sqrt(np.pi), abs=1e-9)


def test_diffusion_features_survive_a_file(quenched, tmp_path):
    quenched.save(tmp_path / "rod.npz")
    at = np.linspace(0, 1, 9)[:, None], np.array([0, 1e-7, 0.01])
    assert np.isfinite(quenched(*at)).all()
    np.testing.assert_array_equal(fp.load(tmp_path / "rod.npz")(*at), quenched(*at))
