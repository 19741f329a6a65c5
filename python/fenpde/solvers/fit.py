"""Scattered data to a function.

The weights have a Gaussian prior, which makes the fit a ridge regression. The bandwidths, the ridge
and any cuts are those with the greatest evidence, the marginal likelihood of the data. That needs
no held-out points, and charges for every degree of freedom, so noise is not fitted.
"""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from fenpde._native import core
from fenpde.arrays import Floats, as_count, as_floats, as_numbers
from fenpde.errors import ProblemError
from fenpde.features.blocks import Joined, Ridges
from fenpde.features.waves import draw_frequencies, wave_count, waves
from fenpde.geometry import Box, spread
from fenpde.problem.formula import Scope
from fenpde.solution import Report, Solution
from fenpde.solvers.lstsq import triangle
from fenpde.solvers.merging import stacked_triangle
from fenpde.space.expansion import Expansion, Space
from fenpde.space.partition import Patch, stack

_MOST_FEATURES = 2400
_MOST_DEGREE_ON_A_LINE = 500  # beyond it, two halves cost less
_ROUNDING = 3e-15  # the least ridge, relative to a column's norm


@dataclass
class _Model:
    cost: float  # minus the log evidence
    degrees: Floats
    ridge: float
    block: Ridges
    factor: Floats  # the triangle of the ridged features, and the values beside them
    noise: float  # the standard deviation of the values about the fit


