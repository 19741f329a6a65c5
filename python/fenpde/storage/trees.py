"""Trees of patches, with their features and weights, as plain data."""

from __future__ import annotations

from typing import Any

import numpy as np

from fenpde.arrays import Floats
from fenpde.errors import ProblemError
from fenpde.features.blocks import (
    Block,
    Diffusion,
    Joined,
    Octant,
    Powers,
    Product,
    Ridges,
    Sources,
)
from fenpde.space.expansion import Expansion
from fenpde.space.partition import Cut, Patch, Tree
from fenpde.storage.archive import Reader, Writer, index, typed


def encode_tree(tree: Tree, expansion: Expansion, out: Writer) -> dict[str, Any]:
    if isinstance(tree, Cut):
        low, high = (encode_tree(side, expansion, out) for side in (tree.low, tree.high))
        return {
            "axis": int(tree.axis),
            "position": out.add(tree.position),
            "low": low,
            "high": high,
        }
    return {
        "bounds": out.add([tree.lower, tree.upper]),
        "bases": [_encode_block(basis, out) for basis in tree.bases],
        "weights": out.add(expansion.weights[tree][:, 0]),
    }


def _encode_block(block: Block, out: Writer) -> dict[str, Any]:
    if isinstance(block, Ridges):
        return {
            "kind": "ridges",
            "activation": block.activation,
            "shape": {name: out.add(value) for name, value in block.shape.items()},
            "frequencies": out.add(block.frequencies),
            "phases": out.add(block.phases),
            "centre": out.add(block.centre),
        }
    if isinstance(block, Powers):
        return {
            "kind": "powers",
            "centre": out.add(block.centre),
            "gradient": out.add([block.gradient.real, block.gradient.imag]),
            "exponents": out.add(block.exponents),
        }
    if isinstance(block, Sources):
        return {
            "kind": "sources",
            "positions": out.add(block.positions),
            "stretch": out.add(block.stretch),
            "power": int(block.power),
        }
    if isinstance(block, Octant | Diffusion):
        time = {"time": int(block.time)} if isinstance(block, Diffusion) else {}
        return {
            "kind": "diffusion" if time else "octant",
            **time,
            "origin": out.add(block.origin),
            "gradient": out.add(block.gradient),
            "exponents": out.add(block.exponents),
        }
    if isinstance(block, Product):
        left, right = _encode_block(block.left, out), _encode_block(block.right, out)
        return {"kind": "product", "left": left, "right": right, "axis": int(block.axis)}
    if isinstance(block, Joined):
        parts = [_encode_block(part, out) for part in block.blocks if part.native.size]
        return {"kind": "joined", "blocks": parts}
    raise ProblemError(f"a file cannot hold features of type {type(block).__name__}; use pickle")


class TreeReader:
    """Builds trees in `dimension` coordinates, and gathers their patches' `weights`."""

    def __init__(self, source: Reader, dimension: int) -> None:
        self._source, self._dimension = source, dimension
        self.weights: dict[Patch, Floats] = {}

    def tree(self, data: Any, components: int) -> Tree:
        array = self._source.array
        if "axis" in data:
            low, high = self.tree(data["low"], components), self.tree(data["high"], components)
            axis = index(data["axis"], self._dimension)
            return Cut(axis, float(array(data["position"])), low, high)
        lower, upper = array(data["bounds"], 2, self._dimension)
        if len(typed(data["bases"], list)) != components or (lower > upper).any():
            raise ValueError("a patch has reversed bounds, or does not match the unknowns")
        patch = Patch(lower, upper, tuple(map(self._block, data["bases"])))
        self.weights[patch] = array(data["weights"], patch.offsets[-1]).reshape(-1, 1)
        return patch

    def _block(self, data: Any) -> Block:
        block = self._unchecked(data)
        # Checked at every level, so that products of products cannot overflow the count.
        if block.native.size > self._source.length:
            raise ValueError("there are more features than weights")
        return block

    def _unchecked(self, data: Any) -> Block:
        array, dimension, kind = self._source.array, self._dimension, data["kind"]
        if kind == "ridges":
            frequencies = array(data["frequencies"], None, dimension)
            phases = array(data["phases"], len(frequencies))
            shape = {name: float(array(value)) for name, value in data["shape"].items()}
            activation = typed(data["activation"], str)
            return Ridges(activation, frequencies, phases, array(data["centre"], dimension), shape)
        if kind == "powers":
            real, imaginary = array(data["gradient"], 2, dimension)
            gradient = np.asarray(real + 1j * imaginary)
            centre = array(data["centre"], dimension)
            return Powers(centre, gradient, array(data["exponents"], None, 5))
        if kind == "sources":
            positions = array(data["positions"], None, dimension)
            return Sources(positions, array(data["stretch"], dimension), typed(data["power"], int))
        if kind in ("octant", "diffusion"):
            origin, gradient = array(data["origin"], dimension), array(data["gradient"], dimension)
            exponents = array(data["exponents"], None, dimension + 1)
            if not np.isin(exponents, range(101)).all():
                raise ValueError("the exponents must be whole numbers up to 100")
            if kind == "octant":
                return Octant(origin, gradient, exponents.astype(np.int64))
            return Diffusion(origin, gradient, index(data["time"], 2), exponents.astype(np.int64))
        if kind == "product":
            left, right = self._block(data["left"]), self._block(data["right"])
            return Product(left, right, index(data["axis"], dimension))
        if kind == "joined":
            return Joined(tuple(map(self._block, typed(data["blocks"], list))))
        raise ValueError("a block of features is of an unknown kind")
