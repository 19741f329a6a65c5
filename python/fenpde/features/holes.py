"""Features that are singular at one point: inside a hole or a cavity, or at a point load."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np

from fenpde.arrays import Floats
from fenpde.features.blocks import Block, Joined, Powers, Sources
from fenpde.features.singular import Design, Site
from fenpde.geometry import spread


def _powers(site: Site, rows: list[tuple[float, ...]], length: float) -> Powers:
    metric = site.character.metric
    gradient = site.widen((metric[0] + 1j * metric[1]) / length)
    return Powers(site.widen(site.centre), gradient, np.array(rows, dtype=np.float64))


def _sources(site: Site, positions: Floats, powers: range, length: float) -> Block:
    stretch = site.widen(np.linalg.norm(site.character.metric, axis=0) / length)
    return Joined(tuple(Sources(site.widen(positions), stretch, power) for power in powers))


@dataclass(eq=False)
class HoleSite(Site):
    """Laurent series about a hole's centre; in three dimensions, point sources near it."""

    radius: float = 0.0
    is_likely: bool = True

    def reaches(self, lower: Floats, upper: Floats) -> bool:
        diameter = self.diameter(lower, upper)
        return self.gap(lower, upper) < 0.3 * diameter and self.radius < 0.7 * diameter

    def design(self, lower: Floats, upper: Floats, level: int, digits: float) -> Design:
        character, gap = self.character, self.gap(lower, upper)
        extra = 0 if character.step == math.inf else min(1 + level, 4)
        families = character.families + extra
        if len(self.axes) == 2:
            order = round((4 + 0.8 * digits) * 1.4**level)
            rows: list[tuple[float, ...]] = []
            for j in range(families):
                last = order if j < character.families else max(order * 2 // (2 + j), 2)
                rows += [(j - k, -k - j, 1, 0, 0) for k in range(1, last + 1)]
                logs = character.families + 2 * extra
                rows += [(2 * j + k, k, 0, 1, 0) for k in range(max(logs - j, 1))]
            block: Block = _powers(self, rows, self.radius)
            wall_points = 3 * order
        else:
            order = round(0.4 * digits + 2 + 2 * level)
            # One octant and its images, so that the sources have every mirror of the problem.
            unit = spread((order + 2) ** 2 // 8, 2, np.random.default_rng(0))[:, ::-1] / (4, 2)
            signs = np.array([*itertools.product((1, -1), repeat=3)])[:, None]
            offsets = 0.2 * self.radius * signs * self.directions(unit)
            positions = self.centre + offsets.reshape(-1, 3)
            block = _sources(self, positions, range(-1, 2 * min(families, 3) - 1, 2), self.radius)
            wall_points = 2 * len(positions)
        inner = max(self.radius * np.linalg.norm(character.metric, -2), gap)
        outer = min(gap + self.diameter(lower, upper), 30 * inner)
        blocks = dict.fromkeys(character.shifts, block)
        return Design(
            blocks, inner, max(outer, 2 * inner), order / 3, wall_points, crowd_inward=True
        )


@dataclass(eq=False)
class LoadSite(Site):
    """The fundamental solution at a point load, times the polynomials that correct it."""

    is_certain = True

    def __post_init__(self) -> None:
        self.is_unbounded = self.character.families == 1

    def design(self, lower: Floats, upper: Floats, level: int, digits: float) -> Design:
        character, gap = self.character, self.gap(lower, upper)
        outer = gap + self.diameter(lower, upper)
        first = 2 * character.families - len(self.axes)
        terms = 0 if character.step == math.inf else min(6 + 2 * level, 12)
        if len(self.axes) == 3:
            powers = range(first, min(first + terms, 11) + 1, 2)
            block: Block = _sources(self, self.centre[None], powers, outer)
        else:
            rows: list[tuple[float, ...]] = []
            for power in range(first, first + terms + 1):
                rows += [(power, turn, 0, 1, 0) for turn in range(power, -1, -2)]
                if character.step < 1:  # a leading coefficient that varies adds angular terms
                    rows += [
                        (power, power + 2 * k, 1, 0, 0) for k in range(1, min(power - first, 4) + 1)
                    ]
            block = _powers(self, rows, outer)
        inner = max(gap, 1e-4 * outer)
        return Design(dict.fromkeys(character.shifts, block), inner, outer, 1.0, wall_points=16)
