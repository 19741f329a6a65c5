"""An expression in a solution's unknowns, as a function of the coordinates."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fenpde.arrays import Floats, Mask, Numbers, as_floats
from fenpde.errors import ProblemError
from fenpde.problem.formula import Formula
from fenpde.problem.operators import as_expression
from fenpde.problem.placed import Placed
from fenpde.resources import require_memory

if TYPE_CHECKING:
    from fenpde.solution.solution import Solution

# How far outside a domain, relative to its size, a point still counts as on its boundary.
# Boundary points that passed through float32 are this far off.
_SLACK = 2e-7
_CHUNK = 1 << 15  # points at a time, so that temporaries stay small


class View:
    def __init__(self, solution: Solution, expression: Any) -> None:
        self.solution = solution
        self.expression = as_expression(expression, "an index of a Solution")
        scope = solution.scope
        self.formula = Formula(self.expression, scope)
        used = [u for u in scope.components if self.expression.has(u)]
        widest = max(used or solution.unknowns, key=lambda u: len(u.args))
        needed = self.expression.free_symbols & {*scope.coordinates}
        # The coordinates that a call takes, in order.
        self.arguments = tuple(
            widest.args if widest.args and needed <= {*widest.args} else scope.coordinates
        )
        layouts = {
            solution.expansion.space.homes[scope.components[u][0]][0] for u in used if u.args
        }
        self.domains = [
            Placed(solution.domains[index], scope.coordinates) for index in sorted(layouts or {0})
        ]

    def __repr__(self) -> str:
        return f"<{self.expression} as a function of {', '.join(map(str, self.arguments))}>"

    def at(self, points: Floats, normals: Floats | None = None) -> Numbers:
        """The values at points with a column for each of the problem's coordinates, unchecked."""
        if self.formula.needs_normals and normals is None:
            raise ProblemError(
                f"{self.expression} needs a normal, which only a boundary has; "
                "use it in integral(expression, boundary), or write the derivative out"
            )
        expansion = self.solution.expansion
        jets = [expansion.values(s.component, points, s.orders)[:, 0] for s in self.formula.slots]
        values = self.formula.value(
            points, normals, np.concatenate([np.empty((0, len(points))), *jets]), {}
        )
        return values if np.iscomplexobj(values) else values.astype(np.float64, copy=False)

    def extended(self, columns: Mapping[Any, Floats]) -> Numbers:
        """The values at the nearest points of the bounding box, given an array for each argument."""
        return self.at(self._wrapped_and_clipped(columns)[0])

    def _wrapped_and_clipped(self, columns: Mapping[Any, Floats]) -> tuple[Floats, Mask]:
        coordinates = self.solution.scope.coordinates
        if missing := [c for c in self.arguments if c not in columns]:
            raise ProblemError(
                f"{self.expression} depends on {missing[0]}, which has no value here"
            )
        count = len(columns[self.arguments[0]])
        points, inside = np.empty((count, len(coordinates))), np.ones(count, dtype=bool)
        lower = np.max([domain.lower for domain in self.domains], axis=0)
        upper = np.min([domain.upper for domain in self.domains], axis=0)
        size = np.max([domain.upper - domain.lower for domain in self.domains], axis=0)
        for axis, symbol in enumerate(coordinates):
            values = columns[symbol] if symbol in self.arguments else np.full(count, lower[axis])
            if symbol in self.domains[0].solid.periodic:
                outside = (values < lower[axis]) | (values > upper[axis])
                values = np.where(
                    outside, lower[axis] + (values - lower[axis]) % size[axis], values
                )
            points[:, axis] = np.clip(values, lower[axis], upper[axis])
            inside &= np.abs(points[:, axis] - values) <= _SLACK * size[axis] + 4 * np.spacing(
                np.abs(values)
            )
        return points, inside

    def __call__(self, *arguments: Any) -> Any:
        """The values at the given coordinates, which broadcast. NaN outside the domain."""
        names = ", ".join(map(str, self.arguments))
        if len(arguments) != len(self.arguments):
            raise ProblemError(
                f"{self.expression} takes one number or array for each of {names}, "
                f"but got {len(arguments)}"
            )
        given = [
            as_floats(a, str(c), copy=False) for a, c in zip(arguments, self.arguments, strict=True)
        ]
        try:
            arrays = np.broadcast_arrays(*given)
        except ValueError:
            shapes = ", ".join(str(array.shape) for array in given)
            raise ProblemError(
                f"the shapes {shapes} of {names} do not broadcast together"
            ) from None
        require_memory(8.0 * arrays[0].size, "the result", "evaluate fewer points at a time")
        result: Numbers = np.full(arrays[0].size, np.nan)
        for first in range(0, len(result), _CHUNK):
            chunk = slice(first, first + _CHUNK)
            columns = {
                c: array.flat[chunk] for c, array in zip(self.arguments, arrays, strict=True)
            }
            points, inside = self._wrapped_and_clipped(columns)
            for domain in self.domains:
                if not domain.solid.is_box and len(self.arguments) == points.shape[1]:
                    inside &= domain.contains(points, _SLACK)
            values = self.at(points if inside.all() else points[inside])
            result = result.astype(np.result_type(result, values), copy=False)
            result[chunk][inside] = values
        return result.reshape(arrays[0].shape)[()]
