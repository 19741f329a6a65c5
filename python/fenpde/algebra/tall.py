"""Two ways to factor one patch that has far more rows than columns."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from fenpde._native import core
from fenpde.algebra.elimination import Elimination, Front
from fenpde.algebra.lstsq import RIDGE, dense
from fenpde.algebra.merging import distributed_triangle, row_blocks, triangle_of
from fenpde.arrays import Floats, Integers
from fenpde.budget import Budget
from fenpde.features.blocks import Block
from fenpde.resources import require_memory

# Rows for each column after sketching, which raises the residual by about sqrt(2.5/1.5) = 1.3.
SKETCHED_ROWS = 2.5
# The residual, relative to the right side, below which columns that gain nothing are dropped.
_FLOOR = 3e-14


class Sketched(Elimination):
    """Factors with fewer rows, and with no more columns than help."""

    def compress(self, sides: Sequence[Floats], is_consistent: bool, budget: Budget) -> None:
        """Only a nearly consistent system is sketched."""
        (front,) = self.fronts
        # Conditions are few and each one counts, so they pass through.
        front.strips.sort(key=lambda strip: strip.end - strip.begin)
        heights = np.cumsum([0] + [strip.end - strip.begin for strip in front.strips])
        self._kept = int(heights[heights <= front.width // 2].max())
        self._sketched = math.ceil(SKETCHED_ROWS * front.width) + 200
        if not is_consistent or front.height < 1.3 * (self._kept + self._sketched):
            self._sketched = 0
        height = self._kept + self._sketched if self._sketched else front.height
        memory = 8.0 * front.width * (height + front.width / 2)
        require_memory(memory, "the factorisation", "use fewer features or points")
        budget.allow(memory, 0)
        self._first = np.concatenate(front.own_sides(sides))
        matrix, first = self._sketch(front.matrix()), self._sketch(dense(self._first))
        front.factor = core.Factor(matrix, first, RIDGE, 0, _FLOOR)

    def _sketch(self, source: core.Source) -> core.Source:
        return core.Sketch(source, self._kept, self._sketched, 0) if self._sketched else source

    def _project(self, sides: Sequence[Floats]) -> dict[Front, Floats]:
        (front,) = self.fronts
        stacked = np.concatenate(front.own_sides(sides))
        if np.array_equal(stacked, self._first):
            return {front: front.factor.projected()}
        return {front: front.factor.project(self._sketch(dense(stacked)))}


class _RowBlock(NamedTuple):
    """Some rows of [A | b], described so that a worker can assemble them."""

    width: int
    terms: list[tuple[int, Block, Floats, Floats, Integers]]
    sides: Floats


def _block_triangle(block: _RowBlock) -> Floats:
    matrix = core.Mosaic(len(block.sides), block.width + block.sides.shape[1])
    for column, basis, points, coefficients, orders in block.terms:
        matrix.place_features(0, column, basis.native, points, coefficients, orders)
    matrix.place_dense(0, block.width, np.array(block.sides))
    return triangle_of(matrix)


class Distributed(Elimination):
    """Workers assemble and factor blocks of rows. No Q is kept, so each solve is a full pass."""

    executor: Executor

    def _blocks(self, sides: Sequence[Floats]) -> Iterator[_RowBlock]:
        (front,) = self.fronts
        for strip, own in zip(front.strips, front.own_sides(sides), strict=True):
            for rows in row_blocks(len(own), front.width):
                terms = [
                    (
                        t.zone.offsets[t.place],
                        t.zone.bases[t.place],
                        t.points[rows],
                        t.coefficients[rows],
                        t.orders,
                    )
                    for t in strip.terms
                ]
                yield _RowBlock(front.width, terms, own[rows])

    def _project(self, sides: Sequence[Floats]) -> dict[Front, Floats]:
        (front,) = self.fronts
        merged = distributed_triangle(_block_triangle, self._blocks(sides), self.executor)
        matrix, projected = np.hsplit(merged[: front.width], [front.width])
        front.factor = core.Factor(dense(matrix), dense(projected), RIDGE, 0, 0.0)
        return {front: front.factor.projected()}

    def _project_noise(
        self, sides: Sequence[Floats], rng: np.random.Generator
    ) -> dict[Front, Floats]:
        """Q maps white noise to white noise, so that needs no pass over the rows."""
        (front,) = self.fronts
        sizes = np.sqrt(np.mean(np.concatenate(sides, axis=1) ** 2, axis=1))
        return {front: sizes * rng.standard_normal((front.width, len(sizes)))}
