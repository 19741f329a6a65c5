"""Exports a solution to VTK's unstructured grids, through meshio."""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import sympy as sp

from fenpde.arrays import Floats, Integers
from fenpde.errors import ProblemError
from fenpde.geometry import Solid
from fenpde.solution import Solution, View
from fenpde.solution.extent import fixed_point, widest
from fenpde.solution.section import Section, describe_slice
from fenpde.storage.files import as_path, replacing

# Legacy version 4.2 opens in every ParaView; meshio's default, 5.1, needs a recent one.
_FORMATS = {".vtu": "vtu", ".vtk": "vtk42"}
_CELL_TYPES = {1: "line", 2: "triangle", 3: "tetra"}


def export(solution: Solution, path: Any, at: Any, fields: Any, resolution: Any) -> None:
    """See `Solution.export`."""
    target, coordinates = as_path(path), solution.scope.coordinates
    if target.suffix.lower() not in _FORMATS:
        raise ProblemError(f"export writes VTK files; end the path {target} in .vtu or .vtk")
    try:
        import meshio
    except ImportError:
        raise ProblemError("export needs meshio; run pip install 'fenpde[export]'") from None
    fixed, views = fixed_point(at, coordinates), _named_views(solution, fields)
    free = [c for c in coordinates if c not in fixed]
    if len(free) not in _CELL_TYPES:
        raise ProblemError(
            f"a VTK file has one to three axes, and this leaves {len(free)}; choose which of "
            f"{coordinates} to fix, as in at={{{coordinates[-1]}: value}}"
        )
    sections = [Section(solution, solid, fixed, resolution) for solid in _pieces(solution)]
    sections = [section for section in sections if len(section.mesh.cells)]
    if not sections:
        raise ProblemError(f"the slice {describe_slice(fixed)} misses the domain; move it inside")
    data: dict[str, Floats] = {}
    for name, parts in views:
        for label, values in _arrays(name, parts, sections):
            if data.setdefault(label, values) is not values:
                raise ProblemError(f"two arrays would be named {label}; rename one in fields")
    points, cells = _joined(sections, coordinates, free)
    mesh = meshio.Mesh(points, [(_CELL_TYPES[len(free)], cells)], point_data=data)
    with replacing(target) as scratch:
        meshio.write(scratch, mesh, file_format=_FORMATS[target.suffix.lower()])


def _named_views(solution: Solution, fields: Any) -> list[tuple[str, list[View]]]:
    fields = {} if fields is None else fields
    if not isinstance(fields, Mapping) or not all(isinstance(n, str) and n for n in fields):
        raise ProblemError('fields must map names to expressions, as in {"slope": u.diff(x)}')
    named = [(u.name, [solution[u]]) for u in solution.unknowns]
    for name, field in fields.items():
        parts = [*field] if isinstance(field, list | tuple | sp.MatrixBase) else [field]
        if not parts:
            raise ProblemError(f"the field {name} is empty; give an expression or a list of them")
        named.append((name, [solution[part] for part in parts]))
    return named


def _pieces(solution: Solution) -> Iterator[Solid]:
    """Solids that tile the domains, so that every unknown is defined on whole cells."""
    solids = sorted(widest(solution.domains), key=lambda s: np.log(s.upper - s.lower).sum())
    for count, solid in enumerate(solids):
        overlapping = [
            other
            for other in solids[:count]
            if other.coordinates != solid.coordinates or other.clip(solid.lower, solid.upper)
        ]
        try:
            yield functools.reduce(operator.sub, overlapping, solid)
        except ProblemError:  # the smaller domains cover it
            continue


def _joined(
    sections: list[Section], coordinates: tuple[Any, ...], free: list[Any]
) -> tuple[Floats, Integers]:
    """The points and cells of all the sections' meshes."""
    # A slice across space stays where it is in space, so that several can be viewed together.
    time = sections[0].solid.time
    axes = [c for c in coordinates if c in free or c != time]
    axes = axes if len(axes) <= 3 else free
    points = np.concatenate([np.column_stack([s.columns[c] for c in axes]) for s in sections])
    offsets = np.cumsum([0, *(len(section.mesh.points) for section in sections)])
    cells = np.concatenate([s.mesh.cells + n for s, n in zip(sections, offsets, strict=False)])
    return _padded(points), cells


def _arrays(name: str, parts: list[View], sections: list[Section]) -> list[tuple[str, Floats]]:
    values = np.concatenate([np.column_stack([s.values(v) for v in parts]) for s in sections])
    values = values[:, 0] if len(parts) == 1 else _padded(values)
    # The legacy format splits names at spaces, and meshio does not escape them for XML.
    name = re.sub(r"[^\w.+-]", "_", name)
    if np.iscomplexobj(values):
        return [(f"{name}_re", values.real.copy()), (f"{name}_im", values.imag.copy())]
    return [(name, values)]


def _padded(vectors: Floats) -> Floats:
    """VTK's points and vectors have three components."""
    return np.pad(vectors, [(0, 0), (0, max(3 - vectors.shape[1], 0))])
