"""A standing wave in a square. Writes helmholtz.png into the current directory.

Δu + u = (1 - 17π²) sin πx sin 4πy     for -1 ≤ x, y ≤ 1
u = 0                                  on the boundary
"""

import numpy as np
from sympy import Eq, Function, pi, sin, symbols

import fenpde as fp

x, y = symbols("x y")
u = Function("u")(x, y)
square = fp.Box({x: (-1, 1), y: (-1, 1)})
source = (1 - 17 * pi**2) * sin(pi * x) * sin(4 * pi * y)

problem = fp.Problem(
    fp.on(square, Eq(fp.laplacian(u, x, y) + u, source)),
    fp.on(square.boundary, Eq(u, 0)),
)
solution = fp.solve(problem, tol=1e-11)

xs, ys = np.meshgrid(np.linspace(-1, 1, 201), np.linspace(-1, 1, 201))
error = np.abs(solution(xs, ys) - np.sin(np.pi * xs) * np.sin(4 * np.pi * ys)).max()
print(f"maximum error: {error:.1e}, estimated: {solution.error_estimate:.1e}")
assert error < 1e-11

solution.plot().figure.savefig("helmholtz.png", dpi=120)
print("wrote helmholtz.png")
