"""Chooses the simplest operator that explains the samples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fenpde.arrays import Floats, Numbers, as_count, as_floats
from fenpde.errors import ProblemError
from fenpde.learning.basis import Basis, norms
from fenpde.learning.coverage import Coverage
from fenpde.learning.layers import Layer, fit_layer
from fenpde.learning.learnt import LearntOperator
from fenpde.learning.linear import Dense, Spectral, fit_dense, fit_spectral

# Below this error there is nothing left for a richer model to explain.
_EXACT = 1e-11
# A richer model must cut the error to this share, which chance alone seldom does.
_RICHER = 0.7
# Layers are added until one leaves more than this share of the error.
_DEEPER = 0.85
_MOST_LAYERS = 8
# With fewer, too few samples can be held out to choose between models.
_LEAST_TO_CHOOSE = 10


def learn(
    inputs: Any, outputs: Any, *, basis: str | Sequence[str] = "fourier", seed: int = 0
) -> LearntOperator:
    """Learns the map from `inputs` to `outputs`, both of shape (samples, *grid).

    The grid is evenly spaced. `basis` is one name, or one for each axis: 'fourier' for periodic
    samples without the repeated end point, 'sine' for samples that are zero at both ends, and
    'cosine' for other samples with both ends. Sizes and ridges are chosen by held-out error.
    """
    samples = _checked(inputs, outputs)
    grid = Basis.of(basis, samples[0].shape[1:])
    rng = np.random.default_rng(as_count(seed, "seed", least=0))
    order = rng.permutation(len(samples[0]))
    units = float(np.abs(samples[0]).max()), float(np.abs(samples[1]).max()) or 1.0
    given = grid.transform(grid.mirror(samples[0][order] / units[0], "the inputs"))
    wanted = grid.transform(grid.mirror(samples[1][order] / units[1], "the outputs"))
    choice = _Choice(grid, given, wanted)
    if len(order) >= _LEAST_TO_CHOOSE:
        choice.try_dense()
        choice.try_layers(rng)
    coverage = Coverage(given, choice.linear, not choice.layers)
    return LearntOperator(grid, choice.linear, choice.layers, coverage, units, choice.estimate())


def _checked(inputs: Any, outputs: Any) -> tuple[Floats, Floats]:
    given, wanted = (
        as_floats(inputs, "inputs", copy=False),
        as_floats(outputs, "outputs", copy=False),
    )
    if given.shape != wanted.shape:
        raise ProblemError(
            f"inputs have shape {given.shape} and outputs {wanted.shape}; "
            "give one output for each input, on the same grid"
        )
    if given.ndim < 2 or len(given) < 2:
        raise ProblemError(
            f"inputs must have shape (samples, *grid) with at least 2 samples, not {given.shape}"
        )
    if not given.any():
        raise ProblemError("the inputs are empty or all zero; give samples that excite some mode")
    return given, wanted


class _Choice:
    """The best model so far. Most samples fit it, some choose it, and the rest only judge it."""

    def __init__(self, basis: Basis, inputs: Numbers, outputs: Numbers) -> None:
        self._basis, self._inputs, self._outputs = basis, inputs, outputs
        held = max(len(inputs) // 10, min(len(inputs) // 5, 20))
        self._fitted, self._checked = slice(-2 * held), slice(-2 * held, -held)
        self._judged = slice(-held, None)
        self.linear: Spectral | Dense
        self.layers: tuple[Layer, ...] = ()
        self.linear, self._errors = fit_spectral(inputs, outputs)

    def _size(self, errors: Numbers, rows: slice) -> float:
        # Norms are averaged, not their squares, or one extreme sample would make every choice.
        error, size = (norms(self._basis.invert(s[rows])).mean() for s in (errors, self._outputs))
        return float(error / (size or 1.0))

    def _score(self, errors: Numbers) -> float:
        return self._size(errors, self._checked)

    def estimate(self) -> float:
        if isinstance(self.linear, Spectral) and not self.layers:
            # Each sample's error was found with that sample left out.
            return self._size(self._errors, slice(None))
        # Errors have a long tail, which one small group of samples may miss.
        return max(self._size(self._errors, self._judged), self._score(self._errors))

    def try_dense(self) -> None:
        if self.estimate() < _EXACT:
            return
        dense = fit_dense(self._inputs, self._outputs, self._fitted, self._checked)
        errors = self._outputs - dense(self._inputs)
        if self._score(errors) < _RICHER * self._score(self._errors):
            self.linear, self._errors = dense, errors

    def try_layers(self, rng: np.random.Generator) -> None:
        if self.estimate() < _EXACT:
            return
        predicted = self.linear(self._inputs)
        layers: list[Layer] = []
        first = score = self._score(self._errors)
        while len(layers) < _MOST_LAYERS and score > _EXACT:
            layer, better = fit_layer(
                self._basis,
                self._inputs,
                predicted,
                self._outputs,
                self._fitted,
                self._checked,
                rng,
            )
            previous, latest = score, self._score(self._outputs - better)
            if latest < previous:
                layers.append(layer)
                predicted, score = better, latest
            if latest > _DEEPER * previous:
                break
        if score < _RICHER * first:
            self.layers, self._errors = tuple(layers), self._outputs - predicted
