"""`lstsq` on every instruction set, against LAPACK and against answers known by construction."""

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from numpy.linalg import norm
from numpy.testing import assert_allclose, assert_array_equal

import fenpde as fp
from fenpde.algebra import lstsq as module


@pytest.fixture(autouse=True)
def each_core(core, monkeypatch, two_threads):
    monkeypatch.setattr(module, "core", core)


def with_spectrum(rng, rows, values):
    left = np.linalg.qr(rng.normal(size=(rows, len(values))))[0]
    right = np.linalg.qr(rng.normal(size=(len(values), len(values))))[0]
    return left * values @ right


def assert_solves(a, b):
    expected = scipy.linalg.lstsq(np.array(a) + np.zeros(1), np.array(b) + np.zeros(1))[0]
    found = fp.lstsq(a, b)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert norm(found - expected) <= 1e-12 * norm(expected)


# Around the widths of strips and panels, and the height at which rows are streamed.
@pytest.mark.parametrize(
    "shape",
    [(1, 1), (5, 1), (9, 7), (8, 8), (31, 25), (1024, 49), (1025, 23), (5003, 9)],
)
def test_full_rank(rng, shape):
    assert_solves(rng.normal(size=shape), rng.normal(size=shape[0]))


def test_the_residual_is_orthogonal_to_many_columns(rng):
    a, b = rng.normal(size=(1100, 401)), rng.normal(size=1100)
    assert norm(a.T @ (a @ fp.lstsq(a, b) - b)) < 1e-15 * norm(a) * norm(b)


@pytest.mark.parametrize("sides", [1, 8, 53])
@pytest.mark.parametrize("rows", [90, 2100])
def test_several_right_sides(rng, rows, sides):
    assert_solves(rng.normal(size=(rows, 30)), rng.normal(size=(rows, sides)))


def test_no_right_sides():
    assert fp.lstsq(np.eye(3), np.zeros((3, 0))).shape == (3, 0)


@pytest.mark.parametrize("condition", [1e3, 1e8, 1e12])
def test_the_error_grows_with_the_condition_number_not_its_square(rng, condition):
    a, x = with_spectrum(rng, 200, np.geomspace(1, 1 / condition, 60)), rng.normal(size=60)
    assert norm(fp.lstsq(a, a @ x) - x) < 1e-15 * condition * norm(x)


@pytest.mark.parametrize("rows", [200, 2500])
@pytest.mark.parametrize("values", [np.geomspace(1, 1e-30, 80), np.repeat([1.0, 0.0], 40)])
def test_rank_deficiency_costs_no_digits(rng, rows, values):
    a, x = with_spectrum(rng, rows, values), rng.normal(size=80)
    found = fp.lstsq(a, a @ x)
    assert norm(a @ found - a @ x) < 1e-14 * norm(a @ x)
    assert norm(found) < 10 * norm(x)


def test_zero_and_repeated_columns(rng):
    a, x = rng.normal(size=(40, 3)), np.array([1.0, 2.0, 3.0])
    found = fp.lstsq(np.c_[np.zeros(40), a, a[:, 0]], a @ x)
    assert_allclose([found[0], found[1] + found[4], *found[2:4]], [0, *x], rtol=1e-13)
    assert_array_equal(fp.lstsq(np.zeros((4, 3)), np.ones(4)), 0)


@pytest.mark.parametrize("shape", [(1, 5), (30, 101), (40, 1403)])
def test_a_wide_system_is_met_exactly_by_a_small_solution(rng, shape):
    a, x = rng.normal(size=shape), rng.normal(size=shape[1])
    found = fp.lstsq(a, a @ x)
    assert norm(a @ found - a @ x) < 1e-14 * norm(a @ x)
    assert norm(found) < 10 * norm(x)


@pytest.mark.parametrize(("a_unit", "b_unit"), [(1j, 1j), (1j, 0), (0, 1j)])
@pytest.mark.parametrize("sides", [(), (3,)])
def test_complex(rng, a_unit, b_unit, sides):
    a, b = rng.normal(size=(2, 50, 11)), rng.normal(size=(2, 50, *sides))
    assert_solves(a[0] + a_unit * a[1], b[0] + b_unit * b[1])


def unaligned(array):
    return np.frombuffer(b"x" + array.tobytes(), offset=1).reshape(array.shape)


FORMS = {
    "list": np.ndarray.tolist,
    "int": lambda a: (10 * a).astype(int),
    "bool": lambda a: a > 0,
    "float32": lambda a: a.astype(np.float32),
    "big-endian": lambda a: a.astype(">f8"),
    "pandas": lambda a: pd.DataFrame(a) if a.ndim == 2 else pd.Series(a),
    "strided": lambda a: np.repeat(a, 3, axis=-1)[..., ::3],
    "reversed": np.flip,
    "Fortran": np.asfortranarray,
    "unaligned": unaligned,
    "complex": lambda a: a * (1 + 2j),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_input_is_solved_and_left_alone(rng, form):
    a, b = FORMS[form](rng.normal(size=(37, 10))), FORMS[form](rng.normal(size=37))
    before = np.array(a), np.array(b)
    assert_solves(a, b)
    assert_array_equal(a, before[0])
    assert_array_equal(b, before[1])


@pytest.mark.parametrize("rows", [30, 1500])
def test_extreme_columns(rng, rows):
    a, b = rng.normal(size=(rows, 6)), rng.normal(size=rows)
    scales = np.array([1e200, 1e-200, 1, 1e-95, 1e95, 1e-300])
    scaled = a * scales
    assert_allclose(fp.lstsq(scaled, b) * scales, scipy.linalg.lstsq(a, b)[0], rtol=1e-11)
    assert_array_equal(scaled, a * scales)


@pytest.mark.parametrize("size", [1e308, 1e-308])
def test_extreme_right_sides(size):
    assert_allclose(fp.lstsq(np.full((100, 1), size), np.full(100, size)), 1, rtol=1e-14)


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([1, 2], [1, 2], "must be a matrix"),
        (np.zeros((0, 2)), [], "must be a matrix"),
        (np.zeros((2, 0)), [1, 2], "must be a matrix"),
        (np.eye(2), [1, 2, 3], "must have shape"),
        (np.eye(2), 1.0, "must have shape"),
        (np.eye(2), np.ones((2, 1, 1)), "must have shape"),
        ([[1, np.nan]], [1], "NaN"),
        ([[1, 2]], [np.inf], "infinity"),
        ([[1, 2], [3]], [1, 2], "array of numbers"),
        ([["1"]], [1], "array of numbers"),
        (np.ma.masked_equal(np.eye(2), 0), [1, 2], "masked"),
        ([[1e-200]], [1e200], "too large"),
        (np.broadcast_to(1.0, (1, 3_000_000)), [1], "GB of memory"),
    ],
)
def test_bad_input(a, b, message):
    with pytest.raises(fp.ProblemError, match=message):
        fp.lstsq(a, b)
