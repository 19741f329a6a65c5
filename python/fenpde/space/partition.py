"""Patches, and the tree of cuts that finds the patch at a point."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fenpde.arrays import Floats, Integers
from fenpde.features.blocks import Block


@dataclass(frozen=True, eq=False)
class Patch:
    """A box, and the features there of each component of a layout."""

    lower: Floats
    upper: Floats
    bases: tuple[Block, ...]

    @functools.cached_property
    def offsets(self) -> list[int]:
        """Where each component's columns start, and last their total."""
        return [0, *itertools.accumulate(basis.native.size for basis in self.bases)]


@dataclass(frozen=True, eq=False)
class Cut:
    axis: int
    position: float
    low: Tree
    high: Tree


Tree = Patch | Cut


def leaves(tree: Tree) -> Iterator[Patch]:
    if isinstance(tree, Patch):
        yield tree
    else:
        yield from leaves(tree.low)
        yield from leaves(tree.high)


def graft(tree: Tree, replace: Callable[[Patch], Tree]) -> Tree:
    """The tree with each patch replaced."""
    if isinstance(tree, Patch):
        return replace(tree)
    return Cut(tree.axis, tree.position, graft(tree.low, replace), graft(tree.high, replace))


def stack(trees: Sequence[Tree], axis: int, cuts: Sequence[float]) -> Tree:
    """A balanced tree of consecutive slabs along `axis`, with `cuts` between them."""
    if len(trees) == 1:
        return trees[0]
    half = len(trees) // 2
    low, high = stack(trees[:half], axis, cuts[: half - 1]), stack(trees[half:], axis, cuts[half:])
    return Cut(axis, cuts[half - 1], low, high)


def locate(tree: Tree, points: Floats) -> list[tuple[Patch, Integers]]:
    """The patches that hold any of the points, each with the indices of its points."""
    found = []
    pending = [(tree, np.arange(len(points)))]
    while pending:
        node, indices = pending.pop()
        if not len(indices):
            continue
        if isinstance(node, Patch):
            found.append((node, indices))
            continue
        low = points[indices, node.axis] < node.position
        on_cut = points[indices, node.axis] == node.position
        if on_cut.any():  # the domain may lie on only one side of the cut there
            ties = points[indices[on_cut]]
            low[on_cut] = _distance(node.low, ties) <= _distance(node.high, ties)
        pending += [(node.high, indices[~low]), (node.low, indices[low])]
    return found


def _distance(tree: Tree, points: Floats) -> Floats:
    distances = np.empty(len(points))
    for patch, indices in locate(tree, points):
        outside = np.maximum(patch.lower - points[indices], points[indices] - patch.upper)
        distances[indices] = np.maximum(outside, 0).sum(axis=1)
    return distances


def halves(
    lower: Floats, upper: Floats, axis: int, position: float
) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats]]:
    """The boxes below and above a position within a box."""
    below, above = upper.copy(), lower.copy()
    below[axis] = above[axis] = position
    return (lower, below), (above, upper)
