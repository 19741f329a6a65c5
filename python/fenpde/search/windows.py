"""Marches an initial-value problem through time windows of adaptive length."""

from __future__ import annotations

import itertools

import numpy as np

from fenpde.attempt.assessment import Assessment
from fenpde.attempt.outcome import Outcome
from fenpde.budget import Exhausted, Rounding
from fenpde.problem.model import Model
from fenpde.rows.collocation import Window
from fenpde.search.loop import Search
from fenpde.search.moving import headroom, moved_space
from fenpde.search.opening import first_space
from fenpde.search.passage import Passage
from fenpde.search.progress import Diverged
from fenpde.search.remedy import WindowTooLong
from fenpde.space.expansion import Field, Space
from fenpde.survey.onsets import find_onsets

_SHORTEST = 1e-25  # of the span


def evolution_axis(model: Model) -> int | None:
    """An axis along which all conditions that fix a position are at the start, if there is one."""
    solids = [layout.domain.solid for layout in model.layouts]
    if model.has_data or not all(layout.is_full for layout in model.layouts):
        return None
    for axis in sorted(
        range(len(model.coordinates)), key=lambda a: (model.coordinates[a] != solids[0].time, -a)
    ):
        symbol, start = model.coordinates[axis], model.lower[axis]
        swept = all(
            (solid.is_box or solid.time == symbol)
            and symbol not in solid.periodic
            and (layout.domain.lower[axis], layout.domain.upper[axis]) == (start, model.upper[axis])
            for solid, layout in zip(solids, model.layouts, strict=True)
        )
        if not swept or not model.orders[:, axis].any():
            continue
        fixed = [
            part.upper[part.coordinates.index(symbol)]
            for statement in model.statements
            for part in statement.place.region.parts
            if part.dimension == 0
            or np.ptp([end[part.coordinates.index(symbol)] for end in (part.lower, part.upper)])
            == 0
        ]
        if fixed and max(fixed) == start:
            return axis
    return None


def _difference(outcome: Outcome, earlier: Outcome) -> float:
    """The largest relative difference between two solutions of an ordinary equation."""
    expansion, shares = outcome.expansion, np.linspace(0, 1, 12)[:, None]
    points = np.concatenate([p.lower + shares * (p.upper - p.lower) for p in expansion.weights])
    value = np.zeros((1, 1), dtype=np.int64)
    components = sorted(expansion.space.homes)
    now, before = (
        np.array([e.values(c, points, value)[0, 0] for c in components])
        for e in (expansion, earlier.expansion)
    )
    return float((np.abs(now - before).max(axis=1) / outcome.sizes).max())


