"""Cuts a region's bounding box into tiles on which one Gauss rule suits a solution."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.errors import ProblemError
from fenpde.features.blocks import Block, Diffusion, Joined, Octant, Powers, Product, Sources
from fenpde.geometry.slicing import OFF_CENTRE
from fenpde.problem.placed import Placed
from fenpde.solution.patches import SLACK, cells
from fenpde.solution.view import View
from fenpde.space.partition import halves

_MOST_PERIODS = 1000
# The centre of a hole this close to the domain, relative to its size, is as hard as a corner.
_NEAR = 0.03
_LADDER = 8.0 ** -np.arange(22)  # ages, as shares of that for which diffusion features are made


class Tile(NamedTuple):
    """A box in the region's own coordinates, with the points to grade its rule toward."""

    lower: Floats
    upper: Floats
    singular: list[Floats]
    has_edges: bool = False  # whether the features are singular along the edges of a box


def tiles(view: View, place: Placed, origin: Floats) -> Iterator[Tile]:
    """`origin` has the values of the coordinates that the region lacks, and zero elsewhere."""
    region = place.region
    extent = region.solid or region
    # Walls and given points on the rim of the box must fall clearly within a tile.
    pad = 1e-6 * (extent.upper - extent.lower) + 1e-13 * np.abs([extent.lower, extent.upper]).max(0)
    lower, upper = (origin + place.widen(b) for b in (region.lower - pad, region.upper + pad))
    upper[place.axes] = np.nextafter(upper[place.axes], np.inf)
    trees = [view.solution.expansion.space.trees[layout] for layout in view.layouts]
    for low, high, shift in _periods(view, place, lower, upper):
        for start, stop, patches in cells(trees, low - shift, high - shift):
            # Adding the shift back would round the rim, and a point there could be lost.
            start = place.narrow(np.where(start == low - shift, low, start + shift))
            stop = place.narrow(np.where(stop == high - shift, high, stop + shift))
            blocks = [leaf for patch in patches for basis in patch.bases for leaf in _leaves(basis)]
            corners = [(c + shift)[place.axes[:2]] for c in _corners(view, place, blocks)]
            found = [Tile(start, stop, corners, any(isinstance(b, Octant) for b in blocks))]
            if region.dimension >= 2:
                found = [piece for tile in found for piece in _separated(tile)]
            for centre, axes in _loads(view, blocks) if region.dimension >= 3 else ():
                point, moving = place.narrow(centre + shift), axes[place.axes]
                least = 1e-6 * (stop - start)[moving].max(initial=0)
                found = [piece for tile in found for piece in _nested(tile, point, moving, least)]
            for axis, cuts in _ladders(place, blocks, shift):
                found = [piece for tile in found for piece in _sliced(tile, axis, cuts)]
            yield from found


