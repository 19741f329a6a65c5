"""An expression's parts, found in one walk. Each of SymPy's own queries walks the tree again."""

from __future__ import annotations

from typing import Any


class Nodes:
    """The distinct subexpressions, in an order that is the same in every run."""

    def __init__(self, *expressions: Any) -> None:
        self._found: dict[Any, None] = {}
        pending = list(expressions)
        while pending:
            if (node := pending.pop()) not in self._found:
                self._found[node] = None
                pending += node.args

    def of(self, *kinds: type) -> list[Any]:
        return [node for node in self._found if isinstance(node, kinds)]

    def include(self, *nodes: Any) -> bool:
        """Whether any of these is among them."""
        return any(node in self._found for node in nodes)
