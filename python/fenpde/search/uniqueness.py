"""Follows the stability constant from round to round, to tell whether a solution is unique."""

from __future__ import annotations

import numpy as np

from fenpde.attempt import verdicts
from fenpde.attempt.assessment import Assessment
from fenpde.attempt.task import Task
from fenpde.rows.collocation import Window
from fenpde.search.remedy import WindowTooLong

# Well-posed problems mostly have a constant below the first; one above it must be seen to level
# off. Without a unique solution it climbs past the last.
_SUSPECT, _DOUBTFUL, SINGULAR = 1e4, 1e7, 1e11
_FAST_GROWTH = 1e5  # within one time window


class Uniqueness:
    def __init__(self, task: Task) -> None:
        self._task, self._model = task, task.system.model
        self.is_suspect = self._is_proved = False

    def shorten_for_growth(self, window: Window | None) -> None:
        """A solution that grows fast looks like a null function, until the window is short."""
        if window and window.share(self._model) > 2e-3:
            raise WindowTooLong(0.3)

    def is_settled(
        self, current: Assessment, previous: Assessment | None, window: Window | None
    ) -> bool:
        """Whether the solution is known to be unique. Raises if it is known not to be."""
        stability = current.stability
        if stability >= _SUSPECT:
            stability /= verdicts.grading(current)
        if window and window.carries:
            # Errors that grow faster than the features can follow would be lost from the estimate.
            if stability > _FAST_GROWTH:
                self.shorten_for_growth(window)
            return True
        if self._is_proved or not self._task.must_be_unique:
            return True
        if stability < _SUSPECT:
            # What holds for a long, resolved window holds for the shorter ones after it.
            self._is_proved = bool(window and previous and len(current.by_zone) > 1)
            return True
        verdicts.require_every_side(self._task.system)
        if stability > _DOUBTFUL:
            self.shorten_for_growth(window)
        if stability > SINGULAR and verdicts.is_null_function(current):
            raise verdicts.not_unique(current)
        was_suspect, self.is_suspect = self.is_suspect, True
        if self._model.has_data:  # the constant of an inverse problem grows without end
            return was_suspect and stability < 0.1 * SINGULAR
        return was_suspect and previous is not None and self._has_levelled(current, previous)

    def _has_levelled(self, current: Assessment, previous: Assessment) -> bool:
        # Finer features alone raise the constant, through the rows' weights.
        now, before = (
            np.max([z.wavenumbers for z in a.by_zone], axis=0) for a in (current, previous)
        )
        allowed = 1.8 * np.max(np.maximum(now / before, 1) ** self._model.orders.max(axis=0))
        return bool(current.stability < allowed * previous.stability)
