"""Features where the data of a diffusion problem on a line jump, kink or disagree at a wall."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from fenpde.arrays import Floats, Integers
from fenpde.features.blocks import Diffusion, Joined
from fenpde.features.singular import Design, Site
from fenpde.geometry import Cell, Sample, spread
from fenpde.problem.placed import Placed

_WIDEST = 5.0  # the η = x/√(4 ν t) within which the features have died out


@dataclass(eq=False)
class DiffusionSite(Site):
    """`axes` are space and time. Distances count a time as the length that it diffuses."""

    rates: tuple[float, ...]  # the components' diffusivities ν, rising
    jumps: bool

    is_likely = True

    def __post_init__(self) -> None:
        self.is_certain = self.jumps

    def _lengths(self, ages: Floats) -> Floats:
        return np.asarray(np.sqrt(4 * self.rates[-1] * np.maximum(ages, 0)))

    def distances(self, points: Floats) -> Floats:
        across, ages = (points[:, self.axes] - self.centre).T
        return np.asarray(np.hypot(across, self._lengths(ages)))

    def gap(self, lower: Floats, upper: Floats) -> float:
        return float(self.distances(np.clip(self.widen(self.centre), lower, upper)[None])[0])

    def diameter(self, lower: Floats, upper: Floats) -> float:
        width, duration = (upper - lower)[self.axes]
        return float(np.hypot(width, self._lengths(duration)))

    def _span(self, lower: Floats, upper: Floats) -> tuple[float, float]:
        """How far the site has diffused when a box begins, and when it ends."""
        first, last = self._lengths(np.array([lower, upper])[:, self.axes[1]] - self.centre[1])
        return float(first), float(last)

    def reaches(self, lower: Floats, upper: Floats) -> bool:
        (first, last), axis = self._span(lower, upper), self.axes[0]
        before, after = self.centre[0] - upper[axis], lower[axis] - self.centre[0]
        is_felt = first < 0.7 * last or first < 0.1 * (upper - lower)[axis]
        return bool(is_felt and 0 <= max(before, after) < _WIDEST * last)

    def _exponents(self, top: int, level: int) -> Integers:
        """Up to the power `top` of √t."""
        # A diffusivity that varies, or a nonlinear term, calls for more shapes at each power.
        is_rich = self.character.nonlinear or self.character.step < 1
        extra, powers = (4 + 4 * level) * is_rich, range(top + 1)
        tails = [(0, k, j) for k in powers for j in range(k % 2, k + 1, 2)]
        bells = [(1, k, j) for k in powers for j in range(k + extra) if (k + j) % 2 or is_rich]
        return np.array(tails + bells)

    def design(self, lower: Floats, upper: Floats, level: int, digits: float) -> Design | None:
        if not self.reaches(lower, upper):
            return None
        (first, outer), (axis, time) = self._span(lower, upper), self.axes
        top, fastest = round(0.6 * digits) + 2 + 2 * level, self.rates[-1]
        side, exponents = 1 if lower[axis] >= self.centre[0] else -1, self._exponents(top, level)
        gradients = [
            np.array([side * math.sqrt(fastest / rate), 4 * fastest / outer]) / outer
            for rate in self.rates
        ]
        origin = self.widen(self.centre)
        block = Joined(tuple(Diffusion(origin, self.widen(g), time, exponents) for g in gradients))
        rounding = float(self._lengths(1e3 * np.spacing(np.abs(self.centre[1]))))
        inner = min(max(first, 1e-5 * outer, rounding), 0.5 * outer)
        blocks = dict.fromkeys(self.character.shifts, block)
        return Design(blocks, inner, outer, 1.0, (6 * top + 10) * len(self.rates))

    def wavenumbers(self, design: Design, points: Floats) -> Floats:
        distances = np.maximum(self.distances(points), 0.01 * design.inner)[:, None]
        return self.widen(np.hstack([1 / distances, self.rates[-1] / distances**2]))

    def _at(self, across: Floats, lengths: Floats) -> Floats:
        return self.widen(self.centre + np.column_stack([across, lengths**2 / 4 / self.rates[-1]]))

    def _etas(self, unit: Floats) -> Floats:
        """On both sides; on a wall, only toward the domain."""
        lower, upper = (end[self.axes[0]] for end in (self.domain.lower, self.domain.upper))
        signed = {lower: unit, upper: -unit}.get(self.centre[0], 2 * unit - 1)
        return np.asarray(_WIDEST * signed * np.abs(signed))

    def scatter(self, design: Design, unit: Floats) -> Floats:
        lengths = design.radii(unit[:, 0])
        return self._at(lengths * self._etas(unit[:, 1]), lengths)

    def on_side(self, cell: Cell, design: Design, count: int, rng: np.random.Generator) -> Floats:
        unit, (axis, time) = spread(count, 1, rng)[:, 0], self.axes
        if cell.lower[axis] == cell.upper[axis]:
            points = self._at(0 * unit, design.radii(unit))
            points[:, axis] = cell.lower[axis]
            return points
        length = self._span(cell.lower, cell.upper)[0]
        points = self._at(length * self._etas(unit), 0 * unit)
        points[:, time] = cell.lower[time]
        return points if length else points[:0]

    def on_wall(
        self, place: Placed, cell: Cell, design: Design, count: int, rng: np.random.Generator
    ) -> Sample:
        points = self._at(np.zeros(count), design.radii(spread(count, 1, rng)[:, 0]))
        outward = -1.0 if self.centre[0] == self.domain.lower[self.axes[0]] else 1.0
        normals = np.tile(self.widen(np.array([outward, 0.0])), (count, 1))
        return Sample(points, normals).subset(place.contains(points))
