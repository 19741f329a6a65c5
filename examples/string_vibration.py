"""A string with fixed ends, released from rest.

u_tt = 4 u_xx                         for 0 ≤ x ≤ 1, 0 ≤ t ≤ 1
u = 0                                 at the ends
u = sin πx + ½ sin 3πx,  u_t = 0      at t = 0
"""

from sympy import Eq, Function, pi, sin, symbols

import fenpde as fp

x, t = symbols("x t")
u = Function("u")(x, t)
string = fp.Box({x: (0, 1)}) * fp.Time(t, 0, 1)

problem = fp.Problem(
    fp.on(string, Eq(u.diff(t, 2), 4 * u.diff(x, 2))),
    fp.on(string.boundary, Eq(u, 0)),
    fp.on(string.initial, Eq(u, sin(pi * x) + sin(3 * pi * x) / 2), Eq(u.diff(t), 0)),
)
solution = fp.solve(problem, tol=1e-11)

# After one whole period the midpoint is back at 1 - ½.
print(f"u(0.5, 1) = {solution(0.5, 1):.12f}")
assert abs(solution(0.5, 1) - 0.5) < 2e-11
