"""Functions given by weights on the features of every patch."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fenpde._native import core
from fenpde.arrays import Floats, Integers
from fenpde.space.partition import Patch, Tree, locate


class Field(Protocol):
    def values(self, component: int, points: Floats, orders: Integers) -> Floats:
        """Derivatives of a component, with shape (orders, functions, points)."""


@dataclass(frozen=True, eq=False)
class Space:
    """A tree of patches for each layout."""

    trees: tuple[Tree, ...]
    # For each component, its layout and its place among that layout's components.
    homes: Mapping[int, tuple[int, int]]


@dataclass(frozen=True, eq=False)
class Expansion:
    """Several functions in one space: each patch's weights have a column for each."""

    space: Space
    weights: Mapping[Patch, Floats]

    @property
    def width(self) -> int:
        return int(next(iter(self.weights.values())).shape[1])

    def combine(self, matrix: Floats) -> Expansion:
        """The linear combinations of the functions that the columns of `matrix` give."""
        return Expansion(self.space, {patch: w @ matrix for patch, w in self.weights.items()})

    def select(self, columns: slice) -> Expansion:
        return Expansion(self.space, {patch: w[:, columns] for patch, w in self.weights.items()})

    def on_runs(
        self,
        component: int,
        points: Floats,
        orders: Integers,
        bounds: Sequence[int],
        patches: Sequence[Patch],
    ) -> Floats:
        """As `values`, where points[bounds[k]:bounds[k + 1]] are known to lie in patches[k]."""
        place = self.space.homes[component][1]
        runs = [
            (
                begin,
                end,
                p.bases[place].native,
                self.weights[p][slice(*p.offsets[place : place + 2])],
            )
            for (begin, end), p in zip(itertools.pairwise(bounds), patches, strict=True)
        ]
        width = self.width
        return core.evaluate(runs, points, orders, width).reshape(len(orders), width, len(points))

    def values(self, component: int, points: Floats, orders: Integers) -> Floats:
        tree = self.space.trees[self.space.homes[component][0]]
        if isinstance(tree, Patch) or not len(points):
            patches = [tree] if isinstance(tree, Patch) else []
            return self.on_runs(
                component, points, orders, [0, len(points)][: len(patches) + 1], patches
            )
        found = locate(tree, points)
        order = np.concatenate([indices for _, indices in found])
        bounds = [0, *itertools.accumulate(len(indices) for _, indices in found)]
        result = np.empty((len(orders), self.width, len(points)))
        result[:, :, order] = self.on_runs(
            component, points[order], orders, bounds, [patch for patch, _ in found]
        )
        return result
