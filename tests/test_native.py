"""The core's sources and factorisations, and what its bindings refuse."""

import numpy as np
import pytest
import scipy.linalg
from numpy.linalg import norm
from numpy.testing import assert_allclose, assert_array_equal


def dense(core, values):
    source = core.Mosaic(*values.shape)
    source.place_dense(0, 0, values)
    return source


def solved(factor):
    return factor.solve(factor.projected())


def test_a_mosaic_sums_its_pieces_and_keeps_them_alive(core, rng):
    values, expected = rng.normal(size=(270, 200)), np.zeros((300, 260))
    mosaic = core.Mosaic(300, 260)
    mosaic.place_dense(11, 3, values.copy())
    mosaic.place_dense(0, 0, np.broadcast_to(2.0, (300, 5)))
    mosaic.place_diagonal(41, 1, 259, -1.5)
    expected[11:281, 3:203] += values
    expected[:, :5] += 2
    expected[41:, 1:] -= 1.5 * np.eye(259)
    assert_array_equal(mosaic.assemble(), expected)


@pytest.mark.parametrize("rows", [0, 1, 9, 200])
def test_mixed_columns_are_weighted_sums(core, rng, rows):
    values, indices = rng.normal(size=(rows, 37)), rng.integers(37, size=(21, 4))
    shares = rng.normal(size=indices.shape)
    expected = (values[:, indices] * shares).sum(axis=2)
    assert_allclose(dense(core, values).assemble_mixed(indices, shares), expected, atol=1e-14)
    for bad in (indices - 37, indices + 37, indices[:, :2]):
        with pytest.raises(ValueError, match="mixtures"):
            dense(core, values).assemble_mixed(bad, shares)


def test_fronts_are_solved_together(core, rng):
    matrices = [rng.normal(size=(3 * n, n)) for n in (5, 170, 60)]
    sides = [rng.normal(size=(3, len(a))).T for a in matrices]
    factors = core.factor_fronts([(dense(core, a), a.shape[1]) for a in matrices], 0.0)
    projected = core.project_fronts(list(zip(factors, sides, strict=True)))
    solutions = core.solve_fronts(list(zip(factors, projected, strict=True)))
    for a, b, solution in zip(matrices, sides, solutions, strict=True):
        assert_allclose(solution, scipy.linalg.lstsq(a, b)[0], atol=1e-13)
    for job in ((None, sides[0]), (factors[0], sides[1])):
        with pytest.raises(ValueError, match=r"factor|match"):
            core.project_fronts([job])


@pytest.mark.parametrize("chunk", [0, 1, 7, 59, 60, 1000])
def test_the_ridge_is_relative_to_whole_columns(core, rng, chunk):
    a, b = rng.normal(size=(60, 27)) * np.geomspace(1, 1e3, 27), rng.normal(size=(60, 2))
    damped = np.vstack([a, np.diag(0.3 * norm(a, axis=0))])
    assert_allclose(
        solved(core.Factor(dense(core, a), dense(core, b), 0.3, chunk, 0.0)),
        scipy.linalg.lstsq(damped, np.pad(b, [(0, 27), (0, 0)]))[0],
        atol=1e-14,
    )


def test_a_factor_solves_for_later_right_sides(core, rng):
    a, b = rng.normal(size=(130, 51)), rng.normal(size=(130, 101))
    factor = core.Factor(dense(core, a), dense(core, b[:, :1]), 0.0, 0, 0.0)
    found = factor.solve(factor.project(dense(core, b)))
    assert_allclose(found, scipy.linalg.lstsq(a, b)[0], atol=1e-14)


def test_partial_factors_leave_the_schur_complement(core, rng):
    a, b = rng.normal(size=(150, 61)), rng.normal(size=(150, 2))
    triangle, x = scipy.linalg.qr(a, mode="r")[0][:61], scipy.linalg.lstsq(a, b)[0]
    counts = [0, 1, 23, 24, 29, 60, 61]
    factors = core.factor_fronts([(dense(core, a), pivots) for pivots in counts], 0.0)
    for pivots, factor in zip(counts, factors, strict=True):
        remainder, stacked = factor.remainder(), factor.project(dense(core, b))
        assert_allclose(abs(remainder), abs(triangle[pivots:, pivots:]), atol=1e-13)
        assert_allclose(remainder @ x[pivots:], stacked[pivots:], atol=1e-13)
        stacked[pivots:] = x[pivots:]
        assert_allclose(factor.solve(stacked), x[:pivots], atol=1e-14)


