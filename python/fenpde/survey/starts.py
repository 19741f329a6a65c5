"""Functions from which Newton's iteration can start."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from fenpde.arrays import Floats, Integers, Numbers
from fenpde.errors import ProblemError
from fenpde.problem.formula import Formula, Scope
from fenpde.problem.model import Model
from fenpde.problem.operators import as_expression
from fenpde.rows.collocation import System
from fenpde.rows.equations import Stated
from fenpde.solution import Solution
from fenpde.space.expansion import Field
from fenpde.survey.symbols import given_values


@dataclass(frozen=True, eq=False)
class Quadratics:
    """For each component, a constant plus a parabola along each axis of the unit box."""

    lower: Floats
    upper: Floats
    constants: Floats
    slopes: Floats  # (components, axes)
    curvatures: Floats

    def values(self, component: int, points: Floats, orders: Integers) -> Floats:
        half = (self.upper - self.lower) / 2
        unit = (points - self.lower) / half - 1
        slopes, curvatures = self.slopes[component], self.curvatures[component]
        result = np.zeros((len(orders), 1, len(points)))
        for row, order in zip(result, orders, strict=True):
            axis = np.argmax(order)
            if not order.any():
                row += self.constants[component] + unit @ slopes + unit**2 @ curvatures
            elif order.sum() == 1:
                row += (slopes[axis] + 2 * curvatures[axis] * unit[:, axis]) / half[axis]
            elif order.sum() == 2 == order[axis]:
                row += 2 * curvatures[axis] / half[axis] ** 2
        return result


class Given:
    """The user's guesses, and another start for the unknowns that have none."""

    def __init__(self, model: Model, guesses: Mapping[Any, Any], others: Field) -> None:
        self._model, self._others = model, others
        self._owners = {
            component: (unknown, guess, ("real", "imag")[part])
            for unknown, guess in guesses.items()
            for part, component in enumerate(model.scope.components[unknown])
        }
        self._formulas: dict[Any, Formula] = {}

    def _derivative(self, unknown: Any, guess: Any, order: Integers, points: Floats) -> Numbers:
        coordinates = self._model.coordinates
        counts = [(c, int(n)) for c, n in zip(coordinates, order, strict=True) if n]
        if isinstance(guess, Solution):
            view = guess[unknown.diff(*counts) if counts else unknown]
            return view.extended(dict(zip(coordinates, points.T, strict=True)))
        if (key := (unknown, *counts)) not in self._formulas:
            self._formulas[key] = Formula(
                sp.Derivative(guess, *counts) if counts else guess, Scope(coordinates, {})
            )
        return self._formulas[key].value(points, None, np.empty((0, len(points))), {})

    def values(self, component: int, points: Floats, orders: Integers) -> Floats:
        if component not in self._owners:
            return self._others.values(component, points, orders)
        unknown, guess, part = self._owners[component]
        values = np.array([self._derivative(unknown, guess, order, points) for order in orders])
        if not np.isfinite(values).all():
            raise ProblemError(
                f"the guess for {unknown} is NaN or infinite somewhere in its domain"
            )
        return np.asarray(getattr(values, part)[:, None], dtype=np.float64)


def checked_guesses(model: Model, guess: Any, parameters: Mapping[Any, Any]) -> dict[Any, Any]:
    if isinstance(guess, Solution):
        guess = {u: guess for u in model.functions if u in guess.unknowns}
    if not isinstance(guess or {}, Mapping):
        raise ProblemError("guess must be a Solution, or a mapping such as {u: 1 - x}")
    guesses = {**(guess or {}), **parameters}
    for unknown, value in guesses.items():
        if unknown not in model.scope.components:
            raise ProblemError(f"the guess names {unknown}, but the unknowns are {model.functions}")
        if not isinstance(value, Solution):
            guesses[unknown] = as_expression(value, f"the starting value of {unknown}")
    return guesses


