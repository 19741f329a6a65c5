"""Evaluating a solution."""

import pickle
import tracemalloc

import numpy as np
import pytest
import sympy as sp
from data.known import (
    assemble,
    ell,
    everything,
    hole,
    k,
    patch,
    plane_wave,
    square,
    t,
    two_rooms,
    u,
    v,
    wave,
    x,
    y,
)

import fenpde as fp
from fenpde.space.partition import Cut


def test_values_and_derivatives_broadcast():
    _, solution = plane_wave(square, 2, 3, cuts=[0.3, 0.6])
    xs, ys = np.linspace(0, 1, 11)[:, None], np.linspace(0, 1, 5)
    assert solution(xs, ys) == pytest.approx(np.cos(2 * xs + 3 * ys), abs=1e-14)
    slope = solution[x * u.diff(y)](xs, ys)
    assert slope == pytest.approx(-3 * xs * np.sin(2 * xs + 3 * ys), abs=1e-14)
    assert np.ndim(solution(0.5, 0.5)) == 0
    assert solution(np.empty((0, 3)), 0.5).shape == (0, 3)


def test_the_bare_function_names_its_unknown():
    solution = two_rooms()
    assert solution[v.func](2, 0.5) == pytest.approx(np.cos(0.5) + 1j * np.cos(1))
    with pytest.raises(fp.ProblemError, match="choose one"):
        solution(0.5, 0.5)


def test_points_outside_are_nan():
    _, solution = plane_wave(ell - hole, 1, 1)
    values = solution([0.5, -0.5, 2, 0.5, -0.3], [-0.5, 0.4, 0, 0, 0.4])
    assert np.isnan(values).tolist() == [True, True, True, False, False]
    both = two_rooms()[u + v]([0.5, 1, 2], 0.5)
    assert np.isnan(both.real).tolist() == np.isnan(both.imag).tolist() == [True, False, True]


def test_an_unknown_of_fewer_coordinates_keeps_its_shape():
    solution = everything()
    f = sp.Function("f", real=True)
    assert solution[f](0.5, 0.5) == pytest.approx(np.cos(2))
    assert np.isnan(solution[f](-0.5, 0.4))
    assert solution[t * f(x, y)](0.5, 0.5, 2) == pytest.approx(2 * np.cos(2))
    assert solution.parameters == {k: pytest.approx(np.cos(1))}


def test_periodic_axes_wrap():
    _, solution = plane_wave(fp.Box({x: (0, 2 * np.pi), y: (0, 1)}, periodic=[x]), 1, 1)
    assert solution([-3.0, 20], 0.5) == pytest.approx(np.cos([-2.5, 20.5]))
    assert np.isnan(solution(1, 1.5))


@pytest.mark.parametrize("offset", [0, -1e-16, -1e-8])
def test_a_wall_on_a_cut_takes_the_patch_behind_it(offset):
    # The notch's wall x = 0.5 lies within the left patch's box, but the domain is to its right.
    notched = square - fp.Box({x: (0.2, 0.5), y: (0.5, 1)})
    left = patch(fp.Box({x: (0, 0.5), y: (0, 1)}), wave(0, 0, phase=np.pi))
    right = patch(fp.Box({x: (0.5, 1), y: (0, 1)}), wave(0, 0))
    solution = assemble((u, notched, Cut(0, 0.5, left, right)))
    assert solution(0.5 + offset, [0.7, 1, 0.2]) == pytest.approx([1, 1, -1])


def test_pickle_survives_a_lambda_in_an_equation():
    solution = pickle.loads(pickle.dumps(everything()))
    first = solution.unknowns[0]
    before = solution[first.diff(x)](0.3, 0.7, 1.5)
    solution.equations = ((first - 1, solution.domains[0]),)
    assert pickle.loads(pickle.dumps(solution)).equations == solution.equations
    solution.equations = ((first - fp.function(lambda a: a, x), solution.domains[0]),)
    copy = pickle.loads(pickle.dumps(solution))
    assert copy[first.diff(x)](0.3, 0.7, 1.5) == before
    assert copy.standard_errors == {k: 0.01}


def test_a_million_points_make_no_large_temporary():
    _, solution = plane_wave(ell - hole, 1, 1, cuts=[-0.4, 0])
    xs, ys = np.random.default_rng(0).uniform(-1, 1, (2, 1_000_000))
    tracemalloc.start()
    values = solution[u.diff(x) ** 2 + u](xs, ys)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.9 * values.nbytes
