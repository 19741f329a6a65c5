"""Solids as the recipes that built them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from fenpde.errors import ProblemError
from fenpde.geometry import Ball, Box, Implicit, Polygon, Solid, Time
from fenpde.geometry.composite import Composite, combine
from fenpde.geometry.product import Product, multiply
from fenpde.storage.archive import Reader, Writer
from fenpde.storage.expressions import decode_expression, encode_expression, pick

_OPERATORS = {"difference": "-", "union": "|", "intersection": "&"}


def encode_solid(solid: Solid, coordinates: Sequence[Any], out: Writer) -> dict[str, Any]:
    def nested(kind: str, *operands: Solid) -> dict[str, Any]:
        return {"kind": kind, "operands": [encode_solid(s, coordinates, out) for s in operands]}

    axes = [coordinates.index(c) for c in solid.coordinates]
    if isinstance(solid, Composite):
        kind = next(name for name, sign in _OPERATORS.items() if sign == solid.operator)
        return nested(kind, solid.first, solid.second)
    if isinstance(solid, Product):
        return nested("product", solid.base, solid.factor)
    if isinstance(solid, Implicit):
        condition = encode_expression(solid.condition, coordinates)
        return {**nested("implicit", solid.within), "condition": condition}
    if isinstance(solid, Box):
        box = {"axes": axes, "ranges": out.add([*solid.ranges.values()])}
        periodic = [coordinates.index(c) for c in solid.periodic]
        return (
            {"kind": "time", **box} if solid.time else {"kind": "box", **box, "periodic": periodic}
        )
    if isinstance(solid, Ball):
        centre, radius = out.add(solid.centre), out.add(solid.radius)
        return {"kind": "ball", "axes": axes, "centre": centre, "radius": radius}
    if isinstance(solid, Polygon):
        return {"kind": "polygon", "axes": axes, "vertices": out.add(solid.vertices)}
    raise ProblemError(f"a file cannot hold the domain {solid}; use pickle or export")


def decode_solid(data: Any, coordinates: Sequence[Any], source: Reader) -> Solid:
    kind = data["kind"]
    if kind in (*_OPERATORS, "product"):
        first, second = data["operands"]
        pair = decode_solid(first, coordinates, source), decode_solid(second, coordinates, source)
        return multiply(*pair) if kind == "product" else combine(_OPERATORS[kind], *pair)
    if kind == "implicit":
        (operand,) = data["operands"]
        within: Any = decode_solid(operand, coordinates, source)
        return Implicit(decode_expression(data["condition"], coordinates), within)
    symbols = pick(data["axes"], coordinates)
    if kind == "time":
        (symbol,) = symbols
        return Time(symbol, *source.array(data["ranges"], 1, 2)[0])
    if kind == "box":
        ranges = dict(zip(symbols, source.array(data["ranges"], len(symbols), 2), strict=True))
        return Box(ranges, pick(data["periodic"], coordinates) if data["periodic"] else ())
    if kind == "ball":
        centre = dict(zip(symbols, source.array(data["centre"], len(symbols)), strict=True))
        return Ball(centre, source.array(data["radius"]))
    if kind == "polygon":
        return Polygon(symbols, source.array(data["vertices"], None, 2))
    raise ValueError("a domain is of an unknown kind")