def test_the_early_stop_drops_only_columns_that_cannot_help(core, rng):
    a = rng.normal(size=(500, 300))
    easy, hard = a[:, :30] @ rng.normal(size=(30, 1)), a @ rng.normal(size=(300, 1))
    for b, most in (easy, 100), (np.hstack([easy, hard]), 300):
        factor = core.Factor(dense(core, a), dense(core, b), 1e-15, 0, 1e-13)
        x = solved(factor)
        assert factor.used_columns <= most
        assert not x[factor.used_columns :].any()
        assert norm(a @ x - b) < 1e-14 * norm(b)


def test_a_sketch_keeps_its_first_rows_and_spreads_each_other_over_four(core):
    def sketch(seed):
        return core.Sketch(dense(core, np.eye(600)), 5, 42, seed).assemble()

    matrix = sketch(1)
    assert_array_equal(matrix[:5], np.eye(5, 600))
    assert_array_equal(np.sort(abs(matrix[5:, 5:]), axis=0)[-5:].T, [[0] + 4 * [0.5]] * 595)
    assert abs(matrix[5:].sum()) < 100  # four standard deviations of fair signs
    assert_array_equal(sketch(1), matrix)
    assert (sketch(2) != matrix).any()


@pytest.mark.parametrize("noise", [0, 1e-6])
def test_a_sketch_nearly_keeps_the_residual(core, rng, noise):
    a = rng.normal(size=(3001, 50))
    b = a @ rng.normal(size=(50, 1)) + noise * rng.normal(size=(3001, 1))
    matrix, sides = (core.Sketch(dense(core, m), 11, 250, 3) for m in (a, b))
    x = solved(core.Factor(matrix, sides, 1e-15, 0, 0.0))
    assert norm(a @ x - b) < 1.3 * noise * np.sqrt(3001) + 1e-14 * norm(b)


@pytest.mark.parametrize("shape", [(0, 0), (0, 5), (5, 0)])
def test_empty_matrices(core, shape):
    a = core.Mosaic(*shape)
    assert a.assemble().shape == shape
    for sides in 0, 2:
        factor = core.Factor(a, core.Mosaic(shape[0], sides), 1e-15, 2, 1e-13)
        assert_array_equal(solved(factor), np.zeros((shape[1], sides)), strict=True)
    remainder = core.factor_fronts([(a, 0)], 0.0)[0].remainder()
    assert_array_equal(remainder, np.zeros((shape[1], shape[1])), strict=True)
    assert core.factor_fronts([], 0.0) == []


def waves(core, count=3, dimension=2, name="cos"):
    return core.ridge_block(name, {}, np.ones((count, dimension)), np.ones(count), [0] * dimension)


def place(core, block, rows=4, orders=((0, 0),), terms=1):
    mosaic = core.Mosaic(4, 3)
    points, coefficients = np.ones((rows, 2)), np.ones((rows, terms))
    mosaic.place_features(0, 0, block, points, coefficients, np.reshape(orders, (-1, 2)))
    return mosaic


def evaluate(core, *spans, block=waves, weights=(3, 1), sums=1):
    runs = [(*span, block(core), np.ones(weights)) for span in spans]
    return core.evaluate(runs, np.ones((4, 2)), np.zeros((1, 2), int), sums)


@pytest.mark.parametrize("name", ["cos_sin", "tanh"])
def test_empty_features(core, name):
    one, none = waves(core, 1, name=name), waves(core, 0, name=name)
    for block in none, core.product_block(one, none, 0), core.product_block(none, one, 0):
        assert not place(core, block).assemble().any()
        assert not evaluate(core, (0, 4), block=lambda _, b=block: b, weights=(0, 1)).any()
    assert not place(core, one, rows=0).assemble().any()
    assert not place(core, one, orders=(), terms=0).assemble().any()
    assert evaluate(core, (0, 4), weights=(3, 0), sums=0).shape == (0, 4)


def factor(core, sides=4, ridge=0.0, chunk=0):
    return core.Factor(core.Mosaic(4, 3), core.Mosaic(sides, 1), ridge, chunk, 0.0)


def one_ridge(core, name, shape):
    return core.ridge_block(name, shape, [[1.0]], [0.0], [0.0])


