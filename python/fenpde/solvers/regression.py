"""Fits waves to the data in one box.

The weights have a Gaussian prior, which makes the fit a ridge regression. The bandwidths and the
ridge are those with the greatest evidence, the marginal likelihood of the data. That needs no
held-out points, and charges for every degree of freedom, so noise is not fitted.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fenpde._native import core
from fenpde.algebra.lstsq import triangle
from fenpde.algebra.merging import stacked_triangle
from fenpde.arrays import Floats
from fenpde.features.blocks import Joined, Ridges
from fenpde.features.waves import draw_frequencies, wave_count, waves
from fenpde.geometry import spread
from fenpde.space.partition import Patch

_MOST_FEATURES = 2400
MOST_DEGREE_ON_A_LINE = 500  # beyond it, two halves cost less
_ROUNDING = 3e-15  # the least ridge, relative to a column's norm
_DRAWS = 8  # from the posterior, for the error estimate


@dataclass
class _Candidate:
    cost: float  # minus the log evidence
    degrees: Floats
    ridge: float
    block: Ridges
    factor: Floats  # the triangle of the ridged features, and the values beside them
    noise: float  # the standard deviation of the values about the fit


def _descend(
    start: _Candidate,
    factors: tuple[float, float],
    scaled: Callable[[_Candidate, float], _Candidate | None],
    least_gain: float,
) -> _Candidate:
    """Applies the first factor that lowers the cost, for as long as it does."""
    best = start
    for factor in factors:
        while (trial := scaled(best, factor)) and trial.cost <= best.cost - least_gain:
            best = trial
        if best is not start:
            break
    return best


class Regression:
    """Chooses the features for the data in one box. `values` has a column for each part."""

    def __init__(
        self, points: Floats, values: Floats, lower: Floats, upper: Floats, seed: int
    ) -> None:
        self.lower, self.upper, self._seed = lower, upper, seed
        self.mean = values.mean(axis=0)
        self.points, self.values = points, values - self.mean
        self._chosen = np.random.default_rng(seed).permutation(len(points))[: 12 * _MOST_FEATURES]
        self._size = float(np.abs(self.values).max()) + 1e-100
        self._growth = 2 ** (1 / (len(lower) + 1))
        self.solves = 0
        best = self._grown()
        # Whether the data may need more features than one box can have.
        self.is_full = not self._can_grow(best) and best.noise > 1e-12 * self._size
        if len(lower) <= 6 and best.noise > 1e-13 * self._size:
            for axis in range(len(lower)):
                best = self._tuned(best, axis)
        self.best = best

    def _triangle(self, block: Ridges, rows: Any) -> Floats:
        points, values, width = self.points[rows], self.values[rows], block.native.size
        orders, step = np.zeros((1, points.shape[1]), dtype=np.int64), max(8 * width, 4096)

        def chunks() -> Iterator[core.Source]:
            for first in range(0, len(points), step):
                some = points[first : first + step]
                matrix = core.Mosaic(len(some), width + values.shape[1])
                matrix.place_features(0, 0, block.native, some, np.ones((len(some), 1)), orders)
                matrix.place_dense(0, width, values[first : first + step])
                yield matrix

        return stacked_triangle(chunks())

    def _ridged(
        self, degrees: Floats, block: Ridges, plain: Floats, rows: int, ridge: float
    ) -> _Candidate:
        width, sides = block.native.size, self.values.shape[1]
        weight = ridge * math.sqrt(rows / 2)
        factor = triangle(np.concatenate([plain[:rows], weight * np.eye(width, width + sides)]))
        noise = max(
            float(np.sqrt((factor[width:] ** 2).sum() / (rows * sides))), 1e-16 * self._size
        )
        complexity = np.log(np.abs(factor.diagonal()[:width]) / weight).sum()
        cost = sides * (rows * math.log(noise) + complexity)
        return _Candidate(cost, degrees, ridge, block, factor, noise)

    def _try(self, degrees: Floats, ridge: float, precision: float) -> _Candidate:
        self.solves += 1
        block = waves(
            draw_frequencies(degrees, precision, np.random.default_rng(self._seed)),
            self.lower,
            self.upper,
        )
        plain, rows = self._triangle(block, self._chosen), len(self._chosen)

        def scaled(best: _Candidate, factor: float) -> _Candidate | None:
            if not _ROUNDING / 20 < best.ridge * factor < 100:
                return None
            return self._ridged(degrees, block, plain, rows, max(best.ridge * factor, _ROUNDING))

        return _descend(self._ridged(degrees, block, plain, rows, ridge), (1 / 20, 20), scaled, 0.5)

    def _allows(self, degrees: Floats) -> bool:
        most = MOST_DEGREE_ON_A_LINE if len(degrees) == 1 else _MOST_FEATURES
        most = min(most, 2 * len(self._chosen) + 30)
        return degrees.min() > 1.2 and wave_count(degrees, 1e-3) <= most

    def _can_grow(self, candidate: _Candidate) -> bool:
        return self._allows(candidate.degrees * self._growth)

    def _varied(self, candidate: _Candidate, degrees: Floats) -> _Candidate:
        # Features need only be a little more exact than the fit is likely to be.
        precision = min(max((candidate.noise / self._size) ** 1.5 * 1e-2, 1e-15), 1e-2)
        return self._try(degrees, candidate.ridge, precision)

    def _grown(self) -> _Candidate:
        """Raises the bandwidth along all axes together."""
        dimension, failures = len(self.lower), 0
        best = latest = self._try(np.full(dimension, 4.0 if dimension <= 4 else 1.5), 1e-4, 1e-4)
        while self._can_grow(latest) and best.noise > 3e-15 * self._size:
            latest = self._varied(latest, latest.degrees * self._growth)
            # A fast component looks like noise until the bandwidth reaches it, so look well ahead.
            failures = 0 if latest.cost < best.cost else failures + 1
            best = min(best, latest, key=lambda candidate: candidate.cost)
            if failures >= (2 if best.noise < 1e-11 * self._size else 12 if dimension == 1 else 4):
                break
        return best

    def _tuned(self, start: _Candidate, axis: int) -> _Candidate:
        """Raises or lowers the bandwidth along one axis."""

        def scaled(best: _Candidate, factor: float) -> _Candidate | None:
            degrees = best.degrees.copy()
            degrees[axis] *= factor
            return self._varied(best, degrees) if self._allows(degrees) else None

        return _descend(start, (1.2, 1 / 1.2), scaled, 1.0)

    @property
    def cost(self) -> float:
        """With a charge for the mean, the noise, the ridge and the bandwidth."""
        scaled = self.best.cost * len(self.points) / len(self._chosen)
        return scaled + 2 * math.log(len(self.points)) + math.log(self._size / self.best.noise + 1)

    def _on_all_rows(self) -> _Candidate:
        """The best candidate, which was chosen on a subset if the data are many."""
        best, rows = self.best, len(self.points)
        if rows == len(self._chosen):
            return best
        ridge = max(best.ridge * math.sqrt(len(self._chosen) / rows), _ROUNDING)
        plain = self._triangle(best.block, slice(None))
        return self._ridged(best.degrees, best.block, plain, rows, ridge)

    def finish(self) -> tuple[Patch, Floats, float]:
        """The patch, its weights, and the largest error that the posterior makes plausible."""
        from scipy.linalg import solve_triangular

        best, lower, upper = self._on_all_rows(), self.lower, self.upper
        width, sides = best.block.native.size, self.values.shape[1]
        rng = np.random.default_rng(self._seed)
        draws = best.noise * rng.standard_normal((width, _DRAWS))
        solved = solve_triangular(
            best.factor[:width, :width], np.hstack([best.factor[:width, width:], draws])
        )
        tests = lower + (upper - lower) * np.sin(np.pi / 2 * spread(2000, len(lower), rng)) ** 2
        orders = np.zeros((1, len(lower)), dtype=np.int64)
        run = 0, len(tests), best.block.native, solved[:, sides:]
        error = 2 * float(np.abs(core.evaluate([run], tests, orders, _DRAWS)).max(axis=1).mean())
        basis = Joined((waves(np.zeros(orders.shape), lower, upper), best.block))
        weights = np.vstack([self.mean, solved[:, :sides]]).T.reshape(-1, 1)
        return Patch(lower, upper, (basis,) * sides), weights, error
