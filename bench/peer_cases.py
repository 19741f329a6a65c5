"""The 2D and 3D problems on which fenpde and NGSolve are compared."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp
from elliptic import COORDINATES, Ball, Box, Cylinder, Elliptic, Operator, Polygon, Wall, x, y, z
from polygon_cases import probes
from sympy import atan, cos, exp, log, pi, sin, tanh

# For each contest NGSolve's best settings, and reference values where there is no formula.
STORED = Path(__file__).parent / "data" / "ngsolve.json"


@dataclass(frozen=True)
class Contest:
    case: Elliptic
    tol: float = 1e-10
    exact: Any = None

    def points(self):
        """Where both solvers' errors are measured."""
        if self.exact is None and not isinstance(self.case.outer, Ball):
            return probes(self.case)
        domain, count = self.case.domain(), 300 if self.exact is None else 2000
        shape = 5 * count, self.case.dimension
        points = np.random.default_rng(0).uniform(domain.lower, domain.upper, shape)
        return points[domain.contains(points)][:count]

    def exact_values(self):
        return sp.lambdify(COORDINATES[: self.case.dimension], self.exact)(*self.points().T)


def _manufactured(outer, exact, *, holes=(), tol=1e-10, **coefficients) -> Contest:
    operator, walls = Operator(**coefficients), (Wall(exact),) * (1 + len(holes))
    return Contest(
        Elliptic(outer, holes, walls, operator(exact, COORDINATES), operator), tol, exact
    )


_SQUARE, _DISC = Box((-1, -1), (1, 1)), Ball((0, 0), 1)
_CUBE, _BALL = Box((0, 0, 0), (1, 1, 1)), Ball((0, 0, 0), 1)
_L_SHAPE = Polygon([(-1, -1), (1, -1), (1, 0), (0, 0), (0, 1), (-1, 1)])
_PENTAGON = Polygon([(-1, -0.6), (0.4, -1), (1, 0), (0.3, 0.9), (-0.8, 0.6)])
_ZERO = Wall(sp.S.Zero)

SINGLES = {
    "helmholtz": _manufactured(_SQUARE, sin(pi * x) * sin(4 * pi * y), reaction=-1, tol=1e-12),
    "square_unit_load": Contest(Elliptic(_SQUARE, (), (_ZERO,), 1), 1e-11),
    "l_shape_unit_load": Contest(Elliptic(_L_SHAPE, (), (_ZERO,), 1), 1e-8),
    "plate_insulated_hole": Contest(
        Elliptic(_DISC, (Ball((0.4, 0), 0.2),), (_ZERO, Wall(0, transfer=0)), 1), 1e-11
    ),
    "ball_helmholtz": _manufactured(
        _BALL, sin(2 * x) * exp(y) * cos(z + x * y), reaction=-1, tol=1e-9
    ),
}

PLANE = {
    "square_tanh": _manufactured(_SQUARE, tanh(x * y), reaction=-1),
    "square_waves": _manufactured(_SQUARE, sin(12 * x + 9 * y) + cos(15 * y), reaction=-200),
    "square_bump": _manufactured(_SQUARE, exp(-30 * ((x - 0.2) ** 2 + y**2))),
    "strip_convection": _manufactured(
        Box((0, 0), (4, 1)), cos(2 * x) * exp(-x * y / 2), velocity=(40 * y * (1 - y), 1)
    ),
    "disc_conductivity": _manufactured(
        _DISC, sin(3 * x + y**2), conductivity=2 + sin(2 * x) * cos(y)
    ),
    "annulus_screened": _manufactured(
        _DISC, log(x**2 + y**2) + x * cos(2 * y), holes=(Ball((0, 0), 0.4),), reaction=10
    ),
    "pentagon_ramp": _manufactured(_PENTAGON, atan(2 * x - y), conductivity=exp(x / 2)),
    "square_with_hole": _manufactured(
        _SQUARE, exp(x) * sin(4 * y + x), holes=(Ball((0.3, -0.2), 0.3),)
    ),
    "square_robin_unit_load": Contest(Elliptic(_SQUARE, (), (Wall(sp.S.Zero, transfer=2),), 1)),
}

# Each solution varies in all three directions. Those on curved shapes are mild, so that NGSolve
# reaches the tolerance within seconds.
SPACE = {
    "cube_sines": _manufactured(_CUBE, sin(pi * x) * sin(pi * y) * sin(pi * z)),
    "brick_conductivity": _manufactured(
        Box((0, 0, 0), (2, 1, 1)), exp(x * y / 2) * cos(x + 2 * z), conductivity=1 + x * z / 2
    ),
    "cylinder_convection": _manufactured(
        Cylinder(0.5, 1), exp(-z) * cos(x) * sin(2 * y + 1), velocity=(-y, x, 3)
    ),
    "ball_screened": _manufactured(_BALL, exp(x / 2) * sin(y) * cos(z / 2 + 1), reaction=4),
}

CONTESTS = SINGLES | PLANE | SPACE
