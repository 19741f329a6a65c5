"""A 3 Hz wavefield in a 4 km square of rock, with a slow lens and absorbing sides.

Δu + (ω/c)² u = -f        inside, with c the speed of sound and f a Gaussian source
∂u/∂n = i (ω/c) u         on the sides

Lengths are in metres. `fp.gallery.seismic_wavefield()` is the same problem at 30 Hz.
"""

from sympy import Eq, Function, I, exp, pi, symbols

import fenpde as fp

x, z = symbols("x z")
u = Function("u")(x, z)
ground = fp.Box({x: (0, 4000), z: (0, 4000)})

frequency = 3
speed = 4200 + 0.15 * z - 400 * exp(-((x - 2400) ** 2 + (z - 2200) ** 2) / 600**2)
k = 2 * pi * frequency / speed
width = 4500 / frequency / 4
source = exp(-((x - 1500) ** 2 + (z - 1000) ** 2) / (2 * width**2)) / (2 * pi * width**2)

problem = fp.Problem(
    fp.on(ground, Eq(fp.laplacian(u, x, z) + k**2 * u, -source)),
    fp.on(ground.boundary, Eq(fp.dn(u), I * k * u)),
)
solution = fp.solve(problem, tol=1e-5)

print(f"u at the far bottom corner: {solution(4000, 4000):.6f}")
assert abs(solution(4000, 4000) - (-0.000672234 - 0.010427931j)) < 1e-6  # from NGSolve
