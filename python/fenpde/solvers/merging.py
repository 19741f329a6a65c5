"""The R factor of a tall matrix, from the R factors of its blocks of rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from fenpde._native import core
from fenpde.arrays import Floats


def triangle_of(matrix: core.Source) -> Floats:
    return core.factor_fronts([(matrix, 0)], 0.0)[0].remainder()


def merged(triangles: Sequence[Floats]) -> Floats:
    if len(triangles) == 1:
        return triangles[0]
    matrix = core.Mosaic(sum(map(len, triangles)), triangles[0].shape[1])
    for index, triangle in enumerate(triangles):
        matrix.place_dense(index * len(triangle), 0, np.require(triangle, np.float64, "A"))
    return triangle_of(matrix)


def stacked_triangle(blocks: Iterable[core.Source]) -> Floats:
    """Takes the blocks one at a time, in O(columns²) memory."""
    result: list[Floats] = []
    for block in blocks:
        result = [merged([*result, triangle_of(block)])]
    return result[0]


def distributed_triangle(
    factor: Callable[[Any], Floats], blocks: Iterable[Any], executor: Executor
) -> Floats:
    """Factors each block on the executor, and merges the results pairwise in a fixed order."""
    triangles = list(executor.map(factor, blocks))
    while len(triangles) > 1:
        pairs = [triangles[first : first + 2] for first in range(0, len(triangles), 2)]
        triangles = list(executor.map(merged, pairs))
    return triangles[0]
