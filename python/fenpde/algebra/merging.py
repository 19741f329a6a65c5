"""The R factor of a tall matrix, from the R factors of its blocks of rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from fenpde._native import core
from fenpde.arrays import Floats
from fenpde.errors import ProblemError

_MOST_BLOCKS = 64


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
    triangles: list[Floats] = run_all(executor, factor, blocks)
    while len(triangles) > 1:
        pairs = [triangles[first : first + 2] for first in range(0, len(triangles), 2)]
        triangles = run_all(executor, merged, pairs)
    return triangles[0]


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Blocks tall enough that merging their triangles costs little beside factoring them."""
    count = min(max(rows // max(6 * columns, 1000), 1), _MOST_BLOCKS)
    return [slice(k * rows // count, (k + 1) * rows // count) for k in range(count)]


def run_all(executor: Executor, call: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """As `executor.map`, which Dask refuses unless a call always pickles to the same bytes."""
    futures = [executor.submit(call, item) for item in items]
    try:
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


def require_executor(executor: Any) -> None:
    if not isinstance(executor, Executor | None):
        raise ProblemError(
            f"executor must be a concurrent.futures.Executor, not {executor!r}; "
            "for Dask, pass client.get_executor()"
        )
