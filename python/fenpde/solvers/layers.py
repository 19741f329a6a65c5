"""Finds boundary layers that are far thinner than the spacing of the points.

More features do nothing for such a layer, and the misfit at its wall may be spread smoothly over
the whole domain. It is known by that misfit, and by an operator that can form a layer.
"""

from __future__ import annotations

import numpy as np

from fenpde.solvers.assessment import Assessment
from fenpde.solvers.zone import Zone


def layer_axes(assessment: Assessment) -> set[tuple[Zone, int]]:
    """The zones and axes along which lower derivatives still outweigh the highest."""
    found = set()
    for residual in assessment.residuals:
        equation, sites = residual.batch
        for slot, slopes in residual.rows.by_slot(np.abs(residual.rows.slopes)):
            for axis, top in enumerate(assessment.task.system.model.orders[slot.component]):
                counts, key = slot.orders[:, axis], sites.key(slot)
                if equation.is_interior and top and top in counts:
                    sizes = slopes * sites.wavenumbers(key)[:, axis] ** counts[:, None]
                    lower = sizes[(counts < top) & (slot.orders.sum(axis=1) == counts)].sum(axis=0)
                    is_thin = np.maximum.reduceat(
                        lower > 2 * sizes[counts == top].sum(axis=0), sites.bounds[:-1]
                    )
                    found |= {
                        (z, axis) for z, thin in zip(sites.zones[key], is_thin, strict=True) if thin
                    }
    return found


def missed_walls(
    assessment: Assessment, thin: set[tuple[Zone, int]]
) -> dict[Zone, list[tuple[int, bool]]]:
    """For each zone, the sides (an axis, and whether it is the upper one) that may hide a layer."""
    walls: dict[Zone, dict[tuple[int, bool], None]] = {}
    for residual, relative in zip(assessment.residuals, assessment.relative, strict=True):
        sites = residual.batch.sites
        if sites.normals is None or not thin:
            continue
        for (begin, end), zone in zip(sites.runs, next(iter(sites.zones.values())), strict=True):
            missed = sites.normals[begin:end][relative[begin:end] > 0.3 * assessment.by_zone[zone]]
            for row, axis in np.argwhere(np.abs(missed) == 1).tolist():
                if (zone, axis) in thin:
                    walls.setdefault(zone, {})[axis, bool(missed[row, axis] > 0)] = None
    return {zone: list(sides) for zone, sides in walls.items()}
