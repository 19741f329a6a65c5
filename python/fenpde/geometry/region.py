"""What the solver needs from a region. Point arrays have one column per region coordinate."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fenpde.arrays import Floats, Mask

if TYPE_CHECKING:
    from fenpde.geometry.solid import Solid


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

    @property
    def outward(self) -> Floats:
        """The normals of a sample that has them."""
        assert self.normals is not None
        return self.normals

    def subset(self, rows: Any) -> Sample:
        """The points that a mask or an index array picks."""
        return Sample(self.points[rows], None if self.normals is None else self.normals[rows])


Rule = tuple[Sample, Floats]  # quadrature nodes and their weights
Bounds = tuple[Floats, Floats]  # the lower and upper corner of a box


class Corner(NamedTuple):
    """A point of a plane shape's boundary, where it fills the angles start..start+opening."""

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

    @abstractmethod
    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats] = ()
    ) -> Rule:
        """Nodes and weights for the region's share of a cell, `order` an axis on each piece.

        The rule is graded toward the `singular` points, given in the coordinates of the plane.
        """

    @property
    def solid(self) -> Solid | None:
        """The solid that this region is, or is a boundary part of."""
        return None

    @property
    def parts(self) -> tuple[Region, ...]:
        """The smooth pieces of a boundary; any other region is its own only part."""
        return (self,)

    @property
    def sides(self) -> tuple[Solid, ...]:
        """The two solids that meet here, if this is an interface."""
        return ()

    @property
    def plane_part(self) -> Region | None:
        """The boundary part of a plane shape that this region is, or is swept from."""
        return None

    @property
    def ends(self) -> Floats:
        """The end points of the pieces of `plane_part`."""
        return np.empty((0, 2))

    def near(self, point: Floats, distances: Floats) -> Sample:
        """The points of a plane boundary part at those distances along it from `point`."""
        nothing = np.empty((0, len(self.coordinates)))
        return Sample(nothing, nothing)

    def outline(self, n: int = 200) -> list[Floats]:
        """Polylines that draw a plane shape or boundary part, with n points to a full turn."""
        return []

    def plot(self, ax: Any = None) -> Any:
        """Draws the region with its boundary parts labelled, and returns the Matplotlib Axes."""
        from fenpde.plots.preview import preview

        return preview(self, ax)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__:
            raise AttributeError(f"regions are immutable; build a new one to change {name}")
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
        self.__dict__[name] = value

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            Region.__setattr__(self, name, value)