REFUSED = {
    "negative rows": lambda c: c.Mosaic(-1, 3),
    "vast columns": lambda c: c.Mosaic(3, 2**62),
    "piece outside": lambda c: c.Mosaic(3, 3).place_dense(1, 0, np.ones((3, 3))),
    "vector as a piece": lambda c: c.Mosaic(3, 3).place_dense(0, 0, np.ones(3)),
    "unaligned piece": lambda c: dense(c, np.frombuffer(bytes(17), offset=1)[None]),
    "negative diagonal": lambda c: c.Mosaic(3, 3).place_diagonal(1, 1, -1, 1.0),
    "overflowing diagonal": lambda c: c.Mosaic(3, 3).place_diagonal(2**62, 2**62, 2**62, 1.0),
    "no block to place": lambda c: place(c, None),
    "other dimension": lambda c: place(c, waves(c, dimension=3)),
    "too few coefficients": lambda c: place(c, waves(c), terms=0),
    "negative order": lambda c: place(c, waves(c), orders=(-1, 1)),
    "order past the limit": lambda c: place(c, waves(c), orders=(c.MAX_ORDER, 1)),
    "overflowing order": lambda c: place(c, waves(c), orders=(2**30, 2**30)),
    "unknown activation": lambda c: one_ridge(c, "relu", {}),
    "unknown shape": lambda c: one_ridge(c, "cos", {"a": 1.0}),
    "NaN shape": lambda c: one_ridge(c, "gaussian", {"a": np.nan}),
    "vast degree": lambda c: one_ridge(c, "hermite_tanh", {"n": 1e300}),
    "too few phases": lambda c: c.ridge_block("cos", {}, np.ones((2, 1)), [0.0], [0.0]),
    "short exponents": lambda c: c.power_block([0.0], [1j], np.ones((1, 4))),
    "even power": lambda c: c.radial_block([[0.0]], [1.0], 2),
    "no left factor": lambda c: c.product_block(None, waves(c), 0),
    "no right factor": lambda c: c.product_block(waves(c), None, 0),
    "no such axis": lambda c: c.product_block(waves(c), waves(c), 2),
    "vast product": lambda c: c.product_block(waves(c, 40_000), waves(c, 40_000), 0),
    "nothing to join": lambda c: c.joined_block([]),
    "no block to join": lambda c: c.joined_block([None, waves(c)]),
    "mixed dimensions": lambda c: c.joined_block([waves(c), waves(c, dimension=1)]),
    "no block to evaluate": lambda c: evaluate(c, (0, 4), block=lambda _: None),
    "run outside": lambda c: evaluate(c, (0, 5)),
    "backward run": lambda c: evaluate(c, (3, 1)),
    "overlapping runs": lambda c: evaluate(c, (0, 3), (2, 4)),
    "too few weights": lambda c: evaluate(c, (0, 4), weights=(2, 1)),
    "negative sums": lambda c: evaluate(c, sums=-1),
    "short sketch": lambda c: c.Sketch(c.Mosaic(9, 1), 0, 3, 0),
    "too many kept": lambda c: c.Sketch(c.Mosaic(9, 1), 10, 4, 0),
    "overflowing sketch": lambda c: c.Sketch(c.Mosaic(9, 1), 1, 2**63 - 1, 0),
    "streamed sketch": lambda c: c.Factor(*[c.Sketch(c.Mosaic(9, 1), 0, 8, 0)] * 2, 0.0, 4, 0.0),
    "other right sides": lambda c: factor(c, sides=5),
    "NaN ridge": lambda c: factor(c, ridge=np.nan),
    "negative chunk": lambda c: factor(c, chunk=-1),
    "other later sides": lambda c: factor(c).project(c.Mosaic(5, 1)),
    "short projection": lambda c: factor(c).solve(np.ones((2, 1))),
    "no front": lambda c: c.factor_fronts([(None, 0)], 0.0),
    "too many pivots": lambda c: c.factor_fronts([(c.Mosaic(2, 2), 3)], 0.0),
    "no threads": lambda c: c.set_thread_count(0),
}


@pytest.mark.parametrize("case", REFUSED)
def test_bad_arguments_are_refused(core, case):
    with pytest.raises(ValueError, match=r"\w"):
        REFUSED[case](core)


def test_a_streamed_factor_takes_no_later_right_sides(core):
    with pytest.raises(RuntimeError, match="keeps no Q"):
        factor(core, chunk=2).project(core.Mosaic(4, 1))
