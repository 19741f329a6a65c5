"""The planes, normal to an axis, on which data switch or an equation's region ends."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from fenpde.problem.model import Model, Statement
from fenpde.problem.switches import changes, graded_about_dip, switches
from fenpde.rows.collocation import System

Plane = tuple[int, float]  # an axis, and a position along it


def find_breaks(system: System) -> list[Plane]:
    model = system.model
    found: list[list[float]] = [[] for _ in model.coordinates]
    for load in system.plane_loads:
        found[load.axis].append(load.position)
    for statement in model.statements:
        place = statement.place
        if statement.is_interior and place.solid.is_box:
            for axis in place.axes:
                found[axis] += [place.lower[axis], place.upper[axis]]
        if statement.is_interior and len(model.coordinates) == 1:
            leading, symbol = statement.formula.derivatives[-1], model.coordinates[0]
            if leading.free_symbols == {symbol}:
                found[0] += graded_about_dip(leading, symbol, model.lower[0], model.upper[0])
        for switch, symbol in _axial_switches(model, statement):
            axis = model.coordinates.index(symbol)
            ends = place.lower[axis], place.upper[axis]
            found[axis] += changes(switch, symbol, *ends, found[axis]).tolist()
    return [plane for axis, own in enumerate(found) for plane in _distinct(model, axis, own)]


def _axial_switches(model: Model, statement: Statement) -> Iterator[tuple[Any, Any]]:
    """Those of one coordinate. On a plane shape's wall, a switch gets corner features instead."""
    region = statement.place.region
    # Inner switches first: they show where an outer one may have a narrow interval.
    for switch in sorted(switches(statement.formula.nodes), key=lambda s: s.count_ops()):
        symbols = switch.free_symbols
        if len(symbols) == 1 and symbols <= {*model.coordinates} and region.dimension:
            wall = None if statement.is_interior else region.plane_part
            if (symbol := symbols.pop()) not in (wall.coordinates if wall else ()):
                yield switch, symbol


def _distinct(model: Model, axis: int, positions: list[float]) -> Iterator[Plane]:
    last, close = model.lower[axis], 1e-12 * (model.upper[axis] - model.lower[axis])
    for position in sorted(positions):
        if last + close < position < model.upper[axis] - close:
            yield axis, (last := float(position))
