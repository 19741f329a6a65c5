"""Problems from the literature on trained networks: spectral bias, jumps, and failures of PINNs."""

from __future__ import annotations

import sympy as sp
from sympy import Eq, Rational, cos, exp, pi, sin

from fenpde.arrays import as_positive
from fenpde.gallery.example import Example
from fenpde.geometry import Box, Time
from fenpde.problem.operators import dn, laplacian
from fenpde.problem.statement import Problem, on
from fenpde.solution.exact import Exact

x, t, z = sp.symbols("x t z")


def reaction() -> Example:
    """u_t = 5u(1 - u) on [0, 2π] × [0, 1], from the bump u = exp(-8 (x - π)²/π²)."""
    u = sp.Function("u")(x, t)
    domain = Box({x: (0, 2 * pi)}) * Time(t, 0, 1)
    bump = exp(-8 * (x - pi) ** 2 / pi**2)
    problem = Problem(on(domain, Eq(u.diff(t), 5 * u * (1 - u))), on(domain.initial, Eq(u, bump)))
    return Example(problem, Exact(bump * exp(5 * t) / (bump * exp(5 * t) + 1 - bump), (x, t)))


def string_vibration() -> Example:
    """u_tt = 4 u_xx on [0, 1] × [0, 1]: a string with fixed ends, released from rest."""
    u = sp.Function("u")(x, t)
    domain = Box({x: (0, 1)}) * Time(t, 0, 1)
    exact = sin(pi * x) * cos(2 * pi * t) + sin(3 * pi * x) * cos(6 * pi * t) / 2
    problem = Problem(
        on(domain, Eq(u.diff(t, 2), 4 * u.diff(x, 2))),
        on(domain.boundary, Eq(u, 0)),
        on(domain.initial, Eq(u, exact.subs(t, 0)), Eq(u.diff(t), 0)),
    )
    return Example(problem, Exact(exact, (x, t)))


def convection() -> Example:
    """u_t + 50 u_x = 0, periodic on [0, 2π], for t in [0, 1], from u = sin x."""
    u = sp.Function("u")(x, t)
    domain = Box({x: (0, 2 * pi)}, periodic=[x]) * Time(t, 0, 1)
    problem = Problem(
        on(domain, Eq(u.diff(t) + 50 * u.diff(x), 0)), on(domain.initial, Eq(u, sin(x)))
    )
    return Example(problem, Exact(sin(x - 50 * t), (x, t)))


def _function(expression: sp.Expr, lower: int, upper: int) -> Example:
    equation = Eq(sp.Function("u")(x), expression, evaluate=False)
    return Example(Problem(on(Box({x: (lower, upper)}), equation)), Exact(expression, (x,)))


def discontinuous_fit() -> Example:
    """u = 0.2 sin 18x for x ≤ 0, and 1 + 0.3 x cos 54x for x > 0, on [-1, 1]."""
    left, right = sin(18 * x) / 5, 1 + Rational(3, 10) * x * cos(54 * x)
    return _function(sp.Piecewise((left, x <= 0), (right, True)), -1, 1)


def four_frequencies() -> Example:
    """u = the mean of sin 2πkx for k = 1, 4, 16 and 64, on [0, 1]."""
    return _function(sum(sin(2 * pi * k * x) for k in (1, 4, 16, 64)) / 4, 0, 1)


def seismic_wavefield(frequency: float = 30.0) -> Example:
    """Δu + (ω/c)² u = -f in a 4 km square, with ∂u/∂n = i (ω/c) u on its absorbing sides.

    Lengths are in metres and `frequency` = ω/2π in hertz; 30 Hz is 27 wavelengths across. The
    speed c rises from 4,200 to 4,800 m/s with the depth z, and a lens is 400 m/s slower. f is a
    Gaussian of unit mass at (1500, 1000), with a standard deviation of a quarter wavelength.
    """
    hertz = as_positive(frequency, "frequency")
    u = sp.Function("u")(x, z)
    ground = Box({x: (0, 4000), z: (0, 4000)})
    lens = exp(-((x - 2400) ** 2 + (z - 2200) ** 2) / 600**2)
    wavenumber = 2 * pi * hertz / (4200 + Rational(3, 20) * z - 400 * lens)
    width = 4500 / hertz / 4
    source = exp(-((x - 1500) ** 2 + (z - 1000) ** 2) / (2 * width**2)) / (2 * pi * width**2)
    problem = Problem(
        on(ground, Eq(laplacian(u, x, z) + wavenumber**2 * u, -source, evaluate=False)),
        on(ground.boundary, Eq(dn(u), sp.I * wavenumber * u, evaluate=False)),
    )
    return Example(problem)
