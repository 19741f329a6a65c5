"""Chooses the points at which each equation is imposed, or checked."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fenpde.arrays import Floats
from fenpde.errors import ProblemError
from fenpde.geometry import Points, Sample, interface
from fenpde.problem.formula import Slot
from fenpde.problem.model import Model
from fenpde.problem.placed import Placed, describe_point
from fenpde.rows.equations import Batch, Carry, Equation, Join, Stated
from fenpde.rows.loads import PlaneLoad, PointLoad, find_loads
from fenpde.rows.materials import require_continuous_coefficients
from fenpde.rows.sampling import Sampler
from fenpde.rows.sites import Sites, arrange, gather
from fenpde.rows.zone import Zone, zones
from fenpde.space.expansion import Field, Space


class Window(NamedTuple):
    """A span of the time axis, and the equations that continue the span before it."""

    axis: int
    start: float
    stop: float
    carries: Sequence[Carry] = ()
    # The last window's residual. This one's initial and boundary data disagree by that much, so a
    # residual as small is accepted, if its estimate is within `lenient_tol`.
    inherited: float = 0.0
    lenient_tol: float = 0.0

    def share(self, model: Model) -> float:
        """Of the whole span of time."""
        return float((self.stop - self.start) / (model.upper - model.lower)[self.axis])

    def spans_all(self, model: Model) -> bool:
        return self.share(model) == 1


class System:
    """A model's real equations. They outlive any one space, so that factors can be reused."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.homes = {
            component: (index, place)
            for index, layout in enumerate(model.layouts)
            for place, component in enumerate(layout.components)
        }
        parts = ("real", "imag") if model.is_complex else (None,)
        self.stated = [Stated(statement, part) for statement in model.statements for part in parts]
        axes = np.eye(len(model.coordinates), dtype=np.int64)
        loads = list(find_loads(model))
        self.plane_loads = [load for load in loads if isinstance(load, PlaneLoad)]
        self.point_loads = [load for load in loads if isinstance(load, PointLoad)]
        require_continuous_coefficients(model)

        def join(component: int, axis: int, order: int) -> Join:
            is_last = order == model.orders[component, axis] - 1
            jumps = [
                p
                for p in self.plane_loads
                if (p.component, p.axis) == (component, axis) and is_last
            ]
            return Join(component, order * axes[axis], jumps)

        self.joins = {
            (index, axis): [
                join(c, axis, k) for c in layout.components for k in range(model.orders[c, axis])
            ]
            for index, layout in enumerate(model.layouts)
            for axis in layout.axes
        }
        for equation in self.stated:
            self._require_inside(equation)

    def layouts_of(self, equation: Equation) -> tuple[int, ...]:
        """The layouts that an equation touches, those with every coordinate first."""
        used = {self.homes[slot.component][0] for slot in equation.slots}
        return tuple(sorted(used, key=lambda i: (-len(self.model.layouts[i].axes), i)))

    def _require_inside(self, equation: Stated) -> None:
        place = equation.statement.place
        if place.region.solid is not None:
            return
        points = place.widen(place.region.grid(2).points)
        for slot in equation.slots:
            layout = self.model.layouts[self.homes[slot.component][0]]
            inside = layout.domain.contains(points, 1e-6)
            if layout.is_full and not inside.all():
                raise ProblemError(
                    f"{equation.label} has a point outside the domain of "
                    f"{self.model.name_of(slot.component)}, at "
                    f"{describe_point(place.coordinates, points[np.argmin(inside)])}; remove it"
                )


