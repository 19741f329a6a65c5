"""Solves one problem at many values of its constants."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np
import sympy as sp

from fenpde.algebra.merging import require_executor, run_all
from fenpde.arrays import as_numbers
from fenpde.errors import Error, ProblemError
from fenpde.problem.operators import as_expression
from fenpde.problem.statement import Problem, residual_of
from fenpde.solution import Solution
from fenpde.solvers.solve import solve


def _solve_at(
    problem: Problem, options: Mapping[str, Any], constants: Mapping[Any, Any]
) -> Solution:
    parts = [
        dataclasses.replace(
            part, equations=tuple(residual_of(e).xreplace(constants) for e in part.equations)
        )
        for part in problem.parts
    ]
    try:
        return solve(Problem(*parts), **options)
    except Error as error:
        where = ", ".join(f"{symbol} = {sp.N(value, 8)}" for symbol, value in constants.items())
        error.args = (f"at {where}: {error}",)
        raise


def sweep(
    problem: Problem, values: Mapping[Any, Any], *, executor: Executor | None = None, **options: Any
) -> list[Solution]:
    """A solution for each entry of the equally long lists in `values`, such as {k: [1, 2, 4]}.

    Each solve starts from the features and the values of the one before. On an `executor` the
    solves are independent. The other options are those of `solve`.
    """
    require_executor(executor)
    if not isinstance(problem, Problem):
        raise ProblemError(f"expected a Problem(on(region, equation), ...), not {problem!r}")
    if not isinstance(values, Mapping) or not values:
        raise ProblemError("values must map SymPy symbols to lists of numbers, as in {k: [1, 2]}")
    used = {s for part in problem.parts for e in part.equations for s in e.free_symbols}
    for symbol in values.keys() - (
        used - {c for part in problem.parts for c in part.region.coordinates}
    ):
        raise ProblemError(f"{symbol!r} is not a constant in the problem's equations")
    lists = [
        np.atleast_1d(as_numbers(v, f"the values of {symbol}")) for symbol, v in values.items()
    ]
    if len({array.shape for array in lists}) > 1 or lists[0].ndim > 1:
        raise ProblemError("the lists of values must be flat and of one length")
    cases = [
        {symbol: as_expression(value, "a value") for symbol, value in zip(values, row, strict=True)}
        for row in zip(*lists, strict=True)
    ]
    if executor:
        return run_all(executor, functools.partial(_solve_at, problem, options), cases)
    solutions: list[Solution] = []
    for case in cases:
        start = {"guess": solutions[-1]} if solutions else {}
        try:
            solutions.append(_solve_at(problem, {**options, **start}, case))
        except Error as error:
            error.completed = solutions
            raise
    return solutions
