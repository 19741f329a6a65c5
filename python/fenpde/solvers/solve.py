"""The entry point of every forward and inverse solve."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import sympy as sp

from fenpde.algebra.merging import require_executor
from fenpde.arrays import as_count, as_positive
from fenpde.attempt.task import Task
from fenpde.budget import Budget
from fenpde.errors import ProblemError
from fenpde.features.network import Features
from fenpde.problem.model import Model
from fenpde.problem.statement import Problem
from fenpde.rows.collocation import System
from fenpde.rows.points import Grid, Random
from fenpde.search.automatic import solve_automatically
from fenpde.solution import Solution
from fenpde.solvers.explicit import Explicit
from fenpde.solvers.inverse import Inverse
from fenpde.survey.starts import checked_guesses

DEFAULT_TOL = 1e-6


def as_tolerance(tol: Any) -> float:
    tolerance = DEFAULT_TOL if tol is None else as_positive(tol, "tol")
    if tolerance >= 1:
        raise ProblemError(f"tol is a relative error, so it must be below 1, not {tol}")
    return tolerance


def solve(
    problem: Problem,
    *,
    tol: float | None = None,
    seed: int = 0,
    guess: Mapping[Any, Any] | Solution | None = None,
    parameters: Mapping[Any, Any] | None = None,
    features: Features | None = None,
    points: Grid | Random | None = None,
    time_limit: float | None = None,
    memory_limit: float | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Solution:
    """Solves a problem to within `tol` (default 1e-6), or raises and says why.

    `tol` bounds the maximum error, relative to each unknown's largest magnitude. `guess` starts a
    nonlinear iteration, and `parameters` maps unknown constants to their starting values. With
    `features` there is one solve in that basis, at `points`, and only an explicit `tol` is
    enforced. `time_limit` is in seconds (default 300) and `memory_limit` in bytes (default half
    the machine's). `progress` forces the progress line on or off. With `features`, an
    `executor` shares the rows out among its workers.
    """
    tolerance, seed = as_tolerance(tol), as_count(seed, "seed", least=0)
    constants = {} if parameters is None else parameters
    if not isinstance(constants, Mapping) or not all(isinstance(p, sp.Symbol) for p in constants):
        raise ProblemError("parameters must map SymPy symbols to starting values, as in {k: 1.0}")
    if features is None and points is not None:
        raise ProblemError("points needs features as well; an automatic solve chooses its own")
    require_executor(executor)
    if features is None and executor is not None:
        raise ProblemError("executor needs features; to share automatic solves out, use sweep")
    if features is not None and time_limit is None:
        time_limit = sys.float_info.max
    with Budget(time_limit, memory_limit, progress) as budget:
        system = System(Model(problem, constants))
        guesses = checked_guesses(system.model, guess, constants)
        if features is not None:
            explicit = Explicit(system, points, guesses, seed, budget)
            explicit.executor = executor
            return explicit.solution(features, tol)
        task = (Inverse if system.model.has_data else Task)(system, budget)
        return solve_automatically(task, guesses, tolerance, seed)
