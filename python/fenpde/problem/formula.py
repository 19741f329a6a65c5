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
from fenpde.problem.operators import normal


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


def _stand_in(kind: str, *numbers: int) -> Any:
    """SymPy orders terms by name, so a fixed name keeps the order of sums, and so their bits."""
    return sp.Dummy("_".join([kind, *map(str, numbers)]), real=True)


def expand_derivatives(expression: Any) -> Any:
    """Carries out derivatives until only those of the unknowns themselves remain."""
    pending = [d for d in expression.atoms(sp.Derivative) if not isinstance(d.expr, AppliedUndef)]
    if not pending:
        return expression
    # SymPy differentiates Abs and sign only in real variables.
    real = {s: sp.Dummy(s.name, real=True) for d in pending for s in d.variables}
    restore = {dummy: s for s, dummy in real.items()}
    return expression.xreplace({d: d.xreplace(real).doit().xreplace(restore) for d in pending})


class Formula:
    def __init__(self, expression: Any, scope: Scope) -> None:
        self.scope = scope
        expression = expand_derivatives(expression)
        for term in expression.atoms(sp.Integral, sp.Subs, sp.Limit):
            if term.has(AppliedUndef):
                raise ProblemError(
                    f"{term} is not local, and only derivatives at a point are supported; "
                    "for an integral, add an unknown whose derivative is the integrand"
                )
        self._normals = {
            n: _stand_in("normal", scope.coordinates.index(n.args[0]))
            for n in expression.atoms(normal)
            if n.args[0] in scope.coordinates
        }
        # dn differentiates in every symbol; those that are not coordinates have no normal.
        replacements = dict.fromkeys(expression.atoms(normal), sp.S.Zero) | self._normals
        jets: dict[tuple[int, tuple[int, ...]], Any] = {}
        for term in expression.atoms(sp.Derivative, AppliedUndef, sp.Symbol):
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
        for foreign in self.expression.atoms(AppliedUndef):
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
        summands = [(term, term.free_symbols) for term in sp.Add.make_args(self.expression)]
        return [
            sp.Add(*[_derivative(term, jet) for term, symbols in summands if jet in symbols])
            for jet in self.jets
        ]

    @functools.cached_property
    def linear(self) -> bool:
        switches = self.expression.atoms(sp.core.relational.Relational)
        return all(e.free_symbols.isdisjoint(self.jets) for e in (*self.derivatives, *switches))

    @functools.cached_property
    def _slopes(self) -> Program:
        return Program(self.derivatives)

    @functools.cached_property
    def _slopes_use_inputs(self) -> bool:
        return any(slope.has(*self._inputs) for slope in self.derivatives)

    def bind(
        self, points: Floats, normals: Floats | None, jets: Numbers, inputs: Mapping[Any, Any]
    ) -> dict[Any, Any]:
        """The value of each symbol in the expression."""
        values = dict(zip(self.scope.coordinates, points.T, strict=True))
        values.update((symbol, inputs[symbol]) for symbol in self._inputs if inputs)
        values.update(zip(self.jets, jets, strict=True))
        if normals is not None:
            for component, symbol in self._normals.items():
                values[symbol] = normals[:, self.scope.coordinates.index(component.args[0])]
        return values

    def value(
        self, points: Floats, normals: Floats | None, jets: Numbers, inputs: Mapping[Any, Any]
    ) -> Numbers:
        """The expression, given `jets` of shape (jets, ..., points)."""
        return self._value(self.bind(points, normals, jets, inputs), jets.shape[1:])[0]

    def slopes(
        self, points: Floats, normals: Floats | None, jets: Numbers, inputs: Mapping[Any, Any]
    ) -> Numbers:
        """The expression's derivative in each jet, in the shape of `jets`."""
        names = self.bind(points, normals, jets, inputs if self._slopes_use_inputs else {})
        return np.array(self._slopes(names, jets.shape[1:]))


def _derivative(term: Any, jet: Any) -> Any:
    # Most terms are a coefficient times a jet, and SymPy's diff is slow to see that.
    others = list(sp.Mul.make_args(term))
    if jet in others:
        others.remove(jet)
        if not any(other.has_free(jet) for other in others):
            return sp.Mul(*others)
    return term.diff(jet)
