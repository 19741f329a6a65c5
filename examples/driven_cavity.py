"""Steady flow in a square cavity under a sliding lid, at a Reynolds number of 100.

(v·∇)v + ∇p = Δv / 100,   ∇·v = 0      in the unit square
v = (1, 0)                             on the lid, and 0 on the other walls
p = 0                                  at the centre
"""

import numpy as np
from sympy import Eq, Function, symbols

import fenpde as fp

x, y = symbols("x y")
u, v, p = (Function(name)(x, y) for name in "uvp")
cavity = fp.Box({x: (0, 1), y: (0, 1)})
walls = cavity.face(x, 0) | cavity.face(x, 1) | cavity.face(y, 0)

problem = fp.Problem(
    fp.on(
        cavity,
        Eq(u * u.diff(x) + v * u.diff(y) + p.diff(x), fp.laplacian(u, x, y) / 100),
        Eq(u * v.diff(x) + v * v.diff(y) + p.diff(y), fp.laplacian(v, x, y) / 100),
        Eq(u.diff(x) + v.diff(y), 0),
    ),
    fp.on(cavity.face(y, 1), Eq(u, 1), Eq(v, 0)),
    fp.on(walls, Eq(u, 0), Eq(v, 0)),
    fp.on(fp.Points({x: 0.5, y: 0.5}), Eq(p, 0)),
)
solution = fp.solve(problem, tol=1e-3)

backflow = solution[u](0.5, np.linspace(0, 1, 1001)).min()
print(f"strongest backflow on the centre line: {backflow:.4f}")
assert abs(backflow + 0.2140424) < 1e-3
