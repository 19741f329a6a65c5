"""The windows that one sweep through time has finished, and what they hand to the next."""

from __future__ import annotations

import numpy as np

from fenpde.arrays import Floats
from fenpde.attempt.assessment import Assessment
from fenpde.attempt.outcome import Outcome, bare
from fenpde.rows.collocation import System
from fenpde.rows.equations import Carry, Stated
from fenpde.space.expansion import Expansion, Field, Space
from fenpde.space.partition import stack
from fenpde.survey.starts import Frozen


class Passage:
    def __init__(self, system: System, axis: int, start: Field, known: Floats) -> None:
        """`known` holds sizes that the components are sure to reach."""
        self._system, self._axis = system, axis
        self.time, self.guess = float(system.model.lower[axis]), start
        self.carries: list[Carry] = []
        self.residual = 0.0  # of the last window, by which it disagrees with the boundary data
        self.carried = 0.0  # the relative error that the next window starts with
        self._expansions: list[Expansion] = []
        self._stops: list[float] = []
        self._errors, self._sizes = np.zeros(system.model.size), known
        self._residuals: dict[Stated, float] = {}
        self._rows = 0

    def add(self, current: Assessment, stop: float) -> None:
        expansion = bare(current.solved.expansion)
        self._expansions.append(expansion)
        self._stops.append(stop)
        self._rows += Outcome.of(current).rows
        for equation, value in current.by_equation.items():
            self._residuals[equation] = max(value, self._residuals.get(equation, 0.0))
        self._errors = np.maximum(self._errors, current.errors + current.inherited)
        sizes = np.where(current.trusted, current.magnitudes, current.references)
        self._sizes = np.maximum(self._sizes, sizes)
        self.time, self.guess = stop, Frozen(expansion, self._axis, stop)
        self.residual = current.local * (len(self._system.model.lower) > 1)
        self.carried = float((current.inherited / self._sizes).max())
        errors = bare(current.error_samples)
        doubts = (current.local + current.solved.leftover) * current.references
        self.carries = [
            Carry(join.component, join.order, expansion, errors, doubts[join.component], join.jumps)
            for layout in range(len(self._system.model.layouts))
            for join in self._system.joins[layout, self._axis]
        ]

    def outcome(self) -> Outcome:
        slabs = zip(*(expansion.space.trees for expansion in self._expansions), strict=True)
        trees = tuple(stack(own, self._axis, self._stops[:-1]) for own in slabs)
        weights = {patch: w for own in self._expansions for patch, w in own.weights.items()}
        whole = Expansion(Space(trees, self._system.homes), weights)
        estimate, windows = float((self._errors / self._sizes).max()), len(self._stops)
        return Outcome(whole, estimate, self._residuals, self._rows, windows, sizes=self._sizes)
