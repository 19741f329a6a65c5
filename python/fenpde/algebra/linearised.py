"""A factored linear problem, and a solution found with it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from fenpde.algebra.elimination import Elimination
from fenpde.arrays import Floats
from fenpde.rows.scales import Balance
from fenpde.rows.weights import Rows
from fenpde.space.expansion import Expansion


@dataclass
class Linearised:
    """The factored rows of a collocation."""

    rows: list[Rows]
    weights: list[Floats]
    scales: Floats
    balance: Balance
    elimination: Elimination

    def solve(self, sides: Sequence[Floats]) -> Expansion:
        return self.elimination.solve([s * w for s, w in zip(sides, self.weights, strict=True)])


@dataclass
class Solved:
    expansion: Expansion
    linearised: Linearised
    # The relative size of the Newton correction that remains.
    leftover: float = 0.0
    converged: bool = True
    # The residual of the last linear problem, which only a better space can lower.
    misfit: float = 0.0
