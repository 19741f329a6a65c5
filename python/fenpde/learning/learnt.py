"""The result of `learn`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from fenpde.arrays import Floats, Integers, Numbers, as_count, as_floats, as_positive
from fenpde.errors import AccuracyError, ProblemError
from fenpde.learning.basis import Basis, norms
from fenpde.learning.coverage import Coverage
from fenpde.learning.layers import Layer
from fenpde.learning.linear import Dense, Spectral

_LEAST_TOL = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class LearntOperator:
    """`op(values)` maps one input, or a stack of them, on a grid of any resolution."""

    _basis: Basis
    _linear: Spectral | Dense
    _layers: tuple[Layer, ...]
    _coverage: Coverage
    _units: tuple[float, float]  # of the inputs and of the outputs
    # The mean L2 error on samples that were held out, over their mean L2 norm.
    error_estimate: float

    @property
    def kind(self) -> str:
        """'spectral' (a multiplier for each mode), 'dense' (affine), or 'nonlinear'."""
        if self._layers:
            return "nonlinear"
        return "spectral" if isinstance(self._linear, Spectral) else "dense"

    @property
    def modes(self) -> Integers:
        """The mode numbers that the samples' grid holds: numbers in 1D, and otherwise rows."""
        rows = self._basis.wavenumbers()[self._basis.own_modes()]
        return rows[:, 0] if rows.shape[1] == 1 else rows

    @property
    def unexcited(self) -> Integers:
        """Those of `modes` in which the inputs never rose above rounding or noise."""
        return self.modes[~self._coverage.excited[self._basis.own_modes()]]

    @property
    def multipliers(self) -> Numbers:
        """The factor on each of `modes`, or NaN where it is unexcited."""
        if self._layers or not isinstance(self._linear, Spectral):
            raise ProblemError(
                f"this operator is {self.kind}: it couples modes, so it has no multipliers. "
                "If you expected some, check the basis and the grid's end points"
            )
        gain = self._units[1] / self._units[0]
        values = np.where(self._coverage.excited, gain * self._linear.multipliers, np.nan)
        own: Numbers = values[self._basis.own_modes()]
        return own if "fourier" in self._basis.names else own.real

    def __call__(self, values: Any, *, shape: Any = None, tol: float | None = None) -> Floats:
        """The outputs, on the inputs' grid or on one of the given `shape`.

        Raises `AccuracyError` if the samples say nothing about more than `tol` of an input. The
        default is three times `error_estimate`, and at least 1e-6.
        """
        samples, names = as_floats(values, "the input"), self._basis.names
        if samples.ndim < len(names) or not samples.size:
            raise ProblemError(
                f"the input must end in the grid's {len(names)} axes, and not be empty, "
                f"but it has shape {samples.shape}"
            )
        allowed = (
            max(3 * self.error_estimate, _LEAST_TOL) if tol is None else as_positive(tol, "tol")
        )
        source = Basis.of(names, samples.shape[-len(names) :])
        target = source if shape is None else Basis.of(names, self._counts(shape))
        fields = source.mirror(samples.reshape(-1, *source.shape), "the input") / self._units[0]
        held = self._basis.project(fields)
        spectra = self._basis.transform(held)
        predicted = self._linear(spectra)
        for layer in self._layers:
            predicted = layer(spectra, predicted)
        outputs = self._units[1] * target.unmirror(
            target.interpolate(self._basis.invert(predicted))
        )
        outputs = outputs.reshape(*samples.shape[: -len(names)], *target.shape)
        sizes = norms(fields)
        beyond = norms(fields - source.project(held)) / np.where(sizes > 0, sizes, 1.0)
        if reason := self._objection(spectra, beyond, allowed):
            raise AccuracyError(
                f"{reason}. Learn from samples that cover it, or raise tol (now {allowed:.1e}) "
                "to accept the result, which is in .best",
                outputs,
            )
        return outputs

    def _counts(self, shape: Any) -> tuple[int, ...]:
        counts = tuple(as_count(n, "each entry of shape") for n in np.atleast_1d(shape))
        if len(counts) != len(self._basis.shape):
            raise ProblemError(f"shape must have {len(self._basis.shape)} entries, not {shape!r}")
        return counts

    def _objection(self, spectra: Numbers, beyond: Floats, allowed: float) -> str | None:
        unknown = self._coverage.unknown_share(spectra)
        shares = np.hypot(unknown, beyond)
        worst = int(np.argmax(shares))
        if shares[worst] <= allowed:
            return None
        share = f"{shares[worst]:.1e} of " + (f"input {worst}" if len(shares) > 1 else "the input")
        if beyond[worst] > unknown[worst]:
            return f"{share} lies in modes too fine for the samples' grid of {self._basis.shape}"
        own = self._basis.own_modes()
        parts = self._coverage.unknown_parts(spectra[worst])[own]
        index = int(np.argmax(parts))
        if parts[index] < 0.1 * allowed * np.abs(spectra[worst]).max():
            return f"{share} lies outside the range of the samples"
        how = "less strongly" if self._coverage.excited[own][index] else "not at all"
        return (
            f"{share} is unlike the samples, which excite mode {self.modes[index].tolist()} {how}"
        )

    def __repr__(self) -> str:
        depth = f" with {len(self._layers)} layers" if self._layers else ""
        return (
            f"<LearntOperator, {self.kind}{depth}: {len(self.unexcited)} of {len(self.modes)} "
            f"modes unexcited, error about {self.error_estimate:.1e}>"
        )
