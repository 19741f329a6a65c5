"""The core's features against 200-digit differences of their formulas, and `Features`."""

import functools
import itertools
import math
import pickle

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fenpde as fp


def packet(z, b, s, w):
    return mp.tanh(b * z) * mp.cos(w * z) * mp.exp(-((z / s) ** 2) / 2)


ACTIVATIONS = {
    "cos": mp.cos,
    "sin": mp.sin,
    "cos_sin": lambda z: [mp.cos(z), mp.sin(z)],
    "tanh": mp.tanh,
    "sigmoid": lambda z: 1 / (1 + mp.exp(-z)),
    "swish": lambda z: z / (1 + mp.exp(-z)),
    "gaussian": lambda z, a: mp.exp(-((z / a) ** 2) / 2),
    "quadratic": lambda z, a: 1 / (1 + (a * z) ** 2),
    "gaussian_tanh": lambda z, a, b: mp.tanh(b * z) * mp.exp(-a * z**2),
    "mexican_hat_tanh": lambda z, a, b, g: mp.tanh(b * z) * (1 - g * z**2) * mp.exp(-a * z**2),
    "hermite_tanh": lambda z, a, b, n: mp.tanh(b * z) * mp.hermite(n, z) * mp.exp(-a * z**2),
    "morlet_tanh": packet,
    "gabor_tanh": packet,
}
# All different, so that a swap of two parameters shows.
SHAPE = {"a": 0.75, "b": 1.25, "g": 0.5, "n": 3, "s": 1.5, "w": 2.0}
# A mixed derivative of each order to six, and one at the limit.
ORDERS = [(0, 0, 0), (0, 1, 0), (1, 0, 1), (1, 1, 1), (2, 2, 0), (0, 1, 4), (1, 2, 3), (11, 0, 1)]
POINTS = np.array([[0.3, -0.4, 0.2], [-0.7, 0.1, 0.6]])
CENTRE = np.array([0.1, 0.2, -0.3])
FREQUENCIES = np.array([[1.0, -0.5, 0.75], [-1.25, 1.5, 0.5], [0.5, 1.0, -2.0]])
PHASES = np.array([0.2, -0.6, 0.9])


def differentiate(formula, point, order):
    """Central differences, whose step and rounding are far below double precision."""
    with mp.workdps(200):
        step, total = mp.mpf("1e-12"), 0
        for shifts in itertools.product(*(range(n + 1) for n in order)):
            pairs = list(zip(order, shifts, strict=True))
            weight = math.prod((-1) ** k * math.comb(n, k) for n, k in pairs)
            at = point.astype(object) + np.array([(n / 2 - k) * step for n, k in pairs])
            total = total + weight * np.ravel(formula(at))
        return (total / step ** sum(order)).astype(float)


@functools.cache
def derivatives(formula):
    """Indexed by order, point and feature."""
    return np.array([[differentiate(formula, p, order) for p in POINTS] for order in ORDERS])


@functools.cache
def ridge_formula(name, parameters):
    sigma = functools.partial(ACTIVATIONS[name], **{p: SHAPE[p] for p in parameters})
    return lambda x: [sigma(z) for z in FREQUENCIES @ (x - CENTRE) + PHASES]


def assemble(core, block, points, orders, coefficients=None, row=0, column=0):
    if coefficients is None:
        coefficients = np.ones((len(points), len(orders)))
    matrix = core.Mosaic(row + len(points), column + block.size)
    matrix.place_features(row, column, block, points, coefficients, np.array(orders))
    return matrix.assemble()


def check_derivatives(core, block, formula):
    evaluated = core.evaluate(
        [(0, len(POINTS), block, np.eye(block.size))], POINTS, np.array(ORDERS), block.size
    ).reshape(len(ORDERS), block.size, -1)
    for order, summed, expected in zip(ORDERS, evaluated, derivatives(formula), strict=True):
        close = {"rtol": 1e-11, "atol": 1e-13 * abs(expected).max(), "err_msg": str(order)}
        assert_allclose(assemble(core, block, POINTS, [order]), expected, **close)
        assert_allclose(summed.T, expected, **close)


def test_the_tables_cover_the_core(core):
    assert set(ACTIVATIONS) == set(core.activation_shapes())
    assert sum(ORDERS[-1]) == core.MAX_ORDER


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activation_derivatives(core, name):
    shape = {p: SHAPE[p] for p in core.activation_shapes()[name]}
    block = core.ridge_block(name, shape, FREQUENCIES, PHASES, CENTRE)
    check_derivatives(core, block, ridge_formula(name, tuple(shape)))


