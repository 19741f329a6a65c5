"""A hundred heat sources on one disc, solved with one operator.

-Δu = g      in the unit disc, with g = cos(k·x) for a hundred wave vectors k
u = 0        on the rim
"""

import numpy as np
from scipy.special import j0
from sympy import Eq, Function, symbols

import fenpde as fp

x, y = symbols("x y")
u, g = Function("u")(x, y), Function("g")(x, y)
disc = fp.Ball({x: 0, y: 0}, radius=1)

problem = fp.Problem(
    fp.on(disc, Eq(-fp.laplacian(u, x, y), g)),
    fp.on(disc.boundary, Eq(u, 0)),
)
temperature = fp.operator(problem, inputs=[g], tol=1e-8)


def ripple(a, b):
    return lambda x, y: np.cos(a * x + b * y)


vectors = np.random.default_rng(0).uniform(-5, 5, (100, 2))
solutions = temperature([{g: ripple(a, b)} for a, b in vectors])

k = np.hypot(*vectors.T)
error = np.abs([solution(0, 0) for solution in solutions] - (1 - j0(k)) / k**2).max()
print(f"largest error at the centre: {error:.1e}")
assert error < 1e-8 / 4  # no temperature exceeds 1/4