def _is_usable(system: System, start: Field) -> bool:
    """Whether the equations are finite there, and keep their highest derivatives."""
    for equation in system.stated:
        if equation.linear:
            continue
        formula = equation.statement.formula
        points, normals = equation.statement.place.even_sample()
        jets = np.concatenate([start.values(s.component, points, s.orders) for s in formula.slots])
        inputs = system.model.typical_inputs
        slopes = equation.real(formula.slopes(points, normals, jets, inputs))
        totals = np.concatenate([slot.orders.sum(axis=1) for slot in formula.slots])
        finite = (
            np.isfinite(slopes).all()
            and np.isfinite(equation.real(formula.value(points, normals, jets, inputs))).all()
        )
        if not finite or not (system.model.is_complex or slopes[totals == totals.max()].any()):
            return False
    return True


def _resting_value(system: System, equation: Stated) -> float:
    """Roughly the constant that meets a condition, such as the ambient temperature; else zero."""
    formula, (points, normals) = equation.statement.formula, equation.statement.place.even_sample()
    for sign in (1, -1):
        trials = sign * np.geomspace(1e-15, 1e15, 601)
        jets = np.array([trials * (not any(order)) for _, order in formula.keys])[:, :, None]
        values = formula.value(
            points[:1], None if normals is None else normals[:1], jets, system.model.typical_inputs
        )
        signs = np.sign(equation.real(values)[:, 0])
        if (crossings := signs[1:] * signs[:-1] < 0).any():
            return float(trials[np.argmax(crossings)])
    return 0.0


def _plain_starts(system: System) -> Iterator[Field]:
    """Constants, and then a ramp, of the size of the values that the conditions give."""
    model = system.model
    flat = np.zeros((model.size, len(model.coordinates)))
    levels, sizes, slopes = np.zeros(model.size), np.ones(model.size), flat.copy()
    known = dict(given_values(system))
    for equation in () if model.linear else system.stated:
        component = equation.slots[0].component
        is_lone_condition = not equation.is_interior and len(equation.slots) == 1
        if (
            is_lone_condition
            and component not in known
            and (root := _resting_value(system, equation))
        ):
            known[component] = model.lower[None], np.array([root])
    means = levels.copy()
    for component, (points, values) in known.items():
        unit = 2 * (points - model.lower) / (model.upper - model.lower) - 1
        means[component], sizes[component] = values.mean(), np.abs(values).max() or 1.0
        levels[component] = values.mean() * (values.min() * values.max() > 0)
        slopes[component] = np.linalg.lstsq(
            unit - unit.mean(axis=0), values - values.mean(), rcond=1e-8
        )[0]
    for constants in dict.fromkeys(map(tuple, (levels, means, sizes))):
        yield Quadratics(model.lower, model.upper, np.array(constants), flat, flat)
    bend = 0.05 * sizes[:, None] + flat
    slopes = np.where(slopes.any(axis=1, keepdims=True), slopes, 4 * bend)
    yield Quadratics(model.lower, model.upper, np.where(means == 0, sizes, means), slopes, bend)


def starts(system: System, guesses: Mapping[Any, Any]) -> Iterator[Field]:
    """The starts to try in turn. There is always at least one."""
    model, found = system.model, False
    for plain in _plain_starts(system):
        start = Given(model, guesses, plain) if guesses else plain
        if _is_usable(system, start):
            found = True
            yield start
            if all(u in guesses for u in model.functions):
                return
    if not found:
        yield start


@dataclass(frozen=True, eq=False)
class Frozen:
    """A function held at its values at one time."""

    function: Field
    axis: int
    time: float

    def values(self, component: int, points: Floats, orders: Integers) -> Floats:
        held = points.copy()
        held[:, self.axis] = self.time
        is_steady = (orders[:, self.axis] == 0)[:, None, None]
        return np.where(is_steady, self.function.values(component, held, orders), 0.0)
