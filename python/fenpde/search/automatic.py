"""The automatic solve: one search, a march through time, or a continuation."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fenpde.attempt.assessment import Assessment
from fenpde.attempt.outcome import Outcome
from fenpde.attempt.task import Task
from fenpde.attempt.verdicts import require_conditions
from fenpde.budget import Exhausted
from fenpde.errors import AccuracyError
from fenpde.search.loop import Search
from fenpde.search.opening import first_space, resumed_space
from fenpde.search.progress import Diverged
from fenpde.search.windows import March, evolution_axis
from fenpde.solution import Solution
from fenpde.space.expansion import Field, Space
from fenpde.survey.starts import starts
from fenpde.survey.survey import Survey

_ROUGH = 1e-2  # the tolerance of a continuation's steps
_LEAST_STEP = 0.004


def new_search(task: Task, seed: int) -> Search:
    rng = np.random.default_rng(seed)
    survey = Survey(task.system)
    require_conditions(task.system)
    return Search(task, survey, rng)


def shortfall(reason: Exhausted, tol: float, best: Any, estimate: float | None) -> AccuracyError:
    reached = "" if estimate is None else f" (the best result, in .best, is within {estimate:.1e})"
    return AccuracyError(f"tol={tol:g} was not reached{reached}: {reason}", best)


def solve_automatically(task: Task, guesses: Mapping[Any, Any], tol: float, seed: int) -> Solution:
    search = new_search(task, seed)
    search.aim_at(tol)
    axis = evolution_axis(task.system.model)
    march = None if axis is None else March(search, axis, next(starts(task.system, guesses)), tol)
    try:
        outcome = march.run() if march else Outcome.of(steady(search, guesses, tol))
    except Exhausted as reason:
        best = march.fallback() if march else None
        if not march and search.best and not task.homotopy:
            best = Outcome.of(search.best)
        solution = best.solutions(task, search.solves)[0] if best else None
        raise shortfall(reason, tol, solution, best.estimate if best else None) from None
    return outcome.solutions(task, search.solves)[0]


def _first_space(search: Search, guesses: Mapping[Any, Any]) -> Space:
    for guess in guesses.values():
        if isinstance(guess, Solution) and (space := resumed_space(search.planner, guess)):
            return space
    return first_space(search.planner)


def steady(search: Search, guesses: Mapping[Any, Any], tol: float) -> Assessment:
    candidates = starts(search.system, guesses)
    first = next(candidates)
    try:
        return search.run(_first_space(search, guesses), first, tol)
    except Diverged:
        pass
    try:
        return _continued(search, first, tol)
    except Diverged:
        reached = 1 - search.task.homotopy[1] if search.task.homotopy else 1.0
    search.task.homotopy = None
    for start in candidates:
        try:
            search.scales = None
            return search.run(first_space(search.planner), start, tol)
        except Diverged:
            continue
    if search.suspicion:
        raise search.suspicion
    search.best = None
    ending = f" With all sources and data scaled, it gets to {math.floor(100 * reached)}% of them."
    raise Exhausted(
        f"the iteration found no solution.{ending * (reached < 1)} There may be none; if there is "
        "one, pass a guess near it, and smooth any term that jumps with the unknown"
    )


def _continued(search: Search, origin: Field, tol: float) -> Assessment:
    """Raises the forcing, from none at `origin`, in the longest steps that converge."""
    task = search.task
    space, guess, remaining, step = first_space(search.planner), origin, 1.0, 0.25
    search.scales = None
    while remaining:
        trial = remaining - step if remaining > 1.3 * step else 0.0
        task.homotopy = (origin, trial) if trial else None
        try:
            current = search.run(space, guess, max(tol, _ROUGH))
        except Diverged:
            step = min(step, remaining) / 3
            if step < _LEAST_STEP * max(1 - remaining, 0.03):
                task.homotopy = (origin, remaining)
                raise
            continue
        space, guess, remaining = current.fresh.space, current.solved.expansion, trial
        step *= 1.6
    return search.run(search.resharpened(current, tol), guess, tol)
