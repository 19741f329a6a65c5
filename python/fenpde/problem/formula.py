"""An expression in the unknowns, as a function of their derivatives' values."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from fenpde._native import core
from fenpde.arrays import Floats, Integers, Numbers
from fenpde.errors import ProblemError
from fenpde.numeric import Program
from fenpde.problem.nodes import Nodes
from fenpde.problem.operators import normal

_PLAIN = (sp.Add, sp.Mul, sp.exp, sp.log, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.tanh)


class Slot(NamedTuple):
    """The derivatives of one real component that an equation uses, a row of `orders` each."""

    component: int
    orders: Integers
    side: int = 0  # 1 for the far side of a join


@dataclass(frozen=True)
class Scope:
    """The names that an expression may use."""

    coordinates: tuple[Any, ...]
    # Each unknown function or parameter, with its real component and perhaps an imaginary one.
    components: Mapping[Any, tuple[int, ...]]
    # Functions and symbols whose values arrive with each solve, and the symbols that stand in.
    inputs: Mapping[Any, Any] = field(default_factory=dict)


@functools.lru_cache(maxsize=1024)
def _stand_in(kind: str, *numbers: int) -> Any:
    """SymPy orders terms by name, so a fixed name keeps the order of sums, and so their bits."""
    return sp.Dummy("_".join([kind, *map(str, numbers)]), real=True)


def _expand_derivatives(expression: Any) -> tuple[Any, Nodes]:
    """Carries out derivatives until only those of the unknowns themselves remain."""
    nodes = Nodes(expression)
    pending = [d for d in nodes.of(sp.Derivative) if not isinstance(d.expr, AppliedUndef)]
    if not pending:
        return expression, nodes
    # SymPy differentiates Abs and sign only in real variables.
    real = {s: sp.Dummy(s.name, real=True) for d in pending for s in d.variables}
    restore = {dummy: s for s, dummy in real.items()}
    done = expression.xreplace({d: d.xreplace(real).doit().xreplace(restore) for d in pending})
    return done, Nodes(done)


class Formula:
    def __init__(self, expression: Any, scope: Scope) -> None:
        self.scope = scope
        expression, nodes = _expand_derivatives(expression)
        for term in nodes.of(sp.Integral, sp.Subs, sp.Limit):
            if term.has(AppliedUndef):
                raise ProblemError(
                    f"{term} is not local, and only derivatives at a point are supported; "
                    "for an integral, add an unknown whose derivative is the integrand"
                )
        self._normals = {
            n: _stand_in("normal", scope.coordinates.index(n.args[0]))
            for n in nodes.of(normal)
            if n.args[0] in scope.coordinates
        }
        # dn differentiates in every symbol; those that are not coordinates have no normal.
        replacements = dict.fromkeys(nodes.of(normal), sp.S.Zero) | self._normals
        jets: dict[tuple[int, tuple[int, ...]], Any] = {}
        for term in nodes.of(sp.Derivative, AppliedUndef, sp.Symbol):
            if (base := term.expr if term.is_Derivative else term) in scope.components:
                order = self._order(term)
                parts = [
                    jets.setdefault((component, order), _stand_in("jet", component, *order))
                    for component in scope.components[base]
                ]
                replacements[term] = parts[0] if len(parts) == 1 else parts[0] + sp.I * parts[1]
            elif term.is_Derivative:
                raise ProblemError(f"{term} cannot be evaluated; write the derivative out")
        self.expression = expression.xreplace(replacements | dict(scope.inputs))
        self.nodes = Nodes(self.expression)
        present = self.expression.free_symbols
        self._check(present - {*jets.values(), *self._normals.values()})
        keys = sorted(key for key, symbol in jets.items() if symbol in present)
        self.keys = keys  # the component and the order of each jet
        self.jets = [jets[key] for key in keys]
        self.slots = tuple(
            Slot(component, np.array([order for c, order in keys if c == component]))
            for component in sorted({component for component, _ in keys})
        )
        self.needs_normals = not present.isdisjoint(self._normals.values())
        self._inputs = present & {*scope.inputs.values()}
        self.coordinates = [(axis, c) for axis, c in enumerate(scope.coordinates) if c in present]
        self._value = Program([self.expression])

    def _order(self, term: Any) -> tuple[int, ...]:
        counts = term.variable_count if term.is_Derivative else ()
        if not all(c in self.scope.coordinates and n.is_Integer for c, n in counts):
            raise ProblemError(f"{term} must be a whole number of derivatives in the coordinates")
        order = tuple(int(sum(n for s, n in counts if s == c)) for c in self.scope.coordinates)
        if sum(order) > core.MAX_ORDER:
            raise ProblemError(
                f"{term} has order {sum(order)}, and the limit is {core.MAX_ORDER}; "
                "introduce another unknown for one of its derivatives"
            )
        return order

    def _check(self, symbols: set[Any]) -> None:
        for foreign in self.nodes.of(AppliedUndef):
            raise ProblemError(f"{foreign} is not one of the unknowns")
        for symbol in sorted(
            symbols - {*self.scope.coordinates, *self.scope.inputs.values()}, key=str
        ):
            if str(symbol) in map(str, self.scope.coordinates):
                raise ProblemError(
                    f"the symbol {symbol} differs from the coordinate of that name in its "
                    "assumptions; use the same Symbol for both"
                )
            raise ProblemError(
                f"the symbol {symbol} has no value; substitute a number for it, "
                f"or solve for it with parameters={{{symbol}: start}}"
            )

    @functools.cached_property
    def derivatives(self) -> list[Any]:
        """The expression's derivative in each jet."""
        slopes = _gradient(self.expression, {*self.jets})
        return [slopes.get(jet, sp.S.Zero) for jet in self.jets]

    @functools.cached_property
    def linear(self) -> bool:
        return not Nodes(*self.derivatives, *self.nodes.of(sp.Rel)).include(*self.jets)

    @functools.cached_property
    def has_varying_slopes(self) -> bool:
        return Nodes(*self.derivatives).include(*self.scope.coordinates)

    @functools.cached_property
    def _slopes(self) -> Program:
        return Program(self.derivatives)

    @functools.cached_property
    def _slopes_use_inputs(self) -> bool:
        return bool(self._inputs) and Nodes(*self.derivatives).include(*self._inputs)

    def bind(
        self, points: Floats, normals: Floats | None, jets: Numbers, inputs: Mapping[Any, Any]
    ) -> dict[Any, Any]:
        """The value of each symbol in the expression."""
        # By index, since iterating over an array ends with a slow exception.
        values = {symbol: points[:, axis] for axis, symbol in self.coordinates}
        for index, symbol in enumerate(self.jets):
            values[symbol] = jets[index]
        for symbol in self._inputs if inputs else ():
            values[symbol] = inputs[symbol]
        if normals is not None:
            for component, symbol in self._normals.items():
                values[symbol] = normals[:, self.scope.coordinates.index(component.args[0])]
        return values

    def value(
        self, points: Floats, normals: Floats | None, jets: Numbers, inputs: Mapping[Any, Any]
    ) -> Numbers:
        """The expression, given `jets` of shape (jets, ..., points)."""
        return self._value.one(self.bind(points, normals, jets, inputs), jets.shape[1:])

    def slopes(
        self, points: Floats, normals: Floats | None, jets: Numbers, inputs: Mapping[Any, Any]
    ) -> Numbers:
        """The expression's derivative in each jet, in the shape of `jets`."""
        names = self.bind(points, normals, jets, inputs if self._slopes_use_inputs else {})
        return self._slopes(names, jets.shape[1:])


def _gradient(node: Any, jets: set[Any]) -> dict[Any, Any]:
    """The derivative in each jet that occurs. SymPy's diff costs far more on the common cases."""
    if not node.args:
        return {node: sp.S.One} if node in jets else {}
    if not (isinstance(node, _PLAIN) or (node.is_Pow and node.exp.is_Number)):
        return {jet: node.diff(jet) for jet in jets.intersection(Nodes(node).of(sp.Dummy))}
    terms: dict[Any, list[Any]] = {}
    for index, argument in enumerate(node.args):
        for jet, inner in _gradient(argument, jets).items():
            terms.setdefault(jet, []).append((index, inner))
    if isinstance(node, sp.Add):
        return {jet: sp.Add(*[inner for _, inner in own]) for jet, own in terms.items()}
    if isinstance(node, sp.Mul):
        return {
            jet: sp.Add(*[sp.Mul(*node.args[:i], inner, *node.args[i + 1 :]) for i, inner in own])
            for jet, own in terms.items()
        }
    if not terms:
        return {}
    outer = node.exp * node.base ** (node.exp - 1) if node.is_Pow else node.fdiff()
    return {jet: outer * inner for jet, ((_, inner),) in terms.items()}
