"""The degrees that a problem's sources, coefficients and data need, before any solve.

A solution is seldom smoother than its data, so these degrees save the rounds that would lead up to
them. They are read from Chebyshev series along a few lines, and are a start, never a guarantee.
"""

from __future__ import annotations

import functools
import itertools

import numpy as np

from fenpde.arrays import Floats
from fenpde.problem.callables import Called
from fenpde.problem.model import Model, Statement

# By the problem's dimension: the nodes on a line, tried in turn.
_NODES = {1: (128, 1024), 2: (128,), 3: (48,)}
# The factor and the offset that turn a Chebyshev degree into that of waves. They were tuned on
# generated problems, for the least time.
_TO_WAVES = {1: (1.4, 0.0), 2: (1.06, 2.0), 3: (1.0, 3.0)}
_OFFSETS = (-0.71, 0.13, 0.93)  # of the lines along an axis, clear of the usual zeros of data


@functools.cache
def _lines(dimension: int, count: int) -> Floats:
    """Chebyshev points of [-1, 1]^d on a few lines along each axis, and then on the diagonals."""
    nodes = np.cos(np.pi * (np.arange(count) + 0.5) / count)[:, None]
    if dimension == 1:
        return nodes[None]
    along = [np.where(axis, nodes, offset) for axis in np.eye(dimension) for offset in _OFFSETS]
    signs = itertools.product((1, -1), repeat=dimension - 1)
    return np.array(along + [nodes * (1, *own) for own in signs])


def _series(values: Floats) -> Floats:
    """The magnitudes of the Chebyshev coefficients along the last axis."""
    count = values.shape[-1]
    spectrum = np.fft.rfft(np.concatenate([values, values[..., ::-1]], axis=-1))
    return np.asarray(np.abs(spectrum[..., :count]) / count)


def _enclosing(degrees: Floats, dimension: int) -> Floats:
    """The axes of an ellipsoid of degrees that holds those of every line."""
    if dimension == 1:
        return degrees
    parallel = dimension * len(_OFFSETS)
    axes = degrees[:parallel].reshape(dimension, -1).max(axis=1)
    return np.asarray(axes * max(degrees[parallel:].max() / (np.sqrt(axes @ axes) + 1e-300), 1.0))


class Forecast:
    def __init__(self, model: Model) -> None:
        self._varying = [
            s for s in model.statements if s.place.region.dimension and s.formula.coordinates
        ]
        # A callable may be undefined outside its own region.
        is_readable = all(
            (s.is_interior and s.place.solid.is_box) or not s.formula.nodes.of(Called)
            for s in self._varying
        )
        self._is_possible = (
            is_readable
            and len(model.layouts) == 1
            and len(model.coordinates) in _NODES
            and not (model.has_data or model.scope.inputs)
        )
        self._sizes: dict[Statement, Floats] = {}  # of its functions, in all boxes so far

    def degrees(self, lower: Floats, upper: Floats, tol: float) -> Floats | None:
        """For a box of the domain. None if the data are too rough there, or cannot be read."""
        if not self._is_possible:
            return None
        dimension = len(lower)
        result = np.zeros(dimension)
        for statement in self._varying:
            low = np.maximum(lower, statement.place.lower)
            high = np.minimum(upper, statement.place.upper)
            if (low > high).any():
                continue
            for count in _NODES[dimension]:
                points = (low + high) / 2 + (high - low) / 2 * _lines(dimension, count)
                is_needed = ~(self._spectra(statement, points) < max(tol, 1e-13))
                needed = (is_needed * np.arange(1.0, count + 1)).max(axis=1)
                if needed.max() < 0.95 * count:
                    break
            else:
                return None
            result = np.maximum(result, _enclosing(needed, dimension))
        factor, offset = _TO_WAVES[dimension]
        return factor * result + offset

    def _spectra(self, statement: Statement, lines: Floats) -> Floats:
        """On each line, the largest relative coefficient of each degree among the functions."""
        formula, points = statement.formula, lines.reshape(-1, lines.shape[2])
        normals, state = np.ones(points.shape), np.zeros((len(formula.jets), len(points)))
        functions = formula.value(points, normals, state, {})[None]
        if formula.has_varying_slopes:
            slopes = formula.slopes(points, normals, state + 0.37, {})
            functions = np.concatenate([functions, slopes])
        with np.errstate(all="ignore"):
            sizes = np.maximum(np.abs(functions).max(axis=1), self._sizes.get(statement, 1e-300))
            self._sizes[statement] = sizes
            scaled = (functions.real + functions.imag) / sizes[:, None]
            return np.asarray(_series(scaled.reshape(-1, *lines.shape[:2])).max(axis=0))
