"""Says, in the user's terms, why a problem has no single solution."""

from __future__ import annotations

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.attempt.assessment import Assessment
from fenpde.errors import IllPosedError
from fenpde.geometry import Region
from fenpde.problem.model import Layout
from fenpde.problem.placed import Placed, describe_point
from fenpde.rows.collocation import System
from fenpde.rows.zone import all_zones
from fenpde.survey.symbols import operators_on, principal_order


def _conditions_at(system: System, layout: Layout, points: Floats) -> Floats:
    """How many real conditions on the layout's unknowns hold at each boundary point."""
    counts = np.zeros(len(points))
    holds: dict[Placed, Mask] = {}
    for equation in system.stated:
        place = equation.statement.place
        relevant = any(slot.component in layout.components for slot in equation.slots)
        if relevant and place.region.dimension == points.shape[1] - 1:
            if place not in holds:
                holds[place] = place.contains(points, 1e-9)
            counts += holds[place]
    return counts


def _missing(where: object) -> IllPosedError:
    return IllPosedError(
        f"the solution is not unique: a condition seems to be missing on {where}. "
        "Add one there with on(region, equation)"
    )


def require_conditions(system: System) -> None:
    """Refuses an elliptic equation with a bare stretch of boundary.

    The stability constant finds that too, but only if the features can form a function that the
    missing condition would have ruled out, which near a small hole they cannot.
    """
    model = system.model
    if model.has_data or len(model.interior) > len(model.functions):
        return
    for layout in model.layouts:
        solid = layout.domain.solid
        if not layout.is_full or solid.dimension < 2:
            continue
        if solid.time is not None and len(model.functions) == 1:
            _require_initial_conditions(system, layout)
        if not solid.has_boundary or solid.dimension - (solid.time is not None) < 2:
            continue
        most = sum(model.orders[c].max() // 2 for c in layout.components)
        whole = sum(e.statement.part.region is solid.boundary for e in system.stated)
        for part in solid.boundary.parts if whole < most else ():
            points = Placed(part, model.coordinates).even_sample(64).points
            counts = _conditions_at(system, layout, points)
            if (counts >= most).all():
                continue
            needed = sum(principal_order(system, c, points) // 2 for c in layout.components)
            if (short := counts < needed).any():
                place = describe_point(model.coordinates, points[short][short.sum() // 2])
                raise _missing(part if short.all() else f"{part}, near {place}")


def _require_initial_conditions(system: System, layout: Layout) -> None:
    model, solid = system.model, layout.domain.solid
    axis = model.coordinates.index(solid.time)
    given = sum(
        any(
            p.lower[p.coordinates.index(solid.time)] == p.upper[p.coordinates.index(solid.time)]
            for p in e.statement.place.region.parts
        )
        for e in system.stated
    )
    needed = model.orders[list(layout.components), axis].sum()
    if given < needed:
        order = model.orders[layout.components[0], axis]
        raise IllPosedError(
            f"the solution is not unique: an initial condition seems to be missing on "
            f"{solid.initial}. An equation of order {order} in {solid.time} needs {order} of them; "
            "add it with on(domain.initial, equation)"
        )


def grading(current: Assessment) -> float:
    """The amplification that fine zones cause by themselves, through their rows' weights."""
    model = current.task.system.model
    zones = all_zones(current.fresh.space)
    lower, upper, degrees = np.array([(z.lower, z.upper, z.degrees) for z in zones]).swapaxes(0, 1)
    ratios = (upper.max(axis=0) - lower.min(axis=0)) / (upper - lower).min(axis=0)
    degrees, orders = degrees.max(axis=0), model.orders.max(axis=0)
    return float(
        (ratios ** np.maximum(orders - 0.5, 0) * np.maximum(degrees / 20, 1) ** orders).max()
    )


def is_null_function(current: Assessment) -> bool:
    """Whether the most amplified function also meets the homogeneous equations at fresh points."""
    function, scales = current.most_amplified, current.solved.linearised.scales
    residual = max(
        np.abs(r.rows.apply(r.batch.jets(function)) * r.rows.weights(scales)).max()
        for r in current.residuals
    )
    return bool(residual < 1e-9 * current.stability / current.task.data_weight)


def _degenerates(system: System, layout: Layout, face: Region, axis: int) -> bool:
    """Whether the equation is singular on a face, as at r = 0, so that it may need no condition."""
    points = Placed(face, system.model.coordinates).even_sample(4).points
    for orders, values in operators_on(system, layout.components[0], points):
        top = orders[:, axis] == system.model.orders[layout.components[0], axis]
        if not np.isfinite(values).all() or (top.any() and not values[top].any()):
            return True
    return False


def _short_face(system: System, layout: Layout) -> str | None:
    """The side of an axis along which there are fewer conditions than derivatives."""
    model, solid = system.model, layout.domain.solid
    if not solid.is_box:
        return None
    loose = sum(e.statement.place.region.solid is None for e in system.stated)
    for axis, coordinate in enumerate(model.coordinates):
        orders = model.orders[list(layout.components), axis]
        if coordinate in solid.periodic or (solid.dimension > 1 and len(model.functions) > 1):
            continue
        faces = [
            solid.face(coordinate, end[axis]) for end in (layout.domain.lower, layout.domain.upper)
        ]
        counts = [
            _conditions_at(
                system, layout, Placed(face, model.coordinates).even_sample(9).points
            ).min()
            for face in faces
        ]
        if any(
            not count and _degenerates(system, layout, face, axis)
            for face, count in zip(faces, counts, strict=True)
        ):
            continue
        if solid.dimension == 1 and sum(not e.is_interior for e in system.stated) >= orders.sum():
            continue
        if sum(counts) + loose * (solid.dimension == 1) < orders.sum():
            if coordinate == solid.time or not sum(counts):
                return str(faces[0])
            bare = faces[int(np.argmin(counts))]
            return (
                f"{bare} (or, for an initial-value problem, on {faces[0]})"
                if bare is faces[1] and solid.time is None
                else str(bare)
            )
    return None


def require_every_side(system: System) -> None:
    """For a problem that already amplifies far too much: refuses it if a count shows why."""
    for layout in () if system.model.has_data else system.model.layouts:
        if layout.is_full and (face := _short_face(system, layout)):
            raise _missing(face)


def contradictory(current: Assessment) -> IllPosedError:
    labels = [e.label for e, r in current.by_equation.items() if r > 0.03 * current.local]
    conflict = "; ".join(list(dict.fromkeys(labels))[:6])
    return IllPosedError(
        "there is no solution: the equations and conditions are incompatible, however many "
        f"features are used. The conflict is among: {conflict}. Remove a "
        "condition that is too many, or make the sources balance the flux through the boundary"
    )


def not_unique(current: Assessment) -> IllPosedError:
    system = current.task.system
    model = system.model
    observed = [values[0] for values in current.fresh.observe(current.most_amplified)]
    sizes = np.array([np.abs(values).max() for values in observed])
    component = int(np.argmax(sizes / current.solved.linearised.scales))
    name, values = model.name_of(component), observed[component]
    index = system.homes[component][0]
    relative = sizes / current.solved.linearised.scales
    loose = [
        p
        for p in model.parameters
        if relative[model.scope.components[p][0]] > 1e-4 * relative.max()
    ]
    if loose:
        return IllPosedError(
            f"the equations and data do not determine {' and '.join(map(str, loose))}"
            f"{' separately' * (len(loose) > 1)}; substitute a value, or add data that depend on it"
        )
    if np.ptp(values) < 1e-3 * sizes[component]:
        if _is_biased(current):
            return IllPosedError(
                f"there is no solution: the data are incompatible. Only derivatives of {name} are "
                "given, so the sources must balance the flux through the boundary, and they do not"
            )
        return IllPosedError(
            f"the solution is not unique: any constant can be added to {name}. "
            f"Pin a value with on(Points({{...}}), Eq({name}, 0))"
        )
    place = describe_point(
        model.coordinates, current.fresh.monitors[index].points[np.argmax(np.abs(values))]
    )
    undifferentiated = any(
        not order.any() for s in model.interior for slot in s.formula.slots for order in slot.orders
    )
    if undifferentiated and len(model.functions) == 1 and not model.has_data:
        return IllPosedError(
            f"the problem is resonant, so a solution is not unique or does not exist: without "
            f"sources, the equations still have a nonzero solution {name}, largest near {place}. "
            "Move the coefficient off the eigenvalue, add damping, or look for the mode with eigen"
        )
    return IllPosedError(
        f"the solution is not unique: {name} can change without changing any residual, most of "
        f"all near {place}. A condition or more data seem to be missing there"
    )


def _is_biased(current: Assessment) -> bool:
    """Whether an equation's residual keeps one sign, as an unbalanced source leaves it."""
    for residual in current.residuals:
        batch = residual.batch
        if batch.equation.is_interior:
            values = current.task.residual(batch, batch.jets(current.solved.expansion))[0]
            size = np.abs(current.task.residual(batch, batch.zero_jets())).max()
            if abs(values.mean()) > 0.6 * np.abs(values).mean() > 1e-9 * size:
                return True
    return False
