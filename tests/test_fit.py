"""Scattered data to a function."""

import numpy as np
import pytest

import fenpde as fp


@pytest.mark.parametrize(("length", "size"), [(1, 1), (1e-9, 1e9), (1e9, 1e-9)])
def test_exact_data(length, size, rng):
    xs, at = np.linspace(5, 6, 300), 5 + rng.random(999)
    solution = fp.fit(length * xs, size * np.sin(40 * xs))
    assert np.abs(solution(length * at) / size - np.sin(40 * at)).max() < 1e-9


@pytest.mark.parametrize(("noise", "bound"), [(0, 1e-7), (0.02, 0.03)])
def test_two_dimensions(noise, bound, rng):
    points, at = rng.random((2, 800)), rng.uniform(0.05, 0.95, (2, 999))

    def truth(s, r):
        return np.sin(4 * s) * np.exp(s * r)

    solution = fp.fit(points.T, truth(*points) + noise * rng.normal(size=800))
    assert np.abs(solution(*at) - truth(*at)).max() < bound


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("size", [0, 1])
def test_noise_is_not_fitted(size, seed):
    rng = np.random.default_rng(seed)
    xs, at = rng.random(500), np.linspace(0.02, 0.98, 333)
    solution = fp.fit(xs, size * np.sin(7 * xs) + 0.1 * rng.normal(size=500))
    assert np.std(solution(at) - size * np.sin(7 * at)) < 0.025


def test_jump():
    xs, at = np.linspace(-1, 1, 400), np.r_[-0.99:-0.01:99j, 0.01:0.99:99j]
    assert np.abs(fp.fit(xs, np.sign(xs) + xs**2)(at) - np.sign(at) - at**2).max() < 1e-6


def test_complex_values():
    xs = np.linspace(0, 1, 60)
    assert fp.fit(xs, np.exp(5j * xs))(0.123) == pytest.approx(np.exp(0.615j))


@pytest.mark.parametrize("level", [0, 7])
def test_constant_values(level):
    assert fp.fit([0, 1, 2, 3, 4], [level] * 5)(1.5) == pytest.approx(level)


@pytest.mark.parametrize("kind", [list, np.array, np.float32, np.float64])
def test_any_type_of_input_is_left_alone(kind):
    order = [7 * n % 30 for n in range(30)]
    xs, values = kind(order), kind([n**2 for n in order])
    assert fp.fit(xs, values)(10.5) == pytest.approx(110.25)
    assert (list(xs), list(values)) == (order, [n**2 for n in order])


def test_data_frame(rng):
    table = pytest.importorskip("pandas").DataFrame(rng.random((200, 2)), columns=["a", "b"])
    assert fp.fit(table, table.a - 2 * table.b)(0.5, 0.4) == pytest.approx(-0.3)


@pytest.mark.parametrize(
    ("points", "values"),
    [
        ([], []),
        ([1], [1]),
        ([0, 1, 2], [0, 1]),
        ([0, 1, np.nan], [0, 1, 2]),
        ([0, 1, 2], [0, 1, np.inf]),
        ([0, 1, 2j], [0, 1, 2]),
        ([1, 1, 1], [0, 1, 2]),
        ([[0, 1], [1]], [0, 1]),
        (np.ones((3, 2, 2)), [0, 1, 2]),
        (np.ones((3, 0)), [0, 1, 2]),
        ("abc", [0, 1, 2]),
    ],
)
def test_bad_input(points, values):
    with pytest.raises(fp.ProblemError):
        fp.fit(points, values)
