"""Tries a network at several scales ρ, and keeps the best."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np

from fenpde.algebra.merging import require_executor, run_all
from fenpde.arrays import Floats, as_count, as_floats
from fenpde.budget import Budget
from fenpde.errors import AccuracyError, ProblemError
from fenpde.features.network import Features
from fenpde.problem.model import Model
from fenpde.problem.statement import Problem
from fenpde.rows.collocation import System
from fenpde.rows.points import Grid, Random
from fenpde.solution import Solution
from fenpde.solution.exact import errors
from fenpde.solvers.explicit import Explicit
from fenpde.survey.starts import checked_guesses

_SEARCH_SOLVES = 12


@dataclass(frozen=True)
class Scan:
    """The features that were tried, in order of ρ, each with its `score`, and the best of them."""

    features: tuple[Features, ...]
    # The maximum error if the exact solution was given, otherwise the error estimate.
    score: Floats
    best: Solution

    @property
    def rho(self) -> Floats:
        return np.array([features.rho for features in self.features])

    @property
    def best_features(self) -> Features:
        return self.features[int(np.argmin(self.score))]

    @property
    def best_rho(self) -> Any:
        return self.best_features.rho

    def __repr__(self) -> str:
        best = f"best score {self.score.min():.1e} at {self.best_features}"
        return f"<Scan of {len(self.score)} solves: {best}>"

    def plot(self, ax: Any = None) -> Any:
        """Draws the score against ρ, and returns the Matplotlib axes."""
        from fenpde.plots.scan import plot_scan

        best = self.best_features
        return plot_scan(self.rho, self.score, f"{best.activation}, M = {best.count}", ax)


class _Trial:
    """Solves and scores. It compiles the problem once in each process that it is sent to."""

    def __init__(
        self, problem: Problem, points: Grid | Random | None, exact: Any, guess: Any, seed: int
    ) -> None:
        self._arguments = problem, points, exact, guess, seed

    def __reduce__(self) -> tuple[Any, ...]:
        return _Trial, self._arguments

    @functools.cached_property
    def task(self) -> Explicit:
        problem, points, _, guess, seed = self._arguments
        system = System(Model(problem))
        return Explicit(
            system, points, checked_guesses(system.model, guess, {}), seed, Budget.unlimited()
        )

    def __call__(self, features: Features) -> tuple[float, Solution | None]:
        exact = self._arguments[2]
        try:
            solution = self.task.solution(features, None)
        except AccuracyError:
            return math.inf, None
        score = solution.error_estimate if exact is None else errors(solution, exact).maximum
        return score, solution


class _Record:
    """Runs trials and keeps their scores, but only the best one's solution."""

    def __init__(
        self, trial: _Trial, features: Features, executor: Executor | None, bar: Any
    ) -> None:
        self._trial, self._executor, self._bar = trial, executor, bar
        self._tried: list[tuple[Features, float]] = []
        self.best_features, self._least = features, math.inf
        self._best: Solution | None = None

    def scores(self, base: Features, name: str, values: Sequence[Any]) -> list[float]:
        """The scores of `base` with the parameter `name` at each of `values`."""
        trial, batch = self._trial, [_varied(base, name, value) for value in values]
        results = run_all(self._executor, trial, batch) if self._executor else map(trial, batch)
        scores = []
        for features, (score, solution) in zip(batch, results, strict=True):
            self._tried.append((features, score))
            if score < self._least:
                self.best_features, self._least, self._best = features, score, solution
            self._bar.update()
            scores.append(score)
        return scores

    def result(self) -> Scan:
        if self._best is None:
            raise AccuracyError("the iteration found no solution at any rho; pass a guess near one")
        tried = sorted(self._tried, key=lambda pair: float(np.mean(pair[0].rho or 0.0)))
        features, scores = zip(*tried, strict=True)
        return Scan(features, np.array(scores), self._best)


def _search(scores: Callable[[Sequence[float]], Iterable[float]], start: float) -> None:
    """Brackets the least score by doubling, and then halves the gaps on either side of it."""
    tried: dict[float, float] = {}
    batch = [start / 4, start / 2, start, 2 * start, 4 * start]
    while batch:
        tried.update(zip(batch, scores(batch), strict=True))
        values = sorted(tried)
        index = min(range(len(values)), key=lambda i: tried[values[i]])
        best = values[index]
        if index in (0, len(values) - 1) and len(tried) < 2 * _SEARCH_SOLVES:
            batch = [2 * best if index else best / 2]
        else:
            sides = sorted(
                values[max(index - 1, 0) : index + 2], key=lambda v: -abs(math.log(v / best))
            )
            left = max(_SEARCH_SOLVES - len(tried), 0)
            batch = [math.sqrt(best * side) for side in sides[:-1]][:left]


def _likely_rho(model: Model, features: Features) -> float:
    """Where the features begin to be independent in double precision."""
    per_axis = float(features.count ** (1 / len(model.lower)))
    if len(model.lower) > 3:
        per_axis /= len(model.lower) ** 1.5 / 2
    if not features.is_fourier:
        return per_axis / 20
    return 0.3 * per_axis / math.exp(np.log((model.upper - model.lower) / 2).mean())


def scan(
    problem: Problem,
    features: Features,
    *,
    rho: Any = None,
    points: Grid | Random | None = None,
    exact: Any = None,
    shape: Mapping[str, Any] | None = None,
    guess: Mapping[Any, Any] | Solution | None = None,
    seed: int = 0,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Scan:
    """Solves with `features` at each ρ in `rho`, or searches for the best in about a dozen solves.

    The score is the error estimate, from residuals at fresh points. Given `exact` (an expression
    or a callable, or one for each unknown), it is the maximum error. `shape` names parameters of
    the activation to tune after ρ, each with its list of values or None. The solves run on
    `executor` if there is one.
    """
    if not isinstance(features, Features):
        raise ProblemError(f"features must be Features(activation, count), not {features!r}")
    if not isinstance(shape or {}, Mapping):
        raise ProblemError("shape must map parameter names to values or None, as in {'a': None}")
    require_executor(executor)
    trial = _Trial(problem, points, exact, guess, as_count(seed, "seed", least=0))
    lists = {name: _listed(values, name) for name, values in {"rho": rho, **(shape or {})}.items()}
    for name, values in lists.items():  # so that a bad value is refused before any solve
        for value in values or [1.0]:
            _varied(features, name, value)
    model = trial.task.system.model
    total = sum(len(values) if values else _SEARCH_SOLVES for values in lists.values())
    with _progress_bar(total, progress) as bar:
        record = _Record(trial, features, executor, bar)
        for name, values in lists.items():
            scores = functools.partial(record.scores, record.best_features, name)
            if values:
                scores(values)
            else:
                _search(scores, features.shape.get(name) or _likely_rho(model, features))
    return record.result()


def _progress_bar(total: int, progress: bool | None) -> Any:
    from tqdm.auto import tqdm

    disable = None if progress is None else not progress
    return tqdm(total=total, desc="scan", leave=False, delay=0 if progress else 2, disable=disable)


def _listed(values: Any, name: str) -> list[Any] | None:
    if values is None:
        return None
    array = np.atleast_1d(as_floats(values, name))
    if not array.size:
        raise ProblemError(f"{name} is empty; give some values, or None to search")
    return list(array.tolist())


def _varied(features: Features, name: str, value: Any) -> Features:
    if name == "rho":
        return dataclasses.replace(features, rho=value)
    return dataclasses.replace(features, shape={**features.shape, name: value})
