"""What the coefficients of the equations say about the solution, before any solve."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fenpde.arrays import Floats, Integers, Numbers
from fenpde.rows.collocation import System
from fenpde.rows.equations import Stated


def coefficients(
    equation: Stated, points: Floats, inputs: Mapping[Any, float], levels: Mapping[int, float]
) -> Iterator[tuple[int, Integers, Floats]]:
    """Each component's derivative orders and their coefficients, of shape (orders, points).

    A nonlinear equation is linearised about the components' `levels`, and otherwise about a state
    with no special values.
    """
    formula = equation.statement.formula
    state = [0.37 if any(order) else levels.get(c) or 0.37 for c, order in formula.keys]
    jets = np.array(state)[:, None, None].repeat(len(points), 2)
    slopes = equation.real(formula.slopes(points, None, jets, inputs)[:, 0])
    first = 0
    for slot in equation.slots:
        yield slot.component, slot.orders, slopes[first : first + len(slot.orders)]
        first += len(slot.orders)


def operators_on(
    system: System, component: int, points: Floats
) -> Iterator[tuple[Integers, Floats]]:
    """The orders and coefficients with which each interior equation acts on a component."""
    known = {} if system.model.linear else given_values(system)
    levels = {c: float(values.mean()) for c, (_, values) in known.items()}
    for equation in system.stated:
        if equation.is_interior and any(slot.component == component for slot in equation.slots):
            inside = equation.statement.place.contains(points, 1e-9)
            for own, orders, values in coefficients(
                equation, points, system.model.typical_inputs, levels
            ):
                if own == component:
                    yield orders, np.where(inside, values, 0.0)


def principal_order(system: System, component: int, points: Floats) -> Integers:
    """At each point, the order in space of an elliptic operator on the component, or zero."""
    model = system.model
    domain = model.layouts[system.homes[component][0]].domain
    spatial = np.array([c != domain.solid.time for c in model.coordinates])
    size = domain.upper - domain.lower
    mixed = np.random.default_rng(0).uniform(-1, 1, (16, len(size))) * spatial
    directions = np.concatenate([np.eye(len(size))[spatial], mixed])
    result = np.zeros(len(points), dtype=np.int64)
    for orders, values in operators_on(system, component, points):
        totals = np.where(orders[:, ~spatial].any(axis=1), -1, orders.sum(axis=1))
        top = totals == totals.max()
        with np.errstate(all="ignore"):
            scaled = values / np.prod(size**orders, axis=1)[:, None]
            symbol = np.prod(directions[:, None] ** orders[top], axis=2) @ scaled[top]
            # It degenerates on the axis of polar coordinates, where no condition is needed.
            floor = 1e-9 * np.abs(scaled).sum(axis=0)
            definite = (symbol > floor).all(axis=0) | (symbol < -floor).all(axis=0)
        result = np.maximum(result, definite * totals.max())
    return result


def characteristic_roots(system: System, points: Floats) -> Numbers:
    """The λ for which exp(λ x) meets a lone linear equation, frozen at each point.

    The shape is (axes, points, roots), filled up with zeros.
    """
    model = system.model
    result = np.zeros((len(model.lower), len(points), model.orders.max() + 1), dtype=np.complex128)
    for orders, values in operators_on(system, 0, points):
        for axis, top in enumerate(model.orders[0].tolist()):
            pure = orders.sum(axis=1) == orders[:, axis]
            if not top or np.count_nonzero(pure) < 2:
                continue
            polynomials = np.zeros((len(points), top + 1))
            polynomials[:, orders[pure, axis]] = values[pure].T
            companions = np.eye(top, k=1)[None].repeat(len(points), 0)
            with np.errstate(all="ignore"):
                companions[:, -1] = -polynomials[:, :-1] / polynomials[:, -1:]
            is_regular = np.isfinite(companions[:, -1]).all(axis=1)
            result[axis, is_regular, :top] = np.linalg.eigvals(companions[is_regular])
    return result


def isotropic_metric(system: System, component: int, point: Floats, axes: list[int]) -> Floats:
    """The map, of determinant one, that turns a second-order operator at a point into Laplace's."""
    for orders, values in operators_on(system, component, point):
        spatial = orders[:, axes]
        matrix = np.zeros((len(axes), len(axes)))
        for order, value in zip(spatial, values[:, 0], strict=True):
            if order.sum() == 2 == spatial.sum(axis=1).max():
                first, second = np.repeat(np.arange(len(axes)), order)
                matrix[first, second] += value / 2
                matrix[second, first] += value / 2
        if np.isfinite(matrix).all() and matrix.any():
            sizes, frame = np.linalg.eigh(matrix * np.sign(matrix.trace()))
            if sizes.min() > 0:
                sizes /= np.exp(np.log(sizes).mean())
                return np.asarray(frame / np.sqrt(sizes) @ frame.T)
    return np.eye(len(axes))


def fixed_values(equation: Stated, points: Floats) -> tuple[int, Floats] | None:
    """The component that a condition sets outright and its values, if it is so plain."""
    formula = equation.statement.formula
    underived = not any(slot.orders.any() for slot in equation.slots)
    if (
        equation.is_interior
        or formula.needs_normals
        or formula.scope.inputs
        or not (underived and equation.linear)
    ):
        return None
    used = [
        (c, values[0]) for c, _, values in coefficients(equation, points, {}, {}) if values.any()
    ]
    if len(used) != 1:
        return None
    offsets = formula.value(points, None, np.zeros((len(formula.jets), len(points))), {})
    if (data := equation.statement.part.values) is not None:
        offsets = offsets - data
    with np.errstate(all="ignore"):
        return used[0][0], np.nan_to_num(-equation.real(offsets) / used[0][1], posinf=0, neginf=0)


@functools.lru_cache(maxsize=1)
def given_values(system: System) -> dict[int, tuple[Floats, Floats]]:
    """For each component of a nonlinear problem, some points where it is given, and its values."""
    found: dict[int, list[tuple[Floats, Floats]]] = {}
    for equation in () if system.model.linear else system.stated:
        points = equation.statement.place.even_sample().points
        if fixed := fixed_values(equation, points):
            found.setdefault(fixed[0], []).append((points, fixed[1]))
    return {
        c: (np.concatenate([p for p, _ in pairs]), np.concatenate([v for _, v in pairs]))
        for c, pairs in found.items()
    }


def axis_metric(
    system: System, components: Sequence[int], point: Floats, axes: list[int]
) -> Floats:
    """The scaling of the axes, of determinant one, that best evens out the highest derivatives."""
    logs = []
    for component in components:
        for orders, values in operators_on(system, component, point):
            top = orders[:, axes].sum(axis=1).max()
            pure = np.array([np.abs(values[orders[:, axis] == top, 0]).sum() for axis in axes])
            if top > 1 and np.isfinite(pure).all() and pure.all():
                logs.append(np.log(pure) / top)
    mean = np.mean(logs, axis=0) if logs else np.zeros(len(axes))
    return np.diag(np.exp(mean.mean() - mean))
