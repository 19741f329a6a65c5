"""A sine wave steepens into a viscous front.

u_t + u u_x = ν u_xx      for -1 ≤ x ≤ 1, 0 ≤ t ≤ 1, with ν = 0.01/π
u = -sin πx               at t = 0
u = 0                     at x = ±1
"""

import numpy as np
from sympy import Eq, Function, pi, sin, symbols

import fenpde as fp

x, t = symbols("x t")
u = Function("u")(x, t)
nu = 0.01 / np.pi
domain = fp.Box({x: (-1, 1)}) * fp.Time(t, 0, 1)

problem = fp.Problem(
    fp.on(domain, Eq(u.diff(t) + u * u.diff(x), nu * u.diff(x, 2))),
    fp.on(domain.initial, Eq(u, -sin(pi * x))),
    fp.on(domain.boundary, Eq(u, 0)),
)
solution = fp.solve(problem, tol=1e-5)

# The Cole-Hopf formula across the front at t = 1, by the trapezoid rule.
xs, spread = np.linspace(-0.05, 0.05, 101), np.linspace(-20, 20, 4001)
source = np.pi * (xs[:, None] - np.sqrt(4 * nu) * spread)
kernel = np.exp(-np.cos(source) / (2 * np.pi * nu) - spread**2)
exact = -(np.sin(source) * kernel).sum(axis=1) / kernel.sum(axis=1)
error = np.abs(solution(xs, 1) - exact).max()
print(f"error across the front: {error:.1e}, in {solution.report.windows} time windows")
assert error < 1e-5
