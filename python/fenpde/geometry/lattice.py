"""Evenly spread points in boxes, from which every region builds its samples."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.errors import ProblemError
from fenpde.geometry.region import Bounds, Cell, Sample

FEWEST = 4  # points along any piece, however short
_MOST_GRID_POINTS = 10**8


@functools.cache
def _strides(dimension: int) -> Floats:
    """Inverse powers of the generalised golden ratio, the root of x^(d+1) = x + 1."""
    root = 2.0
    for _ in range(60):
        root = (1 + root) ** (1 / (dimension + 1))
    return root ** -np.arange(1.0, dimension + 1)


def spread(count: int, dimension: int, rng: np.random.Generator) -> Floats:
    """`count` quasi-random points in the unit cube, as an array of shape (count, dimension)."""
    index = np.arange(count)
    if not count:
        return np.empty((0, dimension))
    if dimension > 6:
        # Kronecker lattices line up in pairs of coordinates as the dimension grows.
        strata = rng.permuted(np.tile(index, (dimension, 1)), axis=1).T
        return np.ascontiguousarray((strata + rng.uniform(0.2, 0.8, strata.shape)) / count)
    points = np.empty((count, dimension))
    shift = rng.random(dimension)
    if dimension:
        points[:, 0] = (index + (0.2 + 0.6 * shift[0])) / count
    for axis in range(1, dimension):
        turns = index * _strides(dimension - 1)[axis - 1] + shift[axis]
        points[:, axis] = turns - np.floor(turns)
    return points


def with_range(lower: Floats, upper: Floats, axis: int, start: float, stop: float) -> Bounds:
    """A box with its range along one axis replaced."""
    lower, upper = lower.copy(), upper.copy()
    lower[axis], upper[axis] = start, stop
    return lower, upper


def narrowed(cell: Cell, lower: Floats, upper: Floats, start: int = 0) -> Cell | None:
    """The cell cut down to a box in its axes from `start` on, at the same density of points.

    None if they only touch. Where the box is flat, the caller has checked that the cell owns it.
    """
    low, high, across = cell.lower.tolist(), cell.upper.tolist(), cell.across.tolist()
    for axis, (a, b) in enumerate(zip(lower.tolist(), upper.tolist(), strict=True), start):
        width = high[axis] - low[axis]
        if a < b:
            a, b = max(a, low[axis]), min(b, high[axis])
            if a > b or (a == b and width):
                return None
            if width:
                across[axis] = max(across[axis] * (b - a) / width, min(across[axis], FEWEST))
        low[axis], high[axis] = a, b
    return Cell(np.array(low), np.array(high), np.array(across), cell.count, cell.clustered)


def reparametrised(
    cell: Cell, axes: int, lower: Sequence[float], upper: Sequence[float], across: Sequence[float]
) -> Cell:
    """The cell with a piece's own parameters in place of its first `axes` axes."""
    pairs = (lower, cell.lower), (upper, cell.upper), (across, cell.across)
    low, high, along = (np.array([*new, *old[axes:].tolist()]) for new, old in pairs)
    return Cell(low, high, along, cell.count, cell.clustered)


def budget(cell: Cell, share: float = 1.0) -> int:
    """How many points a part of lower dimension gets, if it fills that share of the cell."""
    across = cell.across[cell.lower < cell.upper].tolist()
    if not across:
        return 1
    return math.ceil(min(max(max(share, 1e-12) * math.prod(across), FEWEST), cell.count) - 1e-9)


def is_section(cell: Cell) -> bool:
    """Whether the cell is flat along some axis."""
    return bool((cell.lower == cell.upper).any())


def fill(cell: Cell, count: int, rng: np.random.Generator, even: int = 0) -> Floats:
    """`count` points in the cell. The first `even` axes that have a width are never clustered."""
    width = cell.upper - cell.lower
    free = width.nonzero()[0]
    unit = spread(count, len(free), rng)
    if cell.clustered:
        unit[:, even:] = np.sin(np.pi / 2 * unit[:, even:]) ** 2
    if len(free) == len(width):
        return cell.lower + width * unit
    points = np.zeros((count, len(width)))
    points[:, free] = unit
    return cell.lower + width * points


def sifted(
    draw: Callable[[int], Sample], tried: int, wanted: Callable[[float], int], effort: int = 64
) -> Sample:
    """Calls `draw(n)`, which tries n points and keeps some, until `wanted(share kept)` remain."""
    most = effort * max(tried, 64)
    while True:
        sample = draw(tried)
        kept = len(sample.points)
        goal = wanted(kept / tried)
        if kept >= goal or tried >= most:
            return thinned(sample, goal)
        tried = min(most, math.ceil(tried * (1.01 * goal + 1) / max(kept, goal / 16)))


def thinned(sample: Sample, count: int) -> Sample:
    """At most `count` of the points, dropped at even intervals."""
    size = len(sample.points)
    return sample if size <= count else sample.subset((np.arange(count) * size) // count)


def tensor(axes: Sequence[Floats]) -> Floats:
    """Every combination of one value from each axis, a point to a row."""
    sizes = [len(values) for values in axes]
    total = math.prod(sizes)
    if total > _MOST_GRID_POINTS:
        raise ProblemError(
            f"a grid of {max(sizes)} points a side in {len(axes)} dimensions is too large; "
            "use fewer points a side, or random points"
        )
    points = np.empty((total, len(axes)))
    for axis, values in enumerate(axes):
        repeated = np.repeat(values, math.prod(sizes[axis + 1 :]))
        points[:, axis] = np.tile(repeated, math.prod(sizes[:axis]))
    return points


def box_grid(lower: Floats, upper: Floats, n: int) -> Floats:
    """The grid with n points along each axis of a box that has a width."""
    return tensor([np.linspace(a, b, n if a < b else 1) for a, b in zip(lower, upper, strict=True)])


def within(points: Floats, lower: Floats, upper: Floats) -> Mask:
    """Which points have their leading coordinates in a closed box."""
    inside = np.ones(len(points), bool)
    # Column by column, since NumPy reduces short rows slowly.
    for column, a, b in zip(points.T, lower.tolist(), upper.tolist(), strict=False):
        inside &= (column >= a) & (column <= b)
    return inside


def extended(sample: Sample, columns: Floats) -> Sample:
    """The sample with more coordinates, along which its normals are zero."""
    points = np.concatenate([sample.points, columns], axis=1)
    if sample.normals is None:
        return Sample(points)
    return Sample(points, np.concatenate([sample.normals, np.zeros_like(columns)], axis=1))


def crossed(sample: Sample, others: Floats) -> Sample:
    """Every point of the sample, extended by every row of `others`."""
    count = len(sample.points)
    repeated = sample.subset(np.repeat(np.arange(count), len(others)))
    return extended(repeated, np.tile(others, (count, 1)))


def joined(samples: Sequence[Sample], dimension: int) -> Sample:
    """Samples of boundary pieces as one; with none given, the empty sample."""
    if len(samples) == 1:
        return samples[0]
    nothing = np.empty((0, dimension))
    points = np.concatenate([nothing, *(sample.points for sample in samples)])
    normals = [sample.normals for sample in samples if sample.normals is not None]
    return Sample(points, np.concatenate([nothing, *normals]))
