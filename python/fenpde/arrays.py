"""Array types, and the one place where users' numbers become clean arrays."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fenpde.errors import ProblemError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Numbers = NDArray[Any]  # float64 or complex128


def as_numbers(data: Any, name: str, *, copy: bool = True) -> Numbers:
    """`data` as a finite float64 array, or complex128 if it is complex."""
    if np.ma.is_masked(data):
        raise ProblemError(f"{name} has masked entries; remove them first")
    try:
        array = np.asarray(data)
        if array.dtype.kind not in "biufcO":
            raise TypeError(f"found {array.dtype.name} data")
        if array.dtype.kind == "O":
            array = np.real_if_close(array.astype(np.complex128), tol=1e-300)
        array = array.astype(np.complex128 if array.dtype.kind == "c" else np.float64, copy=copy)
    except (TypeError, ValueError) as error:
        raise ProblemError(f"{name} must be a number or an array of numbers: {error}") from None
    if not np.isfinite(array).all():
        raise ProblemError(f"{name} contains NaN or infinity; remove or replace those entries")
    return array


def as_floats(data: Any, name: str, *, copy: bool = True) -> Floats:
    """`data` as a finite, real float64 array."""
    array = as_numbers(data, name, copy=copy)
    if array.dtype.kind == "c":
        raise ProblemError(f"{name} must be real, not complex")
    return array


def as_float(value: Any, name: str) -> float:
    """`value` as one finite real number."""
    array = as_floats(value, name)
    if array.ndim:
        raise ProblemError(f"{name} must be a single number, not an array of shape {array.shape}")
    return float(array)


def as_positive(value: Any, name: str) -> float:
    """`value` as one finite number above zero."""
    number = as_float(value, name)
    if number <= 0:
        raise ProblemError(f"{name} must be positive, not {value}")
    return number


def as_count(value: Any, name: str, least: int = 1) -> int:
    """`value` as an integer of at least `least`."""
    try:
        count = operator.index(value)
    except TypeError:
        raise ProblemError(f"{name} must be an integer, not {value!r}") from None
    if count < least:
        raise ProblemError(f"{name} must be at least {least}, not {count}")
    return count
