"""Chooses the slices that show a domain in one or two dimensions."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fenpde.arrays import Floats
from fenpde.errors import ProblemError
from fenpde.geometry import Solid
from fenpde.problem.placed import Placed

_MOST_SLICES = 64


def slices(
    solid: Solid, order: Sequence[Any], at: Mapping[Any, Floats], several: bool
) -> list[dict[Any, float]]:
    """Values for all but one or two coordinates. Defaults give one slice unless `several`."""
    own = [c for c in order if c in solid.coordinates]
    given = {c: at[c].tolist() for c in own if c in at}
    free = [c for c in own if c not in given]
    if not free:
        raise ProblemError(f"at fixes every coordinate of {solid}; leave one or two free to draw")
    if np.prod([float(len(values)) for values in given.values()]) > _MOST_SLICES:
        raise ProblemError(f"at asks for more than {_MOST_SLICES} slices; give fewer values")
    chosen = [dict(zip(given, pick, strict=True)) for pick in itertools.product(*given.values())]
    if len(free) > 2 and solid.time in free:
        axis = solid.coordinates.index(solid.time)
        times = np.linspace(solid.lower[axis], solid.upper[axis], 3).tolist()
        times = times if several and len(chosen) == 1 else times[-1:]
        chosen = [{**one, solid.time: time} for one in chosen for time in times]
        free.remove(solid.time)
    if len(free) == 3 and several and len(chosen) == 1:
        return [_central(solid, chosen[0], [c]) for c in reversed(free)]
    return [_central(solid, one, free[2:]) for one in chosen]


def _central(solid: Solid, at: dict[Any, float], more: Sequence[Any]) -> dict[Any, float]:
    """Also fixes `more` coordinates: at the centre, or nearby if the solid avoids the centre."""
    if not more:
        return at
    axes = [solid.coordinates.index(c) for c in more]
    centre = ((solid.lower + solid.upper) / 2)[axes]
    points = Placed(solid, solid.coordinates).even_sample(500).points
    moved = points.copy()
    moved[:, axes] = centre
    if not solid.contains(moved).any():
        offsets = (points[:, axes] - centre) / (solid.upper - solid.lower)[axes]
        distances = np.linalg.norm(offsets, axis=1)
        centre = points[np.argsort(distances)[len(points) // 2], axes]
    return {**at, **dict(zip(more, centre.tolist(), strict=True))}
