"""A batch of equations, linearised and weighted."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from fenpde.arrays import Floats, Numbers
from fenpde.errors import ProblemError
from fenpde.problem.formula import Slot
from fenpde.problem.placed import describe_point
from fenpde.rows.equations import Batch, Inputs, Stated


class Rows:
    """Σ slopes × jets, for one batch."""

    def __init__(self, batch: Batch, jets: Floats, inputs: Inputs) -> None:
        self.batch = batch
        self.slopes = batch.equation.slopes(batch.sites, jets, inputs)
        self._weights: dict[bytes, Floats] = {}  # for the latest scales

    def by_slot(self, values: Numbers) -> Iterator[tuple[Slot, Numbers]]:
        first = 0
        for slot in self.batch.equation.slots:
            yield slot, values[first : first + len(slot.orders)]
            first += len(slot.orders)

    @functools.cached_property
    def sizes(self) -> dict[int, Floats]:
        """For each component, the row's size on a feature of unit amplitude."""
        equation, sites = self.batch
        if equation.size is not None:
            return {equation.slots[0].component: np.full(len(sites), equation.size)}
        sizes: dict[int, Any] = {}
        for slot, slopes in self.by_slot(np.abs(self.slopes)):
            for index, order in enumerate(slot.orders.tolist()):
                size = slopes[index]
                for axis, count in enumerate(order):
                    if count:
                        size = size * sites.wavenumbers(sites.key(slot))[:, axis] ** count
                sizes[slot.component] = (
                    sizes[slot.component] + size if slot.component in sizes else size
                )
        return sizes

    def weights(self, scales: Floats) -> Floats:
        """Weights that turn the residual into a relative error, whatever the units."""
        if (key := scales.tobytes()) not in self._weights:
            total, *others = [scales[c] * size for c, size in self.sizes.items()]
            total = sum(others, total)
            if np.count_nonzero(total) < len(total):  # the linearisation vanishes there
                total = np.where(total > 0, total, total.max() or 1.0)
            self._weights = {key: self.batch.sites.discount / total}
        return self._weights[key]

    def apply(self, jets: Floats) -> Floats:
        return np.asarray(np.einsum("kn,krn->rn", self.slopes, jets))


def require_finite(batch: Batch, values: Numbers) -> None:
    """Names the equation and the place, if a value at the batch's points is NaN or infinite."""
    if np.isfinite(values).all():
        return
    index = np.argmin(np.isfinite(values).reshape(-1, len(batch.sites)).all(axis=0))
    assert isinstance(batch.equation, Stated)
    place = describe_point(batch.equation.statement.place.coordinates, batch.sites.points[index])
    raise ProblemError(
        f"{batch.equation.label} is NaN or infinite at {place}; "
        "its coefficients and data must be finite everywhere on the region"
    )