class _Piece:
    """Chooses the features for the data in one box."""

    def __init__(
        self, points: Floats, values: Floats, lower: Floats, upper: Floats, seed: int
    ) -> None:
        self.lower, self.upper, self._seed = lower, upper, seed
        self.mean = values.mean(axis=0)
        self.points, self.values = points, values - self.mean
        self._chosen = np.random.default_rng(seed).permutation(len(points))[: 12 * _MOST_FEATURES]
        self._size = float(np.abs(self.values).max()) + 1e-100
        self.solves = 0
        self.best = self._select()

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
    ) -> _Model:
        width, sides = block.native.size, self.values.shape[1]
        weight = ridge * math.sqrt(rows / 2)
        factor = triangle(np.concatenate([plain[:rows], weight * np.eye(width, width + sides)]))
        noise = max(
            float(np.sqrt((factor[width:] ** 2).sum() / (rows * sides))), 1e-16 * self._size
        )
        complexity = np.log(np.abs(factor.diagonal()[:width]) / weight).sum()
        cost = sides * (rows * math.log(noise) + complexity)
        return _Model(cost, degrees, ridge, block, factor, noise)

    def _try(self, degrees: Floats, ridge: float, precision: float) -> _Model:
        self.solves += 1
        block = waves(
            draw_frequencies(degrees, precision, np.random.default_rng(self._seed)),
            self.lower,
            self.upper,
        )
        plain, rows = self._triangle(block, self._chosen), len(self._chosen)
        best = self._ridged(degrees, block, plain, rows, ridge)
        for step in (1 / 20, 20):
            start = best
            while _ROUNDING / 20 < (ridge := best.ridge * step) < 100:
                trial = self._ridged(degrees, block, plain, rows, max(ridge, _ROUNDING))
                if trial.cost > best.cost - 0.5:
                    break
                best = trial
            if best is not start:
                break
        return best

    def _fits(self, degrees: Floats) -> bool:
        most = _MOST_DEGREE_ON_A_LINE if len(degrees) == 1 else _MOST_FEATURES
        return degrees.min() > 1.2 and wave_count(degrees, 1e-3) <= min(
            most, 2 * len(self._chosen) + 30
        )

    def _varied(self, model: _Model, degrees: Floats) -> _Model:
        # Features need only be a little more exact than the fit is likely to be.
        precision = min(max((model.noise / self._size) ** 1.5 * 1e-2, 1e-15), 1e-2)
        return self._try(degrees, model.ridge, precision)

    def _select(self) -> _Model:
        dimension = len(self.lower)
        best = latest = self._try(np.full(dimension, 4.0 if dimension <= 4 else 1.5), 1e-4, 1e-4)
        growth, failures = 2 ** (1 / (dimension + 1)), 0
        while self._fits(latest.degrees * growth) and best.noise > 3e-15 * self._size:
            latest = self._varied(latest, latest.degrees * growth)
            # A fast component looks like noise until the bandwidth reaches it, so look well ahead.
            failures = 0 if latest.cost < best.cost else failures + 1
            best = min(best, latest, key=lambda model: model.cost)
            if failures >= (2 if best.noise < 1e-11 * self._size else 12 if dimension == 1 else 4):
                break
        self.is_full = not self._fits(best.degrees * growth) and best.noise > 1e-12 * self._size
        for axis in range(dimension if dimension <= 6 and best.noise > 1e-13 * self._size else 0):
            for factor in (1.2, 1 / 1.2):
                start, scaling = best, np.where(np.arange(dimension) == axis, factor, 1.0)
                while self._fits(best.degrees * scaling):
                    trial = self._varied(best, best.degrees * scaling)
                    if trial.cost > best.cost - 1:
                        break
                    best = trial
                if best is not start:
                    break
        return best

    @property
    def cost(self) -> float:
        """With a charge for the mean, the noise, the ridge and the bandwidth."""
        scaled = self.best.cost * len(self.points) / len(self._chosen)
        return scaled + 2 * math.log(len(self.points)) + math.log(self._size / self.best.noise + 1)

    def finish(self) -> tuple[Patch, Floats, float]:
        """The patch, its weights, and the largest error that the posterior makes plausible."""
        from scipy.linalg import solve_triangular

        best, rows = self.best, len(self.points)
        if rows > len(self._chosen):
            ridge = max(best.ridge * math.sqrt(len(self._chosen) / rows), _ROUNDING)
            best = self._ridged(
                best.degrees, best.block, self._triangle(best.block, slice(None)), rows, ridge
            )
        width, sides, rng = (
            best.block.native.size,
            self.values.shape[1],
            np.random.default_rng(self._seed),
        )
        draws = best.noise * rng.standard_normal((width, 8))
        solved = solve_triangular(
            best.factor[:width, :width], np.hstack([best.factor[:width, width:], draws])
        )
        tests = (
            self.lower
            + (self.upper - self.lower)
            * np.sin(np.pi / 2 * spread(2000, len(self.lower), rng)) ** 2
        )
        orders = np.zeros((1, len(self.lower)), dtype=np.int64)
        samples = core.evaluate(
            [(0, len(tests), best.block.native, solved[:, sides:])], tests, orders, 8
        )
        basis = Joined((waves(np.zeros(orders.shape), self.lower, self.upper), best.block))
        weights = np.vstack([self.mean, solved[:, :sides]]).T.reshape(-1, 1)
        return (
            Patch(self.lower, self.upper, (basis,) * sides),
            weights,
            2 * float(np.abs(samples).max(axis=1).mean()),
        )


def _roughest_gap(x: Floats, values: Floats) -> int | None:
    """The number of samples before the gap across which neither side predicts the other."""
    reach = 3
    if len(x) < 4 * reach:
        return None
    gaps = np.arange(2 * reach, len(x) - 2 * reach + 1)

    def surprise(target: Any, known: Any) -> Floats:
        nodes, apart = x[known], ~np.eye(reach, dtype=bool)
        with np.errstate(all="ignore"):
            ratios = (x[target, None, None] - nodes[:, None]) / (nodes[:, :, None] - nodes[:, None])
            lagrange = np.prod(ratios, axis=2, where=apart)
            misses = np.abs(values[target] - np.einsum("gk,gks->gs", lagrange, values[known])).sum(
                axis=1
            )
            return np.asarray(np.nan_to_num(misses / (1 + np.abs(lagrange).sum(axis=1)), posinf=0))

    steps = np.arange(reach)
    forward, backward = (
        surprise(gaps, gaps[:, None] - 1 - steps),
        surprise(gaps - 1, gaps[:, None] + steps),
    )
    return int(
        gaps[
            np.argmax(
                np.minimum(forward, backward)
                * np.abs(values[gaps] - values[gaps - 1]).sum(axis=1) ** 0.5
            )
        ]
    )


