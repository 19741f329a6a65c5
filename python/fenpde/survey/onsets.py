"""Finds where the initial and boundary data of a diffusion problem jump, or disagree."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from fenpde.arrays import Floats
from fenpde.features.onset import Onset
from fenpde.features.singular import EXEMPT
from fenpde.rows.collocation import System
from fenpde.survey.symbols import fixed_values, operators_on


def _given(system: System, component: int, points: Floats) -> Floats:
    """The values that conditions give a component at the points, and NaN where none does."""
    values = np.full(len(points), np.nan)
    for equation in system.stated:
        fixed = fixed_values(equation, points) if equation.statement.place.region.solid else None
        if fixed and fixed[0] == component:
            values = np.where(equation.statement.place.contains(points), fixed[1], values)
    return values


def _diffusivity(system: System, component: int, points: Floats, axis: int, time: int) -> float:
    for orders, values in operators_on(system, component, points):
        pure = orders.sum(axis=1)
        across, along = (
            values[(orders[:, axis] == 2) & (pure == 2)],
            values[(orders[:, time] == 1) & (pure == 1)],
        )
        if len(across) and len(along) and along.all():
            return float(np.nan_to_num(-across / along).max())
    return 0.0


def _jump(
    system: System, component: int, origin: Floats, steps: Floats, inward: int, is_first: bool
) -> float:
    """The larger value at a jump across `origin`, or zero. `steps` spans the axis and time."""

    def given(across: float, along: float) -> Floats:
        return _given(system, component, origin + 1e-10 * (across * steps[0] + along * steps[1]))

    if is_first:
        pair = (given(inward, 0), given(0, 1)) if inward else (given(-1, 0), given(1, 0))
    else:
        pair = given(0, -1), given(0, 1)
    jump = np.nan_to_num(np.abs(pair[0] - pair[1])).max()
    farther = [given(1e8 * (inward or 1), 0), given(0, 1e8)] if jump else []
    is_real = jump > 1e-6 * np.nan_to_num(np.abs([*pair, *farther])).max()
    return float(np.nan_to_num(np.abs(pair)).max()) if is_real else 0.0


def find_onsets(
    system: System, time: int, breaks: Sequence[tuple[int, float]]
) -> tuple[list[Onset], Floats]:
    """The onsets, and for each component the largest value that the data reach at one."""
    model = system.model
    onsets, sizes, span = [], np.zeros(model.size), model.upper - model.lower
    moments = [model.lower[time], *(position for axis, position in breaks if axis == time)][:50]
    for component, axis in np.argwhere(
        (model.orders == 2) & (model.orders[:, [time]] == 1)
    ).tolist():
        domain = model.layouts[system.homes[component][0]].domain
        origin = domain.even_sample(8).points.copy()
        # Each plane, with the direction into the domain; zero if the domain is on both sides.
        planes = [(domain.lower[axis], 1), (domain.upper[axis], -1)]
        planes += [(position, 0) for own, position in breaks if own == axis][:50]
        for (position, inward), moment in itertools.product(planes, moments):
            origin[:, [axis, time]] = position, moment
            size = _jump(
                system, component, origin, np.diag(span)[[axis, time]], inward, moment == moments[0]
            )
            if size and (rate := _diffusivity(system, component, origin, axis, time)) > 0:
                duration = min(EXEMPT * span[time], (EXEMPT * span[axis]) ** 2 / rate)
                # A wall soaks up an error next to it. Elsewhere the error's mass is kept.
                power = 1.8 if inward else 0.9
                onsets.append(
                    Onset(axis, position, (rate * duration) ** 0.5, time, moment, duration, power)
                )
                sizes[component] = max(sizes[component], size)
    return onsets, sizes
