"""Where in a zone the residual lies, and along which axes it varies too fast."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fenpde.arrays import Floats
from fenpde.geometry import Sample
from fenpde.solvers.assessment import Assessment
from fenpde.solvers.equations import Batch, Stated
from fenpde.solvers.sites import arrange
from fenpde.solvers.zone import Zone

_PROBED_POINTS = 48


@dataclass
class Profile:
    points: Floats
    residuals: Floats
    # For each axis, up to one: how much of the residual lies just past that axis's resolution.
    shares: Floats
    # Near one if the residual varies as fast as the features. A smooth one has leaked in.
    roughness: float = 1.0

    @property
    def peak(self) -> Floats:
        return np.asarray(self.points[np.argmax(self.residuals)])

    @property
    def contrast(self) -> float:
        """The peak over the typical residual: about 5 if the zone is too coarse throughout."""
        return float(self.residuals.max() / (np.quantile(self.residuals, 0.6) + 1e-300))


def profiles(assessment: Assessment, marked: Sequence[Zone]) -> dict[Zone, Profile]:
    found: dict[Zone, list[tuple[Floats, Floats]]] = {zone: [] for zone in marked}
    walls: dict[Zone, float] = {}
    worst: dict[Zone, tuple[float, Batch, int, Floats, Floats]] = {}
    for residual, relative in zip(assessment.residuals, assessment.relative, strict=True):
        equation, sites = residual.batch
        for (layout, side), zones in sites.zones.items():
            for (begin, end), zone in zip(sites.runs, zones, strict=True):
                if zone in found:
                    points, values = sites.seen_from(side)[begin:end], relative[begin:end]
                    found[zone].append((points, values))
                    if isinstance(equation, Stated) and sites.normals is not None:
                        walls[zone] = max(walls.get(zone, 0.0), values.max())
                    if equation.is_interior and values.max() > worst.get(zone, (-1.0,))[0]:
                        worst[zone] = values.max(), residual.batch, layout, points, values
    result = {
        zone: Profile(*map(np.concatenate, zip(*pairs, strict=True)), (zone.degrees > 0) * 1.0)
        for zone, pairs in found.items()
    }
    groups: dict[tuple[Stated, int], dict[Zone, Floats]] = {}
    for zone, (_, batch, layout, points, values) in worst.items():
        if zone.degrees.any():
            assert isinstance(batch.equation, Stated)
            # The largest residuals, and a spread of others so that no lone peak decides.
            order = np.argsort(-values)
            picks = np.unique((np.linspace(0, 1, _PROBED_POINTS) ** 3 * len(order) / 2).astype(int))
            groups.setdefault((batch.equation, layout), {})[zone] = points[order[picks]]
    for (equation, layout), centres in groups.items():
        for zone, curvatures in _curvatures(assessment, equation, layout, centres).items():
            result[zone].shares = (curvatures / curvatures.max()) ** 1.3
            # Where a wall's residual is far the larger, the interior says little of its cause.
            on_wall = len(zone.lower) > 1 and walls.get(zone, 0.0) > 10 * worst[zone][0]
            result[zone].roughness = 1.0 if on_wall else min(1.0, float(curvatures.max()))
    return result


def _curvatures(
    assessment: Assessment, equation: Stated, layout: int, centres: dict[Zone, Floats]
) -> dict[Zone, Floats]:
    """Second differences of the residual relative to itself, over steps that match each axis's degree."""
    stencils = []
    for zone, points in centres.items():
        angles = np.arccos(np.clip(2 * (points - zone.lower) / zone.size - 1, -1, 1))
        stencil = np.tile(points, (2 * len(zone.lower) + 1, 1, 1))
        for axis in np.flatnonzero(zone.degrees):
            for row, sign in ((2 * axis + 1, -1), (2 * axis + 2, 1)):
                unit = (np.cos(angles[:, axis] + sign * 1.5 / zone.degrees[axis]) + 1) / 2
                stencil[row, :, axis] = zone.lower[axis] + zone.size[axis] * unit.clip(
                    1e-9, 1 - 1e-9
                )
        flat = stencil.reshape(-1, points.shape[1])
        inside = equation.statement.place.contains(flat).reshape(stencil.shape[:2]).all(axis=0)
        stencils.append((layout, zone, Sample(stencil[:, inside].reshape(-1, points.shape[1]))))
    task = assessment.task
    sites = arrange(assessment.fresh.space, task.system.layouts_of(equation), stencils)
    if not sites:
        return {}
    batch = Batch(equation, sites)
    jets = batch.jets(assessment.solved.expansion)
    with np.errstate(all="ignore"):
        values = task.residual(batch, jets) * task.rows(batch, jets).weights(assessment.scales)
    values = np.nan_to_num(values if sites.order is None else values[:, np.argsort(sites.order)])
    result, first = {}, 0
    for _, zone, (points, _) in stencils:
        own = values[:, first : first + len(points)].reshape(
            len(values), 2 * len(zone.lower) + 1, -1
        )
        first += len(points)
        curvature = np.abs(own[:, 1::2] + own[:, 2::2] - 2 * own[:, :1]).sum(axis=(0, 2))
        if 0 < curvature.max() < np.inf:
            result[zone] = curvature / (np.abs(own).mean(axis=1).sum())
    return result
