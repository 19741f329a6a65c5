"""Refuses a jump in the leading coefficient, which does not say what is continuous across it."""

from __future__ import annotations

import itertools

import numpy as np

from fenpde.arrays import Floats
from fenpde.errors import ProblemError
from fenpde.geometry import interface
from fenpde.numeric import Program
from fenpde.problem.model import Model, Statement
from fenpde.problem.nodes import Nodes
from fenpde.problem.placed import Placed, describe_point
from fenpde.problem.switches import switches
from fenpde.rows.loads import INTERFACE_ADVICE


def _leading(model: Model, statement: Statement, points: Floats) -> Floats:
    """The coefficients of the highest derivatives in space, if of second order or more."""
    formula = statement.formula
    spatial = [c != statement.place.solid.time for c in model.coordinates]
    totals = np.array([np.sum(order, where=spatial) for _, order in formula.keys])
    slopes = formula.slopes(
        points, None, np.full((len(totals), len(points)), 0.37), model.typical_inputs
    )
    return np.asarray(slopes[totals == max(totals.max(), 2)])


def _refuse_jump(
    model: Model, near: tuple[Statement, Floats], far: tuple[Statement, Floats]
) -> None:
    """Each side is an equation, and the points at which to read its leading coefficients."""
    statement, points = near
    one, other = _leading(model, *near), _leading(model, *far)
    if one.shape == other.shape and one.size:
        jumps = (np.abs(one - other) > 1e-6 * np.abs(np.concatenate([one, other])).max()).any(
            axis=0
        )
        if jumps.any():
            raise ProblemError(
                f"in {statement.label}: the leading coefficient jumps at "
                f"{describe_point(model.coordinates, points[np.argmax(jumps)])}, which is "
                f"ambiguous: either the slope or the flux could be continuous. {INTERFACE_ADVICE}"
            )


def _straddling(model: Model, statement: Statement, switch: object) -> tuple[Floats, Floats]:
    """Pairs of points a rounding error apart, on the two sides of a switch."""
    program = Program([switch])

    def side(points: Floats) -> Floats:
        return program.one(dict(zip(model.coordinates, points.T, strict=True)), len(points))

    points = statement.place.even_sample(8192).points
    values = side(points)
    others = points[values != values[0]][:16]
    one = np.resize(points[values == values[0]], others.shape)
    for _ in range(50):
        middle = (one + others) / 2
        same = (side(middle) == values[0])[:, None]
        one, others = np.where(same, middle, one), np.where(same, others, middle)
    inside = statement.place.contains(one)
    return one[inside], others[inside]


def require_continuous_coefficients(model: Model) -> None:
    for statement in model.interior:
        spatial = {*model.coordinates} - {statement.place.solid.time}
        for switch in switches(Nodes(*statement.formula.derivatives)):
            if switch.free_symbols <= {*model.coordinates} and switch.free_symbols & spatial:
                one, other = _straddling(model, statement, switch)
                _refuse_jump(model, (statement, one), (statement, other))
        for symbol in statement.place.solid.periodic:
            axis, one = model.coordinates.index(symbol), statement.place.even_sample().points.copy()
            other = one.copy()
            one[:, axis], other[:, axis] = statement.place.lower[axis], statement.place.upper[axis]
            _refuse_jump(model, (statement, one), (statement, other))
    for first, second in itertools.combinations(model.interior, 2):
        if first.place.region != second.place.region and first.formula.keys == second.formula.keys:
            try:
                shared = interface(first.place.solid, second.place.solid)
            except ProblemError:  # they do not meet
                continue
            points = Placed(shared, model.coordinates).even_sample(8).points
            _refuse_jump(model, (first, points), (second, points))
