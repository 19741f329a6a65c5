"""The six lowest modes of a round drum. The eigenvalues are squares of Bessel zeros.

-Δu = λ u      in the unit disc
u = 0          on the rim
"""

import numpy as np
from scipy.special import jn_zeros
from sympy import Eq, Function, symbols

import fenpde as fp

x, y, lam = symbols("x y lambda")
u = Function("u")(x, y)
drum = fp.Ball({x: 0, y: 0}, radius=1)

problem = fp.Problem(
    fp.on(drum, Eq(-fp.laplacian(u, x, y), lam * u)),
    fp.on(drum.boundary, Eq(u, 0)),
)
spectrum = fp.eigen(problem, lam, count=6, tol=1e-8)

# Every mode with a nodal diameter comes twice.
exact = np.sort(np.concatenate([jn_zeros(abs(m), 2) for m in range(-2, 3)]))[:6] ** 2
print("eigenvalues:", spectrum.values)
assert np.abs(spectrum.values / exact - 1).max() < 1e-8
