"""Linear maps between spectra, which have a row for each sample and a column for each mode."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fenpde.algebra.lstsq import lstsq
from fenpde.arrays import Floats, Numbers
from fenpde.learning.basis import lengths, norms, relative

# Amplitudes this far below the largest are rounding errors.
_ROUNDING = 1e-13
# A mode counts as excited where its amplitude is this many times the noise.
_CLEARANCE = 3.0


@dataclass(frozen=True)
class Spectral:
    """Multiplies each mode by its own number."""

    multipliers: Numbers
    # Each multiplier's standard error over the map's typical gain, or 1 for an unexcited mode.
    doubt: Floats

    def __call__(self, spectra: Numbers) -> Numbers:
        return spectra * self.multipliers


def fit_spectral(inputs: Numbers, outputs: Numbers) -> tuple[Spectral, Numbers]:
    """The layer, and each sample's error under the layer that the other samples give."""
    # Each mode is a problem with one column, whose solution is a ratio of two sums.
    products, squares = inputs.conj() * outputs, np.abs(inputs) ** 2
    amplitudes = norms(inputs.T)
    floor = _ROUNDING * amplitudes.max()

    def ratio(top: Numbers, bottom: Floats) -> Numbers:
        return top / np.where(bottom > len(inputs) * floor**2, bottom, np.inf)

    multipliers = ratio(products.sum(axis=0), squares.sum(axis=0))
    gain = relative(outputs, inputs) or 1.0
    errors = outputs - inputs * ratio(_others(products), _others(squares))
    # Noise in the inputs shows only where the map passes it on, so the worst mode speaks for all.
    misfit = norms((outputs - inputs * multipliers).T).max()
    noise = misfit / gain * len(inputs) / (len(inputs) - 1)
    excited = amplitudes > max(_CLEARANCE * noise, floor)
    doubt = noise / np.sqrt(len(inputs)) / np.maximum(amplitudes, floor)
    # Many samples can fix a multiplier roughly even below the noise, which is better than zero.
    kept = (amplitudes > floor) & (_CLEARANCE * doubt < 1)
    layer = Spectral(multipliers * kept, np.where(excited, doubt, 1.0))
    return layer, np.where(kept, errors, outputs)


def _others(terms: Numbers) -> Numbers:
    """For each row the sum of all the other rows, free of cancellation."""
    sums = np.zeros_like(terms)
    sums[1:] += np.cumsum(terms[:-1], axis=0)
    sums[:-1] += np.cumsum(terms[:0:-1], axis=0)[::-1]
    return sums


@dataclass(frozen=True)
class Dense:
    """An affine map that couples modes. It is known only on the span of `directions`."""

    centre: Floats
    directions: Floats
    responses: Floats  # to the centre, and then to each direction

    def __call__(self, spectra: Numbers) -> Numbers:
        weights = (_real(spectra) - self.centre) @ self.directions.T
        parts: Floats = self.responses[0] + weights @ self.responses[1:]
        return parts.view(np.complex128)

    def outside(self, spectra: Numbers) -> Floats:
        """The length of each sample's part outside the span."""
        offsets = _real(spectra) - self.centre
        rest: Floats = offsets - offsets @ self.directions.T @ self.directions
        return lengths(rest)


def _real(spectra: Numbers) -> Floats:
    return np.ascontiguousarray(spectra, np.complex128).view(np.float64)


def fit_dense(inputs: Numbers, outputs: Numbers, fitted: slice, checked: slice) -> Dense:
    """The map on as many principal directions of the inputs as suits the `checked` samples."""
    centre = _real(inputs[fitted]).mean(axis=0)
    left, sizes, directions = np.linalg.svd(_real(inputs[fitted]) - centre, full_matrices=False)
    rank = int(np.sum(sizes[: len(left) - 1] > _ROUNDING * np.linalg.norm(inputs[fitted])))
    columns = np.column_stack([np.ones(len(left)), left[:, :rank] * sizes[:rank]])
    # The columns are orthogonal, so one solve serves every smaller rank too.
    responses = lstsq(columns, _real(outputs[fitted]))
    ranks = sorted({round(rank * 0.7**step) for step in range(12)})
    return min(
        (Dense(centre, directions[:r], responses[: r + 1]) for r in ranks),
        key=lambda dense: relative(dense(inputs[checked]) - outputs[checked], outputs[checked]),
    )
