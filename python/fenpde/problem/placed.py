"""A region seen in the problem's coordinates, which may be more, and in another order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.geometry import Cell, Region, Sample, Solid


class Placed:
    def __init__(self, region: Region, coordinates: Sequence[Any]) -> None:
        self.region = region
        self.coordinates = tuple(coordinates)
        self.axes = [self.coordinates.index(c) for c in region.coordinates]
        self._same = self.axes == list(range(len(coordinates)))
        self.lower, self.upper = self.widen(region.lower), self.widen(region.upper)
        self._even: dict[int, Sample] = {}

    @property
    def solid(self) -> Solid:
        assert isinstance(self.region, Solid)
        return self.region

    def widen(self, own: Floats) -> Floats:
        """From the region's coordinates to the problem's, with zero in those that it lacks."""
        if self._same:
            return own
        wide = np.zeros((*own.shape[:-1], len(self.coordinates)))
        wide[..., self.axes] = own
        return wide

    def narrow(self, wide: Floats) -> Floats:
        return wide if self._same else wide[..., self.axes]

    def widen_sample(self, sample: Sample) -> Sample:
        normals = None if sample.normals is None else self.widen(sample.normals)
        return Sample(self.widen(sample.points), normals)

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        lower, upper, across = map(self.narrow, (cell.lower, cell.upper, cell.across))
        own = Cell(lower, upper, across, cell.count, cell.clustered)
        return self.widen_sample(self.region.sample(own, rng))

    def even_sample(self, count: int = 12) -> Sample:
        """About `count` evenly spread points, always the same ones."""
        if count not in self._even:
            own = self.region
            across, whole = (
                np.full(len(own.lower), count ** (1 / max(own.dimension, 1))),
                own.solid or own,
            )
            cell = Cell(whole.lower, whole.upper, across, count, False)
            self._even[count] = self.widen_sample(own.sample(cell, np.random.default_rng(0)))
            self._even[count].points.flags.writeable = False
        return self._even[count]

    def contains(self, points: Floats, slack: float = 0.0) -> Mask:
        return self.region.contains(self.narrow(points), slack)

    def clip(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats] | None:
        box = self.solid.clip(self.narrow(lower), self.narrow(upper))
        return None if box is None else (self.widen(box[0]), self.widen(box[1]))


def describe_point(coordinates: Sequence[Any], point: Floats) -> str:
    return ", ".join(f"{c} = {value:.6g}" for c, value in zip(coordinates, point, strict=True))
