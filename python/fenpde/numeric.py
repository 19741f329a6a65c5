"""Evaluates SymPy expressions on arrays by walking the tree, so no user text becomes code."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import sympy as sp

from fenpde.arrays import Numbers
from fenpde.errors import ProblemError


def _folded(binary: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *values: functools.reduce(binary, values)


def _piecewise(*pairs: tuple[Any, Any]) -> Any:
    result: Any = np.nan
    for value, condition in reversed(pairs):
        result = np.where(condition, value, result)
    return result


def _power(base: Any, exponent: Any) -> Any:
    # NumPy multiplies only for squares; pow() on negative bases is far slower.
    if isinstance(exponent, float) and exponent in (3, 4, -2, -3):
        return functools.reduce(operator.mul, [base] * int(abs(exponent))) ** np.sign(exponent)
    return base**exponent


_DEFERRED = (sp.Sum, sp.Product, sp.Integral)
_OPERATIONS: dict[Any, Callable[..., Any]] = {
    sp.Add: _folded(operator.add),
    sp.Mul: _folded(operator.mul),
    sp.Pow: _power,
    sp.Max: _folded(np.maximum),
    sp.Min: _folded(np.minimum),
    sp.And: _folded(np.logical_and),
    sp.Or: _folded(np.logical_or),
    sp.Not: np.logical_not,
    sp.ITE: np.where,
    sp.Lt: np.less,
    sp.Le: np.less_equal,
    sp.Gt: np.greater,
    sp.Ge: np.greater_equal,
    sp.Eq: np.equal,
    sp.Ne: np.not_equal,
    sp.Piecewise: _piecewise,
    sp.functions.elementary.piecewise.ExprCondPair: lambda *pair: pair,
    sp.Heaviside: np.heaviside,
    # Away from its support, which the solver treats as a jump.
    sp.DiracDelta: lambda argument, *_: np.zeros_like(argument),
    sp.Abs: np.abs,
    sp.re: np.real,
    sp.im: np.imag,
    sp.conjugate: np.conj,
    **{
        getattr(sp, name): getattr(np, name)
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "log", "sign")
    },
}


@functools.lru_cache(maxsize=256)
def _special_function(head: Any, arity: int) -> Callable[..., Any]:
    """SymPy's own NumPy or SciPy translation of one of its functions."""
    advice = f"{head.__name__} has no NumPy form; wrap a callable with fenpde.function instead"
    if not (issubclass(head, sp.Function) and head.__module__.startswith("sympy.")):
        raise ProblemError(advice)
    arguments = [sp.Dummy() for _ in range(arity)]
    try:
        translated: Callable[..., Any] = sp.lambdify(arguments, head(*arguments), ["scipy"])
        with np.errstate(all="ignore"):
            translated(*[np.ones(2)] * arity)
    except (NameError, TypeError, NotImplementedError):
        raise ProblemError(advice) from None
    return translated


def _operation(node: Any) -> Callable[..., Any]:
    if hasattr(node, "on_arrays"):
        return node.on_arrays  # type: ignore[no-any-return]
    return _OPERATIONS.get(node.func) or _special_function(node.func, len(node.args))


def _constant(node: Any) -> Any:
    if isinstance(node, sp.logic.boolalg.BooleanAtom):
        return np.bool_(bool(node))
    return np.float64(float(node)) if node.is_Number else _named_constant(node)


@functools.cache
def _named_constant(node: Any) -> Any:
    value = np.complex128(complex(node))
    return value if value.imag else value.real


def recombined(node: Any) -> Any:
    """Undoes SymPy's habit of turning exp(1e4*(x - 1)) into 1e-4343*exp(1e4*x), which overflows."""
    if node.is_Mul and node.args[0].is_Float and not 1e-30 < abs(node.args[0]) < 1e30:
        factor, *others = node.args
        for index, other in enumerate(others):
            if isinstance(other, sp.exp):
                exponent = sp.Add(other.args[0], sp.log(abs(factor)), evaluate=False)
                others[index] = sp.exp(exponent, evaluate=False)
                return sp.Mul(sp.sign(factor), *others, evaluate=False)
    return node


class Program:
    """A list of expressions, compiled to NumPy calls that share common subexpressions."""

    def __init__(self, expressions: Sequence[Any]) -> None:
        self._expressions = tuple(expressions)
        self._slots: dict[Any, int] = {}
        self._initial: list[Any] = []
        self._steps: list[tuple[int, Callable[..., Any], list[int]]] = []
        self._inputs: dict[Any, int] = {}
        self._outputs = [self._slot(expression) for expression in expressions]
        self._last_use = {slot: target for target, _, slots in self._steps for slot in slots}
        self._last_use.update(dict.fromkeys(self._outputs, -1))

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self._expressions,)

    def _slot(self, node: Any) -> int:
        if node in self._slots:
            return self._slots[node]
        if isinstance(node, _DEFERRED) and (done := node.doit()) != node:
            return self._slot(done)
        if (whole := recombined(node)) is not node:
            return self._slot(whole)
        operation = _operation(node) if node.args else None
        arguments = [self._slot(argument) for argument in getattr(node, "operands", node.args)]
        slot = self._slots[node] = len(self._initial)
        self._initial.append(None if node.args or node.is_Symbol else _constant(node))
        if operation:
            self._steps.append((slot, operation, arguments))
        elif node.is_Symbol:
            self._inputs[node] = slot
        return slot

    def __call__(self, values: Mapping[Any, Any], shape: int | tuple[int, ...]) -> Numbers:
        """Each expression at the symbols' `values`, broadcast to `shape`. NaN passes through."""
        slots = list(self._initial)
        for symbol, slot in self._inputs.items():
            slots[slot] = values[symbol]
        if self._steps:
            self._run(slots)
        outputs = [np.asarray(slots[slot]) for slot in self._outputs]
        sizes = shape if isinstance(shape, tuple) else (shape,)
        result = np.empty((len(outputs), *sizes), np.result_type(bool, *outputs))
        for index, output in enumerate(outputs):
            result[index] = output
        return result

    def one(self, values: Mapping[Any, Any], shape: int | tuple[int, ...]) -> Numbers:
        """The value of a program's only expression."""
        return np.asarray(self(values, shape)[0])

    def _run(self, slots: list[Any]) -> None:
        with np.errstate(all="ignore"):
            for target, operation, arguments in self._steps:
                slots[target] = operation(*[slots[slot] for slot in arguments])
                for slot in arguments:
                    if self._last_use[slot] == target:
                        slots[slot] = None
