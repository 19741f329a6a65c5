"""Features at a corner, or where a boundary condition changes.

A solution there is a sum of powers ζ^μ whose exponents depend on the angle, the conditions and the
operator. A fixed set of exponents, crowded toward the small ones, interpolates any such power and
its logarithms: 24 of them reach 1e-12 for μ from 1/3 to 3. So no exponent needs to be known.
"""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

import numpy as np

from fenpde.arrays import Floats
from fenpde.features.blocks import Powers
from fenpde.features.singular import Design, Site
from fenpde.geometry import Cell, Sample, Solid, spread
from fenpde.problem.placed import Placed


def _unit(angle: Floats | float) -> Floats:
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


@functools.lru_cache(maxsize=8)
def _segments(plane: Solid) -> tuple[Floats, Floats]:
    lines = plane.outline()
    return np.concatenate([line[:-1] for line in lines]), np.concatenate(
        [np.diff(line, axis=0) for line in lines]
    )


@dataclass(eq=False)
class CornerSite(Site):
    """`axes` are in the plane's order. The domain fills the angles start..start + opening."""

    start: float
    opening: float
    jumps: bool = False
    # False where the cause lies inside the domain, so that each side has its own features.
    on_boundary: bool = True

    def __post_init__(self) -> None:
        first, last = (
            self.character.metric @ _unit(a) for a in (self.start, self.start + self.opening)
        )
        self._first = math.atan2(first[1], first[0])
        turned = (math.atan2(last[1], last[0]) - self._first) % (2 * np.pi)
        self._opening = turned if 1e-6 < self.opening < 2 * np.pi - 1e-6 else self.opening
        self.is_certain = self.jumps
        self.is_likely = self.on_boundary and self._opening > 0.51 * np.pi
        self.is_unbounded = self.jumps or min(self.character.shifts.values()) < 0

    def directions(self, unit: Floats) -> Floats:
        return _unit(self._first + self._opening * np.sin(np.pi / 2 * unit[:, 0]) ** 2)

    @functools.cached_property
    def _rays(self) -> list[tuple[Floats, float]]:
        """Directions that leave the domain here, each with the distance until it comes back."""
        shares = np.array([0.5, 0.35, 0.65, 0.2, 0.8, 0.05, 0.95])
        directions = _unit(self.start + self.opening + (2 * np.pi - self.opening) * shares)
        reach = float(np.linalg.norm(self.domain.upper[self.axes] - self.domain.lower[self.axes]))
        return (
            [(e, self._first_inside(e, 0.0, reach)) for e in directions] if self.on_boundary else []
        )

    def obstacle(self) -> Floats:
        """The middle of the gap, such as a hole, that the first ray crosses."""
        gaps = [
            direction * distance / 2 for direction, distance in self._rays[:3] if distance < np.inf
        ]
        return np.asarray(self.centre + (np.mean(gaps, axis=0) if gaps else 0))

    def _cut(self, lower: Floats, upper: Floats) -> Floats | None:
        """A direction for the branch cut that misses the domain's share of the box."""
        low, high = lower[self.axes], upper[self.axes]
        away = self.centre - (low + high) / 2
        fallback = [(away / np.linalg.norm(away), 0.0)] if away.any() else []
        for direction, free in self._rays + fallback:
            with np.errstate(all="ignore"):
                slabs = np.sort(
                    [(low - self.centre) / direction, (high - self.centre) / direction], axis=0
                )
            enters, leaves = max(np.nanmax(slabs[0]), 0.0), np.nanmin(slabs[1])
            misses = leaves <= max(free, enters + 1e-9 * np.linalg.norm(high - low))
            if misses or (
                enters >= free and self._first_inside(direction, enters, leaves) == np.inf
            ):
                return direction
        return None

    def _first_inside(self, direction: Floats, start: float, stop: float) -> float:
        """A distance along a ray, in that range, up to which it surely stays out of the domain."""
        plane = self.domain.solid.plane
        assert plane is not None
        origins, spans = _segments(plane)
        offsets = origins - self.centre
        with np.errstate(all="ignore"):
            cross = direction[0] * spans[:, 1] - direction[1] * spans[:, 0]
            along = (offsets[:, 0] * spans[:, 1] - offsets[:, 1] * spans[:, 0]) / cross
            across = (offsets[:, 0] * direction[1] - offsets[:, 1] * direction[0]) / cross
        hits = along[
            (across >= 0) & (across <= 1) & (along > start + 1e-6 * (stop - start)) & (along < stop)
        ]
        stops = np.union1d(np.linspace(start, stop, 33), hits)
        inside = plane.contains(self.centre + (stops[1:, None] + stops[:-1, None]) / 2 * direction)
        # The outline's chords only approximate a curved wall.
        return 0.99 * float(stops[np.argmax(inside)]) if inside.any() else np.inf

    def _exponents(self, shift: int, count: int, least: float, top: float) -> Floats:
        character, rows = self.character, []
        families = 1 if shift < 0 else character.families
        for j in range(families + 6):
            start = least + (j - families + 1) * character.step if j >= families else least
            if start > top - 1:
                break
            share = (top - start) / (top - least) * (1 if j < families else 0.6)
            powers = (
                shift + start + (top - start) * np.linspace(0, 1, max(round(count * share), 3)) ** 2
            )
            rows += [(power, power - 2 * j, 1, 0, 0) for power in powers]
        for j in range(families):  # what a jump in the data leaves: functions of the angle alone
            rows += [(shift, shift - 2 * j, 0, 0, 1)] + [(shift, shift - 2 * j, 1, 0, 0)] * (
                j > 0 or shift < 0
            )
        if self.jumps and character.nonlinear:  # these have no simple form, nor do their products
            turns = np.linspace(0.6, 3, 5) * np.pi / max(self._opening, np.pi / 2)
            rows += [(shift + power, turn, 1, 0, 0) for power in range(3) for turn in turns]
        return np.array(rows, dtype=np.float64)

    def _closest(self, outer: float, digits: float) -> float:
        """The least distance at which the rounding of a point's place does no harm."""
        rounding = float(np.spacing(np.abs(self.character.metric @ self.centre).max() + outer))
        is_slanted = np.abs(np.sin([2 * self.start, 2 * self.opening])).max() > 1e-9
        # Beside a jump the solution follows the angle, which rounding moves off a slanted wall.
        blurred = min(0.3 * rounding * 10**digits, 1e-5 * outer) * (self.jumps and is_slanted)
        return max(3e3 * rounding, blurred)

    def design(self, lower: Floats, upper: Floats, level: int, digits: float) -> Design | None:
        cut = self._cut(lower, upper)
        if cut is None:
            return None
        metric, gap = self.character.metric, self.gap(lower, upper)
        outer = gap + self.diameter(lower, upper)
        # Mixed conditions give the least exponent, π/(2 opening). Junctions of materials give less.
        least = 0.95 * min(
            np.pi / (2 * max(self._opening, 1e-3)), 0.5 if len(self.character.shifts) > 1 else 1.0
        )
        least = max(least * 0.8**level, min(least, 0.45))  # rough data can give less, too
        count, top = round(digits + 4 + 4 * level), 3 + 0.3 * digits + 1.2 * level
        inner = max(
            outer * 10 ** (-digits / min(2 * least, 1.0)), self._closest(outer, digits), gap
        )
        count = max(round(count * min(1.0, 0.3 + math.log(outer / inner) / 14)), 4)
        backward = -complex(*(metric @ cut))
        gradient = self.widen((metric[0] + 1j * metric[1]) * abs(backward) / backward / outer)
        shifts = self.character.shifts
        by_shift = {
            shift: Powers(
                self.widen(self.centre), gradient, self._exponents(shift, count, least, top)
            )
            for shift in set(shifts.values())
        }
        blocks = {component: by_shift[shift] for component, shift in shifts.items()}
        return Design(blocks, inner, outer, wavenumber=1.0, wall_points=2 * count + 4)

    def on_wall(
        self, place: Placed, cell: Cell, design: Design, count: int, rng: np.random.Generator
    ) -> Sample:
        part = place.region.plane_part
        if part is None:
            return Sample(np.empty((0, len(cell.lower))))
        flat = Placed(part, place.coordinates)
        stretch = np.linalg.norm(self.character.metric, 2)
        radii = design.radii(spread(count, 1, rng)[:, 0]) / stretch
        return flat.widen_sample(part.near(flat.narrow(self.widen(self.centre)), radii))


@dataclass(eq=False)
class EndSite(Site):
    """A singular end of an interval, which lies in the direction `inward` from it.

    The end is at zero. Only there do floats come close enough for its powers to have died out.
    """

    inward: float

    def directions(self, unit: Floats) -> Floats:
        return np.full((len(unit), 1), self.inward)

    def reaches(self, lower: Floats, upper: Floats) -> bool:
        return self.gap(lower, upper) == 0

    def design(self, lower: Floats, upper: Floats, level: int, digits: float) -> Design:
        outer = self.diameter(lower, upper)
        powers = 0.25 + (3 + level) * np.linspace(0, 1, round(1.8 * digits + 6 + 5 * level)) ** 2
        exponents = np.array([(power, 0, 1, 0, 0) for power in powers], dtype=np.float64)
        block = Powers(self.centre, np.array([self.inward / outer + 0j]), exponents)
        inner = outer * 10 ** -min(3 * digits, 36)
        return Design(dict.fromkeys(self.character.shifts, block), inner, outer, 1.0, 0)
