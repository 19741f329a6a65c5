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
from fenpde.solvers.equations import Batch, Inputs, Stated


class Rows:
    """Σ slopes × jets, for one batch."""

    def __init__(self, batch: Batch, jets: Floats, inputs: Inputs) -> None:
        self.batch = batch
        self.slopes = batch.equation.slopes(batch.sites, jets, inputs)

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
            for order, slope in zip(slot.orders.tolist(), slopes, strict=True):
                for axis, count in enumerate(order):
                    if count:
                        slope = slope * sites.wavenumbers(sites.key(slot))[:, axis] ** count
                sizes[slot.component] = sizes.get(slot.component, 0) + slope
        return sizes

    def weights(self, scales: Floats) -> Floats:
        """Weights that turn the residual into a relative error, whatever the units."""
        total = np.asarray(sum(scales[c] * size for c, size in self.sizes.items()))
        if not total.all():  # the linearisation vanishes there
            total = np.where(total > 0, total, total.max() or 1.0)
        return np.asarray(self.batch.sites.discount / total)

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
