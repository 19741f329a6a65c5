"""Sine, cosine and Fourier series on a grid. Mirror images make all three periodic.

A field is a sample together with its mirror images. Fields are stacked along leading axes.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from fenpde.arrays import Floats, Integers, Mask, Numbers
from fenpde.errors import ProblemError
from fenpde.resources import get_threads

_NAMES = ("fourier", "sine", "cosine")
# Relative to the largest value. It lets sin(kπ), computed in single precision, pass for zero.
_ZERO = 1e-4


def norms(fields: Numbers) -> Floats:
    """The root mean square of each entry along the first axis."""
    squares: Floats = np.mean(np.abs(fields) ** 2, axis=tuple(range(1, fields.ndim)))
    return np.sqrt(squares)


def lengths(rows: Numbers) -> Floats:
    found: Floats = np.linalg.norm(rows, axis=1)
    return found


def relative(error: Numbers, truth: Numbers) -> float:
    return float(np.sqrt(np.sum(np.abs(error) ** 2) / (np.sum(np.abs(truth) ** 2) or 1.0)))


@dataclass(frozen=True)
class Basis:
    names: tuple[str, ...]
    shape: tuple[int, ...]  # of one sample

    @classmethod
    def of(cls, names: Any, shape: tuple[int, ...]) -> Basis:
        listed = tuple(names) if isinstance(names, list | tuple) else (names,) * len(shape)
        if len(listed) != len(shape) or not all(isinstance(n, str) and n in _NAMES for n in listed):
            raise ProblemError(
                f"basis must be one of {', '.join(map(repr, _NAMES))}, or one of them for each of "
                f"the grid's {len(shape)} axes, not {names!r}"
            )
        if min(shape) < 3:
            raise ProblemError(
                f"a grid needs at least 3 points along each axis, but this one has shape {shape}; "
                "drop any axis that is not a coordinate"
            )
        return cls(listed, shape)

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(range(-len(self.shape), 0))

    @property
    def period(self) -> tuple[int, ...]:
        """The shape of one field."""
        pairs = zip(self.names, self.shape, strict=True)
        return tuple(n if name == "fourier" else 2 * n - 2 for name, n in pairs)

    def mirror(self, samples: Floats, what: str) -> Floats:
        for axis, name in zip(self.axes, self.names, strict=True):
            if name == "fourier":
                continue
            line = np.moveaxis(samples, axis, -1)
            sign = -1 if name == "sine" else 1
            whole = np.concatenate([line, sign * line[..., -2:0:-1]], axis=-1)
            if name == "sine":
                if np.abs(line[..., [0, -1]]).max() > _ZERO * np.abs(line).max():
                    raise ProblemError(
                        f"the sine basis needs {what} to be zero at both ends of the grid; "
                        "include the end points, or choose basis='cosine'"
                    )
                whole[..., [0, line.shape[-1] - 1]] = 0
            samples = np.moveaxis(whole, -1, axis)
        return np.ascontiguousarray(samples)

    def unmirror(self, fields: Floats) -> Floats:
        """The samples whose mirrored form is nearest to `fields`."""
        for axis, name, count in zip(self.axes, self.names, self.shape, strict=True):
            if name != "fourier":
                kept = np.arange(count)
                sign = -1 if name == "sine" else 1
                fields = (fields.take(kept, axis) + sign * fields.take(-kept, axis)) / 2
        return fields

    def transform(self, fields: Floats) -> Numbers:
        """The Fourier coefficients, flattened to one last axis."""
        from scipy import fft

        spectra: Numbers = fft.rfftn(fields, axes=self.axes, norm="forward", workers=get_threads())
        return spectra.reshape(*fields.shape[: -len(self.shape)], -1)

    def invert(self, spectra: Numbers) -> Floats:
        from scipy import fft

        grid = spectra.reshape(*spectra.shape[:-1], *self.period[:-1], -1)
        fields: Floats = fft.irfftn(grid, self.period, self.axes, "forward", workers=get_threads())
        return fields

    def wavenumbers(self) -> Integers:
        """A row for each coefficient, with its mode number along each axis."""
        lines = [(np.arange(n) + (n - 1) // 2) % n - (n - 1) // 2 for n in self.period[:-1]]
        grids = np.meshgrid(*lines, np.arange(self.period[-1] // 2 + 1), indexing="ij")
        return np.stack(grids, axis=-1).reshape(-1, len(self.shape))

    def own_modes(self) -> Mask:
        """The coefficients that are modes of the basis, and not their mirror images."""
        own = [
            np.full(len(k), name == "fourier")
            | ((k > 0) & (k < n - 1) if name == "sine" else k >= 0)
            for name, n, k in zip(self.names, self.shape, self.wavenumbers().T, strict=True)
        ]
        return np.asarray(np.all(own, axis=0))

    def project(self, fields: Floats) -> Floats:
        """Fields of another resolution on this grid, without the modes that it cannot hold."""
        for axis, count in zip(self.axes, self.period, strict=True):
            fields = _resized(fields, axis, count)
        return fields

    def interpolate(self, fields: Floats) -> Floats:
        """The values that fields of another resolution take at this grid's points."""
        for axis, count in zip(self.axes, self.period, strict=True):
            stride = -(-fields.shape[axis] // count)
            fields = _resized(fields, axis, stride * count).take(stride * np.arange(count), axis)
        return fields


def _resized(fields: Floats, axis: int, count: int) -> Floats:
    old = fields.shape[axis]
    if old == count:
        return fields
    least = min(old, count)
    spectra = np.fft.rfft(np.moveaxis(fields, axis, -1), norm="forward")[..., : least // 2 + 1]
    if least % 2 == 0:  # the coarser grid holds its last mode as one term, the finer one as two
        spectra[..., -1] *= 0.5 if old < count else 2
    return np.moveaxis(np.fft.irfft(spectra, count, norm="forward"), -1, axis)
