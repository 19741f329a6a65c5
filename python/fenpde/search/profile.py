"""Where in a zone the residual lies, and along which axes it varies too fast."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fenpde.arrays import Floats
from fenpde.attempt.assessment import Assessment
from fenpde.geometry import Sample
from fenpde.rows.equations import Batch, Carry, Equation, Stated
from fenpde.rows.sites import arrange
from fenpde.rows.zone import Zone

# The peak over the typical residual, which is about 5 if a zone is too coarse throughout.
_PEAKED = 18.0
# The ranks of the residuals that are probed: the largest, and others so that no lone peak decides.
_PROBED = [(rank / 47) ** 3 / 2 for rank in range(48)]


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

    @functools.cached_property
    def is_peaked(self) -> bool:
        """Whether the residual is local to one spot, so that a cut isolates its cause."""
        ranked = np.sort(self.residuals)
        return bool(ranked[-1] > _PEAKED * ranked[len(ranked) * 3 // 5])


def _is_initial(batch: Batch, time: int | None) -> bool:
    equation = batch.equation
    if isinstance(equation, Stated) and time is not None:
        place = equation.statement.place
        return place.region.dimension > 0 and bool(place.lower[time] == place.upper[time])
    return isinstance(equation, Carry) and batch.sites.points.shape[1] > 1


def profiles(
    assessment: Assessment, marked: Sequence[Zone], time: int | None
) -> dict[Zone, Profile]:
    """`time` is the axis of the window, if there is one."""
    found: dict[Zone, list[tuple[Floats, Floats]]] = {zone: [] for zone in marked}
    walls: dict[Zone, float] = {}
    # The run with the largest residual inside each zone, and that at its initial time.
    worst: dict[tuple[Zone, bool], tuple[float, Equation, int, Floats, Floats]] = {}
    for residual, relative in zip(assessment.residuals, assessment.relative, strict=True):
        equation, sites = residual.batch
        is_initial = _is_initial(residual.batch, time)
        for (layout, side), zones in sites.zones.items():
            for (begin, end), zone in zip(sites.runs, zones, strict=True):
                if zone not in found or equation.is_data:
                    continue
                points, values = sites.seen_from(side)[begin:end], relative[begin:end]
                found[zone].append((points, values))
                if is_initial or equation.is_interior:
                    if values.max() > worst.get((zone, is_initial), (-1.0,))[0]:
                        worst[zone, is_initial] = values.max(), equation, layout, points, values
                elif sites.normals is not None and len(zone.lower) > 1:
                    walls[zone] = max(walls.get(zone, 0.0), values.max())
    groups: dict[tuple[Equation, int, bool], dict[Zone, Floats]] = {}
    for (zone, is_initial), (_, equation, layout, points, values) in worst.items():
        picks = sorted({int(share * len(values)) for share in _PROBED})
        groups.setdefault((equation, layout, is_initial), {})[zone] = points[
            np.argsort(-values)[picks]
        ]
    rough: dict[Zone, Floats] = {}  # along each axis, the size of the residual's fast part
    largest: dict[Zone, float] = {}
    for (equation, layout, is_initial), centres in groups.items():
        fixed = time if is_initial else None
        for zone, curvatures in _curvatures(assessment, equation, layout, centres, fixed).items():
            size = worst[zone, is_initial][0]
            rough[zone] = np.maximum(rough.get(zone, 0.0), size * curvatures)
            largest[zone] = max(largest.get(zone, 0.0), size)
    result = {}
    for zone, pairs in found.items():
        points, values = map(np.concatenate, zip(*pairs, strict=True))
        profile = result[zone] = Profile(points, values, np.sign(zone.degrees))
        if zone in rough and rough[zone].any():
            profile.shares = (rough[zone] / rough[zone].max()) ** 1.3
            # Where a wall's residual is far the larger, the interior says little of its cause.
            if walls.get(zone, 0.0) < 10 * largest[zone]:
                profile.roughness = min(1.0, float(rough[zone].max() / largest[zone]))
    return result


def _stencil(zone: Zone, points: Floats, fixed: int | None) -> Floats:
    """The points, and their two neighbours along each axis at a step that matches its degree."""
    stencil = points[None].repeat(2 * len(zone.lower) + 1, 0)
    for axis, degree in enumerate(zone.degrees.tolist()):
        if degree and axis != fixed:
            half = zone.size[axis] / 2
            centre = zone.lower[axis] + half
            angles = np.arccos(np.minimum(np.maximum((points[:, axis] - centre) / half, -1), 1))
            moved = np.cos(angles + np.array([[-1.5], [1.5]]) / degree)
            stencil[2 * axis + 1 : 2 * axis + 3, :, axis] = centre + (1 - 2e-9) * half * moved
    return stencil


def _curvatures(
    assessment: Assessment,
    equation: Equation,
    layout: int,
    centres: dict[Zone, Floats],
    fixed: int | None,
) -> dict[Zone, Floats]:
    """Second differences of the residual along each axis, relative to the residual."""
    task, stencils = assessment.task, []
    domain = task.system.model.layouts[layout].domain
    place = equation.statement.place if isinstance(equation, Stated) else domain
    for zone, points in centres.items():
        stencil = _stencil(zone, points, fixed)
        flat = stencil.reshape(-1, points.shape[1])
        inside = place.contains(flat).reshape(stencil.shape[:2]).all(axis=0)
        stencils.append((layout, zone, Sample(stencil[:, inside].reshape(-1, points.shape[1]))))
    needs_normals = isinstance(equation, Stated) and equation.statement.formula.needs_normals
    sites = arrange(assessment.fresh.space, task.system.layouts_of(equation), stencils)
    if not sites or needs_normals:
        return {}
    batch = Batch(equation, sites)
    jets = batch.jets(assessment.solved.expansion)
    with np.errstate(all="ignore"):
        values = task.residual(batch, jets) * task.rows(batch, jets).weights(assessment.scales)
    values = values if sites.order is None else values[:, np.argsort(sites.order)]
    values[np.isnan(values)] = 0
    values, result, first = values / assessment.amplitudes, {}, 0
    for _, zone, (points, _) in stencils:
        own = values[:, first : first + len(points)].reshape(
            len(values), 2 * len(zone.lower) + 1, -1
        )
        first += len(points)
        curvature = np.abs(own[:, 1::2] + own[:, 2::2] - 2 * own[:, :1]).sum(axis=(0, 2))
        if 0 < curvature.max() < np.inf:
            result[zone] = curvature / np.abs(own).mean(axis=1).sum()
    return result
