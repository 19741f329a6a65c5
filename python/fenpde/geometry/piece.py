"""The smooth pieces that boundaries are made of.

A piece knows its coordinates by position only. The cell that it samples in may have further axes
after its own, which it fills jointly with its parameters: that is how products are sampled.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.geometry.condition import Condition, Switches, spans_where
from fenpde.geometry.lattice import FEWEST, sifted
from fenpde.geometry.region import Cell, Rule, Sample
from fenpde.geometry.slicing import Breaks, Renamed

if TYPE_CHECKING:
    from fenpde.geometry.curve import Curve

Test = Callable[[Sample], Mask]


def owns(low: float, high: float, level: float, sign: float, blur: float) -> bool:
    """Whether a cell holds a wall: one on the cell's side counts if its solid is in the cell."""
    blur = min(blur, (high - low) / 100)  # a first time window can be thinner than the blur
    if sign > 0:
        return bool(low + blur < level <= high + blur)
    return bool(low - blur <= level < high - blur)


class Piece(ABC):
    """A smooth piece of a boundary, with outward normals."""

    lower: Floats
    upper: Floats

    @abstractmethod
    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        """Evenly spread points of the piece in the cell."""

    @abstractmethod
    def contains(self, points: Floats, margin: Floats) -> Mask:
        """Which points lie on the piece, give or take `margin` along each axis."""

    @abstractmethod
    def nearest(self, points: Floats) -> Sample:
        """The points of the piece, or of the surface it lies on, next to the given ones."""

    @abstractmethod
    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats]
    ) -> Rule:
        """Nodes and weights for the piece's share of a cell."""

    def filtered_rule(
        self, lower: Floats, upper: Floats, order: int, test: Test, breaks: Sequence[Breaks]
    ) -> Rule:
        """The same for the points that pass a test, which switches at the `breaks`."""
        nodes, weights = self.quadrature(lower, upper, order, ())
        keep = test(nodes)
        return nodes.subset(keep), weights[keep]

    def grid(self, n: int) -> Sample:
        """About as many points as a side of a grid with n points a side has."""
        return self.survey(min(n ** (len(self.lower) - 1), 10**6))

    def survey(self, count: int = 2000) -> Sample:
        """Points all over the piece, the same at every call."""
        pad = np.where(self.lower < self.upper, 1e-6 * (self.upper - self.lower), 1e150)
        cell = Cell(self.lower - pad, self.upper + pad, np.full(len(pad), np.inf), count, False)
        return self.sample(cell, np.random.default_rng(0))

    def where(self, condition: Condition) -> list[Piece]:
        """The pieces of this one on which the condition holds."""
        free = [axis for axis in condition.axes if self.lower[axis] < self.upper[axis]]
        if not free:
            return [self] if condition(Sample(self.lower[None]))[0] else []
        if len(free) == 1:
            spans = spans_where(condition, self.lower, self.upper, free[0])
            if spans == [[self.lower[free[0]], self.upper[free[0]]]]:
                return [self]
            cuts = [self.cut(free[0], *span) for span in spans]
            if None not in cuts:
                return [piece for cut in cuts for piece in cut or ()]
        return self.filtered(condition, Switches(condition, self.lower, self.upper))

    def cut(self, axis: int, start: float, stop: float) -> list[Piece] | None:
        """The strip between two values of a coordinate, or None if it cannot be cut exactly."""
        return None

    def filtered(self, test: Test, breaks: Breaks | None = None) -> list[Piece]:
        """The points that pass a test, as one piece or none."""
        piece = Filtered(self, test, breaks)
        return [piece] if test(self.survey()).any() else []

    def flipped(self) -> Piece:
        """The piece with its normals reversed."""
        return Turned(self, list(range(len(self.lower))), -1)

    def permuted(self, columns: list[int]) -> Piece:
        """The piece with its coordinates in another order."""
        return Turned(self, columns, 1)

    @property
    def carrier(self) -> Piece:
        """The piece before any test was applied to it."""
        return self

    @property
    def curve(self) -> Curve | None:
        """The plane curve that this piece is, or is swept from."""
        return None


