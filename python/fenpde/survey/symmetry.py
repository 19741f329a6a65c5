"""Finds the mirrors of a linear problem, from its rows at a few points and their images."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from fenpde.algebra.folding import Table
from fenpde.geometry import Sample
from fenpde.rows.collocation import System
from fenpde.rows.equations import Stated
from fenpde.rows.mirrors import SLACK, Mirrors
from fenpde.rows.sites import gather

# The signs of the components are found by trying them all.
_MOST_SIGNED = 4


def _is_eligible(system: System) -> bool:
    model = system.model
    layout, *others = model.layouts
    solid = layout.domain.solid
    return (
        model.linear
        and 2 <= len(model.coordinates) <= 4
        and not (others or solid.periodic or system.point_loads or system.plane_loads)
        and all(s.place.region.solid == solid and not s.is_data for s in model.statements)
        and all(len(s.place.axes) == len(model.coordinates) for s in model.statements)
    )


def _table(system: System, equations: Sequence[Stated], sample: Sample) -> Table:
    rows, inputs = [], system.model.typical_inputs
    for equation in equations:
        statement = equation.statement
        points, normals = sample.subset(statement.place.contains(sample.points, SLACK))
        jets = np.zeros((len(statement.formula.jets), len(points)))
        slopes = equation.real(statement.formula.slopes(points, normals, jets, inputs))
        rows.append((points, equation.slots, slopes))
    return Table(rows)


def find_mirrors(system: System) -> Mirrors | None:
    if not _is_eligible(system):
        return None
    model, domain = system.model, system.model.layouts[0].domain
    signs = itertools.product(
        (1.0, -1.0), repeat=model.size - 1 if model.size <= _MOST_SIGNED else 0
    )
    patterns = [np.resize([1.0, *rest], (1, model.size)) for rest in signs]
    candidates = [
        Mirrors(domain.lower, domain.upper, (axis,), parities)
        for axis, symbol in enumerate(model.coordinates)
        if symbol != domain.solid.time
        for parities in patterns
    ]
    for is_interior in (True, False):  # the cheaper test first
        equations = [e for e in system.stated if e.is_interior == is_interior]
        if not (candidates and equations):
            return None
        places = dict.fromkeys(e.statement.place for e in equations)
        sample = gather([place.even_sample() for place in places])[0]
        table = _table(system, equations, _joined(candidates).reflected(sample))
        candidates = [mirror for mirror in candidates if table.orbits(mirror)]
    return _joined(candidates) if candidates else None


def _joined(mirrors: Sequence[Mirrors]) -> Mirrors:
    """One mirror for each axis that has any."""
    parities = {m.axes[0]: m.parities[0] for m in reversed(mirrors)}
    axes = tuple(sorted(parities))
    return Mirrors(mirrors[0].lower, mirrors[0].upper, axes, np.array([parities[a] for a in axes]))
