"""Nonlinear layers: random filters, tanh at every point, and a spectral layer by least squares.

Each layer sees the input and the prediction so far, and fits what that prediction still misses.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fenpde.algebra.lstsq import lstsq
from fenpde.arrays import Floats, Integers, Numbers
from fenpde.learning.basis import Basis, norms, relative
from fenpde.resources import require_memory

# On viscous Burgers, 160 features took twice as long for a third less error.
_FEATURES = 112
# The spread of the arguments of tanh. On Burgers both 0.3 and 1.5 were clearly worse.
_SPREAD = 0.5
_SAMPLES_PER_WEIGHT = 5
_RIDGES = (1e-14, 1e-8, 1e-4, 1e-2)
_MOST_MODES = 400
# Modes that together hold less than this share of the squared error get no weights of their own.
_NEGLIGIBLE = 1e-4
# Feature values held at a time, few enough to stay in cache.
_CHUNK = 1 << 17
# A mode's columns before its features: the input, the prediction, the improved one, a constant.
_PLAIN = 4


@dataclass(frozen=True)
class Filters:
    """Features tanh(a * input + b * prediction + bias), where * is a convolution."""

    basis: Basis
    multipliers: Numbers  # of shape (2, features, modes)
    biases: Floats

    def arguments(self, inputs: Numbers, predicted: Numbers) -> Numbers:
        spectra: Numbers = inputs[:, None] * self.multipliers[0]
        spectra += predicted[:, None] * self.multipliers[1]
        spectra[..., 0] += self.biases
        return spectra

    def chunks(self, inputs: Numbers, predicted: Numbers) -> Iterator[tuple[slice, Floats]]:
        """A few samples at a time, with their fields of features."""
        step = max(_CHUNK // self.multipliers[0].size, 1)
        for start in range(0, len(inputs), step):
            rows = slice(start, start + step)
            fields = self.basis.invert(self.arguments(inputs[rows], predicted[rows]))
            yield rows, np.tanh(fields, out=fields)


def _draw(basis: Basis, inputs: Numbers, predicted: Numbers, rng: np.random.Generator) -> Filters:
    """Filters whose widths range from one point to a sixth of the period."""
    period = np.array(basis.period)
    offsets = np.moveaxis(np.indices(basis.period), 0, -1)
    squares = np.sum((np.minimum(offsets, period - offsets) / period) ** 2, axis=-1)
    widths = np.geomspace(min(1 / period.max(), 1 / 64), 1 / 6, _FEATURES)
    widths[::7] = 1e-3 / period.max()
    windows = np.exp(-np.multiply.outer(0.5 / rng.permutation(widths) ** 2, squares))
    multipliers = basis.transform(windows * rng.standard_normal((2, *windows.shape)))
    for own, spectra in zip(multipliers, (inputs, predicted), strict=True):
        own *= rng.standard_normal((_FEATURES, 1)) / (norms(spectra).max() or 1.0)
    some = slice(max(_CHUNK // inputs.shape[1] // 16, 4))
    plain = Filters(basis, multipliers, np.zeros(_FEATURES))
    values = basis.invert(plain.arguments(inputs[some], predicted[some]))
    values = values.swapaxes(0, 1).reshape(_FEATURES, -1)
    means, deviations = values.mean(axis=1), values.std(axis=1)
    scales = _SPREAD / np.where(deviations > 0, deviations, 1.0)
    biases = 0.7 * rng.standard_normal(_FEATURES) - scales * means
    return Filters(basis, multipliers * scales[:, None], biases)


def _read(
    filters: Filters,
    shared: Floats,
    modes: Integers,
    count: int,
    inputs: Numbers,
    predicted: Numbers,
) -> tuple[Numbers, Numbers]:
    """The prediction after the shared weights, and a matrix of columns for each of `modes`."""
    basis, improved = filters.basis, predicted.copy()
    columns = np.ones((len(modes), len(inputs), _PLAIN + count), np.complex128)
    for rows, fields in filters.chunks(inputs, predicted):
        improved[rows] += basis.transform(np.einsum("sf...,f->s...", fields, shared))
        if count:
            spectra = basis.transform(fields[:, :count])
            columns[:, rows, _PLAIN:] = spectra[..., modes].transpose(2, 0, 1)
    for index, whole in enumerate((inputs, predicted, improved)):
        columns[..., index] = whole[:, modes].T
    return improved, columns


@dataclass(frozen=True)
class Layer:
    filters: Filters
    shared: Floats  # a weight for each feature, the same for all modes
    modes: Integers
    weights: Numbers  # a row for each of `modes`

    def __call__(self, inputs: Numbers, predicted: Numbers) -> Numbers:
        count, step = self.weights.shape[1] - _PLAIN, 64
        parts = []
        for start in range(0, len(inputs), step):
            pair = inputs[start : start + step], predicted[start : start + step]
            parts.append(self.finish(*_read(self.filters, self.shared, self.modes, count, *pair)))
        return np.concatenate(parts)

    def finish(self, improved: Numbers, columns: Numbers) -> Numbers:
        improved[:, self.modes] += np.einsum("msf,mf->sm", columns, self.weights)
        # Through the grid, so that the next layer sees a field with the basis's symmetry.
        basis = self.filters.basis
        return basis.transform(basis.mirror(basis.unmirror(basis.invert(improved)), "a field"))


def _regress(
    columns: Numbers, target: Numbers, fitted: slice, checked: slice, ridges: Sequence[float]
) -> tuple[Numbers, float]:
    """The weights that do best on the `checked` rows, or zeros if none help, and their ridge."""
    count = columns.shape[1]
    sizes = np.sqrt(np.sum(np.abs(columns[fitted]) ** 2, axis=0))
    # A column of rounding errors must not pass for a signal.
    penalty = np.diag(np.maximum(sizes, 1e-6 * sizes.max()))
    side = np.concatenate([target[fitted], np.zeros(count)])
    tried = [(lstsq(np.vstack([columns[fitted], r * penalty]), side), r) for r in ridges]

    def miss(pair: tuple[Numbers, float]) -> float:
        values = np.einsum("sf,f->s", columns[checked], pair[0])
        return relative(values - target[checked], target[checked])

    return min([(np.zeros(count), max(ridges)), *tried], key=miss)


def _shared_weights(
    filters: Filters,
    spectra: tuple[Numbers, Numbers, Numbers],
    groups: tuple[slice, slice],
    rng: np.random.Generator,
) -> Floats:
    """A map that commutes with shifts is the same at every point, so each point is a sample."""
    blocks = []
    for group, wanted in zip(groups, (40 * _FEATURES, 10 * _FEATURES), strict=True):
        inputs, predicted, missing = (whole[group][:64] for whole in spectra)
        targets = filters.basis.invert(missing).reshape(len(missing), 1, -1)
        size = targets.shape[-1]
        rows = []
        for some, fields in filters.chunks(inputs, predicted):
            both = np.hstack([fields.reshape(len(fields), _FEATURES, size), targets[some]])
            rows += [
                one.T[rng.permutation(size)[: math.ceil(wanted / len(inputs))]] for one in both
            ]
        blocks.append(np.concatenate(rows))
    table, split = np.concatenate(blocks), len(blocks[0])
    return _regress(table[:, :-1], table[:, -1], slice(split), slice(split, None), _RIDGES)[0]


def fit_layer(
    basis: Basis,
    inputs: Numbers,
    predicted: Numbers,
    outputs: Numbers,
    fitted: slice,
    checked: slice,
    rng: np.random.Generator,
) -> tuple[Layer, Numbers]:
    """One more layer, and the prediction that it makes for every sample."""
    filters, missing = _draw(basis, inputs[fitted], predicted[fitted], rng), outputs - predicted
    shared = _shared_weights(filters, (inputs, predicted, missing), (fitted, checked), rng)
    energies = norms(missing[fitted].T) ** 2
    order = np.argsort(energies)
    modes = order[np.cumsum(energies[order]) >= _NEGLIGIBLE * energies.sum()][::-1][:_MOST_MODES]
    count = min(len(inputs[fitted]) // _SAMPLES_PER_WEIGHT, _FEATURES)
    require_memory(16.0 * len(modes) * len(inputs) * count, "a layer", "use fewer samples")
    improved, columns = _read(filters, shared, modes, count, inputs, predicted)
    targets = (outputs - improved)[:, modes].T
    # The mode with the largest error chooses the ridge for all.
    ridge = _regress(columns[0], targets[0], fitted, checked, _RIDGES)[1]
    weights = [
        _regress(own, target, fitted, checked, [ridge])[0]
        for own, target in zip(columns, targets, strict=True)
    ]
    layer = Layer(filters, shared, modes, np.array(weights))
    return layer, layer.finish(improved, columns)
