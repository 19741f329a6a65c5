"""Checks on coordinate symbols, and the tolerances that follow from a shape's extent."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import sympy as sp

from fenpde.arrays import Floats
from fenpde.errors import ProblemError


def as_coordinates(symbols: Any, owner: str) -> tuple[Any, ...]:
    """`symbols` as a tuple of distinct SymPy symbols."""
    several = np.iterable(symbols) and not isinstance(symbols, str)
    coordinates = tuple(symbols) if several else (symbols,)
    for symbol in coordinates:
        if not isinstance(symbol, sp.Symbol):
            raise ProblemError(
                f"the coordinates of {owner} must be SymPy symbols, not {symbol!r}; "
                'make them with x, y = sympy.symbols("x y")'
            )
    if len({symbol.name for symbol in coordinates}) < len(coordinates):
        raise ProblemError(f"{owner} repeats a coordinate in {coordinates}; use each name once")
    return coordinates


def keys_of(mapping: Any, owner: str, example: str) -> tuple[Any, ...]:
    """The coordinates that key a user's dictionary."""
    if not isinstance(mapping, Mapping) or not mapping:
        raise ProblemError(f"{owner} takes a dictionary keyed by coordinate, such as {example}")
    return as_coordinates(mapping, owner)


def columns_of(region: Any, reference: Any) -> list[int]:
    """The columns of `region`'s points that give the coordinates in `reference`'s order."""
    if set(region.coordinates) != set(reference.coordinates):
        raise ProblemError(
            f"{reference} has the coordinates {reference.coordinates}, but {region} has "
            f"{region.coordinates}; build both from the same symbols"
        )
    return [region.coordinates.index(symbol) for symbol in reference.coordinates]


def rounding(lower: Floats, upper: Floats) -> Floats:
    """How far rounding may move a point of a shape with these bounds, along each axis."""
    return 1e-15 * np.maximum(np.abs(lower), np.abs(upper))


def resolution(lower: Floats, upper: Floats) -> Floats:
    """The distance along each axis below which two walls of a shape count as one."""
    return 1e-13 * (upper - lower) + 4 * rounding(lower, upper)


def probe_step(lower: Floats, upper: Floats) -> Floats:
    """A step along each axis that is sure to leave a wall, and too short to reach the next."""
    return 1e-11 * (upper - lower) + 16 * rounding(lower, upper)


def listing(coordinates: Sequence[Any], values: Sequence[str]) -> str:
    """Text such as "x: 0..1, y: 0..2", shortened if there are many coordinates."""
    items = [f"{symbol}: {value}" for symbol, value in zip(coordinates, values, strict=True)]
    return ", ".join(items if len(items) <= 5 else [*items[:2], "...", items[-1]])