GRADIENT = np.array([0.8 + 0.3j, -0.2 + 1.1j, 0.4 - 0.5j])
EXPONENTS = np.array(
    [[2 / 3, 2 / 3, 1, 0, 0], [-2, -2, 1, 0, 0], [0, 0, 0, 1, 0], [2.5, 0.5, 0.3, -0.7, 0.4]]
)


def power_formula(x):
    r, theta = mp.polar(GRADIENT @ (x - CENTRE))
    values = [
        r**radial * mp.expj(angular * theta) * (p + q * mp.log(r) + s * theta)
        for radial, angular, p, q, s in EXPONENTS.tolist()
    ]
    return [(value.real, value.imag) for value in values]


def test_power_derivatives(core):
    check_derivatives(core, core.power_block(CENTRE, GRADIENT, EXPONENTS), power_formula)


STRETCH = np.array([1.0, 2.0, 0.5])


@functools.cache
def radial_formula(power):
    return lambda x: [mp.norm(list(STRETCH * (x - s))) ** power for s in FREQUENCIES]


@pytest.mark.parametrize("power", [-1, 1, 3])
def test_radial_derivatives(core, power):
    check_derivatives(core, core.radial_block(FREQUENCIES, STRETCH, power), radial_formula(power))


OCTANT_ORIGIN, OCTANT_GRADIENT = np.array([-2.0, 3.0, -1.5]), np.array([0.5, -0.3, 0.7])
OCTANT_EXPONENTS = np.array([(kind, kind % 3, kind % 4, kind // 5) for kind in range(13)])


def octant_formula(point):
    u, values = OCTANT_GRADIENT * (point - OCTANT_ORIGIN), []
    for kind, a, b, c in OCTANT_EXPONENTS.tolist():
        (z, x, y), rho = np.roll(u, -kind), mp.norm(list(u))
        forms = mp.log(mp.hypot(x, y)), mp.atan(y / x), mp.log(rho + z), mp.atan(x * y / z / rho)
        values.append(u[0] ** a * u[1] ** b * u[2] ** c * (*forms, rho)[kind // 3])
    return values


def test_octant_derivatives(core):
    block = core.octant_block(OCTANT_ORIGIN, OCTANT_GRADIENT, OCTANT_EXPONENTS)
    check_derivatives(core, block, octant_formula)


@pytest.mark.parametrize("exponents", [[[13, 0, 0, 0]], [[0, -1, 0, 0]], [[0, 0, 0]]])
def test_octant_exponents_are_checked(core, exponents):
    with pytest.raises(ValueError, match="exponent"):
        core.octant_block(OCTANT_ORIGIN, OCTANT_GRADIENT, np.array(exponents))


def test_diffusion_derivatives(core):
    origin, gradient = np.array([-3.0, 2.5]), np.array([0.3, -0.4])
    exponents = np.array([(0, 0, 0), (0, 3, 1), (1, 1, 0), (1, 2, 5)])

    def formula(point):
        age, across = gradient * (point[:2] - origin)
        eta = across / mp.sqrt(age)
        profiles = mp.erfc(eta), mp.exp(-(eta**2))
        return [mp.sqrt(age) ** k * eta**j * profiles[kind] for kind, k, j in exponents.tolist()]

    block, points = core.diffusion_block(origin, gradient, 0, exponents), POINTS[:, :2]
    for order in [(0, 0), (0, 1), (1, 0), (0, 2), (2, 3)]:
        matrix = core.Mosaic(len(points), len(exponents))
        matrix.place_features(0, 0, block, points, np.ones((len(points), 1)), np.array([order]))
        expected = [
            [mp.diff(lambda *p, j=j: formula(np.array(p))[j], point, order) for j in range(4)]
            for point in points.tolist()
        ]
        np.testing.assert_allclose(matrix.assemble(), np.array(expected, float), rtol=1e-10)


def product_formula(x):
    left = [mp.tanh(z) for z in FREQUENCIES[:, :2] @ x[:2] + PHASES]
    return np.outer(left, [mp.cos(2 * x[2] + 0.5), mp.sin(2 * x[2] + 0.5)])


def test_product_derivatives(core):
    left = core.ridge_block("tanh", {}, FREQUENCIES * [1, 1, 0], PHASES, np.zeros(3))
    right = core.ridge_block("cos_sin", {}, [[0, 0, 2.0]], [0.5], np.zeros(3))
    check_derivatives(core, core.product_block(left, right, 2), product_formula)


def joined_formula(x):
    return np.concatenate([radial_formula(1)(x), np.ravel(power_formula(x))])


def test_joined_derivatives(core):
    parts = [
        core.radial_block(FREQUENCIES, STRETCH, 1),
        core.radial_block(np.zeros((0, 3)), STRETCH, 1),
        core.power_block(CENTRE, GRADIENT, EXPONENTS),
    ]
    check_derivatives(core, core.joined_block(parts), joined_formula)


def test_singular_features_are_finite_at_their_centres(core):
    power = core.power_block(CENTRE, GRADIENT, EXPONENTS)
    block = core.joined_block([power, core.radial_block(CENTRE[None], STRETCH, -1)])
    assert_allclose(assemble(core, block, CENTRE[None], ORDERS[:1])[0, :2], 0, atol=1e-30)
    assert np.isfinite(assemble(core, block, CENTRE[None], ORDERS[:7])).all()


@pytest.mark.parametrize("name", ["cos_sin", "sin", "tanh"])
@pytest.mark.parametrize(
    ("dimension", "rows", "neurons", "column"),
    [(1, 1, 1, 0), (2, 257, 17, 191), (3, 47, 193, 1), (15, 9, 15, 7), (100, 5, 33, 189)],
)
def test_variable_coefficients_at_awkward_sizes(core, rng, name, dimension, rows, neurons, column):
    """Σ a_k(x) ∂_k² + b(x) ∂_0 + c(x), placed so that tiles cut through it."""
    w, points = rng.normal(size=(neurons, dimension)), rng.uniform(-1, 1, (rows, dimension))
    phases, centre = rng.normal(size=neurons), rng.normal(size=dimension)
    a = rng.normal(size=(rows, dimension + 2))
    z = (points - centre) @ w.T + phases
    c, s, t = np.cos(z), np.sin(z), np.tanh(z)
    jets = {
        "cos_sin": [(c, -s, -c), (s, c, -s)],
        "sin": [(s, c, -s)],
        "tanh": [(t, 1 - t**2, 2 * t * (t**2 - 1))],
    }
    expected = [
        a[:, :-2] @ w.T**2 * second + a[:, -2:-1] * w[:, 0] * first + a[:, -1:] * value
        for value, first, second in jets[name]
    ]
    unit = np.eye(dimension, dtype=int)
    orders = [*2 * unit, unit[0], 0 * unit[0]]
    block = core.ridge_block(name, {}, w, phases, centre)
    assert_allclose(
        assemble(core, block, points, orders, a, row=3, column=column),
        np.pad(np.dstack(expected).reshape(rows, -1), [(3, 0), (column, 0)]),
        rtol=0,
        atol=1e-13 * dimension,
    )


def of_argument(core, name, z, order=0):
    block = core.ridge_block(name, {}, [[1.0]], [0.0], [0.0])
    return assemble(core, block, z[:, None], [[order]])


@pytest.mark.parametrize("size", [1e-8, 1, 1e3, 1e6, 1e10, 1e15])
def test_sines_of_large_arguments(core, rng, size):
    z = rng.uniform(-size, size, 2000)
    # Up to a million half-turns the reduction is exact; beyond, it is as good as z itself.
    bound = 6e-16 if size <= 1e6 else np.spacing(size)
    assert_allclose(of_argument(core, "cos_sin", z), np.c_[np.cos(z), np.sin(z)], 0, bound)


@pytest.mark.parametrize("name", list(ACTIVATIONS)[3:])
def test_activations_saturate(core, name):
    z, shape = np.array([-1e12, -800, -40, 40, 800, 1e12]), core.activation_shapes()[name]
    expected = [[float(ACTIVATIONS[name](mp.mpf(v), **shape))] for v in z.tolist()]
    assert_allclose(of_argument(core, name, z), expected, rtol=1e-14, atol=1e-14)
    assert_allclose(of_argument(core, name, z, order=6), 0, atol=1e-10)


def test_evaluation_agrees_with_the_matrix(core, rng):
    def ridges(name, count, axes=(1, 1, 1)):
        w = rng.normal(size=(count, 3)) * axes
        return core.ridge_block(name, {}, w, rng.normal(size=count), CENTRE)

    product = core.product_block(ridges("swish", 13, (1, 1, 0)), ridges("cos_sin", 9, (0, 0, 1)), 2)
    parts = [
        ridges("cos", 35),
        ridges("cos_sin", 67),
        core.power_block(CENTRE + 3, GRADIENT, rng.uniform(0, 2, (101, 5))),
        product,
        core.radial_block(rng.normal(size=(197, 3)) + 5, STRETCH, 3),
    ]
    block, orders = core.joined_block(parts), ORDERS[:4]
    points = np.asfortranarray(rng.uniform(-1, 1, (531, 3)))
    left, right = rng.normal(size=(2, 2 * block.size, 3))[:, ::-2]
    runs = [(0, 7, block, left), (7, 7, block, left), (9, 531, block, right)]
    values = core.evaluate(runs, points, np.array(orders), 3).reshape(4, 3, 531)
    for order, value in zip(orders, values, strict=True):
        matrix = np.hstack([assemble(core, part, points, [order]) for part in parts])
        assert_allclose(assemble(core, block, points, [order]), matrix, rtol=1e-14, atol=1e-14)
        expected = np.vstack([matrix[:7] @ left, np.zeros((2, 3)), matrix[9:] @ right])
        assert_allclose(value.T, expected, rtol=0, atol=1e-13 * abs(expected).max())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"activation": "relu"}, "not one of"),
        ({"activation": ["cos"]}, "not one of"),
        ({"count": 0}, "at least 1"),
        ({"count": 2.5}, "integer"),
        ({"rho": 0}, "positive"),
        ({"rho": [1, -1]}, "positive"),
        ({"rho": [[1.0]]}, "positive"),
        ({"rho": np.nan}, "NaN"),
        ({"seed": -1}, "at least 0"),
        ({"scales": []}, "positive"),
        ({"distribution": "cauchy"}, "uniform"),
        ({"shape": {"a": 1}}, "cos has none"),
        ({"activation": "gaussian", "shape": {"a": 0}}, "positive"),
        ({"activation": "hermite_tanh", "shape": {"n": 2.5}}, "whole number"),
    ],
)
def test_features_refuse(change, message):
    with pytest.raises(fp.ProblemError, match=message):
        fp.Features(**{"activation": "cos", "count": 10, "rho": 1.0} | change)


@pytest.mark.parametrize(("rho", "message"), [(None, "no rho"), ([1, 2, 3], "each coordinate")])
def test_a_draw_needs_a_fitting_rho(rho, message):
    with pytest.raises(fp.ProblemError, match=message):
        fp.Features("cos", 10, rho).draw(2)


@pytest.mark.parametrize(("distribution", "kurtosis"), [("uniform", 1.8), ("normal", 3.0)])
def test_a_draw_has_variance_one_before_rho(distribution, kurtosis):
    drawn = np.column_stack(fp.Features("cos", 40_000, [2, 6], distribution=distribution).draw(2))
    drawn /= [2, 6, 4]
    moments = [np.mean(drawn**k, axis=0) for k in (1, 2, 4)]
    assert_allclose(moments, np.outer([0, 1, kurtosis], np.ones(3)), rtol=0.03, atol=0.02)


def test_a_draw_depends_on_the_seed_and_scales_with_rho():
    def weights(*arguments, **options):
        return fp.Features("tanh", 4, *arguments, **options).draw(2)[0]

    assert_array_equal(weights(4.0), 4 * weights(1.0))
    assert_array_equal(weights(1.0, scales=[1, 8]), weights(1.0) * [[1], [8], [1], [8]])
    assert (weights(1.0, seed=1) != weights(1.0)).all()


@pytest.mark.parametrize("name", ["cos", "tanh"])
def test_only_fourier_features_take_raw_coordinates(rng, name):
    features = fp.Features(name, 9, 1.5)
    lower, upper = np.array([1.0, -4.0]), np.array([2.0, 6.0])
    points, (w, b) = rng.uniform(lower, upper, (20, 2)), features.draw(2)
    inputs = points if name == "cos" else 2 * (points - lower) / (upper - lower) - 1
    block = pickle.loads(pickle.dumps(features.block(lower, upper, [0, 1])))
    assert_allclose(
        assemble(fp._native.core, block.native, points, [[0, 0]]),
        getattr(np, name)(inputs @ w.T + b),
        atol=1e-13,
    )
