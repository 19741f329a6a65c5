"""One way of timing, for fenpde and for its peers."""

from __future__ import annotations

import statistics
import time

from sympy.core.cache import clear_cache

# Idle BLAS threads spin for about 0.1 s, and would take cores from whatever is timed next.
_PAUSE = 0.15
_BUDGET, _MOST_ROUNDS = 0.8, 9  # seconds and repeats for one measurement
_LONG = 3.0  # seconds; beside this much work, starting cold costs nothing
# Seconds for one automatic solve, so that one that fails does not hold up the whole run.
TIME_LIMIT = 20


def _timed(work):
    clear_cache()  # or a repeat would get its SymPy work for free
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def _rounds(seconds: float) -> int:
    return min(max(round(_BUDGET / seconds), 1), _MOST_ROUNDS)


def measure(work):
    """The median seconds of `work()` after a warm-up, and its result."""
    time.sleep(_PAUSE)
    seconds, result = _timed(work)
    if seconds < _LONG:
        seconds = statistics.median(_timed(work)[0] for _ in range(_rounds(seconds)))
    return seconds, result


class Race:
    """Times fenpde through pytest-benchmark, and keeps the peer's figures in its `extra_info`."""

    def __init__(self, benchmark) -> None:
        self._benchmark, self.info = benchmark, benchmark.extra_info

    def ours(self, work):
        time.sleep(_PAUSE)
        seconds, _ = _timed(work)
        result = self._benchmark.pedantic(work, setup=clear_cache, rounds=_rounds(seconds))
        stats = self._benchmark.stats  # None under --benchmark-disable
        self.record(seconds=stats.stats.median if stats else seconds)
        return result

    def peer(self, name: str, work):
        seconds, result = measure(work)
        self.record(peer=name, peer_seconds=seconds)
        return result

    def record(self, **figures) -> None:
        """`error`, `peer_error` and `note` appear in the table; all are saved with the run."""
        self.info.update(figures)
        if {"seconds", "peer_seconds"} <= self.info.keys():
            self.info["speedup"] = self.info["peer_seconds"] / self.info["seconds"]
