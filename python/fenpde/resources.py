"""Threads and memory."""

from __future__ import annotations

import os
from pathlib import Path

from fenpde._native import core
from fenpde.arrays import as_count
from fenpde.errors import ProblemError

_MOST_THREADS = 1024


def get_threads() -> int:
    """How many threads the core uses."""
    return core.thread_count()


def set_threads(count: int) -> None:
    """Sets how many threads the core uses. The default is OMP_NUM_THREADS, or every core."""
    if as_count(count, "the thread count") > _MOST_THREADS:
        raise ProblemError(f"the thread count must be at most {_MOST_THREADS}, not {count}")
    core.set_thread_count(int(count))


def total_memory() -> int:
    """The bytes that this process may use: the machine's, or its container's if that is less."""
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    container = Path("/sys/fs/cgroup/memory.max")
    limit = container.read_text().strip() if container.exists() else ""
    return min(physical, int(limit)) if limit.isdigit() else physical


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Refuses work that cannot fit, before any of it starts."""
    if needed > 1e8 and needed > 0.8 * total_memory():
        raise ProblemError(
            f"{what} would need {needed / 1e9:.3g} GB of memory, and there is "
            f"{total_memory() / 1e9:.3g} GB; {remedy}"
        )