class Collocation:
    """Every equation of a system, at the points that a sampler gives in a space."""

    def __init__(
        self, system: System, space: Space, sampler: Sampler, window: Window | None = None
    ) -> None:
        self.system, self.space, self._sampler, self._window = system, space, sampler, window
        self._layouts = system.model.layouts
        self._shared: dict[tuple[Placed, tuple[int, ...]], Sites | None] = {}
        self.batches = [
            Batch(equation, sites)
            for equation in system.stated
            if (sites := self._sites(equation.statement.place, system.layouts_of(equation)))
        ]
        if not (window and window.carries):
            self._require_points(window)
        for (layout, axis), joins in system.joins.items():
            if joins and (sites := self._join_sites(layout, axis)):
                self.batches += [Batch(join, sites) for join in joins]
        for load in system.point_loads:
            layout = system.homes[load.component][0]
            samples = [
                (layout, z, sampler.beside(load.centre, load.axes, z))
                for z in zones(space.trees[layout])
            ]
            if sites := arrange(space, [layout], samples):
                self.batches.append(Batch(load, sites))
        if window:
            self.batches += self._carry_batches(window)

    def _require_points(self, window: Window | None) -> None:
        """An equation with no points would be ignored without a word."""
        for equation in {*self.system.stated} - {batch.equation for batch in self.batches}:
            if not window or equation.statement.place.lower[window.axis] == window.start:
                raise ProblemError(
                    f"{equation.label} holds at no point of its unknowns' domain; "
                    "take the region from that domain, as in domain.boundary_of(shape)"
                )

    def _sites(self, place: Placed, layouts: tuple[int, ...]) -> Sites | None:
        if (place, layouts) not in self._shared:
            samples = list(self._samples(place, layouts))
            self._shared[place, layouts] = arrange(self.space, layouts, samples)
        return self._shared[place, layouts]

    def _samples(
        self, place: Placed, layouts: tuple[int, ...]
    ) -> Iterator[tuple[int, Zone | None, Sample]]:
        region = place.region
        if isinstance(region, Points):
            points = place.widen(region.points)
            if self._window and self._window.carries:  # the only points are initial conditions
                points = points[:0]
            yield layouts[0], None, Sample(points)
            return
        solids = {self._layouts[i].domain.region: i for i in reversed(layouts)}
        lead = solids.get(region.solid, layouts[0]) if region.solid else layouts[0]
        if not self._layouts[lead].is_full:
            lead = layouts[0]
        domain = self._layouts[lead].domain
        for zone in zones(self.space.trees[lead]):
            yield lead, zone, self._sampler.sample(place, domain, zone)
        if region.sides and region.sides[1] in solids:  # the far side may have the finer zones
            beyond = solids[region.sides[1]]
            mirror, domain = _mirror(place), self._layouts[beyond].domain
            for zone in zones(self.space.trees[beyond]):
                points, normals = self._sampler.sample(mirror, domain, zone)
                yield beyond, zone, Sample(points, None if normals is None else -normals)

    def _join_sites(self, layout: int, axis: int) -> Sites | None:
        domain = self._layouts[layout].domain
        own = list(zones(self.space.trees[layout]))
        periodic = domain.coordinates[axis] in domain.solid.periodic
        if len(own) == 1 and not periodic:
            return None
        lower, upper = np.array([z.lower for z in own]), np.array([z.upper for z in own])
        start = lower[:, axis].copy()
        if periodic:
            start[start == domain.lower[axis]] = domain.upper[axis]
        starting: dict[float, list[int]] = {}
        for index, position in enumerate(start.tolist()):
            starting.setdefault(position, []).append(index)
        others = [a for a in self._layouts[layout].axes if a != axis]
        pairs, samples = [], []
        for index, zone in enumerate(own):
            facing = np.array(starting.get(zone.upper[axis], []), dtype=np.int64)
            overlap = np.minimum(upper[facing], upper[index]) > np.maximum(
                lower[facing], lower[index]
            )
            for other in facing[overlap[:, others].all(axis=1)]:
                sample = self._sampler.section(domain, axis, zone.upper[axis], zone, own[other])
                if len(sample.points):
                    pairs.append((zone, own[other]))
                    samples.append(sample)
        if not pairs:
            return None
        (points, _), bounds = gather(samples)
        far = points.copy()
        far[:, axis] = np.repeat([high.lower[axis] for _, high in pairs], np.diff(bounds))
        sides = {(layout, side): [pair[side] for pair in pairs] for side in (0, 1)}
        return Sites(self.space, points, None, bounds, sides, far)

    def _carry_batches(self, window: Window) -> Iterator[Batch]:
        for index, layout in enumerate(self._layouts):
            carries = [carry for carry in window.carries if carry.component in layout.components]
            samples = [
                (index, zone, self._sampler.section(layout.domain, window.axis, window.start, zone))
                for zone in zones(self.space.trees[index])
                if carries and zone.lower[window.axis] == window.start
            ]
            if sites := arrange(self.space, [index], samples):
                yield from (Batch(carry, sites) for carry in carries)

    @functools.cached_property
    def monitors(self) -> list[Sites]:
        """For each layout, points at which to measure the size of a function."""
        result = []
        for index, layout in enumerate(self._layouts):
            samples = [
                (index, zone, self._sampler.monitor(layout.domain, zone))
                for zone in zones(self.space.trees[index])
            ]
            sites = arrange(self.space, [index], samples)
            assert sites
            result.append(sites)
        return result

    def observe(self, function: Field) -> list[Floats]:
        """Each component's values at its monitors, with shape (functions, points)."""
        value = np.zeros((1, len(self.system.model.coordinates)), dtype=np.int64)
        homes = [self.monitors[self.space.homes[c][0]] for c in range(self.system.model.size)]
        return [
            sites.jets(function, [Slot(c, value)])[0] * sites.discount
            for c, sites in enumerate(homes)
        ]


@functools.lru_cache(maxsize=64)
def _mirror(place: Placed) -> Placed:
    near, far = place.region.sides
    return Placed(interface(far, near), place.coordinates)
