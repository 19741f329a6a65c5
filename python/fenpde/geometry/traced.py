"""The zero set of a function of two coordinates, as curves that are exact to rounding."""

from __future__ import annotations

import numpy as np

from fenpde.arrays import Floats
from fenpde.errors import ProblemError
from fenpde.geometry.arcs import Segment, cross
from fenpde.geometry.condition import bisect
from fenpde.geometry.coordinates import resolution, rounding
from fenpde.geometry.curve import Curve
from fenpde.geometry.lattice import tensor
from fenpde.geometry.level import Level, scan_lines

_SCAN = 400  # lines a side of the grid on which curves are found
_TERMS = 16  # Chebyshev terms on a panel
_ANGLES = np.pi * (np.arange(_TERMS) + 0.5) / _TERMS
_TO_TERMS = np.cos(np.outer(np.arange(_TERMS), _ANGLES)) * 2 / _TERMS
_TO_TERMS[0] /= 2


class Traced(Curve):
    """A curve held as Chebyshev series, on panels, of its points and of their derivatives."""

    stations = np.linspace(0, 1, 129)

    def __init__(self, knots: Floats, terms: Floats, closed: bool, blur: float) -> None:
        self._knots, self._terms = knots, terms
        self._joints = knots[:-1]
        self.period = knots[-1] if closed else np.inf
        self.grain, self.blur = blur, np.full(2, blur)
        self._table = np.interp(np.arange(8 * len(terms) + 1) / 8, np.arange(len(knots)), knots)
        self._table_points, velocity = self.frame(self._table)
        self._extremes = np.concatenate([self._reversals(velocity, axis) for axis in (0, 1)])
        if closed:
            self._extremes = np.append(self._extremes, 0.0)  # the scan cannot see across its seam
        self._limit(0.0, knots[-1])

    def _reversals(self, velocity: Floats, axis: int) -> Floats:
        switch = np.flatnonzero(np.diff(velocity[:, axis] > 0))
        return bisect(lambda s: self.frame(s)[1][:, axis] > 0, *self._table[[switch, switch + 1]])

    def frame(self, s: Floats) -> tuple[Floats, Floats]:
        if self.period < np.inf:
            s = s % self.period
        panel = np.searchsorted(self._knots[1:-1], s)
        start, stop = self._knots[panel], self._knots[panel + 1]
        angle = np.arccos(np.minimum(np.maximum((2 * s - start - stop) / (stop - start), -1), 1))
        basis = np.cos(angle[:, None] * np.arange(_TERMS))
        values = np.einsum("nk,nkc->nc", basis, self._terms[panel])
        return values[:, :2], values[:, 2:]

    def _project(self, points: Floats) -> Floats:
        gaps = (
            np.hypot(*(self._table_points - block[:, None]).T)
            for block in np.array_split(points, 1 + len(points) // 256)
        )
        s: Floats = self._table[np.concatenate([gap.argmin(axis=0) for gap in gaps])]
        reach = np.diff(self._table).max()
        for _ in range(5):
            here, velocity = self.frame(s)
            step = ((points - here) * velocity).sum(axis=1) / (velocity**2).sum(axis=1)
            s = s + np.clip(step, -reach, reach)
        return s

    def _solve(self, axis: int, values: Floats, start: float, stop: float) -> Floats:
        table = self.between(self._table, start, stop)
        along = self.frame(table)[0][:, axis]
        sign = 1 if along[0] < along[-1] else -1
        index = np.searchsorted(sign * along[1:-1], sign * values)
        low, high = table[index], table[index + 1]
        s = (low + high) / 2
        # Newton's method, kept inside its bracket because the slope vanishes at the ends.
        for _ in range(60):
            here, velocity = self.frame(s)
            excess, slope = sign * (here[:, axis] - values), np.abs(velocity[:, axis]) + 1e-100
            low, high = np.where(excess < 0, s, low), np.where(excess < 0, high, s)
            step = s - excess / slope
            done = np.abs(excess) <= self.grain / 4
            s = np.where((low <= step) & (step <= high), step, np.where(done, s, (low + high) / 2))
            if done.all():
                break
        return s

    def landmarks(self, axis: int) -> Floats:
        # A tangent with no curvature, as on x^4 + y^4 = 1, is sharper than a square root.
        length = self._knots[-1]
        slopes = self.frame(self.turns + 1e-3 * length)[1][:, axis]
        steps = 0.1 * length * 0.5 ** np.arange(9)
        graded = self.turns[np.abs(slopes) < 1e-4, None] + np.append(-steps, steps)
        marks = self.between(np.append(self.turns, graded), self.start, self.stop)
        return self.frame(marks)[0][:, axis]

    def _swap_axes(self) -> None:
        self._terms = self._terms[:, :, [1, 0, 3, 2]]
        self._table_points = self._table_points[:, ::-1]


def trace(level: Level, lower: Floats, upper: Floats) -> list[Curve]:
    """The curves in a box on which a function vanishes, in no particular orientation."""
    import contourpy

    lines = scan_lines(lower, upper, _SCAN)
    values = level.finite_values(tensor(lines)).reshape(len(lines[0]), -1)
    contours = contourpy.contour_generator(lines[0], lines[1], values.T).lines(0.0)
    blur = float(resolution(lower, upper).max()) / 4
    curves: list[Curve] = []
    for contour in map(np.asarray, contours):
        closed = bool((contour[0] == contour[-1]).all())
        if np.ptp(contour, axis=0).max() > 1e3 * blur:
            points, gradient = level.project(contour)
            if (gradient == gradient[0]).all():
                curves.append(Segment(points[0], points[-1], 1, rounding(lower, upper)))
            else:
                curves.append(_fitted(level, _thinned(points, gradient), closed, blur))
    return curves


def _thinned(points: Floats, gradient: Floats) -> Floats:
    """Points of a polyline between which the curve is nearly straight."""
    heading = gradient[:, 0] + 1j * gradient[:, 1]
    turn = np.abs(np.angle(heading[1:] * heading[:-1].conj()))
    legs = np.hypot(*np.diff(points, axis=0).T)
    progress = np.cumsum(turn / 0.3 + 8 * legs / legs.sum())
    steps = np.floor(progress * np.ceil(progress[-1]) / progress[-1] + 1e-9)
    chosen = 1 + np.flatnonzero(np.diff(steps, prepend=0))
    return points[[0, *chosen[:-1], -1]]


def _over_chords(level: Level, firsts: Floats, lasts: Floats, fractions: Floats) -> Floats:
    """The curve's points straight above those fractions of each chord, and their derivatives."""
    chords = np.repeat(lasts - firsts, len(fractions), axis=0)
    starts = np.repeat(firsts, len(fractions), axis=0)
    along = chords / np.hypot(*chords.T)[:, None]
    across = along[:, ::-1] * (1, -1)
    points = starts + chords * np.tile(fractions, len(firsts))[:, None]
    points, gradient = level.project(points, across)
    velocity = along - across * ((gradient * along).sum(axis=1) / cross(gradient, along))[:, None]
    return np.concatenate([points, velocity], axis=1).reshape(len(firsts), len(fractions), 4)


def _fitted(level: Level, points: Floats, closed: bool, blur: float) -> Traced:
    """Halves the panels between `points` until a series on each is exact to rounding."""
    for _ in range(30):
        with np.errstate(all="ignore"):
            values = _over_chords(level, points[:-1], points[1:], (1 + np.cos(_ANGLES)) / 2)
            middles = _over_chords(level, points[:-1], points[1:], np.array([0.5]))[:, 0]
        # Taking the middle out keeps a large offset from spoiling the small terms.
        terms = np.einsum("kn,pnc->pkc", _TO_TERMS, values - middles[:, None])
        terms[:, 0] += middles
        lengths = np.hypot(*np.diff(points, axis=0).T)
        tail = np.abs(terms[:, -2:]).max(axis=1)
        error = np.maximum(tail[:, :2].max(axis=1), lengths * tail[:, 2:].max(axis=1))
        rough = np.flatnonzero(~(error < blur / 4) | (np.abs(values[..., 2:]).max(axis=(1, 2)) > 2))
        if not len(rough):
            return Traced(np.append(0, np.cumsum(lengths)), terms, closed, blur)
        chords = (points[rough] + points[rough + 1]) / 2
        halves = level.project(chords)[0]
        if len(points) > 5000 or not (np.hypot(*(halves - chords).T) < 2 * lengths[rough]).all():
            break
        points = np.insert(points, rough + 1, halves, axis=0)
    place = ", ".join(f"{value:.4g}" for value in points[min(rough[0], len(points) - 1)])
    raise ProblemError(
        f"the curve {level.expression} = 0 has a cusp, a crossing or very fine detail near "
        f"({place}); describe its smooth branches by separate inequalities, joined with & and |"
    )
