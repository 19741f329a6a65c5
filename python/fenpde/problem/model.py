"""A Problem, checked and compiled: its unknowns, their domains, and real scalar equations."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from fenpde.arrays import Integers
from fenpde.errors import ProblemError
from fenpde.geometry import Solid
from fenpde.numeric import Program
from fenpde.problem.callables import Called
from fenpde.problem.formula import Formula, Scope
from fenpde.problem.nodes import Nodes
from fenpde.problem.operators import normal
from fenpde.problem.placed import Placed
from fenpde.problem.statement import Part, Problem, describe, residual_of


@dataclass(frozen=True, eq=False)
class Layout:
    """The real components that share a domain and arguments, and so share patches."""

    domain: Placed
    axes: tuple[int, ...]
    components: tuple[int, ...]

    @property
    def is_full(self) -> bool:
        """False for a parameter, or a function of only some coordinates."""
        return len(self.axes) == len(self.domain.coordinates)


@dataclass(frozen=True, eq=False)
class Statement:
    """One of the user's equations."""

    formula: Formula
    place: Placed
    part: Part
    equation: Any
    residual: Any

    @functools.cached_property
    def label(self) -> str:
        return repr(self.alone)

    @property
    def alone(self) -> Part:
        """The part, without its other equations."""
        return Part(self.part.region, (self.equation,), self.part.values)

    @property
    def is_interior(self) -> bool:
        return isinstance(self.part.region, Solid)

    @property
    def is_data(self) -> bool:
        return self.part.values is not None


class Model:
    def __init__(
        self,
        problem: Problem,
        parameters: Iterable[Any] = (),
        inputs: Iterable[Any] = (),
        force_complex: bool = False,
        typical: Mapping[Any, float] | None = None,
    ) -> None:
        """`typical` gives values of `inputs` at which to examine the coefficients."""
        if not isinstance(problem, Problem):
            raise ProblemError(f"expected a Problem(on(region, equation), ...), not {problem!r}")
        stated = [(part, equation) for part in problem.parts for equation in part.equations]
        given = {name: sp.Dummy(f"input_{index}") for index, name in enumerate(inputs)}
        self.typical_inputs = {d: (typical or {}).get(name, 0.37) for name, d in given.items()}
        self.parameters = tuple(parameters)
        nodes = [Nodes(equation) for _, equation in stated]
        self.functions = _unknown_functions(stated, nodes, given)
        self.coordinates = _coordinates(problem, self.functions)
        self.is_complex = force_complex or any(map(_is_complex, (p for p, _ in stated), nodes))
        components: dict[Any, tuple[int, ...]] = {}
        self.size = 0
        for unknown in (*self.functions, *self.parameters):
            count = 2 if self.is_complex and not unknown.is_real else 1
            components[unknown] = tuple(range(self.size, self.size + count))
            self.size += count
        self.scope = Scope(self.coordinates, components, given)
        places = {id(p.region): Placed(p.region, self.coordinates) for p in problem.parts}
        self.statements = [self._compile(p, places[id(p.region)], e) for p, e in stated]
        self.interior = [statement for statement in self.statements if statement.is_interior]
        self.layouts = self._layouts()
        self.linear = all(statement.formula.linear for statement in self.statements)
        self.has_data = any(statement.is_data for statement in self.statements)
        self.lower = np.min([layout.domain.lower for layout in self.layouts], axis=0)
        self.upper = np.max([layout.domain.upper for layout in self.layouts], axis=0)

    def _compile(self, part: Part, place: Placed, equation: Any) -> Statement:
        expression = residual = residual_of(equation)
        solid = part.region.solid
        if solid is not None and solid.time in self.coordinates:
            axis = self.coordinates.index(solid.time)
            if place.lower[axis] < place.upper[axis]:
                expression = expression.xreplace({normal(solid.time): sp.S.Zero})
        try:
            if Nodes(expression).include(sp.nan, sp.zoo, sp.oo, -sp.oo):
                raise ProblemError("it contains NaN or infinity; check its constants")
            formula = Formula(expression, self.scope)
            if not formula.slots:
                raise ProblemError("it contains no unknown; write one as Function('u')(x)")
            if formula.needs_normals and (solid is None or isinstance(part.region, Solid)):
                raise ProblemError("only a boundary has a normal; use a derivative here instead")
            absent = {*self.coordinates} - {*part.region.coordinates}
            if lacking := absent and absent & expression.free_symbols:
                raise ProblemError(
                    f"the region does not say where {min(map(str, lacking))} is; "
                    "add that coordinate, or multiply the region by a Time"
                )
        except ProblemError as error:
            raise ProblemError(f"in {describe(equation)} on {part.region!r}: {error}") from None
        return Statement(formula, place, part, equation, residual)

    def _layouts(self) -> list[Layout]:
        groups: dict[tuple[Solid, tuple[int, ...]], list[int]] = {}
        for unknown, components in self.scope.components.items():
            users = [
                statement
                for statement in (self.interior if unknown.args else self.statements)
                if any(slot.component in components for slot in statement.formula.slots)
            ]
            if not users or not self.interior:
                raise ProblemError(
                    f"{unknown} appears in no equation on a domain; add one with on(domain, ...)"
                )
            solids = [s.place.solid for s in (users if unknown.args else self.interior[:1])]
            axes = tuple(sorted(self.coordinates.index(c) for c in unknown.args))
            groups.setdefault((_union(solids), axes), []).extend(components)
        # An equation's own place, if there is one, so that the two share their points.
        places = {id(s.place.region): s.place for s in self.interior}
        return [
            Layout(
                places.get(id(solid)) or Placed(solid, self.coordinates), axes, tuple(components)
            )
            for (solid, axes), components in groups.items()
        ]

    @functools.cached_property
    def layout_of(self) -> dict[int, int]:
        return {c: index for index, layout in enumerate(self.layouts) for c in layout.components}

    @functools.cached_property
    def orders(self) -> Integers:
        """The highest derivative of each component along each axis, inside the domain."""
        orders = np.zeros((self.size, len(self.coordinates)), dtype=np.int64)
        for statement in self.interior:
            for slot in statement.formula.slots:
                orders[slot.component] = np.maximum(orders[slot.component], slot.orders.max(axis=0))
        return orders

    def name_of(self, component: int) -> str:
        return next(str(u) for u, own in self.scope.components.items() if component in own)


