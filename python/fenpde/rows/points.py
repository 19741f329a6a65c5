"""Collocation points that the user chooses."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fenpde.arrays import as_count
from fenpde.geometry import Cell, Sample, Solid
from fenpde.problem.model import Model
from fenpde.problem.placed import Placed
from fenpde.rows.sampling import Sampler
from fenpde.rows.zone import Zone


@dataclass(frozen=True)
class Grid:
    """A regular grid with n points a side. Where a condition holds, it replaces the equation."""

    n: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", as_count(self.n, "the n of Grid", least=2))

    def count(self, place: Placed) -> float:
        return float(min(self.n**place.region.dimension, 10**300)) * len(place.region.parts)

    def sample(self, place: Placed, model: Model, rng: np.random.Generator) -> Sample:
        sample = place.widen_sample(place.region.grid(self.n))
        if not isinstance(place.region, Solid):
            return sample
        covered = np.zeros(len(sample.points), dtype=bool)
        for wall in {
            s.place for s in model.statements if s.place.region.solid and not s.is_interior
        }:
            covered |= wall.contains(sample.points)
        return sample if covered.all() else sample.subset(~covered)


@dataclass(frozen=True)
class Random:
    """n evenly scattered points inside, and `boundary` on each face or piece of the boundary."""

    n: int
    boundary: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", as_count(self.n, "the n of Random"))
        if self.boundary is not None:
            object.__setattr__(self, "boundary", as_count(self.boundary, "boundary"))

    def _each(self, place: Placed) -> int:
        if isinstance(place.region, Solid):
            return self.n
        return (
            self.boundary
            or int(1.5 * self.n ** (1 - 1 / len(place.axes)) / max(len(place.axes) / 3, 1)) + 1
        )

    def count(self, place: Placed) -> float:
        return float(self._each(place)) * len(place.region.parts)

    def sample(self, place: Placed, model: Model, rng: np.random.Generator) -> Sample:
        across = np.full(len(model.lower), np.inf)
        return place.sample(Cell(model.lower, model.upper, across, self._each(place), False), rng)


class ChosenSampler(Sampler):
    """Gives every zone the same points, so that a scan draws them once."""

    def __init__(self, points: Grid | Random, model: Model, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self._points, self._model = points, model
        self._drawn: dict[Placed, Sample] = {}

    def draw(self, place: Placed, zone: Zone, margin: float) -> Sample:
        if place not in self._drawn:
            self._drawn[place] = self._points.sample(place, self._model, self.rng)
        return self._drawn[place]
