"""Marches an initial-value problem through time windows of adaptive length."""

from __future__ import annotations

import itertools
import math

import numpy as np

from fenpde.arrays import Floats
from fenpde.problem.model import Model
from fenpde.solvers.assessment import Assessment
from fenpde.solvers.budget import Exhausted, Rounding
from fenpde.solvers.collocation import Window
from fenpde.solvers.equations import Carry, Stated
from fenpde.solvers.onsets import find_onsets
from fenpde.solvers.outcome import Outcome, bare
from fenpde.solvers.profile import profiles
from fenpde.solvers.progress import Diverged
from fenpde.solvers.refinement import WindowTooLong
from fenpde.solvers.search import Search
from fenpde.solvers.starts import Frozen
from fenpde.solvers.zone import Zone, all_zones
from fenpde.space.expansion import Expansion, Field, Space
from fenpde.space.partition import Cut, Tree, stack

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
            self.search.floor = np.maximum(self._known, self.search.floor * min(needed**2, 1e-6))
        return outcome

    def fallback(self) -> Outcome | None:
        """The best result so far that covers the whole span."""
        window, latest = self.search.window, self.search.best
        spans_all = window and window.stop - window.start == self.last - self.first
        # An estimate within tol that was not accepted is not to be trusted.
        is_usable = spans_all and latest and latest.estimate > self.tol
        return Outcome.of(latest) if latest and is_usable else self.best

    def _sweep(self, strictness: float) -> Outcome:
        search, axis, span = self.search, self.axis, self.last - self.first
        time, length, growth = self.first, self._length, 2.0
        guess, layout = self.start, None
        carries: list[Carry] = []
        expansions: list[Expansion] = []
        cuts: list[float] = []
        errors, sizes = np.zeros(self.model.size), np.zeros(self.model.size)
        residuals: dict[Stated, float] = {}
        rows, reachable, carried, inherited = 0, 1e-14, 0.0, 0.0
        while time < self.last:
            stop = next(stop for stop in self.stops if stop > time)
            if stop - time > 1.001 * length:
                stop = time + min(length, (stop - time) / 2)
            window = search.window = Window(
                axis, time, stop, carries, inherited, 0.15 * self.tol * strictness
            )
            space = self._moved(layout, window) if layout else search.planner.first_space(window)
            # Errors that earlier windows have passed on leave less room for this one's.
            room = 0.2 + 0.7 * (stop - self.first) / span - carried / self.tol
            share = 1.0 if stop - time == span else min(max(room, 0.02), 0.5)
            tol = max(self.tol * share * strictness, min(reachable, self.tol))
            try:
                current = search.run(space, guess, tol)
            except Rounding:
                assert search.best
                current, reachable = search.best, max(reachable, 2 * search.best.estimate)
            except (WindowTooLong, Diverged) as failure:
                length = self._shortened(window, failure)
                growth, latest = 1.25, search.latest
                if (
                    isinstance(failure, WindowTooLong)
                    and latest
                    and (carries or len(latest.by_zone) > len(self.model.layouts))
                ):
                    layout = latest
                continue
            if not carries:
                self._length = length
            if stop - time == span:
                return Outcome.of(current)
            expansions.append(bare(current.solved.expansion))
            outcome = Outcome.of(current)
            rows += outcome.rows
            residuals.update(
                (e, max(v, residuals.get(e, 0.0))) for e, v in outcome.residuals.items()
            )
            errors = np.maximum(errors, current.errors + current.inherited)
            sizes = np.maximum(
                np.maximum(sizes, self._known),
                np.where(current.trusted, current.magnitudes, current.references),
            )
            search.floor = np.maximum(search.floor, current.magnitudes * current.trusted)
            inherited = current.local * (len(self.model.lower) > 1)
            carried = float((current.inherited / sizes).max())
            guess, carries, layout = (
                Frozen(expansions[-1], axis, stop),
                self._carries(current, stop),
                current,
            )
            length = max(length, min(growth, self._headroom(current)) * (stop - time))
            growth, time = min(growth**1.5, 4.0), stop
            cuts.append(stop)
        trees = zip(*(expansion.space.trees for expansion in expansions), strict=True)
        space = Space(tuple(stack(own, axis, cuts[:-1]) for own in trees), search.system.homes)
        weights = {patch: w for expansion in expansions for patch, w in expansion.weights.items()}
        estimate = float((errors / sizes).max())
        return Outcome(Expansion(space, weights), estimate, residuals, rows, len(cuts), sizes=sizes)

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

    def _carries(self, current: Assessment, time: float) -> list[Carry]:
        system = self.search.system
        doubts = (current.local + current.solved.leftover) * current.references
        previous, errors = bare(current.solved.expansion), bare(current.error_samples)
        return [
            Carry(join.component, join.order, previous, errors, doubts[join.component], join.jumps)
            for layout in range(len(self.model.layouts))
            for join in system.joins[layout, self.axis]
        ]

    def _headroom(self, current: Assessment) -> float:
        """How much longer a window could be before its degree in time makes a zone too large."""
        planner, ratios = self.search.planner, [math.inf]
        for zone, layout in all_zones(current.fresh.space).items():
            if zone.degrees[self.axis] > 1.3 * planner.modest_degree(layout):
                most = planner.most_columns(layout, alone=False, marching=True)
                ratios.append(max(0.9 * most / planner.count(layout, zone.degrees), 1.0))
        return min(ratios)

    def _moved(self, earlier: Assessment, window: Window) -> Space:
        """An earlier window's zones in a new one, coarser where they were finer than needed."""
        planner, axis = self.search.planner, self.axis
        spare = 0.3 * self.search.target(earlier)
        found = profiles(earlier, list(all_zones(earlier.fresh.space)), axis)

        def rebuilt(layout: int, lower: Floats, upper: Floats, degrees: Floats, zone: Zone) -> Zone:
            lower, upper = lower.copy(), upper.copy()
            lower[axis], upper[axis] = window.start, window.stop
            return planner.zone(
                layout, lower, upper, degrees, zone.levels, alone=bool(zone.mirrors)
            )

        def coarsened(layout: int, zone: Zone) -> Floats:
            residual = max(earlier.by_zone[zone] * max(found[zone].roughness, 0.1) ** 2, 1e-16)
            excess = min(max(math.log(spare / residual) / -math.log(spare), 0), 0.2)
            idle = 0.06 * (1 - found[zone].shares) ** 2 * (residual < 3 * spare)
            least = np.minimum(zone.degrees, planner.modest_degree(layout))
            degrees = np.maximum(zone.degrees * (1 - excess - idle), least)
            # The part of the degree that goes with the length of the window.
            stretch = min((window.stop - window.start) / zone.size[axis], 2.0)
            degrees[axis] += (degrees[axis] - least[axis]) * (stretch**0.7 - 1)
            return np.asarray(degrees)

        def move(layout: int, tree: Tree) -> Tree:
            if isinstance(tree, Zone):
                return rebuilt(layout, tree.lower, tree.upper, coarsened(layout, tree), tree)
            assert isinstance(tree, Cut)
            low, high = tree.low, tree.high
            is_break = (tree.axis, tree.position) in self.search.survey.breaks
            if (
                isinstance(low, Zone)
                and isinstance(high, Zone)
                and not (is_break or low.levels or high.levels)
            ):
                degrees = np.maximum(coarsened(layout, low), coarsened(layout, high))
                idle = max(earlier.by_zone[low], earlier.by_zone[high]) < 3 * spare
                if idle and degrees[tree.axis] < 1.15 * planner.modest_degree(layout):
                    degrees[tree.axis] *= 1.5
                    return rebuilt(
                        layout,
                        np.minimum(low.lower, high.lower),
                        np.maximum(low.upper, high.upper),
                        degrees,
                        low,
                    )
            return Cut(tree.axis, tree.position, move(layout, low), move(layout, high))

        space = earlier.fresh.space
        return Space(
            tuple(move(index, tree) for index, tree in enumerate(space.trees)), space.homes
        )
