"""Logistic growth from a bump, on which a plain PINN stalls.

u_t = 5u(1 - u)                   for 0 ≤ x ≤ 2π, 0 ≤ t ≤ 1
u = h = exp(-8 (x - π)²/π²)       at t = 0
"""

import numpy as np
from sympy import Eq, Function, exp, pi, symbols

import fenpde as fp

x, t = symbols("x t")
u = Function("u")(x, t)
domain = fp.Box({x: (0, 2 * pi)}) * fp.Time(t, 0, 1)

problem = fp.Problem(
    fp.on(domain, Eq(u.diff(t), 5 * u * (1 - u))),
    fp.on(domain.initial, Eq(u, exp(-8 * (x - pi) ** 2 / pi**2))),
)
solution = fp.solve(problem, tol=1e-9)

xs = np.linspace(0, 2 * np.pi, 101)
h = np.exp(-8 * (xs - np.pi) ** 2 / np.pi**2)
error = np.abs(solution(xs, 1) - h / (h + (1 - h) * np.exp(-5))).max()
print(f"error at t = 1: {error:.1e}")
assert error < 1e-9
