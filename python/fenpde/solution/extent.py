"""Where an expression lives, and the coordinates that a user holds fixed there."""

from __future__ import annotations

import functools
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from fenpde.arrays import Floats, as_floats
from fenpde.errors import ProblemError
from fenpde.geometry import Solid
from fenpde.geometry.product import shadow
from fenpde.solution.view import View


def widest(solids: Any) -> list[Solid]:
    """The distinct solids that have the most coordinates."""
    most = max(solid.dimension for solid in solids)
    return list(dict.fromkeys(solid for solid in solids if solid.dimension == most))


def domain_of(view: View) -> Solid:
    """Where all of the view's unknowns live; for an expression with none, where any does."""
    if not view.layouts:
        solids = [shadow(solid, view.arguments) for solid in view.solution.domains]
        return functools.reduce(operator.or_, widest(solids))
    try:
        return functools.reduce(operator.and_, widest([domain.solid for domain in view.domains]))
    except ProblemError:
        raise ProblemError(
            f"the domains of the unknowns in {view.expression} do not overlap; "
            "take one unknown at a time, or integrate over their interface"
        ) from None


def fixed_values(at: Any, coordinates: tuple[Any, ...]) -> dict[Any, Floats]:
    """A user's `at`, with one or more values for each coordinate that it fixes."""
    if at is None:
        return {}
    if not isinstance(at, Mapping) or not {*at} <= {*coordinates}:
        raise ProblemError(
            f"at must map some of the coordinates {coordinates} to values, as in "
            f"at={{{coordinates[-1]}: 0.5}}, but it is {at!r}"
        )
    values = {c: np.ravel(as_floats(value, f"the value of {c}")) for c, value in at.items()}
    if not all(map(len, values.values())):
        raise ProblemError("at has an empty list; give each coordinate a value")
    return values


def fixed_point(at: Any, coordinates: tuple[Any, ...]) -> dict[Any, float]:
    """A user's `at`, with one value for each coordinate that it fixes."""
    values = fixed_values(at, coordinates)
    if any(len(value) > 1 for value in values.values()):
        raise ProblemError("at takes one number for each coordinate here; loop over the values")
    return {c: float(value[0]) for c, value in values.items()}