class Filtered(Piece):
    """The points of a piece that pass a test."""

    def __init__(self, base: Piece, test: Test, breaks: Breaks | None) -> None:
        self.base, self._test = base, test
        self._breaks = [breaks] if breaks else []
        self.lower, self.upper = base.lower, base.upper

    def _passing(self, sample: Sample) -> Mask:
        return self._test(sample.subset(np.s_[:, : len(self.lower)]))

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        first = self.base.sample(cell, rng)
        tried = len(first.points)
        if not tried:
            return first

        def draw(count: int) -> Sample:
            dense = replace(cell, across=np.full(len(cell.across), np.inf), count=count)
            sample = first if count == tried else self.base.sample(dense, rng)
            return sample.subset(self._passing(sample))

        least = cell.count if tried >= cell.count else min(FEWEST**2, tried)
        return sifted(draw, tried, lambda share: max(least, round(share * tried)))

    def grid(self, n: int) -> Sample:
        sample = self.base.grid(n)
        return sample.subset(self._test(sample))

    def contains(self, points: Floats, margin: Floats) -> Mask:
        inside = self.base.contains(points, margin)
        inside[inside] = self._test(self.nearest(points[inside]))
        return inside

    def nearest(self, points: Floats) -> Sample:
        return self.base.nearest(points)

    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats]
    ) -> Rule:
        return self.base.filtered_rule(lower, upper, order, self._test, self._breaks)

    def filtered_rule(
        self, lower: Floats, upper: Floats, order: int, test: Test, breaks: Sequence[Breaks]
    ) -> Rule:
        def both(sample: Sample) -> Mask:
            return self._test(sample) & test(sample)

        return self.base.filtered_rule(lower, upper, order, both, [*self._breaks, *breaks])

    def flipped(self) -> Piece:
        other = Filtered(self.base.flipped(), _Reversed(self._test), None)
        other._breaks = self._breaks
        return other

    def permuted(self, columns: list[int]) -> Piece:
        back = np.argsort(columns).tolist()
        other = Filtered(self.base.permuted(columns), _Reordered(self._test, back), None)
        other._breaks = [Renamed(find, back) for find in self._breaks]
        return other

    @property
    def carrier(self) -> Piece:
        return self.base.carrier

    @property
    def curve(self) -> Curve | None:
        return self.base.curve


@dataclass(frozen=True)
class _Reversed:
    """A test, for samples whose normals point the other way."""

    test: Test

    def __call__(self, sample: Sample) -> Mask:
        return self.test(Sample(sample.points, -sample.outward))


@dataclass(frozen=True)
class _Reordered:
    """A test, for samples in which its coordinates are these columns."""

    test: Test
    columns: list[int]

    def __call__(self, sample: Sample) -> Mask:
        return self.test(sample.subset(np.s_[:, self.columns]))


class Turned(Piece):
    """A piece with its coordinates reordered, and its normals reversed if `sign` is -1."""

    def __init__(self, base: Piece, columns: list[int], sign: int) -> None:
        self._base, self._columns, self._sign = base, columns, sign
        self._back = np.argsort(columns).tolist()
        self.lower, self.upper = base.lower[columns], base.upper[columns]

    def _turned(self, sample: Sample) -> Sample:
        points, normals = sample.subset(np.s_[:, _padded(self._columns, sample.points.shape[1])])
        return Sample(points, None if normals is None else self._sign * normals)

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        back = _padded(self._back, len(cell.lower))
        own = Cell(
            cell.lower[back], cell.upper[back], cell.across[back], cell.count, cell.clustered
        )
        return self._turned(self._base.sample(own, rng))

    def grid(self, n: int) -> Sample:
        return self._turned(self._base.grid(n))

    def contains(self, points: Floats, margin: Floats) -> Mask:
        return self._base.contains(points[:, self._back], margin[self._back])

    def nearest(self, points: Floats) -> Sample:
        return self._turned(self._base.nearest(points[:, self._back]))

    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats]
    ) -> Rule:
        nodes, weights = self._base.quadrature(lower[self._back], upper[self._back], order, ())
        return self._turned(nodes), weights


def _padded(columns: list[int], dimension: int) -> list[int]:
    return [*columns, *range(len(columns), dimension)]
