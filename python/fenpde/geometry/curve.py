"""A piece of a plane shape's boundary: a stretch of a smooth curve."""

from __future__ import annotations

import copy
import itertools
from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from fenpde.arrays import Floats, Integers, Mask
from fenpde.geometry.condition import Condition, stretches
from fenpde.geometry.gauss import LADDER, gauss, tip_rule
from fenpde.geometry.lattice import FEWEST, budget, extended, fill, joined, reparametrised, within
from fenpde.geometry.piece import Piece, owns
from fenpde.geometry.region import Cell, Rule, Sample

Span = Sequence[float]


class Curve(Piece):
    """The stretch start..stop of a curve whose parameter is its length, or close to it."""

    period = np.inf  # of the parameter, if the whole curve is closed
    side = 1  # 1 if the solid lies to the left, -1 if to the right
    stations = np.linspace(0, 1, 2)  # fractions of a stretch at which a polyline follows it
    _extremes = np.empty(0)  # where x or y turns back
    _joints = np.empty(0)  # where quadrature starts a new panel
    blur: Floats
    grain: float  # the rounding of the parameter

    @abstractmethod
    def frame(self, s: Floats) -> tuple[Floats, Floats]:
        """The points at these parameters, and their derivatives."""

    @abstractmethod
    def _project(self, points: Floats) -> Floats:
        """The parameters of the nearest points of the whole curve."""

    @abstractmethod
    def _solve(self, axis: int, values: Floats, start: float, stop: float) -> Floats:
        """Where a coordinate takes these values, on a stretch along which it is monotone."""

    def _limit(self, start: float, stop: float) -> None:
        self.start, self.stop = start, stop
        self.closed = stop - start >= self.period - self.grain
        self.turns = self.between(self._extremes, start, stop)
        self.turn_points = self.frame(self.turns)[0]
        self.lower, self.upper = self.turn_points.min(axis=0), self.turn_points.max(axis=0)
        marks = zip(self.turns.tolist(), self.turn_points.tolist(), strict=True)
        self._monotone = list(itertools.pairwise(marks))

    def between(self, marks: Floats, start: float, stop: float) -> Floats:
        """start, the marks between start and stop on any lap, and stop."""
        if self.period < np.inf:
            marks = start + (marks - start) % self.period
        inner = marks[(marks > start + self.grain) & (marks < stop - self.grain)]
        return np.concatenate([[start], np.unique(inner), [stop]])

    def at(self, s: Floats) -> Sample:
        """The points at these parameters, with their normals."""
        points, velocity = self.frame(s)
        scale = self.side / np.hypot(velocity[:, :1], velocity[:, 1:])
        return Sample(points, velocity[:, ::-1] * scale * (1.0, -1.0) + 0.0)

    def locate(self, points: Floats) -> Floats:
        """The parameters of the nearest points of the stretch."""
        s = self._project(points)
        if self.period < np.inf:
            first = (self.start + self.stop - self.period) / 2
            s = s - self.period * np.floor((s - first) / self.period)
        return np.minimum(np.maximum(s, self.start), self.stop)

    def around(self, point: Floats, distances: Floats) -> Floats:
        """The parameters at those distances to either side of a point of the curve."""
        here = self.locate(point[None])
        s = np.concatenate([here - distances, here + distances])
        if self.closed:
            return s[np.tile(distances < self.period / 2, 2)]
        return s[(s > self.start) & (s < self.stop)]

    def nearest(self, points: Floats) -> Sample:
        return self.at(self.locate(points))

    def contains(self, points: Floats, margin: Floats) -> Mask:
        margin = margin + self.blur
        inside = within(points, self.lower - margin, self.upper + margin)
        if inside.any():
            close = points[inside]
            inside[inside] = within(self.frame(self.locate(close))[0] - close, -margin, margin)
        return inside

    def landmarks(self, axis: int) -> Floats:
        """The values of a coordinate at which quadrature must start a new strip."""
        return self.turn_points[:, axis]

    def turning(self, start: float, stop: float) -> tuple[Floats, Floats]:
        """A polyline along a stretch, and the angle by which the curve turns left on each leg."""
        points, velocity = self.frame(start + (stop - start) * self.stations)
        heading = velocity[:, 0] + 1j * velocity[:, 1]
        return points, np.angle(heading[1:] / heading[:-1])

    def _is_full_lap(self, start: float, stop: float) -> bool:
        return self.closed and stop - start >= self.period - self.grain

    def _merged(self, spans: Sequence[Span]) -> list[list[float]]:
        merged: list[list[float]] = []
        for start, stop in spans:
            if merged and start <= merged[-1][1] + self.grain:
                merged[-1][1] = stop
            elif stop - start > self.grain:
                merged.append([start, stop])
        if len(merged) > 1 and self._is_full_lap(merged[0][0], merged[-1][1]):
            first = merged.pop(0)
            merged[-1][1] = first[1] + self.period
        return merged

    def trimmed(self, spans: Sequence[Span]) -> list[Curve]:
        """The curve on these ascending spans of its parameter, joined where they touch."""
        pieces = []
        for start, stop in self._merged(spans):
            if (start, stop) == (self.start, self.stop):
                return [self]
            piece = copy.copy(self)
            piece._limit(start, stop)
            pieces.append(piece)
        return pieces

    def broken(self, points: Floats, close: float) -> list[Curve]:
        """The curve in pieces that end at those of the points that lie on it."""
        cuts = np.sort(self.locate(points[self.contains(points, np.full(2, close))]))
        first = cuts[0] if self.closed and len(cuts) else self.start
        last = first + self.stop - self.start
        inner = cuts[(np.diff(cuts, prepend=first) > close) & (cuts < last - close)]
        if not len(cuts if self.closed else inner):
            return [self]
        pieces = [copy.copy(self) for _ in range(len(inner) + 1)]
        for piece, span in zip(pieces, itertools.pairwise([first, *inner, last]), strict=True):
            piece._limit(*span)
            piece.closed = False
        return pieces

    def spans(self, lower: Floats, upper: Floats) -> list[list[float]]:
        """The spans of the parameter on which the curve is in a cell."""
        sides = list(zip(lower.tolist(), upper.tolist(), self.blur.tolist(), strict=False))
        spans = []
        for (start, first), (stop, last) in self._monotone:
            span = [start, stop]
            for axis, (low, high, blur) in enumerate(sides):
                least, most = sorted((first[axis], last[axis]))
                if least == most:
                    outward = self.side * (last[1 - axis] - first[1 - axis]) * (1 - 2 * axis)
                    if not owns(low, high, least, outward, blur):
                        break
                elif most <= low + blur or least >= high - blur:
                    break
                for level, cuts, end in (low, least < low - blur, 0), (high, most > high + blur, 1):
                    if cuts:
                        s = float(self._solve(axis, np.array([level]), start, stop)[0])
                        end = end if first[axis] < last[axis] else 1 - end
                        span[end] = (max, min)[end](span[end], s)
            else:
                if span[0] < span[1]:
                    spans.append(span)
        return self._merged(spans)

    def branches(
        self, axis: int, values: Floats, reach: float
    ) -> Iterator[tuple[Integers, Floats]]:
        """The `crossings` of each monotone stretch. Lines within `reach` of an end meet it."""
        for (start, first), (stop, last) in self._monotone:
            least, most = sorted((first[axis], last[axis]))
            hit = np.flatnonzero((values >= least - reach) & (values <= most + reach))
            if len(hit) and least < most:
                s = self._solve(axis, np.clip(values[hit], least, most), start, stop)
                yield hit, self.frame(s)[0][:, 1 - axis]

    def crossings(self, axis: int, values: Floats) -> tuple[Integers, Floats]:
        """Where lines of constant `axis` meet the curve: their indices, the other coordinate."""
        nothing = np.empty(0, np.int64), np.empty(0)
        rows, places = zip(nothing, *self.branches(axis, values, self.blur[axis]), strict=True)
        return np.concatenate(rows), np.concatenate(places)

    def _count(self, start: float, stop: float, cell: Cell) -> float:
        """The number of points that the cell's density asks for along a span."""
        across = np.minimum(cell.across[:2], 1e100)
        points, angles = self.turning(start, stop)
        legs = (points[1:] - points[:-1]) * (across / (cell.upper[:2] - cell.lower[:2]))
        length = np.hypot(legs[:, 0], legs[:, 1]).sum()
        return float(max(length, np.abs(angles).sum() / np.pi * across.max(), FEWEST))

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        samples = []
        for start, stop in self.spans(cell.lower, cell.upper):
            own = reparametrised(cell, 2, [start], [stop], [self._count(start, stop, cell)])
            values = fill(own, budget(own), rng, even=int(self._is_full_lap(start, stop)))
            samples.append(extended(self.at(values[:, 0]), values[:, 1:]))
        return joined(samples, len(cell.lower))

    def grid(self, n: int) -> Sample:
        count = 3 * n if self.closed else n
        return self.at(np.linspace(self.start, self.stop, count, endpoint=not self.closed))

    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats]
    ) -> Rule:
        rules = [self._panels(a, b, order, singular) for a, b in self.spans(lower, upper)]
        s, weights = np.concatenate([np.empty((2, 0)), *rules], axis=1)
        return self.at(s), weights * np.hypot(*self.frame(s)[1].T)

    def _panels(self, start: float, stop: float, order: int, singular: Sequence[Floats]) -> Floats:
        """The parameters and weights of a composite rule on a span, as two rows."""
        length = stop - start
        marks, tips = [self._joints], []
        for point in singular:
            s = self.locate(point[None])
            gap = np.hypot(*(self.frame(s)[0][0] - point))
            # Finer steps would put nodes so close to the point that rounding moves them onto it.
            steps = length * LADDER
            steps = steps[steps > max(gap, 1e-7 * length, 1e8 * self.grain)]
            marks += [s, s - steps, s + steps] if gap < length else []
            if gap < 1e-9 * length and len(steps) > 2:
                tips += [s[0], s[0] + self.period, s[0] - self.period]
        edges = self.between(np.concatenate(marks), start, stop)
        at_tip = (np.abs(edges[:, None] - tips) <= 4 * self.grain).any(axis=1)
        plain = at_tip[:-1] == at_tip[1:]
        rules = [np.array(gauss(edges[:-1][plain], edges[1:][plain], order))]
        for panel in np.flatnonzero(~plain):
            tip, far = edges[panel : panel + 2][:: 1 if at_tip[panel] else -1]
            nodes, weights = tip_rule()
            rules.append(np.array([tip + (far - tip) * nodes, abs(far - tip) * weights]))
        return np.concatenate(rules, axis=1)

    def where(self, condition: Condition) -> list[Piece]:
        return [*self.trimmed(stretches(lambda s: condition(self.at(s)), self.start, self.stop))]

    def flipped(self) -> Curve:
        other = copy.copy(self)
        other.side = -self.side
        return other

    def permuted(self, columns: list[int]) -> Curve:
        other = self.flipped()
        other.blur = self.blur[::-1]
        other._swap_axes()
        other._limit(self.start, self.stop)
        other.closed = self.closed
        return other

    @abstractmethod
    def _swap_axes(self) -> None:
        """Exchanges the two coordinates of a fresh copy."""

    @property
    def curve(self) -> Curve:
        return self
