"""Plain descriptions of the core's feature blocks, which can be saved and sent to a worker."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field, fields
from typing import Any

from fenpde._native import core
from fenpde.arrays import Floats, Integers, Numbers


class Block:
    """`cpp/features/block.hpp` gives each kind's formula."""

    def _build(self) -> core.Block:
        raise NotImplementedError

    @functools.cached_property
    def native(self) -> core.Block:
        return self._build()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, f.name) for f in fields(self))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Ridges(Block):
    activation: str
    frequencies: Floats
    phases: Floats
    centre: Floats
    shape: dict[str, float] = field(default_factory=dict)

    def _build(self) -> core.Block:
        return core.ridge_block(
            self.activation, self.shape, self.frequencies, self.phases, self.centre
        )


@dataclass(frozen=True, eq=False)
class Powers(Block):
    centre: Floats
    gradient: Numbers
    exponents: Floats

    def _build(self) -> core.Block:
        return core.power_block(self.centre, self.gradient, self.exponents)


@dataclass(frozen=True, eq=False)
class Sources(Block):
    positions: Floats
    stretch: Floats
    power: int

    def _build(self) -> core.Block:
        return core.radial_block(self.positions, self.stretch, self.power)


@dataclass(frozen=True, eq=False)
class Octant(Block):
    origin: Floats
    gradient: Floats
    exponents: Integers

    def _build(self) -> core.Block:
        return core.octant_block(self.origin, self.gradient, self.exponents)


@dataclass(frozen=True, eq=False)
class Diffusion(Block):
    origin: Floats
    gradient: Floats
    time: int
    exponents: Integers

    def _build(self) -> core.Block:
        return core.diffusion_block(self.origin, self.gradient, self.time, self.exponents)


@dataclass(frozen=True, eq=False)
class Product(Block):
    left: Block
    right: Block
    axis: int

    def _build(self) -> core.Block:
        return core.product_block(self.left.native, self.right.native, self.axis)


@dataclass(frozen=True, eq=False)
class Joined(Block):
    blocks: tuple[Block, ...]

    def _build(self) -> core.Block:
        return core.joined_block([block.native for block in self.blocks])
