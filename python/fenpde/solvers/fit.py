"""Scattered data to a function: one regression, or on a line several, cut at the jumps."""

from __future__ import annotations

import math
import time
from typing import Any

import numpy as np
import sympy as sp

from fenpde.arrays import Floats, Numbers, as_count, as_floats, as_numbers
from fenpde.errors import ProblemError
from fenpde.geometry import Box
from fenpde.problem.formula import Scope
from fenpde.solution import Report, Solution
from fenpde.solvers.regression import MOST_DEGREE_ON_A_LINE, Regression
from fenpde.space.expansion import Expansion, Space
from fenpde.space.partition import stack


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
            predicted = np.einsum("gk,gks->gs", lagrange, values[known])
            misses = np.abs(values[target] - predicted).sum(axis=1)
            return np.asarray(np.nan_to_num(misses / (1 + np.abs(lagrange).sum(axis=1)), posinf=0))

    steps = np.arange(reach)
    forward = surprise(gaps, gaps[:, None] - 1 - steps)
    backward = surprise(gaps - 1, gaps[:, None] + steps)
    jumps = np.abs(values[gaps] - values[gaps - 1]).sum(axis=1)
    return int(gaps[np.argmax(np.minimum(forward, backward) * jumps**0.5)])


def _pieces(whole: Regression, values: Floats, seed: int, patience: int = 2) -> list[Regression]:
    """Cuts sorted one-dimensional data at jumps, and wherever one piece would be too large."""
    x = whole.points[:, 0]
    if whole.best.noise < 1e-13 * np.abs(values).max() or not patience:
        return [whole]
    before = _roughest_gap(x, values)
    is_central = before is not None and 0.05 < before / len(x) < 0.95
    if whole.is_full and len(x) > 2 * MOST_DEGREE_ON_A_LINE and not is_central:
        before = len(x) // 2
    if before is None or x[before - 1] == x[before]:
        return [whole]
    middle = np.array([(x[before - 1] + x[before]) / 2])
    sides = (slice(before), whole.lower, middle), (slice(before, None), middle, whole.upper)
    halves = [
        Regression(whole.points[rows], values[rows], low, high, seed) for rows, low, high in sides
    ]
    gains = sum(half.cost for half in halves) + math.log(len(x)) < whole.cost
    patience = 2 if gains else patience - 1  # one of several jumps may gain little by itself
    pieces = [
        p
        for half, (rows, *_) in zip(halves, sides, strict=True)
        for p in _pieces(half, values[rows], seed, patience)
    ]
    cost = sum(piece.cost for piece in pieces) + (len(pieces) - 1) * math.log(len(x))
    return pieces if cost < whole.cost else [whole]


def _checked(points: Any, values: Any) -> tuple[Floats, Numbers]:
    where, data = as_floats(points, "points"), as_numbers(values, "values")
    where = where[:, None] if where.ndim == 1 else where
    is_table = where.ndim == 2 and len(where) >= 2 and where.shape[1] > 0
    if not is_table or data.shape not in ((len(where),), (len(where), 1)):
        raise ProblemError(
            f"points must have shape (n, d) and values shape (n,), with n at least 2, "
            f"not {where.shape} and {data.shape}"
        )
    if (constant := where.min(axis=0) == where.max(axis=0)).any():
        raise ProblemError(f"column {np.argmax(constant)} of points is constant; leave it out")
    return where, data


def fit(points: Any, values: Any, *, seed: int = 0) -> Solution:
    """A function through scattered data: `points` has shape (n, d) or (n,), and `values` (n,).

    Exact data are matched as closely as they allow, and noisy data are smoothed. In one dimension,
    jumps are found. The result is defined on the points' bounding box, in the coordinates x, y, z
    or x1, x2, ..., and its `error_estimate` is a statistical one, not a promise.
    """
    start, seed = time.perf_counter(), as_count(seed, "seed", least=0)
    where, data = _checked(points, values)
    dimension, lower, upper = where.shape[1], where.min(axis=0), where.max(axis=0)
    coordinates = (
        sp.symbols("x y z")[:dimension] if dimension <= 3 else sp.symbols(f"x1:{dimension + 1}")
    )
    domain = Box(dict(zip(coordinates, zip(lower, upper, strict=True), strict=True)))
    order, size = np.argsort(where[:, 0], kind="stable"), float(np.abs(data).max()) or 1.0
    parts = data.reshape(-1, 1)[order].view(np.float64) / size
    whole = Regression(where[order], parts, lower, upper, seed)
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
        features=sum(map(len, weights)),
        rows=len(where),
        patches=len(pieces),
        windows=1,
        solves=sum(piece.solves for piece in pieces),
        seconds=time.perf_counter() - start,
    )
    scope = Scope(tuple(coordinates), {sp.Function("u")(*coordinates): components})
    return Solution(scope, (domain,), expansion, max(errors), report)
