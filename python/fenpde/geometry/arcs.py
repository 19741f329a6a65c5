"""Straight segments and circular arcs."""

from __future__ import annotations

import numpy as np

from fenpde.arrays import Floats
from fenpde.geometry.curve import Curve


class Segment(Curve):
    """The straight line from one point to another."""

    def __init__(self, first: Floats, last: Floats, side: int, blur: Floats) -> None:
        length = float(np.hypot(*(last - first)))
        self.origin, self.direction = first, (last - first) / length
        self.side = side
        # Along a slanted line, the rounding of one coordinate spills into the other.
        self.blur = np.full(2, 2 * blur.max()) if self.direction.all() else blur
        self.grain = float(np.abs(self.direction) @ self.blur)
        self._limit(0.0, length)

    def frame(self, s: Floats) -> tuple[Floats, Floats]:
        return self.origin + s[:, None] * self.direction, self.direction[None].repeat(len(s), 0)

    def _project(self, points: Floats) -> Floats:
        return np.asarray(((points - self.origin) * self.direction).sum(axis=1))

    def _solve(self, axis: int, values: Floats, start: float, stop: float) -> Floats:
        return np.asarray((values - self.origin[axis]) / self.direction[axis])

    def _swap_axes(self) -> None:
        self.origin, self.direction = self.origin[::-1], self.direction[::-1]


class Arc(Curve):
    """A circle about a disc, or after trimming a stretch of it."""

    stations = np.linspace(0, 1, 17)

    def __init__(self, centre: Floats, radius: float, blur: Floats) -> None:
        self.centre, self.radius = centre, radius
        self._cosine = 0  # the axis on which the parameter starts
        self.grain = 2 * float(blur.max())
        self.blur = np.full(2, self.grain)
        self.period = 2 * np.pi * radius
        self._extremes = self._joints = self.period * np.arange(4) / 4
        self._limit(0.0, self.period)

    @property
    def concave(self) -> bool:
        """Whether the solid lies outside the circle."""
        return self.side * (1 - 2 * self._cosine) < 0

    def frame(self, s: Floats) -> tuple[Floats, Floats]:
        radial = np.exp(s * (1j / self.radius))[:, None]
        columns = np.s_[:, :: 1 - 2 * self._cosine]
        outward, velocity = radial.view(float)[columns], (1j * radial).view(float)[columns]
        return self.centre + self.radius * outward, velocity

    def _project(self, points: Floats) -> Floats:
        offset = points - self.centre
        return self.radius * np.arctan2(offset[:, 1 - self._cosine], offset[:, self._cosine])

    def _solve(self, axis: int, values: Floats, start: float, stop: float) -> Floats:
        phase = 0 if axis == self._cosine else np.pi / 2
        half_turns = ((start + stop) / (2 * self.radius) - phase) // np.pi
        ratio = (values - self.centre[axis]) * ((-1) ** half_turns / self.radius)
        angle = np.arccos(np.minimum(np.maximum(ratio, -1), 1))
        return np.asarray(self.radius * (phase + np.pi * half_turns + angle))

    def _swap_axes(self) -> None:
        self.centre, self._cosine = self.centre[::-1], 1 - self._cosine


def cross(first: Floats, second: Floats) -> Floats:
    """The cross product of plane vectors."""
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def _chord_ends(arc: Arc, foot: Floats, direction: Floats, blur: float) -> Floats:
    """Where a line meets a circle, given its point nearest the centre. A graze gives one point."""
    distance = np.hypot(*(foot - arc.centre))
    if distance >= arc.radius - blur:
        return foot[None]
    half = np.sqrt((arc.radius - distance) * (arc.radius + distance))
    return np.array([foot - half * direction, foot + half * direction])


def carrier_meetings(first: Segment | Arc, second: Segment | Arc) -> Floats:
    """Points that include those where two whole lines or circles cross or touch."""
    blur = 2 * (first.grain + second.grain)
    if isinstance(first, Segment):
        if isinstance(second, Arc):
            foot = first.frame(first._project(second.centre[None]))[0][0]
            return _chord_ends(second, foot, first.direction, blur)
        sine = cross(first.direction, second.direction)
        if abs(sine) < 1e-14:
            return np.empty((0, 2))
        along = cross(second.origin - first.origin, second.direction) / sine
        return first.frame(np.array([along]))[0]
    if isinstance(second, Segment):
        return carrier_meetings(second, first)
    small, large = sorted((first, second), key=lambda arc: arc.radius)
    offset = large.centre - small.centre
    distance = np.hypot(*offset)
    if distance <= blur:
        return np.empty((0, 2))
    along = ((distance - large.radius) * (distance + large.radius) + small.radius**2) / distance / 2
    axis = offset / distance
    blur *= max(1, large.radius / distance)
    return _chord_ends(small, small.centre + along * axis, axis[::-1] * (1, -1), blur)
