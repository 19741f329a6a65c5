"""A problem factored once, and then solved for any sources and boundary or initial data."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, overload

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from fenpde.arrays import Numbers, as_count
from fenpde.attempt.outcome import Outcome
from fenpde.attempt.task import Task
from fenpde.budget import Budget, Exhausted
from fenpde.errors import ProblemError
from fenpde.numeric import Program
from fenpde.problem.callables import call_on_arrays
from fenpde.problem.formula import Formula, Scope
from fenpde.problem.model import Model
from fenpde.problem.nodes import Nodes
from fenpde.problem.operators import as_expression
from fenpde.problem.statement import Problem
from fenpde.rows.collocation import System
from fenpde.rows.sites import Sites
from fenpde.search.automatic import new_search, shortfall
from fenpde.search.opening import first_space
from fenpde.solution import Solution
from fenpde.solvers.solve import as_tolerance
from fenpde.survey.starts import starts

_BATCH = 192  # inputs at a time, which bounds the temporaries


def _is_batch(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)


class _Values(Mapping[Any, Numbers]):
    """The inputs at some sites, computed only if an equation asks for them."""

    def __init__(self, model: Model, cases: Sequence[Mapping[Any, Any]], sites: Sites) -> None:
        self._model, self._cases, self._points = model, cases, sites.points
        self._names = {dummy: name for name, dummy in model.scope.inputs.items()}
        self._known: dict[Any, Numbers] = {}

    def __len__(self) -> int:
        return len(self._names)

    def __iter__(self) -> Any:
        return iter(self._names)

    def __getitem__(self, dummy: Any) -> Numbers:
        if dummy not in self._known:
            name, count = self._names[dummy], len(self._points)
            columns = dict(zip(self._model.coordinates, self._points.T, strict=True))
            arguments = [columns[symbol] for symbol in name.args]
            values = np.array(
                [
                    given(columns, count)[0]
                    if isinstance(given, Program)
                    else call_on_arrays(given, str(name.func), *arguments)
                    for given in (case[name] for case in self._cases)
                ]
            )
            if np.iscomplexobj(values) and not self._model.is_complex:
                raise ProblemError(
                    f"{name} is complex but the problem is real; solve for each part"
                )
            self._known[dummy] = values
        return self._known[dummy]


class Operator:
    """`op({g: f})` solves with `f` for `g`. A list of inputs gives a list of solutions."""

    def __init__(
        self,
        problem: Problem,
        inputs: Sequence[Any],
        tol: float,
        seed: int,
        limits: tuple[Any, ...],
    ) -> None:
        self._arguments = problem, inputs, tol, seed, limits
        self.inputs, self.tol, self._limits = tuple(inputs), tol, limits
        model = self._model = Model(problem, inputs=inputs)
        for name, dummy in model.scope.inputs.items():
            if not any(s.formula.expression.has(dummy) for s in model.statements):
                raise ProblemError(f"the input {name} appears in no equation")
        for statement in model.statements:
            in_coefficient = any(
                d.has(*model.scope.inputs.values()) for d in statement.formula.derivatives
            )
            if in_coefficient or not statement.formula.linear or statement.is_data:
                raise ProblemError(
                    f"{statement.label} must be linear, with inputs only as sources or data, "
                    "for one factorisation to serve; otherwise use sweep"
                )
        self._task = Task(System(model), Budget(*limits))
        self._search = new_search(self._task, seed)
        self._search.aim_at(tol)
        self._space = first_space(self._search.planner)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Operator, self._arguments

    def __repr__(self) -> str:
        inputs, unknowns = (
            ", ".join(map(str, own)) for own in (self.inputs, self._model.functions)
        )
        return f"<Operator from {inputs} to {unknowns}>"

    def _compiled(self, case: Any) -> dict[Any, Any]:
        if not isinstance(case, Mapping) or set(case) != set(self.inputs):
            raise ProblemError(
                f"give a mapping with a value for each of {self.inputs}, and no other"
            )
        compiled = {}
        for name, given in case.items():
            if isinstance(given, sp.Expr) or not (callable(given) and name.args):
                formula = Formula(
                    as_expression(given, f"the input {name}, unless it is a callable,"),
                    Scope(name.args, {}),
                )
                if formula.nodes.of(sp.DiracDelta):
                    raise ProblemError(
                        f"the input {name} cannot hold a DiracDelta; put that in the problem"
                    )
                self._note_breaks(formula.nodes)
                given = Program([formula.expression])
            compiled[name] = given
        return compiled

    def _note_breaks(self, nodes: Nodes) -> None:
        """Starts afresh, with patches that break there, if an input jumps at a new place."""
        with self._lock:
            if self._search.survey.add_breaks(nodes):
                self._space = first_space(self._search.planner)

    @overload
    def __call__(self, inputs: Mapping[Any, Any]) -> Any: ...
    @overload
    def __call__(self, inputs: Sequence[Mapping[Any, Any]]) -> list[Solution]: ...

    def __call__(self, inputs: Any) -> Any:
        """Each input is a callable of its arguments, a SymPy expression or a number."""
        if isinstance(inputs, Mapping):
            lengths = {len(v) for v in inputs.values() if _is_batch(v)}
            if not lengths:
                return self([inputs])[0]
            if len(lengths) > 1:
                raise ProblemError("the lists of inputs must have the same length")
            inputs = [
                {k: v[i] if _is_batch(v) else v for k, v in inputs.items()}
                for i in range(lengths.pop())
            ]
        if not isinstance(inputs, Iterable):
            inputs = [inputs]  # and is refused below
        cases = [self._compiled(case) for case in inputs]
        with self._lock, Budget(*self._limits) as self._task.budget:
            return [
                s
                for first in range(0, len(cases), _BATCH)
                for s in self._solve(cases[first : first + _BATCH])
            ]

    def _solve(self, cases: Sequence[Mapping[Any, Any]]) -> list[Solution]:
        task, search = self._task, self._search

        def inputs(sites: Sites) -> Mapping[Any, Numbers]:
            return sites.cache.setdefault(inputs, _Values(self._model, cases, sites))  # type: ignore[no-any-return]

        task.inputs, task.functions, search.solves = inputs, len(cases), 0
        try:
            current = search.run(self._space, next(starts(task.system, {})), self.tol)
        except Exhausted as reason:
            best = search.best and Outcome.of(search.best).solutions(task, search.solves)
            result = best[0] if best and len(best) == 1 else best
            raise shortfall(
                reason, self.tol, result, search.best.estimate if search.best else None
            ) from None
        self._space, task.must_be_unique = current.fresh.space, False  # that is now settled
        return Outcome.of(current).solutions(task, search.solves)


def operator(
    problem: Problem,
    inputs: Sequence[Any],
    *,
    tol: float | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    memory_limit: float | None = None,
    progress: bool | None = None,
) -> Operator:
    """The map from `inputs`, functions such as g(x, y) or symbols, to a linear problem's solution.

    Calls reuse the factorisation, and refine it when an input needs more, so `tol` holds for each.
    The other arguments are those of `solve`, and the limits apply to each call.
    """
    names = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    if not names or not all(isinstance(name, AppliedUndef | sp.Symbol) for name in names):
        raise ProblemError("inputs must list functions such as Function('g')(x, y), or symbols")
    return Operator(
        problem,
        names,
        as_tolerance(tol),
        as_count(seed, "seed", 0),
        (time_limit, memory_limit, progress),
    )
