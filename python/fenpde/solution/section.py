"""A mesh on a slice of a domain, fine enough for a solution's patches."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from fenpde.arrays import Numbers, as_count
from fenpde.geometry import Solid
from fenpde.geometry.mesh import mesh_of
from fenpde.solution.patches import cells
from fenpde.solution.solution import Solution
from fenpde.solution.view import View

_RESOLUTIONS = {1: 1000, 2: 160, 3: 32}


class Section:
    """`at` must leave one to three of the solid's coordinates free. The mesh may be empty."""

    def __init__(
        self, solution: Solution, solid: Solid, at: Mapping[Any, float], resolution: Any
    ) -> None:
        coordinates = solution.scope.coordinates
        self.solid = solid
        self.free = [c for c in coordinates if c in solid.coordinates and c not in at]
        self.at = {c: _wrapped(solid, c, value) for c, value in at.items()}
        count = _RESOLUTIONS[len(self.free)] if resolution is None else resolution
        lower, upper = np.array(
            [[self.at.get(c, end) for c in coordinates] for end in (-np.inf, np.inf)]
        )
        trees = solution.expansion.space.trees
        met = [patch for tree in trees for *_, (patch,) in cells([tree], lower, upper)]
        bounds = np.array([(patch.lower, patch.upper) for patch in met])
        spans = {c: bounds[:, :, coordinates.index(c)] for c in self.free}
        self.mesh = mesh_of(solid, self.free, self.at, as_count(count, "resolution"), spans)
        # Every coordinate's value at the mesh's points.
        self.columns: dict[Any, Any] = {
            **{c: np.full(len(self.mesh.points), value) for c, value in self.at.items()},
            **dict(zip(self.free, self.mesh.points.T, strict=True)),
        }

    def values(self, view: View) -> Numbers:
        """The view at the mesh's points; NaN where it has no value."""
        return np.asarray(view(*(self.columns[c] for c in view.arguments)))


def _wrapped(solid: Solid, symbol: Any, value: float) -> float:
    if symbol not in solid.periodic:
        return value
    axis = solid.coordinates.index(symbol)
    low, high = solid.lower[axis], solid.upper[axis]
    return value if low <= value <= high else float(low + (value - low) % (high - low))


def describe_slice(at: Mapping[Any, float]) -> str:
    return ", ".join(f"{c} = {value:.4g}" for c, value in at.items())
