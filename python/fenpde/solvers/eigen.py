"""Eigenvalues near a target, by shift-and-invert iteration on the adaptive solver's factors."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from fenpde.arrays import Numbers, as_count, as_numbers
from fenpde.attempt.outcome import Outcome
from fenpde.attempt.verdicts import require_every_side
from fenpde.budget import Budget, Exhausted
from fenpde.errors import ProblemError
from fenpde.problem.model import Model
from fenpde.problem.statement import Problem
from fenpde.rows.collocation import System
from fenpde.search.automatic import new_search, shortfall
from fenpde.search.opening import first_space
from fenpde.solution import Solution
from fenpde.solvers.modes import ComplexValues, Modes
from fenpde.solvers.normalising import normalised
from fenpde.solvers.solve import as_tolerance
from fenpde.survey.starts import starts

_MOST_VALUES = 200


@dataclass(frozen=True)
class Spectrum:
    """Eigenvalues, nearest to the target first and repeated by multiplicity, and their modes."""

    values: Numbers
    # Each has a unit integral of its squared magnitude. Those of one value are orthogonal.
    modes: tuple[Solution, ...]
    error_estimate: float


def _spectrum(task: Modes, outcome: Outcome, values: Numbers, solves: int, tol: float) -> Spectrum:
    model, values = task.system.model, values[: task.count]
    errors = tol * np.array([task.scale_of(value) for value in values])
    alike = np.abs(values[:, None] - values) <= 2 * errors[:, None]
    expansion = normalised(model, outcome.expansion, alike)
    if np.all(np.abs(values.imag) <= errors):
        values = values.real
    modes = dataclasses.replace(outcome, expansion=expansion).solutions(task, solves)
    for mode, value in zip(modes, values, strict=True):
        mode.equations = tuple(
            (e.xreplace(dict.fromkeys(model.scope.inputs, sp.S(value))), r)
            for e, r in mode.equations
        )
    return Spectrum(values, tuple(modes), outcome.estimate)


def _solve(task: Modes, tol: float, seed: int) -> Spectrum:
    require_every_side(task.system)
    search = new_search(task, seed)
    search.aim_at(tol)
    try:
        best = search.run(first_space(search.planner), next(starts(task.system, {})), tol)
    except Exhausted as reason:
        if not search.best:
            raise shortfall(reason, tol, None, None) from None
        search.best.correction = task.condition
        values = task.found[search.best.fresh.space]
        found = _spectrum(task, Outcome.of(search.best), values, search.solves, tol)
        raise shortfall(reason, tol, found, found.error_estimate) from None
    return _spectrum(task, Outcome.of(best), task.values, search.solves, tol)


def eigen(
    problem: Problem,
    symbol: Any,
    *,
    count: int = 1,
    near: complex = 0,
    tol: float | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    memory_limit: float | None = None,
    progress: bool | None = None,
) -> Spectrum:
    """The `count` values of `symbol` nearest to `near` at which the problem has a nonzero solution.

    The equations are linear and homogeneous in the unknowns, and linear in `symbol`, which may
    also stand in conditions. The other arguments are those of `solve`.
    """
    if not isinstance(symbol, sp.Symbol):
        raise ProblemError(f"the eigenvalue must be a SymPy Symbol, not {symbol!r}")
    if as_count(count, "count") > _MOST_VALUES:
        raise ProblemError(f"count must be at most {_MOST_VALUES}; for more, move near and repeat")
    target, tolerance = as_numbers(near, "near"), as_tolerance(tol)
    if target.ndim:
        raise ProblemError("near must be a single number")
    typical, seed = {symbol: target.real.item()}, as_count(seed, "seed", 0)
    with Budget(time_limit, memory_limit, progress) as budget:

        def attempt(is_complex: bool) -> Spectrum:
            model = Model(problem, inputs=[symbol], force_complex=is_complex, typical=typical)
            task = Modes(System(model), budget, int(count), target.item(), seed)
            return _solve(task, tolerance, seed)

        try:
            return attempt(bool(target.imag))
        except ComplexValues:
            return attempt(True)