def _periods(
    view: View, place: Placed, lower: Floats, upper: Floats
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """The box's share of each copy of a periodic domain, and that copy's offset."""
    options = []
    for axis, symbol in enumerate(place.coordinates):
        start, period = view.lower[axis], view.upper[axis] - view.lower[axis]
        first = last = 0
        if symbol in view.periodic:
            first = math.floor((place.lower[axis] - start) / period + SLACK)
            last = max(math.ceil((place.upper[axis] - start) / period - SLACK) - 1, first)
        if last - first > _MOST_PERIODS:
            raise ProblemError(
                f"{place.region} spans more than {_MOST_PERIODS} periods of {symbol}; "
                "integrate over one period and multiply"
            )
        laps = range(first, last + 1)
        edges = [lower[axis], *(start + lap * period for lap in laps[1:]), upper[axis]]
        options.append([(edges[i], edges[i + 1], lap * period) for i, lap in enumerate(laps)])
    for choice in itertools.product(*options):
        low, high, shift = np.array(choice).T
        yield low, high, shift


def _leaves(block: Block) -> Iterator[Block]:
    if isinstance(block, Joined):
        for part in block.blocks:
            yield from _leaves(part)
    else:
        yield from _leaves(block.left) if isinstance(block, Product) else [block]


def _reached(view: View, centre: Floats, axes: Mask, slack: float) -> bool:
    """Whether a point, given along some axes, is in or near the domains."""
    point = np.where(axes, centre, view.lower)[None]
    return all(domain.contains(point, slack)[0] for domain in view.domains)


def _corners(view: View, place: Placed, blocks: list[Block]) -> list[Floats]:
    """The centres of singular features in the plane of the region's first two coordinates."""
    powers = {b.centre.tobytes(): b for b in blocks if isinstance(b, Powers)}
    return [
        block.centre
        for block in powers.values()
        if {*np.flatnonzero(block.gradient)} == {*place.axes[:2]}
        and _reached(view, block.centre, block.gradient != 0, _NEAR)
    ]


def _loads(view: View, blocks: list[Block]) -> list[tuple[Floats, Mask]]:
    """The point sources in the domain, each with the axes along which it varies."""
    sources = {b.positions.tobytes(): b for b in blocks if isinstance(b, Sources)}
    return [
        (block.positions[0], block.stretch != 0)
        for block in sources.values()
        if len(block.positions) == 1 and _reached(view, block.positions[0], block.stretch != 0, 0)
    ]


def _ladders(place: Placed, blocks: list[Block], shift: Floats) -> Iterator[tuple[int, Floats]]:
    """Along the region's axes, cuts graded toward where a jump starts to diffuse."""
    for block in {b.origin.tobytes(): b for b in blocks if isinstance(b, Diffusion)}.values():
        for own, axis in enumerate(place.axes):
            if place.lower[axis] < place.upper[axis]:
                steps = _LADDER if axis == block.time else 4 * np.sqrt(_LADDER[::2])
                yield own, (block.origin + shift)[axis] + steps / block.gradient[axis]


def _sliced(tile: Tile, axis: int, cuts: Floats) -> Iterator[Tile]:
    lower, upper, singular, _ = tile
    # Thinner slices would have their nodes rounded onto the jump.
    margin = 1e4 * np.spacing(np.abs(cuts))
    kept = np.unique(cuts[(lower[axis] + margin < cuts) & (cuts < upper[axis] - margin)])
    for cut in kept:
        (lower, below), (above, _) = halves(lower, upper, axis, cut)
        yield Tile(lower, below, singular)
        lower = above
    yield Tile(lower, upper, singular)


def _separated(tile: Tile, depth: int = 24) -> Iterator[Tile]:
    """Tiles with few singular points each, since the cost of grading grows with their square."""
    lower, upper, singular, _ = tile
    if sum(((lower[:2] <= p) & (p <= upper[:2])).all() for p in singular) <= 2 or not depth:
        yield tile
        return
    axis = int(np.argmax((upper - lower)[:2]))
    for box in halves(lower, upper, axis, lower[axis] + OFF_CENTRE * (upper - lower)[axis]):
        yield from _separated(Tile(*box, singular), depth - 1)


def _nested(tile: Tile, point: Floats, axes: Mask, least: float) -> Iterator[Tile]:
    """Tiles that shrink toward a point in space, where the geometry's own rules do not grade."""
    lower, upper, singular, _ = tile
    widths = np.where(axes, upper - lower, 0)
    if not ((lower <= point) & (point <= upper))[axes].all() or widths.max() <= least:
        yield tile
        return
    through = np.flatnonzero(axes & (lower < point) & (point < upper))
    axis = int(through[0] if len(through) else widths.argmax())
    farthest = lower[axis] + upper[axis] - point[axis]
    position = point[axis] + (0 if len(through) else 0.25) * (farthest - point[axis])
    for box in halves(lower, upper, axis, position):
        yield from _nested(Tile(*box, singular), point, axes, least)
