"""Finds the patch that really holds a point, and the cells that patches cut a box into."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from fenpde.arrays import Floats, Integers
from fenpde.problem.formula import Slot
from fenpde.problem.placed import Placed
from fenpde.space.expansion import Expansion
from fenpde.space.partition import Cut, Patch, Tree, halves, locate

# How far outside a domain, relative to its size, a point still counts as on its boundary.
# Boundary points that passed through float32 are this far off.
SLACK = 2e-7


def _cuts(tree: Tree) -> Iterator[Cut]:
    if isinstance(tree, Cut):
        yield tree
        yield from _cuts(tree.low)
        yield from _cuts(tree.high)


class Patchwork:
    """Some derivatives of one component of a solution.

    Where a wall runs along a cut, the patch beyond the wall may span a point on it without ever
    having been fitted there. Such a point takes the patch of a point just inside the domain.
    """

    def __init__(self, expansion: Expansion, domains: Sequence[Placed], slot: Slot) -> None:
        """`domains` has one for each layout."""
        self._expansion, self._slot = expansion, slot
        layout = expansion.space.homes[slot.component][0]
        self._tree, self._domain = expansion.space.trees[layout], domains[layout]

    def values(self, points: Floats) -> Floats:
        component, orders = self._slot.component, self._slot.orders
        values = self._expansion.values(component, points, orders)[:, 0]
        if isinstance(self._tree, Cut) and not self._domain.solid.is_box:
            doubtful = self._doubtful(points)
            for patch, indices in locate(self._tree, self._moved_inside(points[doubtful])):
                rows = doubtful[indices]
                values[:, rows] = self._expansion.on_runs(
                    component, points[rows], orders, [0, len(rows)], [patch]
                )[:, 0]
        return values

    @functools.cached_property
    def _positions(self) -> list[Floats]:
        cuts = list(_cuts(self._tree))
        return [
            np.unique([-np.inf, np.inf, *(cut.position for cut in cuts if cut.axis == axis)])
            for axis in self._domain.axes
        ]

    def _doubtful(self, points: Floats) -> Integers:
        """The points that are on a cut, or beside one and outside the domain."""
        solid, own = self._domain.solid, self._domain.narrow(points)
        gaps = np.empty(own.shape)
        for axis, positions in enumerate(self._positions):
            above = np.searchsorted(positions, own[:, axis])
            gaps[:, axis] = np.minimum(
                positions[above] - own[:, axis], own[:, axis] - positions[above - 1]
            )
        near = np.flatnonzero((gaps <= solid.margin(2 * SLACK)).any(axis=1))
        return near[(gaps[near] <= 4 * solid.blur).any(axis=1) | ~solid.inside(own[near])]

    def _moved_inside(self, points: Floats) -> Floats:
        solid, moved = self._domain.solid, points.copy()
        directions = np.random.default_rng(0).normal(size=(48, solid.dimension))
        directions[0] = -1  # the low side wins where both hold a point, as it does in a box
        pending = np.arange(len(points))
        for length in (solid.probe, solid.margin(2 * SLACK)):
            for step in self._domain.widen(length * directions):
                if not len(pending):
                    return moved
                found = solid.inside(self._domain.narrow(points[pending] + step))
                moved[pending[found]] += step
                pending = pending[~found]
        return moved


def cells(
    trees: Sequence[Tree], lower: Floats, upper: Floats, patches: tuple[Patch, ...] = ()
) -> Iterator[tuple[Floats, Floats, tuple[Patch, ...]]]:
    """Boxes that tile a box, each with the one patch of every tree that serves it."""
    if not trees:
        yield lower, upper, patches
        return
    tree, *others = trees
    if isinstance(tree, Patch):
        yield from cells(others, lower, upper, (*patches, tree))
    elif tree.position >= upper[tree.axis]:
        yield from cells([tree.low, *others], lower, upper, patches)
    elif tree.position <= lower[tree.axis]:
        yield from cells([tree.high, *others], lower, upper, patches)
    else:
        below, above = halves(lower, upper, tree.axis, tree.position)
        yield from cells([tree.low, *others], *below, patches)
        yield from cells([tree.high, *others], *above, patches)
