"""Which inputs the samples say something about."""

from __future__ import annotations

import numpy as np

from fenpde.arrays import Floats, Mask, Numbers
from fenpde.learning.basis import lengths, norms
from fenpde.learning.linear import Dense, Spectral

# Without a linear fit to measure the noise, only modes above single precision count as excited.
_FAINT = 1e-6
# A mode may exceed the largest seen by this factor, or the mean by this many deviations.
_MARGIN, _DEVIATIONS = 1.25, 5.0


def _limit(sizes: Floats) -> Floats:
    usual = sizes.mean(axis=0) + _DEVIATIONS * sizes.std(axis=0)
    limit: Floats = np.maximum(_MARGIN * sizes.max(axis=0), usual)
    return limit


class Coverage:
    """The held-out error holds for inputs like the samples. This measures how unlike one is."""

    def __init__(self, inputs: Numbers, linear: Spectral | Dense, is_linear: bool) -> None:
        amplitudes = norms(inputs.T)
        self._reach = _limit(np.abs(inputs))
        # No margin: on Burgers, inputs a fifth beyond the longest had 100 times the mean error.
        self._longest = np.inf if is_linear else float(lengths(inputs).max())
        self._dense = linear if isinstance(linear, Dense) else None
        self._outside = float(_limit(self._dense.outside(inputs))) if self._dense else 0.0
        self.excited: Mask = amplitudes > _FAINT * amplitudes.max()
        # How wrong the response is, at worst, to a mode's amplitude beyond its reach.
        self._doubt = 1.0 - self.excited if is_linear else np.ones(len(amplitudes))
        if is_linear and isinstance(linear, Spectral):
            self._doubt, self.excited = linear.doubt, linear.doubt < 1

    def unknown_parts(self, spectra: Numbers) -> Floats:
        """For each sample and mode, the amplitude whose response is unknown."""
        parts: Floats = np.maximum(np.abs(spectra) - self._reach, 0) * self._doubt
        return parts

    def unknown_share(self, spectra: Numbers) -> Floats:
        """The share of each sample whose response is unknown."""
        sizes = lengths(spectra)
        unknown = np.maximum(lengths(self.unknown_parts(spectra)), sizes - self._longest)
        if self._dense:
            unknown = np.maximum(unknown, self._dense.outside(spectra) - self._outside)
        return unknown / np.maximum(np.maximum(sizes, unknown), np.finfo(float).tiny)
