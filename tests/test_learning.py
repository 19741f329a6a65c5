"""`learn`, against operators whose action is known in closed form or from a time stepper."""

import contextlib
import pickle

import numpy as np
import pytest

import fenpde as fp

DECAY = np.exp(-0.01 * (np.pi * np.arange(1, 17)) ** 2)


def sines(count, modes=5):
    return np.sin(np.pi * np.outer(np.arange(1, modes + 1), np.linspace(0, 1, count)))


def heat_pairs(samples=30):
    amplitudes = np.random.default_rng(0).standard_normal((samples, 5))
    return amplitudes @ sines(18), amplitudes * DECAY[:5] @ sines(18)


def ring(count):
    return 2 * np.pi * np.arange(count) / count


def waves(samples, x, seed=0, modes=4, derivative=0):
    """Random periodic functions, the same ones on every grid `x`."""
    k = np.arange(1, modes + 1)
    amplitudes = np.random.default_rng(seed).standard_normal((samples, modes, 2)) @ [1, 1j] / k**2
    return (amplitudes * (1j * k) ** derivative @ np.exp(1j * np.outer(k, x))).real / 2


def error(values, truth):
    return np.linalg.norm(values - truth, axis=-1).mean() / np.linalg.norm(truth, axis=-1).mean()


def burgers(u, steps=100):
    """u_t + u u_x = 0.2 u_xx up to t = 0.5, by the midpoint rule with an integrating factor."""
    k, step = np.arange(u.shape[-1] // 2 + 1), 0.5 / steps
    half, spectrum = np.exp(-0.1 * step * k**2), np.fft.rfft(u)

    def slope(s):
        return -0.5j * k * np.fft.rfft(np.fft.irfft(s) ** 2)

    for _ in range(steps):
        middle = half * (spectrum + step / 2 * slope(spectrum))
        spectrum = half**2 * spectrum + step * half * slope(middle)
    return np.fft.irfft(spectrum)


@pytest.fixture(scope="module")
def heat():
    return fp.learn(*heat_pairs(), basis="sine")


@pytest.fixture(scope="module")
def flow():
    inputs = waves(300, ring(48))
    return fp.learn(inputs, burgers(inputs))


@pytest.mark.parametrize("samples", [2, 30])
def test_heat_multipliers_and_unexcited_modes(samples):
    learnt = fp.learn(*heat_pairs(samples), basis="sine")
    assert learnt.kind == "spectral"
    assert learnt.modes.tolist() == list(range(1, 17))
    assert np.abs(learnt.multipliers[:5] - DECAY[:5]).max() < 1e-12
    assert np.isnan(learnt.multipliers[5:]).all()
    assert learnt.unexcited.tolist() == list(range(6, 17))
    assert learnt.error_estimate < 1e-12


@pytest.mark.parametrize("count", [7, 18, 19, 500])
def test_any_resolution_in_and_out(heat, count):
    assert np.abs(heat(1e6 * sines(count)) / 1e6 - DECAY[:5, None] * sines(count)).max() < 1e-12
    for shape in (4, 33):
        assert (
            np.abs(heat(sines(count), shape=shape) - DECAY[:5, None] * sines(shape)).max() < 1e-12
        )


@pytest.mark.parametrize(("mode", "words"), [(9, "mode 9 not at all"), (40, "too fine")])
def test_an_unexcited_mode_is_refused(heat, mode, words):
    basis = sines(101, 40)
    with pytest.raises(fp.AccuracyError, match=words) as refusal:
        heat(basis[0] + 1e-4 * basis[mode - 1])
    assert np.abs(refusal.value.best - DECAY[0] * basis[0]).max() < 1e-12
    assert np.array_equal(heat(basis[0] + 1e-4 * basis[mode - 1], tol=1e-3), refusal.value.best)


@pytest.mark.parametrize("noisy", [(0,), (1,), (0, 1)])
def test_noise_does_not_count_as_excitation(noisy):
    pairs, rng = heat_pairs(100), np.random.default_rng(1)
    for side in noisy:
        pairs[side][:, 1:-1] += 1e-3 * rng.standard_normal((100, 16))
    learnt = fp.learn(*pairs, basis="sine")
    assert learnt.unexcited.tolist() == list(range(6, 17))
    assert np.abs(learnt.multipliers[:5] - DECAY[:5]).max() < 3e-4
    assert 1e-4 < learnt.error_estimate < 3e-3
    with pytest.raises(fp.AccuracyError):
        learnt(sines(18, 6)[5])


def test_single_precision_rounding_does_not_count_as_excitation():
    learnt = fp.learn(*[side.astype(np.float32) for side in heat_pairs()], basis="sine")
    assert learnt.unexcited.tolist() == list(range(6, 17))


@pytest.mark.parametrize("count", [16, 17])
def test_a_derivative_has_imaginary_multipliers(count):
    learnt = fp.learn(waves(5, ring(count)), waves(5, ring(count), derivative=1))
    assert np.abs(learnt.multipliers[1:5] - 1j * np.arange(1, 5)).max() < 1e-12
    assert learnt.unexcited.tolist() == [0, 5, 6, 7, 8]
    for x in (ring(9), ring(50)):
        assert error(learnt(waves(3, x, seed=1)), waves(3, x, seed=1, derivative=1)) < 1e-12


@pytest.mark.parametrize("names", [("sine", "cosine"), ("fourier", "sine"), ("cosine", "fourier")])
def test_the_poisson_operator_in_two_dimensions(names):
    k = np.arange(1, 4)

    def fields(amplitudes, shape):
        tables = [
            np.cos(np.outer(k, ring(n)) + 1)
            if name == "fourier"
            else getattr(np, name[:3])(np.outer(k, np.linspace(0, np.pi, n)))
            for name, n in zip(names, shape, strict=True)
        ]
        return np.einsum("...ab,ax,by->...xy", amplitudes, *tables)

    amplitudes = np.random.default_rng(0).standard_normal((13, 3, 3))
    solved = amplitudes / np.add.outer(k**2, k**2)
    learnt = fp.learn(fields(amplitudes[1:], (9, 12)), fields(solved[1:], (9, 12)), basis=names)
    assert error(learnt(fields(amplitudes[0], (20, 8))), fields(solved[0], (20, 8))) < 1e-12
    known = ~np.isnan(learnt.multipliers)
    assert np.allclose(learnt.multipliers[known] * (learnt.modes[known] ** 2).sum(axis=1), 1)
    assert len(learnt.unexcited) == (~known).sum() > 0


def test_a_variable_coefficient_needs_a_dense_map():
    def scaled(u, x):
        return (2 + np.sin(x)) * u + np.cos(x)

    inputs, fine = waves(40, ring(24)), ring(60)
    learnt = fp.learn(inputs, scaled(inputs, ring(24)))
    assert learnt.kind == "dense"
    assert error(learnt(9 * waves(4, fine, 1)), scaled(9 * waves(4, fine, 1), fine)) < 1e-11
    with pytest.raises(fp.ProblemError, match="couples modes"):
        _ = learnt.multipliers


def test_a_dense_map_refuses_inputs_outside_the_span_of_its_samples():
    x = ring(24)
    inputs = np.random.default_rng(0).standard_normal((30, 2)) @ [np.sin(x), np.sin(2 * x)]
    learnt = fp.learn(inputs, (2 + np.sin(x)) * inputs)
    with pytest.raises(fp.AccuracyError, match="outside the range"):
        learnt(np.cos(x))


@pytest.mark.parametrize("count", [48, 96])
def test_burgers_is_learnt_and_its_estimate_is_honest(flow, count):
    inputs, accepted = waves(100, ring(count), seed=1), {}
    for index, one in enumerate(inputs):
        with contextlib.suppress(fp.AccuracyError):
            accepted[index] = flow(one)
    found = error(np.array([*accepted.values()]), burgers(inputs[[*accepted]]))
    assert 95 <= len(accepted) < 100
    assert flow.kind == "nonlinear"
    assert found < 1e-3
    assert found / 4 < flow.error_estimate < 4 * found


def test_a_nonlinear_map_refuses_inputs_beyond_its_samples(flow):
    x = ring(48)
    flow(0.5 * np.sin(x))
    for unlike in (5 * np.sin(x), 0.5 * np.sin(x) + 0.1 * np.sin(10 * x)):
        with pytest.raises(fp.AccuracyError, match="unlike the samples"):
            flow(unlike)


def test_a_pointwise_map_needs_few_samples():
    inputs, test = waves(20, ring(64)), waves(5, ring(64), seed=1) / 2
    learnt = fp.learn(inputs, np.sin(2 * inputs))
    assert error(learnt(test), np.sin(2 * test)) < 1e-4


def test_a_nonlinear_map_between_walls_and_in_two_dimensions():
    amplitudes = np.random.default_rng(0).uniform(-1, 1, (120, 2, 2))
    inputs = np.einsum("sab,ax,by->sxy", amplitudes, sines(9, 2), sines(10, 2))
    learnt = fp.learn(inputs[:100], inputs[:100] ** 3, basis="sine")
    assert error(learnt(inputs[100:], tol=1), inputs[100:] ** 3) < 1e-2


def test_unrelated_outputs_get_a_large_estimate():
    inputs, outputs = np.random.default_rng(0).standard_normal((2, 60, 16))
    assert fp.learn(inputs, outputs).error_estimate > 0.9


def test_the_form_of_the_data_does_not_matter():
    inputs = np.random.default_rng(0).integers(-9, 9, (20, 8))
    outputs, given = inputs**2, inputs.astype(float)
    expected = fp.learn(given, outputs.astype(float))(given)
    assert np.array_equal(given, inputs)
    for form in (
        np.ndarray.tolist,
        np.asarray,
        np.float32,
        np.asfortranarray,
        lambda a: np.repeat(a.astype(float), 2, axis=1)[:, ::2],
    ):
        assert np.array_equal(fp.learn(form(inputs), form(outputs))(form(inputs)), expected)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_do_not_matter(unit):
    inputs, outputs = heat_pairs()
    learnt = fp.learn(unit * inputs, unit * outputs, basis="sine")
    assert error(learnt(unit * inputs) / unit, outputs) < 1e-12


def test_constant_samples_and_zero_outputs():
    ones = np.ones((12, 8))
    assert np.allclose(fp.learn(ones, 0 * ones)(ones), 0)
    assert np.allclose(fp.learn(ones, 2 * ones)(0 * ones), 0)
    assert fp.learn(ones, np.random.default_rng(0).standard_normal((12, 8))).error_estimate > 0.5


def test_an_operator_survives_pickling(flow):
    inputs = waves(2, ring(48))
    assert np.array_equal(pickle.loads(pickle.dumps(flow))(inputs), flow(inputs))


@pytest.mark.parametrize(
    ("inputs", "outputs", "basis", "words"),
    [
        (np.ones((4, 8)), np.ones((4, 9)), "fourier", "same grid"),
        (np.ones(8), np.ones(8), "fourier", "2 samples"),
        (np.ones((1, 8)), np.ones((1, 8)), "fourier", "2 samples"),
        (np.ones((4, 8, 1)), np.ones((4, 8, 1)), "fourier", "3 points"),
        (np.zeros((4, 8)), np.ones((4, 8)), "fourier", "all zero"),
        (np.ones((4, 8)), np.full((4, 8), np.nan), "fourier", "outputs contains NaN"),
        (np.ones((4, 8)) * 1j, np.ones((4, 8)), "fourier", "real"),
        ([[1, 2, 3], [1, 2]], np.ones((2, 3)), "fourier", "array of numbers"),
        (np.ones((4, 8)), np.ones((4, 8)), "chebyshev", "basis must be"),
        (np.ones((4, 8)), np.ones((4, 8)), ["sine", "sine"], "basis must be"),
        (np.ones((4, 8)), np.ones((4, 8)), "sine", "zero at both ends"),
    ],
)
def test_bad_samples_are_refused(inputs, outputs, basis, words):
    with pytest.raises(fp.ProblemError, match=words):
        fp.learn(inputs, outputs, basis=basis)


@pytest.mark.parametrize(
    ("values", "options", "words"),
    [
        (1.0, {}, "must end in"),
        ([], {}, "empty"),
        (np.ones(18), {}, "zero at both ends"),
        (np.zeros(18), {"shape": (5, 5)}, "shape must have"),
        (np.zeros(18), {"shape": 2.5}, "integer"),
        (np.zeros(18), {"tol": 0}, "positive"),
    ],
)
def test_bad_calls_are_refused(heat, values, options, words):
    with pytest.raises(fp.ProblemError, match=words):
        heat(values, **options)
