"""An expression in a solution's unknowns, as a function of the coordinates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fenpde.arrays import Floats, Mask, Numbers, as_floats
from fenpde.errors import ProblemError
from fenpde.geometry import Solid
from fenpde.geometry.product import shadow
from fenpde.problem.formula import Formula
from fenpde.problem.operators import as_expression
from fenpde.problem.placed import Placed
from fenpde.resources import require_memory
from fenpde.solution.patches import SLACK, Patchwork

if TYPE_CHECKING:
    from fenpde.solution.solution import Solution

CHUNK = 1 << 15  # points at a time, so that temporaries stay small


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
        homes = solution.expansion.space.homes
        # The layouts of the unknown functions in the expression.
        self.layouts = sorted({homes[scope.components[u][0]][0] for u in used if u.args})
        solids = [shadow(solution.domains[index], self.arguments) for index in self.layouts or [0]]
        # The expression has values where all of these overlap.
        self.domains = [Placed(solid, scope.coordinates) for solid in dict.fromkeys(solids)]
        placed = [Placed(solid, scope.coordinates) for solid in solution.domains]
        self._patchworks = [Patchwork(solution.expansion, placed, s) for s in self.formula.slots]
        self.lower, self.upper, self._size = self._extent()

    def _extent(self) -> Floats:
        """The box in which the domains overlap, and the largest one's size, along each axis."""
        coordinates, extents = self.solution.scope.coordinates, []
        for symbol in coordinates:
            ranges = _ranges([domain.solid for domain in self.domains], symbol)
            ranges = ranges or _ranges(self.solution.domains, symbol)[:1] or [(0.0, 0.0)]
            lows, highs = np.transpose(ranges)
            extents.append((lows.max(), highs.min(), (highs - lows).max()))
        return np.array(extents).T

    def __repr__(self) -> str:
        return f"<{self.expression} as a function of {', '.join(map(str, self.arguments))}>"

    def jets(self, points: Floats) -> Floats:
        """The derivatives of the unknowns that the formula takes, a row each."""
        rows = [patchwork.values(points) for patchwork in self._patchworks]
        return np.concatenate([np.empty((0, len(points))), *rows])

    def at(
        self, points: Floats, normals: Floats | None = None, jets: Floats | None = None
    ) -> Numbers:
        """The values at points with a column for each of the problem's coordinates, unchecked."""
        if self.formula.needs_normals and normals is None:
            raise ProblemError(
                f"{self.expression} needs a normal, which only a boundary has; "
                "use it in integral(expression, boundary), or write the derivative out"
            )
        values = self.formula.value(
            points, normals, self.jets(points) if jets is None else jets, {}
        )
        return values if np.iscomplexobj(values) else values.astype(np.float64, copy=False)

    def extended(self, columns: Mapping[Any, Floats]) -> Numbers:
        """The values at the nearest points of the bounding box, given each argument's array."""
        return self.at(self._wrapped_and_clipped(columns)[0])

    def _wrapped_and_clipped(self, columns: Mapping[Any, Floats]) -> tuple[Floats, Mask]:
        coordinates = self.solution.scope.coordinates
        if missing := [c for c in self.arguments if c not in columns]:
            raise ProblemError(
                f"{self.expression} depends on {missing[0]}, which has no value here"
            )
        count = len(columns[self.arguments[0]])
        points, inside = np.empty((count, len(coordinates))), np.ones(count, dtype=bool)
        for axis, symbol in enumerate(coordinates):
            low, high, size = self.lower[axis], self.upper[axis], self._size[axis]
            values = columns[symbol] if symbol in self.arguments else np.full(count, low)
            if symbol in self.periodic:
                outside = (values < low) | (values > high)
                values = np.where(outside, low + (values - low) % size, values)
            points[:, axis] = np.clip(values, low, high)
            reach = SLACK * size + 4 * np.spacing(np.abs(values))
            inside &= (np.abs(points[:, axis] - values) <= reach) & (low - high <= reach)
        return points, inside

    @property
    def periodic(self) -> tuple[Any, ...]:
        """The coordinates along which the values repeat."""
        solids = [domain.solid for domain in self.domains]
        return tuple(
            c
            for c in self.arguments
            if {c in solid.periodic for solid in solids if c in solid.coordinates} == {True}
        )

    def located(self, columns: Mapping[Any, Floats]) -> tuple[Floats, Mask]:
        """The points that each argument's array gives, and which of them are in the domain."""
        points, inside = self._wrapped_and_clipped(columns)
        for domain in self.domains:
            if not domain.solid.is_box:
                inside &= domain.contains(points, SLACK)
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
        result: Numbers = np.empty(0)
        for first in range(0, arrays[0].size, CHUNK):
            chunk = slice(first, first + CHUNK)
            columns = {
                c: array.flat[chunk] for c, array in zip(self.arguments, arrays, strict=True)
            }
            points, inside = self.located(columns)
            values = self.at(points if inside.all() else points[inside])
            if not first:
                blank = complex(np.nan, np.nan) if np.iscomplexobj(values) else np.nan
                result = np.full(arrays[0].size, blank)
            result = result.astype(np.result_type(result, values), copy=False)
            result[chunk][inside] = values
        return result.reshape(arrays[0].shape)[()]

    def plot(
        self,
        ax: Any = None,
        *,
        at: Mapping[Any, Any] | None = None,
        resolution: int | None = None,
        **style: Any,
    ) -> Any:
        """Draws curves or colour maps, and returns the Axes, or the Figure if there are several.

        `at` fixes coordinates at a value or at each of several, as in `at={t: [0, 0.5]}`.
        `style` goes to Matplotlib's `plot` or `tripcolor`.
        """
        from fenpde.plots.fields import plot_views

        return plot_views([self], ax, at, resolution, style)


def _ranges(solids: Sequence[Solid], symbol: Any) -> list[tuple[float, float]]:
    axes = [(s, s.coordinates.index(symbol)) for s in solids if symbol in s.coordinates]
    return [(solid.lower[axis], solid.upper[axis]) for solid, axis in axes]
