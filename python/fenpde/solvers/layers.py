"""Finds boundary layers that are far thinner than the spacing of the points.

Such a layer leaves no rough residual. The misfit at its wall is spread smoothly over the whole
domain instead, so it is known by that, and by an operator that can form one.
"""

from __future__ import annotations

import numpy as np

from fenpde.solvers.assessment import Assessment
from fenpde.solvers.zone import Zone


def _layer_axes(assessment: Assessment) -> set[int]:
    """The axes along which lower derivatives outweigh the highest, at the present resolution."""
    axes = set()
    for residual in assessment.residuals:
        equation, sites = residual.batch
        for slot, slopes in residual.rows.by_slot(np.abs(residual.rows.slopes)):
            for axis, top in enumerate(assessment.task.system.model.orders[slot.component]):
                counts = slot.orders[:, axis]
                if equation.is_interior and top and top in counts:
                    sizes = slopes * sites.wavenumbers(sites.key(slot))[:, axis] ** counts[:, None]
                    lower = sizes[(counts < top) & (slot.orders.sum(axis=1) == counts)].sum(axis=0)
                    if (lower > 2 * sizes[counts == top].sum(axis=0)).any():
                        axes.add(axis)
    return axes


def missed_walls(assessment: Assessment, time: int | None) -> dict[Zone, list[tuple[int, bool]]]:
    """For each zone, the sides (an axis, and whether it is the upper one) that may hide a layer."""
    axes = _layer_axes(assessment) - {time}
    walls: dict[Zone, dict[tuple[int, bool], None]] = {}
    for residual, relative in zip(assessment.residuals, assessment.relative, strict=True):
        sites = residual.batch.sites
        if sites.normals is None or not axes:
            continue
        for (begin, end), zone in zip(sites.runs, next(iter(sites.zones.values())), strict=True):
            for normal in sites.normals[begin:end][relative[begin:end] > 0.1 * assessment.local]:
                if (axis := int(np.argmax(np.abs(normal)))) in axes and abs(normal[axis]) == 1:
                    walls.setdefault(zone, {})[axis, bool(normal[axis] > 0)] = None
    return {zone: list(sides) for zone, sides in walls.items()}
