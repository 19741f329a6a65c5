"""A scalar elliptic problem as plain data, so that fenpde and NGSolve solve the same thing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

import fenpde as fp

COORDINATES = x, y, z = sp.symbols("x y z")


@dataclass(frozen=True)
class Polygon:
    vertices: Any  # anticlockwise

    def solid(self):
        return fp.Polygon((x, y), self.vertices)


@dataclass(frozen=True)
class Ball:
    centre: tuple[float, ...]
    radius: float

    def solid(self):
        return fp.Ball(dict(zip(COORDINATES, self.centre, strict=False)), radius=self.radius)


@dataclass(frozen=True)
class Box:
    lower: tuple[float, ...]
    upper: tuple[float, ...]

    def solid(self):
        ranges = zip(self.lower, self.upper, strict=True)
        return fp.Box(dict(zip(COORDINATES, ranges, strict=False)))

    @property
    def vertices(self):
        (left, bottom), (right, top) = self.lower, self.upper
        return [(left, bottom), (right, bottom), (right, top), (left, top)]


@dataclass(frozen=True)
class Cylinder:
    radius: float
    height: float

    def solid(self):
        return Ball((0, 0), self.radius).solid() * fp.Box({z: (0, self.height)})


@dataclass(frozen=True)
class Wall:
    """u = value, or with `transfer` given, k ∂u/∂n + transfer u = value."""

    value: Any
    transfer: float | None = None

    @property
    def is_fixed(self) -> bool:
        return self.transfer is None


@dataclass(frozen=True)
class Operator:
    """-div(k grad u) + velocity · grad u + reaction u, with k the conductivity."""

    conductivity: Any = 1
    velocity: tuple[Any, ...] = ()
    reaction: Any = 0

    def __call__(self, u, coordinates):
        diffusion = sum((self.conductivity * u.diff(c)).diff(c) for c in coordinates)
        transport = sum(v * u.diff(c) for v, c in zip(self.velocity, coordinates, strict=False))
        return -diffusion + transport + self.reaction * u


@dataclass(frozen=True)
class Elliptic:
    """`walls` has one entry for the outer shape, or one for each of its edges; then one a hole."""

    outer: Polygon | Ball | Box | Cylinder
    holes: tuple[Polygon | Ball, ...]
    walls: tuple[Wall, ...]
    source: Any
    operator: Operator = Operator()

    @property
    def outer_walls(self) -> int:
        return len(self.walls) - len(self.holes)

    @cached_property
    def dimension(self) -> int:
        return len(self.outer.solid().coordinates)

    def domain(self):
        domain = self.outer.solid()
        for hole in self.holes:
            domain = domain - hole.solid()
        return domain

    def equations(self) -> list[sp.Eq]:
        """The one inside, and then one for each wall."""
        coordinates = COORDINATES[: self.dimension]
        u = sp.Function("u")(*coordinates)
        sides = [(self.operator(u, coordinates), self.source)]
        for wall in self.walls:
            left = u if wall.is_fixed else self.operator.conductivity * fp.dn(u) + wall.transfer * u
            sides.append((left, wall.value))
        return [sp.Eq(left, right, evaluate=False) for left, right in sides]

    def problem(self, equations=None) -> fp.Problem:
        domain, outer = self.domain(), self.outer.solid()
        edges = range(self.outer_walls)
        sides = [outer.edge(i) for i in edges] if len(edges) > 1 else [outer]
        sides += [hole.solid() for hole in self.holes]
        walls = map(domain.boundary_of, sides) if len(sides) > 1 else [domain.boundary]
        return fp.Problem(*map(fp.on, [domain, *walls], equations or self.equations()))


def relative_error(values, reference) -> float:
    """The maximum error over the largest magnitude. A NaN counts as infinitely wrong."""
    error = np.abs(values - reference).max() / np.abs(reference).max()
    return float(np.nan_to_num(error, nan=np.inf))
