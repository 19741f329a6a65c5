"""Lists the places where a layout's unknowns may be singular."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
import sympy as sp

from fenpde.arrays import Floats
from fenpde.errors import ProblemError
from fenpde.features.corners import CornerSite, EndSite
from fenpde.features.edges import EdgeSite
from fenpde.features.holes import HoleSite, LoadSite
from fenpde.features.singular import Character, Site
from fenpde.geometry import Solid
from fenpde.problem.callables import Called
from fenpde.problem.model import Statement
from fenpde.problem.placed import Placed
from fenpde.problem.switches import jumps_along, switches
from fenpde.rows.collocation import System
from fenpde.survey.onsets import diffusion_sites
from fenpde.survey.symbols import axis_metric, fixed_values, isotropic_metric, principal_order

_IMAGE_REACH = 0.3  # of the domain's size; waves resolve what lies deeper
_RING = np.array([(0.0, 0.0), *((math.cos(k / 2), math.sin(k / 2)) for k in range(13))])
_ON_EDGES = np.array(
    [np.roll([s, a, b], k) for k in range(3) for s in (0.23, 0.61) for a in (0, 1) for b in (0, 1)]
)


def find_sites(system: System, index: int, breaks: Sequence[tuple[int, float]]) -> list[Site]:
    model = system.model
    layout = model.layouts[index]
    domain, plane = layout.domain, layout.domain.solid.plane
    spatial = [a for a, c in enumerate(model.coordinates) if c != domain.solid.time]
    is_solid = len(spatial) == len(model.coordinates) == 3 and not domain.solid.periodic
    # A swept shape has features at its corners instead, unless it is a box.
    is_solid = is_solid and (domain.solid.is_box or not plane)
    if has_edges := is_solid and bool(domain.contains(_on_edges(domain)).all()):
        plane = None
    axes = [model.coordinates.index(c) for c in plane.coordinates] if plane else spatial
    if len(model.coordinates) == 1 and layout.is_full:
        return list(_singular_ends(system, index))
    if len(model.coordinates) == 2 and len(spatial) == 1 and layout.is_full:
        return [] if domain.solid.periodic else _Finder(system, index, spatial).diffusing(breaks)
    if not layout.is_full or len(axes) not in (2, 3) or len(model.coordinates) > len(axes) + 1:
        return []
    finder = _Finder(system, index, axes)
    sites: list[Site] = [*finder.holes(plane)]
    for load in system.point_loads:
        if load.component in layout.components and (
            character := finder.character(load.centre[axes])
        ):
            sites.append(LoadSite(domain, axes, load.centre[axes], character))
    if plane:
        sites += finder.corners(plane, breaks)
    elif has_edges:
        sites += finder.edges()
    return sites


def _on_edges(domain: Placed) -> Floats:
    """Two points on each edge of the domain's bounding box."""
    inner = domain.lower + (domain.upper - domain.lower) * _ON_EDGES
    return np.where(_ON_EDGES == 1, domain.upper, inner)


def _images(plane: Solid, centre: Floats) -> Iterator[tuple[Floats, float]]:
    """A hole's reflections in the walls near it, where the solution's continuation is singular.

    Each comes with its depth behind the wall.
    """
    reach = _IMAGE_REACH * np.max(plane.upper - plane.lower)
    for curve in plane.walls.curves:
        (foot,), normals = curve.nearest(centre[None])
        assert normals is not None
        depth = float((foot - centre) @ normals[0])
        if 0.999 * np.linalg.norm(foot - centre) < depth < reach:
            image = 2 * foot - centre
            if not plane.contains(image + 0.7 * depth * _RING).any():
                yield image, depth


def _singular_ends(system: System, index: int) -> Iterator[Site]:
    """The ends of an interval where an equation is unbounded, or loses its highest derivative."""
    model, layout = system.model, system.model.layouts[index]
    character = Character(1, 1.0, dict.fromkeys(layout.components, 0), np.eye(1), False)
    for end, inward in ((layout.domain.lower, 1.0), (layout.domain.upper, -1.0)):
        for formula in [statement.formula for statement in model.interior if not end.any()]:
            state = end[None], None, np.full((len(formula.jets), 1), 0.37), model.typical_inputs
            if not (np.isfinite(formula.value(*state)).all() and formula.slopes(*state)[-1].all()):
                yield EndSite(layout.domain, [0], end, character, inward)
                break


