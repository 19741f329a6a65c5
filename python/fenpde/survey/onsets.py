"""Finds where the initial and boundary data of a diffusion problem jump, or disagree."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from fenpde.arrays import Floats
from fenpde.features.diffusion import DiffusionSite
from fenpde.features.onset import Onset
from fenpde.features.singular import EXEMPT, Character
from fenpde.problem.model import Layout
from fenpde.problem.placed import Placed
from fenpde.rows.collocation import System
from fenpde.survey.breaks import Plane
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


def diffusion_sites(
    system: System, layout: Layout, breaks: Sequence[Plane], character: Character
) -> Iterator[DiffusionSite]:
    """On a line in time: where the walls and the breaks in space meet those in time."""
    model, domain = system.model, layout.domain
    time = model.coordinates.index(domain.solid.time)
    axis, steps = 1 - time, np.diag(domain.upper - domain.lower)[[1 - time, time]]
    diffusing = [c for c in layout.components if model.orders[c, [axis, time]].tolist() == [2, 1]]
    for position, inward, moment in _meetings(domain, breaks, axis, time) if diffusing else ():
        origin = np.empty((1, 2))
        origin[:, [axis, time]] = position, moment
        rates = {_diffusivity(system, c, origin, axis, time) for c in diffusing}
        is_first = moment == domain.lower[time]
        jumps = any(_jump(system, c, origin, steps, inward, is_first) for c in diffusing)
        if min(rates) > 0 and len(rates) <= 3:
            centre = np.array([position, moment])
            yield DiffusionSite(
                domain, [axis, time], centre, character, tuple(sorted(rates)), jumps
            )


def _meetings(
    domain: Placed, breaks: Sequence[Plane], axis: int, time: int
) -> Iterator[tuple[float, int, float]]:
    """A position, the direction from it into the domain (zero if both), and a moment."""
    planes = [(domain.lower[axis], 1), (domain.upper[axis], -1)]
    planes += [(position, 0) for own, position in breaks if own == axis][:50]
    moments = [domain.lower[time], *(position for own, position in breaks if own == time)][:50]
    return ((*plane, moment) for plane, moment in itertools.product(planes, moments))


def find_onsets(
    system: System, time: int, breaks: Sequence[tuple[int, float]]
) -> tuple[list[Onset], Floats]:
    """The onsets, and for each component the largest value that the data reach at one."""
    model = system.model
    onsets, sizes, span = [], np.zeros(model.size), model.upper - model.lower
    for component, axis in np.argwhere(
        (model.orders == 2) & (model.orders[:, [time]] == 1)
    ).tolist():
        domain = model.layouts[system.homes[component][0]].domain
        origin = domain.even_sample(8).points.copy()
        for position, inward, moment in _meetings(domain, breaks, axis, time):
            origin[:, [axis, time]] = position, moment
            size = _jump(
                system,
                component,
                origin,
                np.diag(span)[[axis, time]],
                inward,
                moment == model.lower[time],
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
