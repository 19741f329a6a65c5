"""Solids that do not fill their bounding box: how they are clipped, sampled and integrated."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.geometry import lattice
from fenpde.geometry.arcs import Segment
from fenpde.geometry.coordinates import resolution
from fenpde.geometry.face import Face
from fenpde.geometry.overlay import MOST_SLICED_AXES
from fenpde.geometry.plane import clip_plane, plane_breaks
from fenpde.geometry.region import Bounds, Cell, Rule, Sample
from fenpde.geometry.slicing import OFF_CENTRE, gauss_lines, intervals, sliced
from fenpde.geometry.solid import Solid

_WALL_SHARE = 0.23  # of a clustered sample, in the layer along walls that are not the cell's sides
_GOLDEN = (5**0.5 - 1) / 2


class Shape(Solid):
    """A solid known by its walls and by a test of membership."""

    @cached_property
    def _nudge(self) -> Floats:
        """A step just above rounding, in a direction that no wall is likely to follow."""
        direction: Floats = np.cos(np.arange(1, self.dimension + 1) * 0.9)
        return resolution(self.lower, self.upper) * direction

    def holds(self, points: Floats, margin: Floats) -> Mask:
        # The nudge takes points off walls that a set operation has removed.
        inside = self.inside(points + self._nudge)
        margin = margin + resolution(self.lower, self.upper)
        rest = np.flatnonzero(~inside)
        rest = rest[lattice.within(points[rest], self.lower - margin, self.upper + margin)]
        if len(rest):
            found = self.walls.holds(points[rest], margin)
            # Trimmed surfaces know their rims only roughly, so look around too.
            for signs in itertools.product((-1, 1), repeat=3) if self.dimension == 3 else ():
                found |= self.inside(points[rest] + margin * signs)
            inside[rest] = found
        return inside

    def breaks(self, axis: int, fixed: dict[int, Floats], planes: list[Floats]) -> Floats:
        return plane_breaks(self.walls.curves, axis, fixed, planes)

    @cached_property
    def _clips(self) -> dict[bytes, Bounds | None]:
        return {}

    def clip(self, lower: Floats, upper: Floats) -> Bounds | None:
        lower, upper = np.maximum(lower, self.lower), np.minimum(upper, self.upper)
        key = lower.tobytes() + upper.tobytes()
        try:
            # One look-up, since another thread may fill or clear the cache between two.
            bounds = self._clips[key]
        except KeyError:
            if len(self._clips) > 4096:
                self._clips.clear()
            bounds = self._clips[key] = self._clip(lower, upper) if (lower < upper).all() else None
        return (bounds[0].copy(), bounds[1].copy()) if bounds else None

    def _clip(self, lower: Floats, upper: Floats) -> Bounds | None:
        pieces = self.walls.pieces_in(lower, upper)
        if not pieces:
            centre = lower + OFF_CENTRE * (upper - lower)
            return (lower, upper) if self.inside(centre[None])[0] else None
        if self.dimension == 2:
            return clip_plane(self, [p.curve for p in pieces if p.curve], lower, upper)
        if self.dimension <= MOST_SLICED_AXES and all(isinstance(p, Face) for p in pieces):
            return self._clip_blocks(lower, upper)
        bounds = self._bound(lower, upper)
        return bounds if bounds and self._has_volume(*bounds) else None

    def _clip_blocks(self, lower: Floats, upper: Floats) -> Bounds | None:
        cuts = [
            intervals(levels[None], a, b)[1:]
            for levels, a, b in zip(self.levels, lower, upper, strict=True)
        ]
        starts, stops = (lattice.tensor(ends) for ends in zip(*cuts, strict=True))
        filled = self.inside(starts + OFF_CENTRE * (stops - starts))
        filled &= (stops - starts > self.blur).all(axis=1)
        return (starts[filled].min(axis=0), stops[filled].max(axis=0)) if filled.any() else None

    def _bound(self, lower: Floats, upper: Floats) -> Bounds | None:
        """A box that holds the solid's share of a cell, with room to spare."""
        return lower, upper

    def _has_volume(self, lower: Floats, upper: Floats) -> bool:
        rng = np.random.default_rng(0)
        cell = Cell(lower, upper, np.full(self.dimension, 12.0), 500, clustered=False)
        if self.inside(self.propose(cell, 500, rng)).any():
            return True
        return bool(len(self._slivers(cell, 64, rng)) or len(self.walls.sample(cell, rng).points))

    def sample(self, cell: Cell, rng: np.random.Generator) -> Sample:
        axes = self.dimension
        flat = np.flatnonzero(cell.lower[:axes] == cell.upper[:axes])
        bounds = (
            (self.lower, self.upper)
            if len(flat)
            else self.clip(cell.lower[:axes], cell.upper[:axes])
        )
        own = bounds and lattice.narrowed(cell, *bounds)
        if not own:
            return Sample(np.empty((0, len(cell.lower))))
        if len(flat):
            return Sample(self._section(own, int(flat[0]), rng))
        return Sample(self._interior(own, rng))

    def _interior(self, cell: Cell, rng: np.random.Generator) -> Floats:
        section = lattice.is_section(cell)
        total = lattice.budget(cell) if section else cell.count
        layer = self._wall_layer(cell, total, rng)

        def draw(count: int) -> Sample:
            points = self.propose(cell, count, rng)
            return Sample(points[self.inside(points[:, : self.dimension])])

        def wanted(share: float) -> int:
            goal = lattice.budget(cell, max(share, 0.25)) if section else total
            return max(goal - len(layer), 1)

        points = lattice.sifted(draw, wanted(1), wanted).points
        if len(points) < wanted(0):
            points = max(points, self._slivers(cell, wanted(0), rng), key=len)
        return np.concatenate([points, layer])

    def _wall_layer(self, cell: Cell, total: int, rng: np.random.Generator) -> Floats:
        """Points at Chebyshev-like depths behind the walls that cut through the cell."""
        axes, width = self.dimension, cell.upper - cell.lower
        low, high = cell.lower[:axes] + self.blur, cell.upper[:axes] - self.blur
        pieces = self.walls.pieces_in(low + 2 * self.blur, high - 2 * self.blur)
        pieces = [p for p in pieces if (p.lower < high).all() and (p.upper > low).all()]
        most = int(_WALL_SHARE * total)
        if not (cell.clustered and pieces and most):
            return np.empty((0, len(width)))
        side = total ** (1 / np.count_nonzero(width))
        dense = replace(
            cell, across=np.full(len(width), side * (2.5 if axes == 2 else 1)), count=most
        )
        walls = lattice.joined([piece.sample(dense, rng) for piece in pieces], len(width))
        walls = lattice.thinned(walls, most)
        rank = 0.3 + 2 * ((rng.random() + _GOLDEN * np.arange(len(walls.points))) % 1)
        depth = np.sin(np.pi / 2 * rank / max(side, 6)) ** 2
        scaled = walls.outward * width
        points = walls.points - width * scaled * (depth / np.linalg.norm(scaled, axis=1))[:, None]
        keep = lattice.within(points, low, high) & self.inside(points[:, :axes])
        return np.asarray(points[keep])

    def _slivers(self, cell: Cell, count: int, rng: np.random.Generator) -> Floats:
        """Points found by slicing, for a share of the cell too thin to hit by chance."""
        axes = self.dimension
        if axes > MOST_SLICED_AXES:
            return np.empty((0, len(cell.lower)))

        def lines(starts: Floats, stops: Floats, last: bool) -> tuple[Floats, Floats]:
            each = 2 if last and axes > 1 else math.ceil(count ** (1 / max(axes - 1, 1)))
            shifts = (rng.random() + _GOLDEN * np.arange(len(starts))) % 1
            steps = (stops - starts)[:, None] / each
            nodes = starts[:, None] + steps * (np.arange(each) + 0.05 + 0.9 * shifts[:, None])
            return nodes.ravel(), np.repeat(steps, each)

        low, high = cell.lower[:axes], cell.upper[:axes]
        nodes, weights = sliced(low, high, lines, [self.breaks], self.inside)
        if len(nodes) > count:
            total = np.cumsum(weights)
            picks = np.searchsorted(total, total[-1] * lattice.spread(count, 1, rng)[:, 0])
            nodes = nodes[np.unique(picks)]
        points = lattice.fill(cell, len(nodes), rng)
        points[:, :axes] = nodes
        return points

    def _section(self, cell: Cell, flat: int, rng: np.random.Generator) -> Floats:
        """Points of a cross-section that have the solid on both sides, or are on its outer side."""
        axes, step = self.dimension, self.probe[flat]
        levels = np.clip(
            cell.lower[flat] + [-step, step], self.lower[flat] + step, self.upper[flat] - step
        )

        def through(points: Floats) -> Mask:
            probes = np.tile(points[:, :axes], (2, 1))
            probes[:, flat] = np.repeat(levels, len(points))
            return np.asarray(self.inside(probes).reshape(2, -1).all(axis=0))

        def draw(count: int) -> Sample:
            points = lattice.fill(cell, count, rng)
            return Sample(points[through(points)])

        along = 1 - flat
        if axes != 2 or cell.lower[along] == cell.upper[along]:
            return lattice.sifted(
                draw, lattice.budget(cell), lambda s: lattice.budget(cell, s)
            ).points
        table = self.breaks(along, {flat: cell.lower[flat, None]}, [])
        _, starts, stops = intervals(table, cell.lower[along], cell.upper[along])
        probes = np.repeat((starts + OFF_CENTRE * (stops - starts))[:, None], 2, axis=1)
        keep = through(probes) & (stops - starts > self.probe[along])
        samples = [np.empty((0, len(cell.lower)))]
        for start, stop in zip(starts[keep, None], stops[keep, None], strict=True):
            if own := lattice.narrowed(cell, start, stop, along):
                samples.append(lattice.fill(own, lattice.budget(own), rng))
        return np.concatenate(samples)

    def grid(self, n: int) -> Sample:
        points = lattice.box_grid(self.lower, self.upper, n)
        return Sample(points[self.contains(points)])

    def quadrature(
        self, lower: Floats, upper: Floats, order: int, singular: Sequence[Floats] = ()
    ) -> Rule:
        bounds = self.clip(lower, upper)
        if not bounds:
            return Sample(np.empty((0, self.dimension))), np.empty(0)
        curved = not all(isinstance(p, Face | Segment) for p in self.walls.pieces_in(*bounds))
        singular = singular if self.dimension == 2 else ()
        rule = gauss_lines(order, curved)
        points, weights = sliced(*bounds, rule, [self.breaks], self.inside, singular)
        return Sample(points), weights