class _Finder:
    def __init__(self, system: System, index: int, axes: list[int]) -> None:
        self.system, self.model, self.axes = system, system.model, axes
        self.layout = self.model.layouts[index]
        self.domain = self.layout.domain
        self.size = (self.domain.upper - self.domain.lower)[axes]
        self.orders = dict.fromkeys(self.layout.components, 0)
        terms = []  # the spatial order of each term, and whether its coefficient varies
        for statement in self.model.interior:
            slots = statement.formula.slots
            keys = [(slot.component, order) for slot in slots for order in slot.orders]
            for (component, order), slope in zip(keys, statement.formula.derivatives, strict=True):
                if component in self.orders:
                    self.orders[component] = max(self.orders[component], int(order[axes].sum()))
                    terms.append((component, int(order[axes].sum()), bool(slope.free_symbols)))
        self.top = max(self.orders.values())
        gaps = [
            0.5 if varies and order == self.orders[c] else self.orders[c] - order
            for c, order, varies in terms
        ]
        self.step = min((gap for gap in gaps if gap), default=math.inf)
        self._is_uniform = len({s.place for s in self.model.interior}) == 1 and not any(
            s.formula.has_varying_slopes for s in self.model.interior
        )
        self._characters: list[Character | None] = []

    def _point(self, centre: Floats) -> Floats:
        point = (self.domain.lower + self.domain.upper) / 2
        point[self.axes] = centre
        return point[None]

    def character(self, centre: Floats | None) -> Character | None:
        """None where the operator is not elliptic, since the features rest on that."""
        point = self.domain.even_sample().points[:1] if centre is None else self._point(centre)
        if not self._is_uniform or not self._characters:
            self._characters.append(self._character_at(point))
        return self._characters[-1]

    def _character_at(self, point: Floats) -> Character | None:
        leading = max(self.orders, key=self.orders.__getitem__)
        if self.top < 2 or not principal_order(self.system, leading, point)[0]:
            return None
        lone = sum(parts[0] in self.orders for parts in self.model.scope.components.values()) == 1
        if lone and self.top == 2:
            metric = isotropic_metric(self.system, leading, point, self.axes)
        else:
            metric = axis_metric(self.system, self.layout.components, point, self.axes)
        shifts = {
            c: self.top // 2 - 1 - min(self.top - order, 1) for c, order in self.orders.items()
        }
        families = self.top // 2 if lone else max(self.top // 2, 2)
        return Character(families, self.step, shifts, metric, not self.model.linear)

    def _data(self, statement: Statement, flat: Placed, points: Floats) -> Floats:
        """A condition's data at points of the plane."""
        wide = np.tile(self._point(np.zeros(2)), (len(points), 1))
        wide[:, flat.axes] = points
        jets = np.zeros((len(statement.formula.jets), len(points)))
        values = statement.formula.value(wide, None, jets, self.model.typical_inputs)
        return np.asarray(np.nan_to_num(values.real + values.imag))

    def _changes(self) -> Iterator[Floats]:
        """Boundary points where a condition ends or its data switch."""
        for statement in self.model.statements:
            part = statement.place.region.plane_part
            if part is None or not any(s.component in self.orders for s in statement.formula.slots):
                continue
            flat, pieces = Placed(part, self.model.coordinates), [part]
            for switch in switches(statement.formula.nodes):
                if isinstance(switch, sp.Rel) and switch.free_symbols <= {*part.coordinates}:
                    try:
                        pieces.append(part.where(switch))  # type: ignore[attr-defined]
                    except ProblemError:  # it holds nowhere on this part
                        continue
            if (
                statement.formula.nodes.of(Called, sp.atan2, sp.arg, sp.floor, sp.Mod)
                and not statement.formula.needs_normals
            ):
                for point in jumps_along(functools.partial(self._data, statement, flat), part):
                    yield flat.widen(point)[self.axes]
            for piece in pieces:
                yield from flat.widen(piece.ends)[:, self.axes]

    def _jumps(self, centre: Floats) -> bool:
        """Whether the values given on the two sides of a boundary point disagree."""
        values: dict[int, list[tuple[float, bool]]] = {}
        for equation in self.system.stated:
            part = equation.statement.place.region.plane_part
            if part is not None:
                flat = Placed(part, self.model.coordinates)
                distances = np.array([1e-10, 1e-2]) * self.size.min()
                near = flat.widen(part.near(flat.narrow(self._point(centre)[0]), distances).points)
                points = np.array([self._point(p[self.axes])[0] for p in near]).reshape(
                    -1, near.shape[1]
                )
                closest = np.abs(near[:, self.axes] - centre).max(axis=1) < 1e-9 * self.size.min()
                if closest.any() and (fixed := fixed_values(equation, points)):
                    values.setdefault(fixed[0], []).extend(zip(fixed[1], closest, strict=True))
        return any(
            np.ptp([v for v, close in pairs if close]) > 1e-3 * max(abs(v) for v, _ in pairs)
            for pairs in values.values()
        )

    def holes(self, plane: Solid | None) -> Iterator[HoleSite]:
        domain, axes = self.domain, self.axes
        if not (domain.solid.holes and (character := self.character(None))):
            return
        own = axes if plane else [a for a in domain.axes if a in axes]
        tips = [c.point for c in (plane.corners if plane else ()) if c.opening > 1.01 * np.pi]
        for hole in domain.solid.holes:
            centre = hole.centre[[own.index(a) for a in axes]]
            # A hole with corners is cut apart, and each part gets its corners' features instead.
            is_round = all(np.linalg.norm(tip - centre) > 2.5 * hole.radius for tip in tips)
            yield HoleSite(domain, axes, centre, character, hole.radius, is_round)
            for image, depth in _images(plane, centre) if plane else ():
                yield HoleSite(domain, axes, image, character, depth, is_likely=False)

    def diffusing(self, breaks: Sequence[tuple[int, float]]) -> list[Site]:
        shifts = dict.fromkeys(self.layout.components, 0)
        character = Character(1, self.step, shifts, np.eye(2), not self.model.linear)
        return [*diffusion_sites(self.system, self.layout, breaks, character)]

    def edges(self) -> Iterator[EdgeSite]:
        """Their features rest on an operator that leads with a Laplacian, along the axes."""
        centre = (self.domain.lower + self.domain.upper) / 2
        character = self.character(centre)
        if character and character.families == 1:
            stretch = character.metric.diagonal()
            if np.abs(character.metric / stretch - np.eye(3)).max() < 1e-9:
                yield EdgeSite(self.domain, self.axes, centre, character, self._edges_jump())

    def _edges_jump(self) -> bool:
        points = _on_edges(self.domain)
        low, high = np.full((2, self.model.size, len(points)), np.nan)
        for equation in self.system.stated:
            nodes, place = equation.statement.formula.nodes, equation.statement.place
            if fixed := fixed_values(equation, points):
                if nodes.of(Called) or any(True for _ in switches(nodes)):
                    return True
                component, values = fixed[0], np.where(place.contains(points), fixed[1], np.nan)
                low[component] = np.fmin(low[component], values)
                high[component] = np.fmax(high[component], values)
        size = np.nan_to_num(np.abs([low, high])).max()
        return bool((high - low > 1e-10 * size).any())

    def corners(self, plane: Solid, breaks: Sequence[tuple[int, float]]) -> list[Site]:
        corners = list(plane.corners)
        lines = [[p for a, p in breaks if a == axis] for axis in self.axes]
        crossings = [np.array(point) for point in itertools.product(*lines)]
        for point in [*self._changes(), *self._wall_crossings(plane, lines)]:
            known = np.array([corner.point for corner in corners]).reshape(-1, 2)
            is_new = not (np.abs(known - point) < 1e-10 * self.size).all(axis=1).any()
            if is_new and plane.has_boundary and plane.boundary.contains(point[None], 1e-9)[0]:
                corners.append(plane.corner_at(point))
        sites: list[Site] = []
        for point, start, opening in corners:
            if opening > 1e-3 and (character := self.character(point)):
                sites.append(
                    CornerSite(
                        self.domain, self.axes, point, character, start, opening, self._jumps(point)
                    )
                )
        for point in crossings[:400]:
            if plane.contains(point[None])[0] and (character := self.character(point)):
                sites.append(
                    CornerSite(
                        self.domain, self.axes, point, character, 0.0, 2 * np.pi, on_boundary=False
                    )
                )
        return sites

    def _wall_crossings(self, plane: Solid, lines: list[list[float]]) -> Iterator[Floats]:
        for coordinate, positions in zip(plane.coordinates, lines, strict=True):
            for position in positions[:20] if plane.has_boundary else ():
                try:
                    yield from plane.boundary.where(coordinate > position).ends
                except ProblemError:  # the line misses this domain
                    continue
