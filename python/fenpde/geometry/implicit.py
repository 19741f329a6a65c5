"""Shapes given by inequalities."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from fenpde.arrays import Floats, Mask
from fenpde.errors import ProblemError
from fenpde.geometry.box import Box
from fenpde.geometry.composite import Assembled
from fenpde.geometry.condition import Condition, spans_where
from fenpde.geometry.face import Face
from fenpde.geometry.lattice import with_range
from fenpde.geometry.level import Level, Surface, surfaces
from fenpde.geometry.piece import Piece
from fenpde.geometry.region import Sample
from fenpde.geometry.seams import Silhouette
from fenpde.geometry.slicing import Breaks, side_by_side
from fenpde.geometry.traced import trace

_MOST_DIMENSIONS = 8  # the scan for walls needs a few grid lines along every axis


def _branches(expression: Any) -> list[Any]:
    """Smooth expressions, one of which vanishes wherever this one does."""
    kinks = expression.atoms(sp.Abs, sp.Max, sp.Min, sp.Piecewise)
    if kinks:
        kink = min(kinks, key=sp.default_sort_key)
        if isinstance(kink, sp.Piecewise):
            options = [value for value, _ in kink.args]
        else:
            options = [kink.args[0], -kink.args[0]] if isinstance(kink, sp.Abs) else kink.args
        return [branch for o in options for branch in _branches(expression.xreplace({kink: o}))]
    if expression.is_Mul:
        return [branch for factor in expression.args for branch in _branches(factor)]
    if expression.is_Pow and expression.exp.is_number:
        return _branches(expression.base)
    return [expression] if expression.free_symbols else []


class Implicit(Assembled):
    """The points of a box that satisfy inequalities: `Implicit(x**4 + y**4 < 1, within=box)`."""

    def __init__(self, condition: Any, within: Box) -> None:
        if not isinstance(within, Box) or within.time or within.dimension > _MOST_DIMENSIONS:
            raise ProblemError(
                f"`within` must be a Box in up to {_MOST_DIMENSIONS} dimensions, not {within!r}"
            )
        self._test = Condition(condition, within.coordinates)
        if condition.has(sp.Eq, sp.Ne):
            raise ProblemError(f"{condition} describes no solid; use inequalities such as f < 0")
        self.condition, self.within = self._key = condition, within
        relations = sorted(condition.atoms(sp.core.relational.Relational), key=sp.default_sort_key)
        branches = dict.fromkeys(b for r in relations for b in _branches(r.lhs - r.rhs))
        groups = [self._zero_set(branch) for branch in branches]
        self._surfaces = [
            piece for group in groups for piece in group if isinstance(piece, Surface)
        ]
        # Which side of a zero set is solid depends on the other inequalities, so both are offered.
        groups = [[*group, *(piece.flipped() for piece in group)] for group in groups]
        self._assemble([within.walls.pieces, *groups], (within.lower, within.upper), [within])
        self.periodic = tuple(x for x in self.coordinates if self._spans(within, x))

    def __repr__(self) -> str:
        return f"Implicit({self.condition}, within {self.within})"

    def _zero_set(self, expression: Any) -> list[Piece]:
        box = self.within
        if len(expression.free_symbols) > 1:
            level = Level(expression, box.coordinates)
            return [*(trace if box.dimension == 2 else surfaces)(level, box.lower, box.upper)]
        negative = Condition(sp.Lt(expression, 0, evaluate=False), box.coordinates)
        (axis,) = negative.axes
        return [
            Face(*with_range(box.lower, box.upper, axis, place, place), axis, 1, box.blur)
            for place in np.ravel(spans_where(negative, box.lower, box.upper, axis))
        ]

    def inside(self, points: Floats) -> Mask:
        return self.within.inside(points) & self._test(Sample(points))

    @cached_property
    def _finders(self) -> list[Breaks]:
        return [self.within.breaks, *map(Silhouette, self._surfaces)]

    def _operand_breaks(self, axis: int, fixed: dict[int, Floats], planes: list[Floats]) -> Floats:
        planes = [np.concatenate(pair) for pair in zip(planes, self.levels, strict=True)]
        found = [find(axis, fixed, planes) for find in self._finders]
        return side_by_side([self.levels[axis][None], *found])
