"""Least squares over many patches, by QR in nested-dissection order.

A row that touches two patches, a u + b v = r, becomes a u - λ = r and b v + λ = 0 with a new
unknown λ. Each patch can then be eliminated alone, and the cuts of the tree eliminate the λs,
which are far fewer than the patches' features.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fenpde._native import core
from fenpde.arrays import Floats, Integers
from fenpde.rows.weights import Rows
from fenpde.rows.zone import Zone
from fenpde.space.expansion import Expansion, Space
from fenpde.space.partition import Patch, Tree

Group = Hashable  # columns that are eliminated together: a Zone's features, or one run's λs


class Term(NamedTuple):
    zone: Zone
    place: int  # of the component, among the zone's
    points: Floats
    coefficients: Floats
    orders: Integers


class Strip(NamedTuple):
    """Consecutive rows of a batch, or one patch's half of them."""

    batch: int
    begin: int
    end: int
    terms: list[Term]
    name: Hashable  # the same whenever the rows are, in a linear problem
    sign: int = 0  # of λ, whose group has the strip's name

    @property
    def groups(self) -> list[Group]:
        return [*dict.fromkeys(term.zone for term in self.terms), *([self.name] * abs(self.sign))]


@dataclass(eq=False)
class Front:
    """The rows at one node of the tree. Its columns are its pivots, then those it hands up."""

    strips: list[Strip]
    children: list[Front]
    columns: dict[Group, slice] = field(default_factory=dict)
    open: Counter[Group] = field(default_factory=Counter)  # handed up, with the strips seen so far
    pivots: int = 0
    width: int = 0
    factor: core.Factor = field(init=False)

    def __post_init__(self) -> None:
        self.level: int = max((child.level + 1 for child in self.children), default=0)
        own = tuple((strip.name, strip.sign) for strip in self.strips)
        self.name: frozenset[Hashable] = frozenset(
            [own, *((index, child.name) for index, child in enumerate(self.children))]
        )

    @property
    def height(self) -> int:
        own = sum(strip.end - strip.begin for strip in self.strips)
        return own + sum(child.width - child.pivots for child in self.children)

    def matrix(self) -> core.Mosaic:
        matrix, row = core.Mosaic(self.height, self.width), 0
        for strip in self.strips:
            for zone, place, *operator in strip.terms:
                column = self.columns[zone].start + zone.offsets[place]
                matrix.place_features(row, column, zone.bases[place].native, *operator)  # type: ignore[arg-type]
            if strip.sign:
                column = self.columns[strip.name].start
                matrix.place_diagonal(row, column, strip.end - strip.begin, strip.sign)
            row += strip.end - strip.begin
        for child in self.children:
            triangle = child.factor.remainder()
            for group in child.open:
                first, last = (
                    i - child.pivots for i in child.columns[group].indices(child.width)[:2]
                )
                matrix.place_dense(row, self.columns[group].start, triangle[:last, first:last])
            row += len(triangle)
        return matrix

    def own_sides(self, sides: Sequence[Floats]) -> list[Floats]:
        """The right sides of the front's own rows, given each batch's as (functions, points)."""
        parts = [(sides[s.batch][:, s.begin : s.end].T, s.sign) for s in self.strips]
        return [np.zeros(part.shape) if sign > 0 else part for part, sign in parts]


def _strips(space: Space, rows: Sequence[Rows], weights: Sequence[Floats]) -> Iterator[Strip]:
    for index, (block, weight) in enumerate(zip(rows, weights, strict=True)):
        equation, sites = block.batch
        slots = []
        for slot, slopes in block.by_slot(block.slopes * weight):
            used = slopes.any(axis=1) if len(block.slopes) > 2 else slice(None)
            place, points = space.homes[slot.component][1], sites.seen_from(slot.side)
            slots.append(
                (sites.zones[sites.key(slot)], place, points, slopes[used].T, slot.orders[used])
            )
        for run, (begin, end) in enumerate(sites.runs):
            terms = [
                Term(zones[run], place, points[begin:end], slopes[begin:end], orders)
                for zones, place, points, slopes, orders in slots
            ]
            touched = list(dict.fromkeys(term.zone for term in terms))
            name = (equation, end - begin, sites.points[begin].tobytes(), *touched)
            local = [zone for zone in touched if zone.is_full]
            if len(local) != 2 or equation.is_interior or end - begin > local[1].offsets[-1]:
                yield Strip(index, begin, end, terms, name)
                continue
            yield Strip(index, begin, end, [t for t in terms if t.zone is not local[1]], name, -1)
            yield Strip(index, begin, end, [t for t in terms if t.zone is local[1]], name, 1)


