"""Finds boundary layers that are far thinner than the spacing of the points.

More features do nothing for such a layer, and the misfit at its wall may be spread smoothly over
the whole domain. It is known by that misfit, and by an operator that can form a layer.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fenpde.arrays import Floats, Integers, Mask
from fenpde.attempt.assessment import Assessment
from fenpde.problem.formula import Slot
from fenpde.rows.sites import Sites
from fenpde.rows.zone import Zone

Side = tuple[int, bool]  # an axis, and whether it is the upper end


def _thin_rows(orders: Integers, terms: Floats, axis: int, top: int) -> tuple[Mask, Mask]:
    """Where a layer could form against the lower end of an axis, and against the upper."""
    counts = orders[:, axis]
    pure = orders.sum(axis=1) == counts
    highest, lower = terms[counts == top], np.abs(terms[pure & (counts < top)]).sum(axis=0)
    is_thin = lower > 2 * np.abs(highest).sum(axis=0)
    # Where a drift dominates, only the outflow has a layer.
    drift = terms[pure & (counts == top - 1)].sum(axis=0)
    upstream = np.sign(drift * highest.sum(axis=0)) * (np.abs(drift) > 0.9 * lower)
    return is_thin & (upstream >= 0), is_thin & (upstream <= 0)


def _operators(assessment: Assessment) -> Iterator[tuple[Sites, Slot, Floats]]:
    """The coefficients with which each interior equation acts on each unknown."""
    components = assessment.task.system.model.scope.components.values()
    for residual in assessment.residuals:
        equation, sites = residual.batch
        slots = {s.component: (s, v) for s, v in residual.rows.by_slot(residual.rows.slopes)}
        for first, *imaginary in components if equation.is_interior else ():
            if first in slots:
                slot, slopes = slots[first]
                # A complex coefficient is spread over two components, and counts by its size.
                for other, values in (slots[c] for c in imaginary if c in slots):
                    if np.array_equal(other.orders, slot.orders):
                        slopes = np.copysign(np.hypot(slopes, values), slopes + values)
                yield sites, slot, slopes


def thin_sides(assessment: Assessment) -> set[tuple[Zone, Side]]:
    """The zones' sides near which lower derivatives still outweigh the highest."""
    found = set()
    for sites, slot, slopes in _operators(assessment):
        for axis, top in enumerate(assessment.task.system.model.orders[slot.component]):
            if not top or top not in slot.orders[:, axis]:
                continue
            key = sites.key(slot)
            terms = slopes * sites.wavenumbers(key)[:, axis] ** slot.orders[:, [axis]]
            low, high = _thin_rows(slot.orders, terms, axis, top)
            for (begin, end), zone in zip(sites.runs, sites.zones[key], strict=True):
                place = (sites.points[begin:end, axis] - zone.lower[axis]) / zone.size[axis]
                ends = low[begin:end][place < 0.05], high[begin:end][place > 0.95]
                found |= {(zone, (axis, bool(side))) for side in (0, 1) if ends[side].any()}
    return found


def missed_walls(assessment: Assessment, thin: set[tuple[Zone, Side]]) -> dict[Zone, list[Side]]:
    """For each zone, those of its thin sides at which a condition is missed."""
    walls: dict[Zone, dict[Side, None]] = {}
    for residual, relative in zip(assessment.residuals, assessment.relative, strict=True):
        sites = residual.batch.sites
        if sites.normals is None or not thin:
            continue
        for (begin, end), zone in zip(sites.runs, next(iter(sites.zones.values())), strict=True):
            missed = sites.normals[begin:end][relative[begin:end] > 0.3 * assessment.by_zone[zone]]
            for row, axis in np.argwhere(np.abs(missed) == 1).tolist():
                if (zone, side := (axis, bool(missed[row, axis] > 0))) in thin:
                    walls.setdefault(zone, {})[side] = None
    return {zone: list(sides) for zone, sides in walls.items()}


def is_stiff(assessment: Assessment) -> bool:
    """Whether an equation's derivatives are outweighed, or nearly lose their coefficient."""
    for residual in assessment.residuals:
        rows, equation = residual.rows, residual.batch.equation
        if equation.is_interior and any(slot.orders.any() for slot in equation.slots):
            plain = sum(
                assessment.scales[slot.component] * slopes[~slot.orders.any(axis=1)].sum(axis=0)
                for slot, slopes in rows.by_slot(np.abs(rows.slopes))
            )
            sizes = np.abs(rows.slopes[-1])
            if (
                plain * rows.weights(assessment.scales) > 0.3
            ).any() or sizes.max() > 100 * sizes.min():
                return True
    return False
