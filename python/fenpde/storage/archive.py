"""The container of a saved solution: an .npz of a version, a JSON header and one array of numbers.

Readers of the header raise ValueError, or any error that a wrong type causes. `load` reports them.
"""

from __future__ import annotations

import json
import math
import re
import zipfile
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from fenpde.arrays import Floats
from fenpde.storage.files import replacing

VERSION = 1
_MARK = "fenpde_version"
_NPY = re.compile(
    rb"\x93NUMPY\x01\x00..\{'descr': '(.{3})', 'fortran_order': False, "
    rb"'shape': \((\d{1,18}),\), \} *\n",
    re.DOTALL,
)
T = TypeVar("T")


class NewerFile(Exception):
    """The file's version, which is past this library's."""


def typed(value: Any, kind: type[T]) -> T:
    """A value of the header, which must have exactly this type."""
    if type(value) is not kind:
        raise ValueError(f"found a {type(value).__name__} where a {kind.__name__} belongs")
    return value


def index(value: Any, count: float = math.inf) -> int:
    """A whole number of the header, from zero to below `count`."""
    if not 0 <= typed(value, int) < count:
        raise ValueError("an index or a count is out of range")
    return int(value)


class Writer:
    """Collects arrays, and gives the references to them that the header holds."""

    def __init__(self) -> None:
        self._arrays: list[Floats] = []
        self._length = 0

    def add(self, values: Any) -> dict[str, Any]:
        array = np.asarray(values, dtype=np.float64)
        self._arrays.append(array.ravel())
        self._length += array.size
        return {"offset": self._length - array.size, "shape": list(array.shape)}

    @property
    def numbers(self) -> Floats:
        return np.concatenate(self._arrays)


class Reader:
    """Resolves references to arrays."""

    def __init__(self, numbers: Floats) -> None:
        self._numbers = numbers
        self.length = self._unread = len(numbers)

    def array(self, reference: Any, *shape: int | None, finite: bool = True) -> Floats:
        """The array, which must have this shape; None stands for any length but zero."""
        found = [index(n) for n in typed(reference["shape"], list)]
        if len(found) != len(shape) or not all(
            n > 0 if wanted is None else n == wanted for n, wanted in zip(found, shape, strict=True)
        ):
            raise ValueError("an array has the wrong shape")
        start, size = index(reference["offset"]), math.prod(found)
        # Counting what was read keeps repeated references from filling the memory.
        self._unread -= size
        if start + size > self.length or self._unread < 0:
            raise ValueError("an array reaches past the end of the data")
        array = self._numbers[start : start + size].reshape(found).copy()
        if finite and not np.isfinite(array).all():
            raise ValueError("an array contains NaN or infinity")
        return array


def write(path: Path, header: Any, numbers: Floats) -> None:
    text = np.frombuffer(json.dumps(header, separators=(",", ":")).encode(), np.uint8)
    members: dict[str, Any] = {
        _MARK: np.array([VERSION], "<i8"),
        "header": text,
        "numbers": numbers.astype("<f8", copy=False),
    }
    # Given a file and not a name, NumPy adds no suffix.
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **members)


def read(path: Path) -> tuple[Any, Floats]:
    """The header and the numbers."""
    size = path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        if f"{_MARK}.npy" not in archive.namelist():
            raise ValueError("it has no fenpde version")
        (version,) = _member(archive, _MARK, "<i8", size).tolist()
        if version > VERSION:
            raise NewerFile(version)
        if version < 1:
            raise ValueError(f"it claims version {version}")
        header = json.loads(_member(archive, "header", "|u1", size).tobytes().decode())
        return header, _member(archive, "numbers", "<f8", size).astype(np.float64, copy=False)


def _member(archive: zipfile.ZipFile, name: str, dtype: str, most: int) -> Any:
    """A flat array. `np.load` would allocate whatever size the member declares."""
    entry = archive.getinfo(f"{name}.npy")
    if entry.compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"its member {name} is compressed")
    if not entry.file_size == entry.compress_size <= most:
        raise ValueError(f"its member {name} declares a size that the file does not have")
    data = archive.read(entry)  # checks the CRC
    match = _NPY.match(data)
    if not match or match[1] != dtype.encode():
        raise ValueError(f"its member {name} is not a flat array of type {dtype}")
    array = np.frombuffer(data, dtype, offset=match.end())
    if len(array) != int(match[2]):
        raise ValueError(f"its member {name} declares a length that it does not have")
    return array
