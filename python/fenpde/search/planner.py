"""Builds zones, and knows what they cost."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping

import numpy as np

from fenpde.arrays import Floats
from fenpde.budget import Exhausted
from fenpde.features.blocks import Block, Joined
from fenpde.features.onset import Onset
from fenpde.features.singular import Site
from fenpde.features.waves import draw_frequencies, least_degree, wave_count, waves
from fenpde.geometry import spread
from fenpde.rows.collocation import System
from fenpde.rows.zone import Zone
from fenpde.space.partition import Cut, Tree, halves
from fenpde.survey.survey import Survey

FINEST = 3e-15  # the precision of features that lose nothing but rounding


class Planner:
    def __init__(self, system: System, survey: Survey, rng: np.random.Generator) -> None:
        self.system, self.survey, self.rng = system, survey, rng
        self.layouts = system.model.layouts
        self.tol = self.precision = FINEST
        self.onsets: list[Onset] = []

    def count(self, layout: int, degrees: Floats) -> int:
        """The columns of a zone's waves."""
        return wave_count(degrees, self.precision) * len(self.layouts[layout].components)

    def most_columns(self, layout: int, alone: bool, marching: bool = False) -> float:
        """The size past which two zones cost less than one. Joins cost more in more dimensions."""
        own = self.layouts[layout]
        dimension, components = len(own.axes), len(own.components)
        if dimension == 1:
            # High derivatives amplify rounding by a high power of the degree.
            is_roomy = alone and components == 1 and self.system.model.orders.max() <= 2
            return (200 if is_roomy else 76) * components
        if dimension > 4:
            return np.inf
        lone, joined, windowed = (1800, 850, 600) if dimension == 2 else (6000, 3500, 3000)
        most = (windowed if marching else lone if alone else joined) * components**0.5
        return float(most * self.leverage(alone))

    def leverage(self, alone: bool) -> float:
        """How many times as many columns mirrors allow, for the same cost."""
        return self.survey.mirrors.images ** (2 / 3) if alone and self.survey.mirrors else 1.0

    def modest_degree(self, layout: int) -> float:
        """A degree at which a zone is cheap, yet a smooth function converges."""
        dimension = len(self.layouts[layout].axes)
        least = least_degree(self.precision)
        if dimension <= 3:
            return (0, least + 10, least + 2, least - 2)[dimension]
        degree = 2.0
        while wave_count(np.full(dimension, degree + 0.5), self.precision) < 500:
            degree += 0.5
        return degree

    def expected(self, lower: Floats, upper: Floats) -> Floats | None:
        """The degrees that the data need in a box, if that is known."""
        degrees = self.survey.forecast.degrees(lower, upper, self.tol)
        is_cheap = len(lower) == 3 and self.leverage(alone=True) > 2
        return 1.1 * degrees if is_cheap and degrees is not None else degrees

    def zone(
        self,
        layout: int,
        lower: Floats,
        upper: Floats,
        degrees: Floats,
        levels: Mapping[Site, int] | None = None,
        frequencies: Floats | None = None,
        directions: Floats | None = None,
        alone: bool = False,
    ) -> Zone:
        """`levels` asks for singular features; those that cannot serve this box are left out.

        A zone that is `alone` in its space takes the problem's mirrors.
        """
        is_regular, mirrors = frequencies is None, self.survey.mirrors if alone else None
        if frequencies is None:
            frequencies = draw_frequencies(degrees, self.precision, self.rng)
        if mirrors:
            frequencies = mirrors.symmetric_frequencies(frequencies)
            levels = levels and self.survey.with_images(levels)
        smooth = waves(frequencies, lower, upper)
        wanted = (levels or {}).items()
        designed = (site.enrich(lower, upper, degrees, n, self.precision) for site, n in wanted)
        enrichments = tuple(filter(None, designed))
        bases: list[Block] = [
            Joined((smooth, *(e.blocks[component] for e in enrichments))) if enrichments else smooth
            for component in self.layouts[layout].components
        ]
        wavenumbers = np.maximum(degrees, 2) / np.where(upper > lower, upper - lower, 1.0)
        oversampling = self._oversampling(layout, lower, upper) if directions is None else 2.0
        return Zone(
            lower,
            upper,
            tuple(bases),
            degrees=degrees,
            wavenumbers=wavenumbers,
            waves=smooth.native.size,
            oversampling=oversampling,
            enrichments=enrichments,
            onsets=tuple(o for o in self.onsets if 0 <= lower[o.time_axis] - o.time < o.duration),
            is_regular=is_regular,
            directions=directions,
            mirrors=mirrors,
        )

    def cut(
        self,
        layout: int,
        lower: Floats,
        upper: Floats,
        axis: int,
        position: float,
        then: Callable[[Floats, Floats], Tree],
    ) -> Tree:
        """Cuts a box, and builds each side on the box around the domain's share of it."""
        domain = self.layouts[layout].domain
        boxes = [domain.clip(*half) for half in halves(lower, upper, axis, position)]
        trees = [then(*box) for box in boxes if box]
        if not trees:
            raise Exhausted("a part of the domain is too thin to find; simplify the shape")
        return Cut(axis, position, *trees) if len(trees) == 2 else trees[0]

    def _oversampling(self, layout: int, lower: Floats, upper: Floats) -> float:
        """Interior points for each wave. With fewer, the residual between them began to grow."""
        domain, dimension = self.layouts[layout].domain, len(lower)
        if (
            domain.solid.is_box
            or domain.contains(lower + (upper - lower) * _unit_points(dimension)).all()
        ):
            return 1.5 if dimension == 1 else 1.25
        return 1.9 if dimension == 2 else 1.4  # a wall crosses where Chebyshev points are sparse


@functools.cache
def _unit_points(dimension: int) -> Floats:
    return np.sin(np.pi / 2 * spread(100, dimension, np.random.default_rng(0))) ** 2