def _pieces(whole: _Piece, values: Floats, seed: int, patience: int = 2) -> list[_Piece]:
    """Cuts sorted one-dimensional data at jumps, and wherever one piece would be too large."""
    x = whole.points[:, 0]
    if whole.best.noise < 1e-13 * np.abs(values).max() or not patience:
        return [whole]
    before = _roughest_gap(x, values)
    if (
        whole.is_full
        and len(x) > 2 * _MOST_DEGREE_ON_A_LINE
        and not (before and 0.05 < before / len(x) < 0.95)
    ):
        before = len(x) // 2
    if before is None or x[before - 1] == x[before]:
        return [whole]
    middle = np.array([(x[before - 1] + x[before]) / 2])
    sides = (slice(before), whole.lower, middle), (slice(before, None), middle, whole.upper)
    halves = [
        _Piece(whole.points[rows], values[rows], low, high, seed) for rows, low, high in sides
    ]
    # One of several jumps may gain little by itself.
    patience = (
        2 if sum(half.cost for half in halves) + math.log(len(x)) < whole.cost else patience - 1
    )
    pieces = [
        p
        for half, (rows, *_) in zip(halves, sides, strict=True)
        for p in _pieces(half, values[rows], seed, patience)
    ]
    cost = sum(piece.cost for piece in pieces) + (len(pieces) - 1) * math.log(len(x))
    return pieces if cost < whole.cost else [whole]


def fit(points: Any, values: Any, *, seed: int = 0) -> Solution:
    """A function through scattered data: `points` has shape (n, d) or (n,), and `values` (n,).

    Exact data are matched as closely as they allow, and noisy data are smoothed. In one dimension,
    jumps are found. The result is defined on the points' bounding box, in the coordinates x, y, z
    or x1, x2, ..., and its `error_estimate` is a statistical one, not a promise.
    """
    start, seed = time.perf_counter(), as_count(seed, "seed", least=0)
    where, data = as_floats(points, "points"), as_numbers(values, "values")
    where = where[:, None] if where.ndim == 1 else where
    if (
        where.ndim != 2
        or data.shape not in ((len(where),), (len(where), 1))
        or len(where) < 2
        or not where.shape[1]
    ):
        raise ProblemError(
            f"points must have shape (n, d) and values shape (n,), with n at least 2, "
            f"not {where.shape} and {data.shape}"
        )
    dimension, lower, upper = where.shape[1], where.min(axis=0), where.max(axis=0)
    if (lower == upper).any():
        raise ProblemError(
            f"column {np.argmax(lower == upper)} of points is constant; leave it out"
        )
    coordinates = (
        sp.symbols("x y z")[:dimension] if dimension <= 3 else sp.symbols(f"x1:{dimension + 1}")
    )
    domain = Box(dict(zip(coordinates, zip(lower, upper, strict=True), strict=True)))
    order, size = np.argsort(where[:, 0], kind="stable"), float(np.abs(data).max()) or 1.0
    parts = data.reshape(-1, 1)[order].view(np.float64) / size
    whole = _Piece(where[order], parts, lower, upper, seed)
    pieces = _pieces(whole, parts, seed) if dimension == 1 else [whole]
    patches, weights, errors = zip(*(piece.finish() for piece in pieces), strict=True)
    components = tuple(range(parts.shape[1]))
    tree = stack(patches, 0, [patch.upper[0] for patch in patches[:-1]])
    expansion = Expansion(
        Space((tree,), {c: (0, c) for c in components}),
        {p: size * w for p, w in zip(patches, weights, strict=True)},
    )
    residuals = {"the data, root mean square": max(piece.best.noise for piece in pieces)}
    report = Report(
        residuals,
        sum(map(len, weights)),
        len(where),
        len(pieces),
        1,
        sum(p.solves for p in pieces),
        time.perf_counter() - start,
    )
    scope = Scope(tuple(coordinates), {sp.Function("u")(*coordinates): components})
    return Solution(scope, (domain,), expansion, max(errors), report)
