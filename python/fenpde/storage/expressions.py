"""SymPy objects as plain data, built back only from a list of known node types.

Text from a file is only ever a name. It never reaches a constructor that would parse it.
"""

from __future__ import annotations

import cmath
from collections.abc import Sequence
from typing import Any

import sympy as sp
from sympy.core.assumptions import _assume_defined
from sympy.functions.elementary.piecewise import ExprCondPair

from fenpde.errors import ProblemError
from fenpde.storage.archive import index, typed

_CONSTANTS = {"pi": sp.pi, "E": sp.E, "true": sp.true, "false": sp.false}
_ARITHMETIC = {"Add": sp.Add, "Mul": sp.Mul, "Pow": sp.Pow, "exp": sp.exp}
_OTHERS = {
    name: getattr(sp, name)
    for names in (
        "StrictLessThan LessThan StrictGreaterThan GreaterThan And Or Not ITE Piecewise",
        "Abs Max Min sign Heaviside floor ceiling log erf erfc",
        "sin cos tan cot sec csc asin acos atan atan2 sinh cosh tanh asinh acosh atanh",
    )
    for name in names.split()
}
_NODES = {**_ARITHMETIC, **_OTHERS, "ExprCondPair": ExprCondPair}
_MOST_NODES = 5000
# SymPy works out powers of exact numbers digit by digit, so both parts are bounded.
_MOST_BITS = 1100
_HIGHEST_POWER = 1000


def _assumptions(data: Any) -> dict[str, bool]:
    if not typed(data, dict).keys() <= _assume_defined:
        raise ValueError("a symbol or function has an unknown assumption")
    return {name: typed(value, bool) for name, value in data.items()}


def encode_symbol(symbol: Any) -> dict[str, Any]:
    data = {"name": symbol.name, "assumptions": dict(sorted(symbol.assumptions0.items()))}
    return {**data, "dummy": int(symbol.dummy_index)} if symbol.is_Dummy else data


def decode_symbol(data: Any) -> Any:
    name, assumptions = typed(data["name"], str), _assumptions(data["assumptions"])
    if "dummy" in data:
        return sp.Dummy(name, dummy_index=index(data["dummy"]), **assumptions)
    return sp.Symbol(name, **assumptions)


def encode_unknown(unknown: Any, coordinates: Sequence[Any]) -> dict[str, Any]:
    """A parameter, or a function applied to some of the coordinates."""
    if not unknown.args:
        return encode_symbol(unknown)
    return {
        "name": unknown.name,
        # SymPy tells functions apart by name and by these, and has no public way to read them.
        "assumptions": dict(sorted(unknown.func._kwargs.items())),
        "arguments": [coordinates.index(c) for c in unknown.args],
    }


def decode_unknown(data: Any, coordinates: Sequence[Any]) -> Any:
    if "arguments" not in data:
        return decode_symbol(data)
    function = sp.Function(typed(data["name"], str), **_assumptions(data["assumptions"]))
    return function(*pick(data["arguments"], coordinates))


def pick(axes: Any, coordinates: Sequence[Any]) -> list[Any]:
    """The coordinates at some distinct axes."""
    picked = [coordinates[index(axis, len(coordinates))] for axis in typed(axes, list)]
    if not picked or len({*picked}) < len(picked):
        raise ValueError("a list of axes is empty or repeats one")
    return picked


def encode_expression(node: Any, coordinates: Sequence[Any]) -> list[Any]:
    if node in coordinates:
        return ["coordinate", coordinates.index(node)]
    if isinstance(node, sp.Rational):
        return ["rational", int(node.p), int(node.q)]
    for name, constant in _CONSTANTS.items():
        if node is constant:
            return [name]
    if isinstance(node, sp.Float | sp.NumberSymbol):
        return ["float", float(node)]
    if _NODES.get(name := type(node).__name__) is not type(node):
        raise ProblemError(
            f"a file cannot hold {node}, which is part of an Implicit shape; describe the shape "
            "with elementary functions, or use pickle or export"
        )
    return [name, *(encode_expression(argument, coordinates) for argument in node.args)]


def decode_expression(data: Any, coordinates: Sequence[Any]) -> Any:
    count = 0

    def build(node: Any) -> Any:
        nonlocal count
        if (count := count + 1) > _MOST_NODES:
            raise ValueError(f"an expression has more than {_MOST_NODES} nodes")
        name, *rest = typed(node, list)
        if name == "coordinate":
            return coordinates[index(rest[0], len(coordinates))]
        if name == "rational":
            return _bounded(sp.Rational(typed(rest[0], int), typed(rest[1], int)))
        if name == "float":
            return _bounded(sp.Float(typed(rest[0], float)))
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name not in _NODES:
            raise ValueError("an expression has a node of an unknown type")
        return _bounded(_node(name, [build(argument) for argument in rest]))

    return build(data)


def _node(name: str, arguments: list[Any]) -> Any:
    if name in _OTHERS:
        return _OTHERS[name](*arguments, evaluate=False)
    if name in ("Pow", "exp"):
        exponent = arguments[-1]
        if name == "Pow":
            _require_modest(exponent)
        # Products and logarithms can bring any exact number of an exponent down on an integer.
        large = [n for n in exponent.atoms(sp.Rational) if max(abs(n.p), n.q) > _HIGHEST_POWER]
        arguments[-1] = exponent.xreplace({n: sp.Float(n, 17) for n in large})
    return _NODES[name](*arguments)


def _require_modest(exponent: Any) -> None:
    if exponent.is_number and abs(complex(exponent)) > _HIGHEST_POWER:
        raise ValueError(f"an expression has a power above {_HIGHEST_POWER}")


def _bounded(expression: Any) -> Any:
    """The expression, if no constant in it is beyond double precision."""
    for node in sp.postorder_traversal(expression):
        if isinstance(node, sp.Pow):
            _require_modest(node.exp)
        if isinstance(node, sp.Rational) and max(abs(node.p), node.q).bit_length() > _MOST_BITS:
            raise ValueError("an expression has a number with too many digits")
        if isinstance(node, sp.Expr) and node.is_number and not cmath.isfinite(complex(node)):
            raise ValueError("an expression has a constant that is not finite")
    return expression
