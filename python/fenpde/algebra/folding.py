"""Least squares in one symmetric zone, as a small problem for each class of even and odd parts.

With s mirrors there are 2^s such problems, each with that share of the rows and of the columns, so
the factorisation costs 4^s times less. The symmetry is checked on the very rows and features.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fenpde._native import core
from fenpde.algebra.elimination import Elimination, Front
from fenpde.algebra.lstsq import dense
from fenpde.arrays import Floats, Integers
from fenpde.problem.formula import Slot
from fenpde.rows.mirrors import Mirrors
from fenpde.rows.weights import Rows
from fenpde.rows.zone import Zone
from fenpde.space.expansion import Expansion, Space

_ROUNDING = 1e-13  # of a coefficient, relative to its largest value


class Orbits(NamedTuple):
    """Entry (g, i): image g of the i-th original is `factors` times the member at `indices`."""

    indices: Integers
    factors: Floats


class Table:
    """The rows of several equations, with a column of coefficients for each derivative."""

    def __init__(self, equations: Iterable[tuple[Floats, Sequence[Slot], Floats]]) -> None:
        """Each equation has points, slots, and slopes of shape (derivatives, points)."""
        places, slots, slopes = zip(*equations, strict=True)
        keys = [[(s.component, *o) for s in own for o in s.orders.tolist()] for own in slots]
        columns = {key: i for i, key in enumerate(sorted({key for own in keys for key in own}))}
        labels = np.array([*columns])
        self.components, self.orders = labels[:, 0], labels[:, 1:]
        self.points = np.concatenate(places)
        self.slopes = np.zeros((len(columns), len(self.points)))
        first = 0
        for own, values in zip(keys, slopes, strict=True):
            self.slopes[[columns[key] for key in own], first : first + values.shape[1]] = values
            first += values.shape[1]

    def orbits(self, mirrors: Mirrors) -> Orbits | None:
        """Matches each row with its images. None unless they are all there."""
        images, folded = mirrors.image_of(self.points), mirrors.folded(self.points)
        counts = np.bincount(images, minlength=mirrors.images)
        if counts.min() < counts.max():
            return None
        # A generic direction tells orbits apart. Rows at one point keep their order.
        places = np.einsum("ij,j->i", folded, np.e ** -np.arange(folded.shape[1]))
        indices = np.lexsort((places, images)).reshape(mirrors.images, -1)
        scaled = self.slopes / (np.abs(self.slopes).max(axis=1, keepdims=True) + 1e-300)
        slopes = scaled[:, indices] * mirrors.signs(self.components, self.orders).T[:, :, None]
        with np.errstate(all="ignore"):
            factors = (slopes * slopes[:, :1]).sum(axis=0) / (slopes**2).sum(axis=0)
            is_alike = np.abs(factors * slopes - slopes[:, :1]).max() < _ROUNDING
        is_placed = np.ptp(places[indices], axis=0).max() < 1e-10
        return Orbits(indices, factors) if is_alike and is_placed and factors.all() else None

    def source(self, zone: Zone, rows: Integers) -> core.Source:
        matrix = core.Mosaic(len(rows), zone.offsets[-1])
        points, slopes = self.points[rows], self.slopes[:, rows]
        for component, (basis, column) in enumerate(zip(zone.bases, zone.offsets, strict=False)):
            own = self.components == component
            matrix.place_features(0, column, basis.native, points, slopes[own].T, self.orders[own])
        return matrix


def _feature_orbits(zone: Zone, mirrors: Mirrors, points: Floats) -> Orbits | None:
    """Matches each feature with its images, by their values at the images of two points."""
    matrix, count = core.Mosaic(len(points), zone.offsets[-1]), zone.offsets[-1]
    ones, underived = np.ones((len(points), 1)), np.zeros((1, points.shape[1]), dtype=np.int64)
    for basis, column in zip(zone.bases, zone.offsets, strict=False):
        matrix.place_features(0, column, basis.native, points, ones, underived)
    owners = np.repeat(np.arange(len(zone.bases)), np.diff(zone.offsets))
    first, second = matrix.assemble().reshape(mirrors.images, 2, count).swapaxes(0, 1)
    ranked = np.lexsort((np.abs(first), np.broadcast_to(owners, first.shape)))
    indices = np.empty_like(ranked)
    np.put_along_axis(indices, ranked, ranked[:1], axis=1)
    signs = np.where(first * first[0, indices] < 0, -1.0, 1.0)
    if not (np.abs(second - signs * second[0, indices]) <= 1e-9 * np.abs(second) + 1e-13).all():
        return None
    originals = np.flatnonzero(indices.min(axis=0) == indices[0])
    parities = mirrors.signs(np.arange(len(zone.bases)), underived)[:, owners]
    return Orbits(indices[:, originals], (signs * parities)[:, originals])


class Folded(Elimination):
    """Its one front's projections hold the classes one after another."""

    @classmethod
    def of(cls, space: Space, rows: Sequence[Rows], weights: Sequence[Floats]) -> Folded | None:
        zone = space.trees[0]
        if not (isinstance(zone, Zone) and zone.mirrors):
            return None
        table = Table(
            (block.batch.sites.points, block.batch.equation.slots, block.slopes * weight)
            for block, weight in zip(rows, weights, strict=True)
        )
        if not (row_orbits := table.orbits(zone.mirrors)):
            return None
        # Points far from every wall and mirror, where no two features agree by accident.
        depths = np.abs(zone.mirrors.folded(table.points[row_orbits.indices[0]]) - 0.27).max(axis=1)
        probes = table.points[row_orbits.indices[:, np.argpartition(depths, 1)[:2]].ravel()]
        features = _feature_orbits(zone, zone.mirrors, probes)
        if not features:
            return None
        folded = cls(space, rows, weights)
        folded._arrange(zone, zone.mirrors, table, row_orbits, features)
        return folded if folded._bounds[-1] == zone.offsets[-1] else None

    def _arrange(
        self, zone: Zone, mirrors: Mirrors, table: Table, rows: Orbits, features: Orbits
    ) -> None:
        self._zone, self._table, self._rows, self._features = zone, table, rows, features
        self._characters = mirrors.characters / math.sqrt(mirrors.images)
        # A feature that is its own image belongs to only some of the classes.
        is_fixed = features.indices == features.indices[0]
        self._repeats = is_fixed.sum(axis=0)
        self._members = np.einsum("cg,gj->cj", mirrors.characters, is_fixed * features.factors) > 0
        self._bounds = [0, *np.cumsum(self._members.sum(axis=1)).tolist()]

    @property
    def memory(self) -> float:
        return 2 * super().memory / len(self._characters)

    @property
    def flops(self) -> float:
        return super().flops / len(self._characters) ** 2

    def factorise(self, known: dict[Hashable, core.Factor], ridge: float) -> None:
        names = [(self.fronts[0].name, kind) for kind in range(len(self._characters))]
        if names[0] not in known:
            known.clear()
            known.update(zip(names, core.factor_fronts(self._matrices(), ridge), strict=True))
        self._factors = [known[name] for name in names]

    def _matrices(self) -> list[tuple[core.Source, int]]:
        kinds, orbits = np.nonzero(self._members)
        indices, signs = self._features.indices.T[orbits], self._features.factors.T[orbits]
        shares = len(self._characters) * self._characters[kinds] * signs
        originals = self._table.source(self._zone, self._rows.indices[0])
        values = originals.assemble_mixed(indices, shares)
        return [(dense(values[:, a:b]), b - a) for a, b in itertools.pairwise(self._bounds)]

    def _project(self, sides: Sequence[Floats]) -> dict[Front, Floats]:
        images = np.concatenate(sides, axis=1)[:, self._rows.indices] * self._rows.factors
        classes = np.einsum("cg,kgi->cki", self._characters, images)
        parts = core.project_fronts([(f, classes[c].T) for c, f in enumerate(self._factors)])
        return {self.fronts[0]: np.concatenate(parts)}

    def _substitute(self, projected: dict[Front, Floats]) -> Expansion:
        (stacked,) = projected.values()
        spans = zip(self._factors, self._bounds, self._bounds[1:], strict=False)
        classes = np.zeros((*self._members.shape, stacked.shape[1]))
        parts = core.solve_fronts([(factor, stacked[a:b]) for factor, a, b in spans])
        classes[self._members] = np.concatenate(parts)
        indices, signs = self._features
        shares = math.sqrt(len(classes)) * self._repeats * signs
        weights = np.empty(stacked.shape)
        weights[indices] = np.einsum("cg,cjk->gjk", self._characters, classes) * shares[:, :, None]
        return Expansion(self.space, {self._zone: weights})
