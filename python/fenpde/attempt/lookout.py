"""Checks the residual where ordinary test points would miss a narrow feature."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.attempt.assessment import Assessment
from fenpde.geometry import Cell, Sample
from fenpde.numeric import Program
from fenpde.problem.callables import Called
from fenpde.problem.formula import Formula
from fenpde.problem.model import Statement
from fenpde.problem.switches import separate_minima, steep_arguments, zoom
from fenpde.rows.collocation import System, Window
from fenpde.rows.equations import Batch, Stated
from fenpde.rows.sites import arrange, gather

# Points at which data that cannot be looked into are checked, by the region's dimension.
_DENSE = (1, 20_000, 160_000, 250_000)

Jets = Callable[[Floats], Floats]


def _within(points: Floats, window: Window | None) -> Mask:
    if not window:
        return np.ones(len(points), dtype=bool)
    return np.asarray(
        (window.start <= points[:, window.axis]) & (points[:, window.axis] <= window.stop)
    )


def _magnitude(
    program: Program, formula: Formula, jets: Jets | None, window: Window | None, points: Floats
) -> Floats:
    """That of one argument inside a formula; infinite outside the window."""
    state = jets(points) if jets else np.zeros((len(formula.jets), len(points)))
    (values,) = program(formula.bind(points, None, state, {}), len(points))
    return np.where(_within(points, window), np.abs(values), np.inf)


class Lookout:
    def __init__(self, system: System, rng: np.random.Generator) -> None:
        self._system, self._model, self._rng = system, system.model, rng
        statements = [s for s in self._model.statements if s.place.region.dimension]
        inputs = self._model.scope.inputs.values()
        self._opaque = {
            s for s in statements if s.formula.nodes.of(Called) or s.formula.nodes.include(*inputs)
        }
        self._steep = {s: dict(steep_arguments(s.formula.nodes)) for s in statements}
        self._watched = {s: self._narrow_features(s, None, None) for s in statements}

    def _even(self, statement: Statement, count: int, window: Window | None) -> Sample:
        lower, upper = self._model.lower.copy(), self._model.upper.copy()
        if window:
            lower[window.axis], upper[window.axis] = window.start, window.stop
        region = statement.place.region
        across = np.full(len(lower), count ** (1 / region.dimension))
        each = math.ceil(count / min(len(region.parts), count)) if region.dimension > 2 else count
        return statement.place.sample(Cell(lower, upper, across, each, False), self._rng)

    def _narrow_features(
        self, statement: Statement, jets: Jets | None, window: Window | None
    ) -> Sample:
        """Points that close in on narrow features of the data or, given `jets`, of the state."""
        formula, coordinates = statement.formula, {*self._model.coordinates}
        allowed = coordinates | {*formula.jets} if jets else coordinates
        clouds = [Sample(np.empty((0, len(coordinates))))]
        points = None
        for argument, is_relative in self._steep[statement].items():
            symbols = argument.free_symbols
            if (
                argument.is_Symbol
                or not symbols
                or not symbols <= allowed
                or (jets and symbols <= coordinates)
            ):
                continue
            points = self._even(statement, 256, window).points if points is None else points

            magnitude = functools.partial(_magnitude, Program([argument]), formula, jets, window)
            values = magnitude(points)
            if len(points) and values.max() / 100 > (values.min() if is_relative else 1):
                for start in separate_minima(points, values):
                    clouds += zoom(
                        magnitude, statement.place, start, self._rng, np.ptp(points, axis=0)
                    )
                if not (jets or is_relative or argument.is_polynomial(*coordinates)):
                    self._opaque.add(statement)  # it may have many such places
        return gather(clouds)[0]

    def _include(self, current: Assessment, equation: Stated, sample: Sample) -> Batch | None:
        if not len(sample.points):
            return None
        layouts = self._system.layouts_of(equation)
        inside = self._model.layouts[layouts[0]].domain.contains(sample.points, 1e-12)
        sites = arrange(current.fresh.space, layouts, [(layouts[0], None, sample.subset(inside))])
        if not sites:
            return None
        current.include(current.measure(Batch(equation, sites)))
        return Batch(equation, sites)

    def _state_features(
        self, current: Assessment, statement: Statement, window: Window | None
    ) -> Sample:
        def jets(points: Floats) -> Floats:
            function = current.solved.expansion
            return np.concatenate(
                [
                    function.values(s.component, points, s.orders)[:, 0]
                    for s in statement.formula.slots
                ]
            )

        return self._narrow_features(statement, jets, window)

    def _dense_count(self, current: Assessment, statement: Statement, window: Window | None) -> int:
        count = float(_DENSE[min(statement.place.region.dimension, 3)])
        if self._model.scope.inputs and not statement.formula.nodes.of(Called):
            count /= 8 if current.task.functions == 1 else 40  # an operator's calls must be quick
        if window:
            count *= window.share(self._model)
        return math.ceil(count) + 8

    def watch(self, current: Assessment, window: Window | None, thorough: bool) -> None:
        """Adds the residual at narrow features, and if `thorough` looks for more of them."""
        for equation in self._system.stated:
            statement = equation.statement
            if statement not in self._watched:
                continue
            known = self._watched[statement]
            if len(known.points):
                self._include(current, equation, known.subset(_within(known.points, window)))
            if thorough and not equation.linear and self._steep[statement]:
                found = self._state_features(current, statement, window)
                self._include(current, equation, found.subset(_within(found.points, window)))
            if thorough and statement in self._opaque:
                before, count = current.local, self._dense_count(current, statement, window)
                if batch := self._include(current, equation, self._even(statement, count, window)):
                    worst = np.argsort(-current.relative[-1])[:16]
                    missed = worst[current.relative[-1][worst] > 3 * before]
                    extra = Sample(batch.sites.points, batch.sites.normals).subset(missed)
                    self._watched[statement] = gather([known, extra])[0]
