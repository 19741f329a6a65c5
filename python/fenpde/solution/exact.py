"""Comparison with a known answer."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fenpde.arrays import Floats, Numbers, as_floats
from fenpde.errors import ProblemError
from fenpde.numeric import Program
from fenpde.problem.callables import function
from fenpde.problem.operators import as_expression
from fenpde.problem.placed import Placed
from fenpde.solution.solution import Solution


@dataclass(frozen=True)
class Exact:
    """A SymPy `expression` in `coordinates`, which is called as a Solution is."""

    expression: Any
    coordinates: tuple[Any, ...]

    @functools.cached_property
    def _program(self) -> Program:
        return Program([self.expression])

    def __call__(self, *arguments: Any) -> Any:
        if len(arguments) != len(self.coordinates):
            raise ProblemError(
                f"the exact solution takes one argument for each of {self.coordinates}"
            )
        arrays = np.broadcast_arrays(*[as_floats(a, "a coordinate") for a in arguments])
        (values,) = self._program(dict(zip(self.coordinates, arrays, strict=True)), arrays[0].shape)
        return values[()]


class Errors(NamedTuple):
    maximum: float
    relative_l2: float
    relative_maximum: float


@functools.lru_cache(maxsize=4)
def _test_points(solid: Any) -> Floats:
    place = Placed(solid, solid.coordinates)
    walls = Placed(solid.walls, solid.coordinates).even_sample(max(400 // solid.dimension, 8))
    return np.concatenate([place.even_sample(10_000).points, walls.points])


def errors(solution: Solution, exact: Any) -> Errors:
    """The worst errors over the unknowns. `exact` is an expression or callable, or one for each."""
    answers = exact if isinstance(exact, Mapping) else {solution.only().expression: exact}
    found = []
    for unknown, answer in answers.items():
        view = solution[unknown]
        if callable(answer) and not getattr(answer, "is_Symbol", False):
            answer = function(answer, *view.arguments)
        points = view.domains[0].widen(_test_points(view.domains[0].solid))
        truth: Numbers = solution[as_expression(answer, "exact")].at(points)
        difference, size = np.abs(view.at(points) - truth), np.abs(truth)
        relative_l2 = np.sqrt((difference**2).sum() / ((size**2).sum() or 1.0))
        found.append((difference.max(), relative_l2, difference.max() / (size.max() or 1.0)))
    return Errors(*np.max(found, axis=0).tolist())
