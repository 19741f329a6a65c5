"""The rate constant of a second-order reaction, from 40 noisy concentrations.

c' = -k c²      for 0 ≤ t ≤ 10, with k unknown
c = 2           at t = 0
"""

import numpy as np
from sympy import Eq, Function, symbols

import fenpde as fp

t, k = symbols("t k")
c = Function("c")(t)
span = fp.Time(t, 0, 10)

truth, noise = 0.35, 0.01
times = np.linspace(0.25, 10, 40)
samples = np.random.default_rng(0).normal(2 / (1 + 2 * truth * times), noise)

problem = fp.Problem(
    fp.on(span, Eq(c.diff(t), -k * c**2)),
    fp.on(span.initial, Eq(c, 2)),
    fp.measured(c, {t: times}, samples, sigma=noise),
)
solution = fp.solve(problem, parameters={k: 1.0})

rate, spread = solution.parameters[k], solution.standard_errors[k]
print(f"k = {rate:.4f} ± {spread:.4f}")
assert abs(rate - truth) < 3 * spread < 0.01
