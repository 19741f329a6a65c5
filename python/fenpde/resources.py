"""Threads and memory."""

from __future__ import annotations

import contextlib
import functools
import os
import resource
from pathlib import Path

from fenpde._native import core
from fenpde.arrays import as_count
from fenpde.errors import ProblemError

_MOST_THREADS = 1024
_CONTAINER_LIMITS = (  # under cgroup versions 2 and 1
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


def get_threads() -> int:
    """How many threads the core uses. In a forked child that is always one."""
    return core.thread_count()


def set_threads(count: int) -> None:
    """Sets how many threads the core uses. The default is OMP_NUM_THREADS, or every core."""
    if as_count(count, "the thread count") > _MOST_THREADS:
        raise ProblemError(f"the thread count must be at most {_MOST_THREADS}, not {count}")
    core.set_thread_count(int(count))


@functools.cache
def _machine_memory() -> int:
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
            limits.append(int(path.read_text()))
    return min(limits)


def total_memory() -> int:
    """The bytes that this process may use: the machine's, its container's or its `ulimit -v`."""
    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    return _machine_memory() if cap == resource.RLIM_INFINITY else min(cap, _machine_memory())


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Refuses work that cannot fit, before any of it starts."""
    if needed > 1e8 and needed > 0.8 * total_memory():
        raise ProblemError(
            f"{what} would need {needed / 1e9:.3g} GB of memory, and there is "
            f"{total_memory() / 1e9:.3g} GB; {remedy}"
        )
