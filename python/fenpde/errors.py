"""The exceptions that fenpde raises."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any


class Error(Exception):
    """Base class of every fenpde error."""

    completed: Sequence[Any] = ()  # the solutions that a sweep had found before it failed


class ProblemError(Error):
    """The input is malformed or past a limit. The message names the cause and the remedy."""


class IllPosedError(ProblemError):
    """The equations have no solution, or more than one."""


class AccuracyError(Error):
    """The tolerance was not reached. `best` is the best result found, if there is one."""

    def __init__(self, message: str, best: Any = None) -> None:
        super().__init__(message)
        self.best = best