def _unknown_functions(
    stated: list[tuple[Part, Any]], nodes: list[Nodes], given: Mapping[Any, Any]
) -> tuple[Any, ...]:
    found: dict[Any, Any] = {}
    for (part, equation), own in zip(stated, nodes, strict=True):
        for u in sorted({*own.of(AppliedUndef)} - set(given), key=lambda u: u.name):
            plain = all(a.is_Symbol for a in u.args) and len(set(u.args)) == len(u.args)
            if not plain or found.setdefault(u.name, u) != u:
                raise ProblemError(
                    f"in {describe(equation)} on {part.region!r}: {u} must take the same "
                    "coordinates everywhere. For its value at a place, put the equation on that "
                    "region, as in on(box.face(x, 0), Eq(u, 1))"
                )
    if not found:
        raise ProblemError("the problem has no unknown; write one as u = Function('u')(x)")
    return tuple(found.values())


def _coordinates(problem: Problem, functions: Sequence[Any]) -> tuple[Any, ...]:
    widest = max(functions, key=lambda u: len(u.args))
    for owner, used in [(u, u.args) for u in functions] + [
        (part.region, part.region.coordinates) for part in problem.parts
    ]:
        if not {*used} <= {*widest.args}:
            raise ProblemError(
                f"{owner!r} has the coordinates {used}, but the unknown {widest} does not take "
                "them all; use the same symbols for the unknowns and the regions"
            )
    return tuple(widest.args)


def _is_complex(part: Part, nodes: Nodes) -> bool:
    has_complex_data = part.values is not None and np.iscomplexobj(part.values)
    if has_complex_data or nodes.include(sp.I) or nodes.of(sp.hankel1, sp.hankel2):
        return True
    region = part.region
    calls = [
        call
        for call in nodes.of(Called)
        if call.free_symbols <= {*region.coordinates} and not call.has(AppliedUndef, normal)
    ]
    if not calls:
        return False
    points = Placed(region, region.coordinates).even_sample(16).points
    values = Program(calls)(dict(zip(region.coordinates, points.T, strict=True)), len(points))
    return bool(np.iscomplexobj(values))


def _union(solids: list[Solid]) -> Solid:
    widest = max(len(solid.coordinates) for solid in solids)
    distinct = dict.fromkeys(solid for solid in solids if len(solid.coordinates) == widest)
    return functools.reduce(operator.or_, distinct)
