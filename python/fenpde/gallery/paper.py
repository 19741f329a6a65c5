"""The ten problems of Yang, Su, Deng and He, "A Novel Fourier Feature Network for Solving Partial
Differential Equations" (2025). All sources and conditions come from the exact solution.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sympy as sp
from sympy import Rational, cos, exp, pi, sin

from fenpde.arrays import as_count
from fenpde.gallery.example import Example
from fenpde.geometry import Box, Solid, Time
from fenpde.problem.operators import laplacian
from fenpde.problem.statement import Problem, on
from fenpde.rows.points import Grid, Random
from fenpde.solution.exact import Exact

x, y, t = sp.symbols("x y t")


def _manufactured(
    domain: Solid,
    operator: Callable[[Any], Any],
    exact: Any,
    points: Grid | Random,
    in_time: int = 0,
) -> Example:
    u = sp.Function("u")(*domain.coordinates)
    # SymPy would spend far longer trying to decide an equation than the solver takes to solve it.
    parts = [on(domain, sp.Eq(operator(u), operator(exact), evaluate=False))]
    if operator(u) != u:
        parts.append(on(domain.boundary, sp.Eq(u, exact, evaluate=False)))
    for order in range(in_time):
        parts.append(
            on(domain.initial, sp.Eq(u.diff(t, order), exact.diff(t, order), evaluate=False))
        )
    return Example(Problem(*parts), Exact(exact, domain.coordinates), points)


def _square() -> Box:
    return Box({x: (-1, 1), y: (-1, 1)})


def _unit_cube() -> Any:
    return Box({x: (0, 1), y: (0, 1)}) * Time(t, 0, 1)


def _helmholtz(u: Any) -> Any:
    return laplacian(u, x, y) + u


def function_fit() -> Example:
    """u = sin(πx) sin(4πy) on [-1, 1]², with no derivative at all."""
    return _manufactured(_square(), lambda u: u, sin(pi * x) * sin(4 * pi * y), Grid(101))


def helmholtz() -> Example:
    """Δu + u = f on [-1, 1]², with u = sin(πx) sin(4πy)."""
    return _manufactured(_square(), _helmholtz, sin(pi * x) * sin(4 * pi * y), Grid(101))


def helmholtz_tanh() -> Example:
    """Δu + u = f on [-1, 1]², with u = tanh(xy)."""
    return _manufactured(_square(), _helmholtz, sp.tanh(x * y), Grid(101))


def diffusion() -> Example:
    """u_t - 0.01 u_xx = f on [0, 5] × [0, 1], with u a product of two-tone waves."""
    tones = 2 * cos(pi * x + pi / 5) + Rational(3, 2) * cos(2 * pi * x - 3 * pi / 5)
    domain = Box({x: (0, 5)}) * Time(t, 0, 1)
    exact = tones * tones.xreplace({x: t})
    return _manufactured(domain, lambda u: u.diff(t) - u.diff(x, 2) / 100, exact, Grid(101), 1)


def heat() -> Example:
    """u_t - Δu = f on [0, 1]² × [0, 1], with u = 2 exp(-t) sin(πx/2) sin(πy/2)."""
    exact = 2 * exp(-t) * sin(pi * x / 2) * sin(pi * y / 2)
    return _manufactured(_unit_cube(), lambda u: u.diff(t) - laplacian(u, x, y), exact, Grid(51), 1)


def wave() -> Example:
    """u_tt - Δu = f on [0, 1]² × [0, 1], with u = sin(πx/2) sin(πy/2) sin(πt/2)."""
    exact = sin(pi * x / 2) * sin(pi * y / 2) * sin(pi * t / 2)
    return _manufactured(
        _unit_cube(), lambda u: u.diff(t, 2) - laplacian(u, x, y), exact, Grid(51), 2
    )


def nonlinear_helmholtz() -> Example:
    """u'' - 50 u + 10 sin u = f on [0, 8]."""
    exact = sin(3 * pi * x + 3 * pi / 20) * cos(4 * pi * x - 2 * pi / 5) + Rational(3, 2) + x / 10
    return _manufactured(
        Box({x: (0, 8)}), lambda u: u.diff(x, 2) - 50 * u + 10 * sin(u), exact, Grid(3000)
    )


def oscillating_poisson() -> Example:
    """-u'' = f on [0, 1], with u the mean of sin(2^i πx) for i = 1..6."""
    exact = sum(sin(2**i * pi * x) for i in range(1, 7)) / 6
    return _manufactured(Box({x: (0, 1)}), lambda u: -u.diff(x, 2), exact, Grid(3000))


def burgers_front() -> Example:
    """u_t + u u_x - 0.01 u_xx = f on [0, 1] × [0, 1], with u = 1/(1 + exp(50 (x - t)))."""

    def burgers(u: Any) -> Any:
        return u.diff(t) + u * u.diff(x) - u.diff(x, 2) / 100

    domain = Box({x: (0, 1)}) * Time(t, 0, 1)
    return _manufactured(domain, burgers, 1 / (1 + exp(50 * (x - t))), Grid(201), 1)


def poisson_nd(dimension: int = 5) -> Example:
    """-Δu = f on [-1, 1]^d, with u = s² + sin s and s the mean of the coordinates."""
    coordinates = sp.symbols(f"x1:{as_count(dimension, 'dimension') + 1}")
    mean = sp.Add(*coordinates) / dimension
    domain, points = Box(dict.fromkeys(coordinates, (-1, 1))), Random(50_000, boundary=1000)
    return _manufactured(domain, lambda u: -laplacian(u, *coordinates), mean**2 + sin(mean), points)
