"""Finds where an expression's data jump, kink or peak, by looking inside the expression."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from fenpde.arrays import Floats
from fenpde.geometry import Cell, Region, Sample
from fenpde.numeric import Program, recombined
from fenpde.problem.nodes import Nodes
from fenpde.problem.placed import Placed

_SCAN = 4097
_MOST_BREAKS = 2000


def switches(nodes: Nodes) -> Iterator[Any]:
    """Expressions that take few values, and change where the nodes' expression is not smooth."""
    for node in nodes.of(Relational, sp.Function, sp.Max, sp.Min):
        if isinstance(node, Relational):
            yield node
        elif isinstance(node, sp.Heaviside | sp.Abs | sp.sign):
            if not node.args[0].has(sp.I):
                yield sp.Ge(node.args[0], 0, evaluate=False)
        elif isinstance(node, sp.Max | sp.Min):
            for index, first in enumerate(node.args):
                yield from (sp.Ge(first, second, evaluate=False) for second in node.args[:index])
        elif isinstance(node, sp.floor | sp.ceiling):
            yield node
        elif isinstance(node, sp.Mod):
            yield sp.floor(node.args[0] / node.args[1])


def changes(switch: Any, symbol: Any, start: float, stop: float, known: Sequence[float]) -> Floats:
    """Where a switch of one symbol changes, to the last bit. `known` are places worth a look."""
    program = Program([switch])
    grid = np.union1d(np.linspace(start, stop, _SCAN), [p for p in known if start < p < stop])
    (values,) = program({symbol: grid}, len(grid))
    steps = np.flatnonzero(values[1:] != values[:-1])[:_MOST_BREAKS]
    low, high, before = grid[steps], grid[steps + 1], values[steps]
    for _ in range(11 if len(steps) else 0):
        finer = np.linspace(low, high, 33, axis=1)
        same = program({symbol: finer}, finer.shape)[0] == before[:, None]
        last = np.argmin(same, axis=1).clip(1) - 1
        low, high = finer[np.arange(len(last)), last], finer[np.arange(len(last)), last + 1]
    # Of two neighbouring floats, the shorter is the one that the user wrote.
    return np.array(
        [
            min(a, b, key=lambda p: len(repr(p)))
            for a, b in zip(low.tolist(), high.tolist(), strict=True)
        ]
    )


def graded_about_dip(coefficient: Any, symbol: Any, start: float, stop: float) -> list[float]:
    """Places that close in on where a leading coefficient nearly vanishes, and so makes a layer."""
    program = Program([coefficient])

    def size(places: Floats) -> Floats:
        return np.abs(program.one({symbol: places}, len(places)))

    grid = np.linspace(start, stop, _SCAN)
    values = size(grid)
    index = int(np.argmin(values))
    if index in (0, _SCAN - 1) or not values[index] < 1e-4 * values.max():
        return []
    for _ in range(3):
        grid = np.linspace(grid[max(index - 1, 0)], grid[min(index + 1, _SCAN - 1)], _SCAN)
        index = int(np.argmin(size(grid)))
    centre, reaches = grid[index], (stop - start) / 4.0 ** np.arange(1, 16)
    is_beside = size(centre + reaches) > 1.5 * size(grid[index : index + 1])
    if is_beside.all():  # a true zero, not a dip
        return []
    return [*(centre - reaches[is_beside]), *(centre + reaches[is_beside])]


def steep_arguments(nodes: Nodes) -> Iterator[tuple[Any, bool]]:
    """Arguments near whose smallest magnitude the expression may have a narrow feature.

    The flag says whether smallness is relative, as for a denominator, or absolute, as for exp.
    """
    products = map(recombined, nodes.of(sp.Mul))
    factors = [factor for product in products for factor in product.args if factor.func is sp.exp]
    for node in dict.fromkeys(nodes.of(sp.Function, sp.Pow, Relational) + factors):
        if isinstance(node, sp.exp | sp.tanh | sp.cosh | sp.sech | sp.erf | sp.erfc | sp.atan):
            yield node.args[0], False
        elif (
            isinstance(node, sp.Pow)
            and node.exp.is_number
            and (node.exp.is_negative or abs(node.exp) > 50)
        ):
            yield (node.base, True) if node.exp.is_negative else (node.exp * (1 - node.base), False)
        elif isinstance(node, Relational):
            yield node.lhs - node.rhs, True
        elif isinstance(node, sp.Heaviside | sp.sign):
            yield node.args[0], True


def separate_minima(points: Floats, values: Floats) -> Floats:
    """Up to four of the points, whose values are the least among their neighbours."""
    unit = (points - points[0]) / (np.ptp(points, axis=0) + 1e-300)
    near = np.abs(unit[:, None] - unit).max(axis=2) < 0.15
    rank = np.argsort(np.argsort(values))
    least = np.flatnonzero(rank == np.where(near, rank, len(rank)).min(axis=1))
    return np.asarray(points[least[np.argsort(rank[least])[:4]]])


def zoom(
    magnitude: Callable[[Floats], Floats],
    place: Placed,
    start: Floats,
    rng: np.random.Generator,
    size: Floats,
) -> list[Sample]:
    """Ever smaller clouds of points of the region, closing in on the least `magnitude`."""
    centre, clouds, dimension = start, [], len(start)
    reach = 0.25 * size + 1e-9 * np.abs(start) + 1e-300
    least = np.inf
    for _ in range(16):
        cell = Cell(
            centre - reach,
            centre + reach,
            np.full(dimension, 12.0),
            12 * 3 ** min(dimension, 3),
            False,
        )
        sample = place.sample(cell, rng)
        points = sample.points
        if not len(points):
            break
        values = magnitude(points)
        clouds.append(sample.subset(np.argsort(values)[:6]))
        if values.min() < least:
            centre, least = clouds[-1].points[0], values.min()
        if values.max() < 1.001 * least:
            break
        reach = reach / 3
    return clouds


def _along(curve: Any, places: Floats) -> Floats:
    """The points of a curve, where a closed one goes on from its start."""
    return np.asarray(
        curve.at(curve.start + (places - curve.start) % (curve.stop - curve.start)).points
    )


def jumps_along(data: Callable[[Floats], Floats], part: Region) -> Iterator[Floats]:
    """The points of a plane boundary part at which a function that cannot be looked into jumps."""
    for piece in getattr(part, "pieces", ()):
        curve = piece.curve
        spacing = (curve.stop - curve.start) / 1000
        first, last = curve.at(np.array([curve.start, curve.stop])).points
        is_closed = np.abs(first - last).max() < 1e-9 * np.max(piece.upper - piece.lower)
        places = curve.start + spacing * (np.arange(1000 + is_closed) + 0.5)
        values = data(_along(curve, places))
        steps = np.abs(np.diff(values))
        beside = np.convolve(steps, [1, 0, 1], "same")
        for low in places[:-1][steps > 8 * beside + 1e-9 * np.abs(values).max()][:20]:
            finer = np.array([low, low + spacing])
            for _ in range(10):
                finer = np.linspace(finer[0], finer[1], 33)
                index = np.argmax(np.abs(np.diff(data(_along(curve, finer)))))
                finer = finer[index : index + 2]
            yield _along(curve, finer)[0]
