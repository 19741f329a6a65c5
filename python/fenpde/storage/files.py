"""Paths, and writes that leave either the old file or the whole new one."""

from __future__ import annotations

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fenpde.errors import ProblemError


def as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise ProblemError(f"the path must be a string or a Path that names a file, not {path!r}")
    return Path(os.fsdecode(path))


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path to write to, which takes the place of `path` if the block succeeds."""
    target = Path(os.path.realpath(path))  # a link keeps pointing at the file
    scratch = target.parent / f".fenpde-{uuid.uuid4().hex}.tmp"
    try:
        if target.exists() and not target.is_file():
            raise ProblemError(f"{path} is a folder or a device; give the path of a file")
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise ProblemError(
            f"cannot write {path}: {error.strerror or error}; "
            "check that its folder exists, is writable and has room"
        ) from error
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()
