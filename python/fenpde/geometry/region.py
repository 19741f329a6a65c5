"""What the solver needs from a region. Point arrays have one column per region coordinate."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fenpde.arrays import Floats, Mask


@dataclass(frozen=True)
class Cell:
    """An axis-aligned box to sample in, and how densely.

    A solid gets about `count` points in the cell. A part of lower dimension gets the density that
    `across[i]` points along the whole of axis i would give, but at most about `count` a piece.
    `clustered` points crowd toward the ends of the cell, and of each piece, as Chebyshev points do.
    """

    lower: Floats
    upper: Floats
    across: Floats
    count: int
    clustered: bool = True


class Sample(NamedTuple):
    """Points, with outward unit normals where the region has them."""

    points: Floats
    normals: Floats | None = None


class Corner(NamedTuple):
    """A point of a plane shape's boundary, where the shape fills the angles start..start+opening."""

    point: Floats
    start: float
    opening: float


class Hole(NamedTuple):
    """A ball outside the shape, about which the shape curves: a hole, a cavity or a notch."""

    centre: Floats
    radius: float


class Region(ABC):
    """An immutable set of points: a solid, a part of a boundary, or given points."""

    coordinates: tuple[Any, ...]
    lower: Floats
    upper: Floats
    dimension: int  # of the set itself: 0 for points, len(coordinates) for a solid

    @abstractmethod
    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        """Evenly spread points of the region in `cell`; other ones for another state of `rng`."""

    @abstractmethod
    def grid(self, n: int) -> Sample:
        """The region's share of a regular grid with n points a side, ends included."""

    @abstractmethod
    def contains(self, points: Floats, slack: float = 0.0) -> Mask:
        """Which points lie in the closed region, give or take `slack` times its size."""
