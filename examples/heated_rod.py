"""A steel rod 2 cm long, heated at one end for ten minutes, in SI units.

T_t = α T_xx                   for 0 ≤ x ≤ 0.02, 0 ≤ t ≤ 600
T = 293                        at t = 0
T = 800 - 507 exp(-t/60)       at x = 0
T_x = 0                        at x = 0.02
"""

import numpy as np
from sympy import Eq, Function, exp, symbols

import fenpde as fp

x, t = symbols("x t")
T = Function("T")(x, t)
length, alpha = 0.02, 45 / (7850 * 470)
rod = fp.Box({x: (0, length)}) * fp.Time(t, 0, 600)

problem = fp.Problem(
    fp.on(rod, Eq(T.diff(t), alpha * T.diff(x, 2))),
    fp.on(rod.initial, Eq(T, 293)),
    fp.on(rod.face(x, 0), Eq(T, 800 - 507 * exp(-t / 60))),
    fp.on(rod.face(x, length), Eq(T.diff(x), 0)),
)
solution = fp.solve(problem, tol=1e-6)

# The Fourier series, at the far end after a minute.
k = (np.arange(2000) + 0.5) * np.pi / length
lags = (np.exp(-1) - np.exp(-60 * alpha * k**2)) / (60 * alpha * k**2 - 1)
exact = 800 - 507 * (np.exp(-1) + (2 * np.sin(k * length) / (k * length) * lags).sum())
print(f"the far end after a minute: {solution(length, 60):.3f} K, exactly {exact:.3f} K")
assert abs(solution(length, 60) - exact) < 800e-6
