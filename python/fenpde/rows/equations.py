"""Everything that becomes rows: the user's equations, and those that hold patches together."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fenpde.arrays import Floats, Integers, Numbers
from fenpde.problem.formula import Slot
from fenpde.problem.model import Statement
from fenpde.rows.sites import Sites
from fenpde.space.expansion import Field

# The values of the model's inputs at some sites, by their stand-in symbols.
Inputs = Callable[[Sites], Mapping[Any, Any]]
# How much a derivative jumps across a cut, at points on it.
Jump = Callable[[Floats], Floats]


def no_inputs(sites: Sites) -> Mapping[Any, Any]:
    return {}


class Equation:
    """A real residual F(jets). Jets have shape (derivatives, functions, points)."""

    slots: tuple[Slot, ...]
    label = "continuity between patches"
    linear = True
    is_interior = False
    is_data = False
    # The size of a row on a function of unit size, if its terms would misjudge that.
    size: float | None = None

    def residual(self, sites: Sites, jets: Floats, inputs: Inputs) -> Floats:
        raise NotImplementedError

    def slopes(self, sites: Sites, jets: Floats, inputs: Inputs) -> Floats:
        """∂F/∂jets for one function, with shape (derivatives, points)."""
        raise NotImplementedError


class Stated(Equation):
    """The real or the imaginary part of one of the user's equations."""

    def __init__(self, statement: Statement, part: str | None) -> None:
        self.statement, self.part = statement, part
        self.slots, self.linear = statement.formula.slots, statement.formula.linear
        self.is_interior, self.is_data = statement.is_interior, statement.is_data

    @property
    def label(self) -> str:  # type: ignore[override]
        return self.statement.label

    def real(self, values: Numbers) -> Floats:
        if self.part:
            return np.asarray(getattr(values, self.part), dtype=np.float64)
        if np.iscomplexobj(values):  # SciPy's special functions may return a complex type
            return np.where(values.imag == 0, values.real, np.nan)
        return values.astype(np.float64, copy=False)

    def given(self, sites: Sites, data: Numbers) -> Numbers:
        """Data in the order of the sites."""
        return data if sites.order is None else data[sites.order]

    def residual(self, sites: Sites, jets: Floats, inputs: Inputs) -> Floats:
        value = self.statement.formula.value(sites.points, sites.normals, jets, inputs(sites))
        data = self.statement.part.values
        return self.real(value if data is None else value - self.given(sites, data))

    def slopes(self, sites: Sites, jets: Floats, inputs: Inputs) -> Floats:
        formula = self.statement.formula
        return self.real(formula.slopes(sites.points, sites.normals, jets, inputs(sites))[:, 0])


@dataclass(eq=False)
class Join(Equation):
    """A derivative has the same value on both sides of a cut, but for a point load's jump."""

    component: int
    order: Integers
    jumps: Sequence[Jump] = ()

    def __post_init__(self) -> None:
        self.slots = tuple(Slot(self.component, self.order[None], side) for side in (0, 1))

    def residual(self, sites: Sites, jets: Floats, inputs: Inputs) -> Floats:
        return np.asarray(jets[0] - jets[1] + sum(jump(sites.points) for jump in self.jumps))

    def slopes(self, sites: Sites, jets: Floats, inputs: Inputs) -> Floats:
        return np.repeat([[1.0], [-1.0]], len(sites), axis=1)


@dataclass(eq=False)
class Carry(Equation):
    """A derivative starts a time window with the value at which it ended the last."""

    component: int
    order: Integers
    previous: Field
    # Samples of the previous window's error, which the error estimate carries forward.
    errors: Field
    # The rest of that error, which the samples leave out, in the component's units.
    doubt: float
    jumps: Sequence[Jump] = ()

    def __post_init__(self) -> None:
        self.slots = (Slot(self.component, self.order[None]),)

    def residual(self, sites: Sites, jets: Floats, inputs: Inputs) -> Floats:
        if self not in sites.cache:
            jump = sum(jump(sites.points) for jump in self.jumps)
            sites.cache[self] = sites.jets(self.previous, self.slots)[0] + jump
        return np.asarray(jets[0] - sites.cache[self])

    def slopes(self, sites: Sites, jets: Floats, inputs: Inputs) -> Floats:
        return np.ones((1, len(sites)))


class Batch(NamedTuple):
    """An equation at some sites: one row for each."""

    equation: Equation
    sites: Sites

    def jets(self, function: Field) -> Floats:
        return self.sites.jets(function, self.equation.slots)

    def zero_jets(self, functions: int = 1) -> Floats:
        derivatives = sum(len(slot.orders) for slot in self.equation.slots)
        return np.zeros((derivatives, functions, len(self.sites)))
