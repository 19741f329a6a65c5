"""DiracDelta terms: jumps across a plane, and sources at a point."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from fenpde.arrays import Floats, Integers
from fenpde.errors import ProblemError
from fenpde.numeric import Program
from fenpde.problem.formula import Slot
from fenpde.problem.model import Model, Statement
from fenpde.rows.equations import Equation, Inputs
from fenpde.rows.sites import Sites

INTERFACE_ADVICE = (
    "Give each side its own unknown, and state what is continuous with "
    "on(interface(a, b), Eq(u1, u2), Eq(k1*dn(u1), k2*dn(u2)))"
)


@dataclass(eq=False)
class _Strength:
    """The real or imaginary part of an expression in the coordinates."""

    program: Program
    coordinates: tuple[Any, ...]
    part: str

    def __call__(self, points: Floats) -> Floats:
        (values,) = self.program(dict(zip(self.coordinates, points.T, strict=True)), len(points))
        return np.asarray(getattr(values, self.part), dtype=np.float64)


@dataclass(eq=False)
class PlaneLoad:
    """The last continuous derivative along `axis` jumps at `position`."""

    component: int
    axis: int
    position: float
    strength: _Strength

    def __call__(self, points: Floats) -> Floats:
        here = np.isclose(points[:, self.axis], self.position, rtol=1e-13, atol=0)
        return np.where(here, self.strength(points), 0.0)


@dataclass(eq=False)
class PointLoad(Equation):
    """Just beside the load, (x - centre)·∇w has the fundamental solution's value.

    Here w is the unknown, or its Laplacian if the equation is of fourth order.
    """

    component: int
    centre: Floats
    axes: list[int]
    orders: Integers  # of the terms of w
    metric: Floats
    length: float
    strength: _Strength
    label = "a point load"

    def __post_init__(self) -> None:
        steps = np.eye(len(self.centre), dtype=np.int64)[self.axes]
        self.slots = (Slot(self.component, np.concatenate([self.orders + s for s in steps])),)
        self.size = self.length ** -float(self.orders[0].sum())

    def slopes(self, sites: Sites, jets: Floats, inputs: Inputs) -> Floats:
        offsets = (sites.points - self.centre)[:, self.axes]
        if len(self.axes) == 3:  # the solution grows as 1/r
            offsets = (
                offsets * np.linalg.norm(offsets @ self.metric.T, axis=1)[:, None] / self.length
            )
        return np.repeat(offsets.T, len(self.orders), axis=0)

    def residual(self, sites: Sites, jets: Floats, inputs: Inputs) -> Floats:
        sphere = 2 * np.pi if len(self.axes) == 2 else 4 * np.pi * self.length
        flux = np.einsum("kn,krn->rn", self.slopes(sites, jets, inputs), jets)
        return np.asarray(flux - self.strength(sites.points) / sphere)


def find_loads(model: Model) -> Iterator[PlaneLoad | PointLoad]:
    for statement in model.statements:
        deltas = {d: sp.Dummy() for d in statement.formula.nodes.of(sp.DiracDelta)}
        if not deltas:
            continue
        try:
            expression = statement.formula.expression.xreplace(deltas)
            polynomial = expression.as_poly(*deltas.values())
            if polynomial is None or not statement.is_interior:
                raise ProblemError("DiracDelta can only be a load, in an equation on a domain")
            for powers, factor in polynomial.terms():
                if any(powers):
                    own = [d for d, n in zip(deltas, powers, strict=True) for _ in range(n)]
                    yield from _load(model, statement, own, factor)
        except ProblemError as error:
            raise ProblemError(f"in {statement.label}: {error}") from None


def _load(
    model: Model, statement: Statement, deltas: list[Any], factor: Any
) -> Iterator[PlaneLoad | PointLoad]:
    if not factor.free_symbols <= {*model.coordinates}:
        raise ProblemError(
            f"a DiracDelta multiplies an unknown, as when a coefficient that jumps is "
            f"differentiated or a spring acts at a point. {INTERFACE_ADVICE}"
        )
    place, positions = statement.place, {}
    for delta in deltas:
        symbol = min(delta.free_symbols, key=str)
        slope = delta.args[0].diff(symbol)
        if len(delta.free_symbols) > 1 or not slope.is_number or any(delta.args[1:]):
            raise ProblemError(f"{delta} must have the form DiracDelta(x - a), with a number a")
        positions[model.coordinates.index(symbol)] = float(
            -delta.args[0].xreplace({symbol: 0}) / slope
        )
        factor /= abs(slope)
    centre = (place.lower + place.upper) / 2
    centre[list(positions)] = list(positions.values())
    if any(not place.lower[axis] <= at <= place.upper[axis] for axis, at in positions.items()):
        return
    if any(not place.lower[axis] < at < place.upper[axis] for axis, at in positions.items()):
        raise ProblemError(
            "a DiracDelta must lie strictly inside the domain; at an edge, use a condition"
        )
    spatial = [a for a, c in enumerate(model.coordinates) if c != place.solid.time]
    if len(deltas) == 1:
        yield from _plane_load(model, statement, factor, *positions.popitem())
    elif (
        sorted(positions) == spatial
        and len(deltas) == len(spatial) <= 3
        and place.contains(centre[None])[0]
    ):
        yield from _point_load(model, statement, factor, centre, spatial)
    else:
        raise ProblemError(
            "a load must be one DiracDelta, or one for each space coordinate at an inner point"
        )


def _terms(model: Model, statement: Statement) -> Iterator[tuple[Any, Integers, Any]]:
    """Each unknown, order and coefficient in the equation."""
    firsts = {components[0]: u for u, components in model.scope.components.items()}
    for (component, order), slope in zip(
        statement.formula.keys, statement.formula.derivatives, strict=True
    ):
        if component in firsts:
            yield firsts[component], np.array(order), slope


def _strengths(model: Model, unknown: Any, expression: Any) -> Iterator[tuple[int, _Strength]]:
    if not expression.free_symbols <= {*model.coordinates}:
        raise ProblemError(
            "under a DiracDelta load, the highest derivative must have a known coefficient"
        )
    for component, part in zip(model.scope.components[unknown], ("real", "imag"), strict=False):
        yield component, _Strength(Program([expression]), model.coordinates, part)


def _plane_load(
    model: Model, statement: Statement, factor: Any, axis: int, position: float
) -> Iterator[PlaneLoad]:
    def highest(own: Statement) -> list[tuple[Any, Integers, Any]]:
        return [
            (u, order, slope)
            for u, order, slope in _terms(model, own)
            if order[axis] == model.orders[model.scope.components[u][0], axis]
        ]

    terms = [term for term in highest(statement) if term[1][axis]]
    elsewhere = {
        u for other in model.interior if other is not statement for u, *_ in highest(other)
    }
    if len(terms) != 1 or terms[0][1].sum() != terms[0][1][axis] or terms[0][0] in elsewhere:
        raise ProblemError(
            f"one highest derivative in {model.coordinates[axis]} must take up the DiracDelta; "
            "otherwise split the domain there, and state the jumps on the interface"
        )
    unknown, _, slope = terms[0]
    for component, strength in _strengths(model, unknown, -factor / slope):
        yield PlaneLoad(component, axis, position, strength)


def _point_load(
    model: Model, statement: Statement, factor: Any, centre: Floats, axes: list[int]
) -> Iterator[PointLoad]:
    terms = list(_terms(model, statement))
    top = max(order[axes].sum() for _, order, _ in terms)
    leading = {
        tuple(order[axes]): (u, slope) for u, order, slope in terms if order[axes].sum() == top
    }
    unknowns = {u for u, _ in leading.values()}
    pure = [
        leading.get(tuple(row), (None, sp.S.Zero))[1] for row in top * np.eye(len(axes), dtype=int)
    ]
    ratios = [slope / pure[0] for slope in pure]
    laplacians = len(leading) == math.comb(len(axes) + top // 2 - 1, top // 2)
    plain = (
        all(r.is_number and r.is_positive for r in ratios)
        if top == 2
        else top == 4
        and all(
            slope / pure[0] == (1 if max(order) == 4 else 2)
            for order, (_, slope) in leading.items()
        )
    )
    if len(unknowns) != 1 or not (laplacians and plain):
        raise ProblemError(
            "a point load needs an equation that leads with the Laplacian of one unknown, or with "
            "its square; otherwise spread the load over a small Gaussian"
        )
    stretch = np.array([float(ratio) for ratio in ratios])
    mean = float(np.exp(np.log(stretch).mean()))
    steps = np.eye(len(centre), dtype=np.int64)[axes]
    orders = 2 * steps if top == 4 else 0 * steps[:1]
    length = float((model.upper - model.lower)[axes].min())
    for component, strength in _strengths(model, unknowns.pop(), -factor / (pure[0] * mean)):
        yield PointLoad(
            component, centre, axes, orders, np.diag(np.sqrt(mean / stretch)), length, strength
        )
