"""The size of each unknown, so that neither weights nor errors depend on units."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.problem.model import Model
from fenpde.rows.weights import Rows


class Balance:
    """How large each component's terms are in each stated equation, and how large its forcing."""

    def __init__(self, model: Model, rows: Sequence[Rows], sides: Sequence[Floats]) -> None:
        self._model, self._rows, self._sides = model, rows, sides

    @functools.cached_property
    def _table(self) -> Floats:
        """A row for each equation: the components' terms, and last the forcing."""
        table, ones = np.zeros((len(self._rows), self._model.size + 1)), np.ones(self._model.size)
        for index, (block, side) in enumerate(zip(self._rows, self._sides, strict=True)):
            # Points near a singularity have huge terms, so each row is scaled before comparing.
            weights = block.weights(ones)
            for component, size in block.sizes.items():
                table[index, component] = (size * weights).sum() / len(size)
            table[index, -1] = np.abs(side * weights).max()
        return table

    def guess(self) -> Floats:
        """The sizes that bring the terms of every equation closest, by their logarithms."""
        if self._model.size == 1:  # the same, at a tenth of the cost
            gaps = [math.log(b) - math.log(a) for a, b in self._table.tolist() if a > 0 and b > 0]
            return np.exp([sum(gaps) / max(len(gaps), 1)])
        present = self._table > 0
        logs = np.log(np.where(present, self._table, 1.0))
        shares = present / np.maximum(present.sum(axis=1, keepdims=True), 1)
        laplacian = np.diag(present.sum(axis=0)) - shares.T @ present
        pull = (logs - (shares * logs).sum(axis=1, keepdims=True) * present).sum(axis=0)
        sizes = np.linalg.lstsq(laplacian[:-1, :-1], -pull[:-1], rcond=1e-10)[0]
        return pooled(self._model, np.exp(sizes))

    def natural(self, magnitudes: Floats, trusted: Mask) -> Floats:
        """For each component, the least size at which it would balance the rest of an equation."""
        terms, forcing = self._table[:, :-1], self._table[:, -1:]
        others = (terms * (magnitudes * trusted)) @ (1 - np.eye(len(magnitudes))) + forcing
        usable = (terms > 0) & (others > 0)
        ratios = np.where(usable, others / np.where(usable, terms, 1.0), np.inf).min(axis=0)
        return pooled(self._model, np.where(np.isfinite(ratios), ratios, 0.0))


def pooled(model: Model, sizes: Floats) -> Floats:
    """Gives a complex unknown's two components the larger of their sizes."""
    if not model.is_complex:
        return sizes
    result = sizes.copy()
    for components in model.scope.components.values():
        result[list(components)] = sizes[list(components)].max(axis=0)
    return result


def peaks(model: Model, observed: Sequence[Floats]) -> Floats:
    """Each component's largest magnitude, with shape (components, functions)."""
    return pooled(model, np.array([np.abs(values).max(axis=1) for values in observed]))