class Elimination:
    """The weighted rows, arranged into fronts. `factorise` makes them ready to `solve`."""

    def __init__(self, space: Space, rows: Sequence[Rows], weights: Sequence[Floats]) -> None:
        self.space = space
        self._at_home: dict[Patch, list[Strip]] = {}
        self._widths: dict[Group, int] = {}
        self._uses: Counter[Group] = Counter()
        for strip in _strips(space, rows, weights):
            home = max((term.zone for term in strip.terms), key=lambda zone: zone.is_full)
            self._at_home.setdefault(home, []).append(strip)
            self._uses.update(strip.groups)
            self._widths.update((term.zone, term.zone.offsets[-1]) for term in strip.terms)
            self._widths[strip.name] = strip.end - strip.begin
        self.fronts: list[Front] = []  # children before parents
        roots = [front for tree in space.trees if (front := self._descend(tree))]
        if len(roots) > 1:
            self._add_front([], roots)
        self._levels: list[list[Front]] = [[] for _ in range(self.fronts[-1].level + 1)]
        for front in self.fronts:
            self._levels[front.level].append(front)

    def _descend(self, tree: Tree) -> Front | None:
        if isinstance(tree, Patch):
            return self._add_front(self._at_home[tree], []) if tree in self._at_home else None
        children = [front for side in (tree.low, tree.high) if (front := self._descend(side))]
        return self._add_front([], children) if len(children) > 1 else next(iter(children), None)

    def _add_front(self, strips: list[Strip], children: list[Front]) -> Front:
        front = Front(strips, children)
        seen = Counter(group for strip in strips for group in strip.groups)
        for child in children:
            seen.update(child.open)
        front.open = Counter({g: count for g, count in seen.items() if count < self._uses[g]})
        for group in [*(g for g in seen if g not in front.open), *front.open]:
            front.columns[group] = slice(front.width, front.width + self._widths[group])
            front.width += self._widths[group]
            front.pivots = front.pivots if group in front.open else front.width
        self.fronts.append(front)
        return front

    @property
    def memory(self) -> float:
        """The bytes that the factors take."""
        return sum(8.0 * front.width * (front.height + front.width / 2) for front in self.fronts)

    @property
    def flops(self) -> float:
        return sum(2.0 * front.height * front.width**2 for front in self.fronts)

    def factorise(self, known: dict[Hashable, core.Factor], ridge: float) -> None:
        """Factors each front that is not in `known`, and leaves just this system's fronts there."""
        names = {front: (front.name, front.pivots) for front in self.fronts}
        for stale in known.keys() - names.values():
            del known[stale]
        for fronts in self._levels:
            new = [front for front in fronts if names[front] not in known]
            factors = core.factor_fronts([(front.matrix(), front.pivots) for front in new], ridge)
            known.update(zip((names[front] for front in new), factors, strict=True))
            for front in fronts:
                front.factor = known[names[front]]

    def _project(self, sides: Sequence[Floats]) -> dict[Front, Floats]:
        projected: dict[Front, Floats] = {}
        for fronts in self._levels:
            jobs = []
            for front in fronts:
                handed_up = [projected[child][child.pivots :] for child in front.children]
                jobs.append((front.factor, np.concatenate(front.own_sides(sides) + handed_up)))
            projected.update(zip(fronts, core.project_fronts(jobs), strict=True))
        return projected

    def solve(self, sides: Sequence[Floats]) -> Expansion:
        """The least-squares solution for each batch's weighted right sides."""
        return self._substitute(self._project(sides))

    def _project_noise(
        self, sides: Sequence[Floats], rng: np.random.Generator
    ) -> dict[Front, Floats]:
        return self._project(sides)

    def respond_to_noise(
        self, sides: Sequence[Floats], white: int, rng: np.random.Generator
    ) -> Expansion:
        """As `solve` for random right sides, and then `white` more functions: R⁻¹ of unit noise.

        No right side excites a direction that the rows miss altogether, and those do.
        """
        projected = self._project_noise(sides, rng)
        for front, values in projected.items():
            noise = rng.standard_normal((front.pivots, white))
            projected[front] = np.concatenate([values[: front.pivots], noise], axis=1)
        return self._substitute(projected)

    def _substitute(self, projected: dict[Front, Floats]) -> Expansion:
        values: dict[Group, Floats] = {}
        for fronts in reversed(self._levels):
            stacks = [[projected[f][: f.pivots], *[values[g] for g in f.open]] for f in fronts]
            jobs = [(f.factor, np.concatenate(own)) for f, own in zip(fronts, stacks, strict=True)]
            for front, pivots in zip(fronts, core.solve_fronts(jobs), strict=True):
                values |= {g: pivots[at] for g, at in front.columns.items() if g not in front.open}
        return Expansion(self.space, {g: w for g, w in values.items() if isinstance(g, Patch)})
