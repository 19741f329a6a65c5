"""Limits on the time and memory of an automatic solve, and its progress line."""

from __future__ import annotations

import sys
import time
from typing import Any

from fenpde.arrays import as_positive
from fenpde.resources import total_memory

TIME_LIMIT = 300.0  # seconds
_QUIET_SECONDS = 3.0


class Exhausted(Exception):
    """The search cannot go on. The message says why, and what the user can do."""


class Rounding(Exhausted):
    """Rounding errors have stopped the search."""


class Budget:
    def __init__(
        self, time_limit: Any = None, memory_limit: Any = None, progress: bool | None = None
    ) -> None:
        self.seconds = TIME_LIMIT if time_limit is None else as_positive(time_limit, "time_limit")
        self.bytes = 0.5 * total_memory()
        if memory_limit is not None:
            self.bytes = min(as_positive(memory_limit, "memory_limit"), 0.9 * total_memory())
        self._progress = progress
        self._bar: Any = None
        self._start = time.perf_counter()

    @classmethod
    def unlimited(cls) -> Budget:
        return cls(time_limit=sys.float_info.max)

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    def allow(self, memory: float, flops: float) -> None:
        """Raises unless a factorisation of this size fits in what is left."""
        if memory > self.bytes:
            raise Exhausted(
                f"the next step needs {memory / 1e9:.2g} GB, and the limit is "
                f"{self.bytes / 1e9:.2g} GB; raise memory_limit or tol"
            )
        # A fast machine's rate, so that only a step that is sure to overrun is refused.
        if self.elapsed + flops / 2e11 > self.seconds:
            raise Exhausted(
                f"the next step would pass the limit of {self.seconds:g} s; raise time_limit or tol"
            )

    def show(self, status: str) -> None:
        """Shows progress on a terminal, once a solve has run for a few seconds."""
        if self._progress is False or (not self._progress and self.elapsed < _QUIET_SECONDS):
            return
        if self._bar is None:
            from tqdm.auto import tqdm

            disable = None if self._progress is None else False
            self._bar = tqdm(bar_format="fenpde: {desc}", leave=False, disable=disable)
        self._bar.set_description_str(f"{status}, {self.elapsed:.0f} s")

    def __enter__(self) -> Budget:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
