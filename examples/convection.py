"""A wave carried eight times around a ring, on which a plain PINN stalls.

u_t + 50 u_x = 0      periodic on 0 ≤ x ≤ 2π, for 0 ≤ t ≤ 1
u = sin x             at t = 0
"""

import numpy as np
from sympy import Eq, Function, pi, sin, symbols

import fenpde as fp

x, t = symbols("x t")
u = Function("u")(x, t)
ring = fp.Box({x: (0, 2 * pi)}, periodic=[x]) * fp.Time(t, 0, 1)

problem = fp.Problem(
    fp.on(ring, Eq(u.diff(t) + 50 * u.diff(x), 0)),
    fp.on(ring.initial, Eq(u, sin(x))),
)
solution = fp.solve(problem, tol=1e-11)

xs = np.linspace(0, 2 * np.pi, 101)
error = np.abs(solution(xs, 1) - np.sin(xs - 50)).max()
print(f"error at t = 1: {error:.1e}")
assert error < 1e-11
