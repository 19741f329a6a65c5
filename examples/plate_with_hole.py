"""An evenly heated disc with a cold rim and an insulated hole. Writes plate_with_hole.png.

-Δu = 1       in the plate
u = 0         on the rim
∂u/∂n = 0     on the hole
"""

import math

from sympy import Eq, Function, symbols

import fenpde as fp

x, y = symbols("x y")
u = Function("u")(x, y)
disc = fp.Ball({x: 0, y: 0}, radius=1)
hole = fp.Ball({x: 0.4, y: 0}, radius=0.2)
plate = disc - hole

problem = fp.Problem(
    fp.on(plate, Eq(-fp.laplacian(u, x, y), 1)),
    fp.on(plate.boundary_of(disc), Eq(u, 0)),
    fp.on(plate.boundary_of(hole), Eq(fp.dn(u), 0)),
)
solution = fp.solve(problem, tol=1e-10)

heat = solution.integral(-fp.dn(u), plate.boundary_of(disc))
print(f"temperature at the centre: {solution(0, 0):.10f}, heat through the rim: {heat:.8f}")
assert abs(solution(0, 0) - 0.2497695556914) < 1e-10
assert abs(heat - 0.96 * math.pi) < 1e-8  # all that the plate's area produces

solution.plot().figure.savefig("plate_with_hole.png", dpi=90)