class March:
    def __init__(self, search: Search, axis: int, start: Field, tol: float) -> None:
        self.search, self.axis, self.start, self.tol = search, axis, start, tol
        self.model = search.system.model
        self.first, self.last = float(self.model.lower[axis]), float(self.model.upper[axis])
        self.stops = [p for a, p in search.survey.breaks if a == axis] + [self.last]
        search.planner.onsets, search.floor = find_onsets(search.system, axis, search.survey.breaks)
        self._known = search.floor
        self.best: Outcome | None = None
        self._length = self.last - self.first  # of the first window

    def run(self) -> Outcome:
        """Sweeps the span, and again more strictly if the windows' errors add up past `tol`."""
        strictness, earlier = 1.0, None
        # Near a fold or in chaos, a biased error is amplified far more than the random samples.
        # Two sweeps that agree rule that out, and for an ordinary equation they are cheap.
        needs_agreement = len(self.model.lower) == 1 and not self.model.linear
        for sweep in itertools.count():
            outcome = self._sweep(strictness)
            if needs_agreement and outcome.windows > 2:
                difference = _difference(outcome, earlier) if earlier else 0.0
                is_first, earlier = earlier is None, outcome
                # The stricter sweep is taken to be at least three times the better.
                outcome.estimate = max(outcome.estimate, difference / 3)
                if is_first and outcome.estimate <= self.tol:
                    strictness *= 0.01
                    continue
            improved = self.best is None or outcome.estimate < self.best.estimate / 2
            if self.best is None or outcome.estimate < self.best.estimate:
                self.best = outcome
            if outcome.estimate <= self.tol:
                break
            at_floor = self.tol * strictness < 1e-14
            if outcome.windows == 1 or sweep > 6 or (sweep > 1 and at_floor and not improved):
                raise Exhausted(
                    "the problem amplifies rounding errors too much over this span of time; "
                    "shorten it, raise tol, or check that conditions are on the inflow side"
                )
            needed = 0.2 * self.tol / outcome.estimate
            needed = needed if improved else min(needed, 1e-3)
            strictness *= max(min(needed, 0.03 if needs_agreement else 1.0), 1e-3)
            # Where the solution is small it may be about to grow, and its errors with it.
            # A near miss is more likely the sum of many windows' errors.
            if sweep or outcome.estimate > 3 * self.tol:
                lowered = self.search.floor * min(needed**2, 1e-6)
                self.search.floor = np.maximum(self._known, lowered)
        return outcome

    def fallback(self) -> Outcome | None:
        """The best result so far that covers the whole span."""
        window, latest = self.search.window, self.search.best
        # An estimate within tol that was not accepted is not to be trusted.
        is_usable = (
            window and window.spans_all(self.model) and latest and latest.estimate > self.tol
        )
        return Outcome.of(latest) if latest and is_usable else self.best

    def _sweep(self, strictness: float) -> Outcome:
        search = self.search
        passage = Passage(search.system, self.axis, self.start, self._known)
        length, growth, reachable = self._length, 2.0, 1e-14
        template: Assessment | None = None  # whose zones the next window starts with
        while passage.time < self.last:
            window = search.window = self._window(passage, length, strictness)
            wanted = self.tol * self._share(passage, window) * strictness
            tol = max(wanted, min(reachable, self.tol))
            try:
                current = search.run(self._space(template, window), passage.guess, tol)
            except Rounding:
                assert search.best
                current, reachable = search.best, max(reachable, 2 * search.best.estimate)
            except (WindowTooLong, Diverged) as failure:
                length, growth, latest = self._shortened(window, failure), 1.25, search.latest
                is_cut = latest and len(latest.by_zone) > len(self.model.layouts)
                if isinstance(failure, WindowTooLong) and (window.carries or is_cut):
                    template = latest
                continue
            if not window.carries:
                self._length = length
            if window.spans_all(self.model):
                return Outcome.of(current)
            passage.add(current, window.stop)
            search.floor = np.maximum(search.floor, current.magnitudes * current.trusted)
            stretch = min(growth, headroom(search.planner, current, self.axis))
            length = max(length, stretch * (window.stop - window.start))
            growth, template = min(growth**1.5, 4.0), current
        return passage.outcome()

    def _window(self, passage: Passage, length: float, strictness: float) -> Window:
        time = passage.time
        stop = next(stop for stop in self.stops if stop > time)
        if stop - time > 1.001 * length:
            stop = time + min(length, (stop - time) / 2)
        lenient_tol = 0.15 * self.tol * strictness
        return Window(self.axis, time, stop, passage.carries, passage.residual, lenient_tol)

    def _share(self, passage: Passage, window: Window) -> float:
        """Of the tolerance. Errors that earlier windows have passed on leave less room."""
        if window.spans_all(self.model):
            return 1.0
        progress = (window.stop - self.first) / (self.last - self.first)
        return min(max(0.2 + 0.7 * progress - passage.carried / self.tol, 0.02), 0.5)

    def _space(self, template: Assessment | None, window: Window) -> Space:
        planner = self.search.planner
        if template is None:
            return first_space(planner, window)
        return moved_space(planner, template, window, 0.3 * self.search.target(template))

    def _shortened(self, window: Window, failure: Exception) -> float:
        search, length = self.search, window.stop - window.start
        latest = search.best
        self.best = self.fallback()
        if latest and latest.estimate < 0.3:
            search.floor = np.maximum(search.floor, 0.5 * latest.magnitudes * latest.trusted)
        if length < max(_SHORTEST * (self.last - self.first), 1e2 * np.spacing(abs(window.start))):
            raise Exhausted(
                f"the solution cannot be continued past {self.model.coordinates[self.axis]} = "
                f"{window.start:.8g}. It may blow up or jump there, or form a shock, "
                "which needs viscosity"
            )
        return length * (failure.shrink if isinstance(failure, WindowTooLong) else 0.3)
