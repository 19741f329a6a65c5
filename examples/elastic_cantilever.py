"""A steel cantilever in plane stress, sheared at its tip, in SI units.

∇·σ = 0,   σ = λ tr(ε) I + 2μ ε      for 0 ≤ x ≤ L, -h/2 ≤ y ≤ h/2
u = v = 0                            at the root
σ n = (0, -τ (1 - 4y²/h²))           at the tip, and 0 on the top and bottom
"""

from sympy import Eq, Function, Matrix, eye, symbols

import fenpde as fp

x, y = symbols("x y")
u, v = Function("u")(x, y), Function("v")(x, y)
length, height, young, poisson, tau = 1.0, 0.25, 210e9, 0.3, 1e6
beam = fp.Box({x: (0, length), y: (-height / 2, height / 2)})

mu, lam = young / (2 + 2 * poisson), young * poisson / (1 - poisson**2)
gradient = Matrix([u, v]).jacobian([x, y])
stress = lam * gradient.trace() * eye(2) + mu * (gradient + gradient.T)
traction = stress * Matrix([fp.normal(x), fp.normal(y)])

problem = fp.Problem(
    fp.on(beam, stress[:, 0].diff(x) + stress[:, 1].diff(y)),  # each entry is set to zero
    fp.on(beam.face(x, 0), Eq(u, 0), Eq(v, 0)),
    fp.on(beam.face(x, length), Eq(traction, Matrix([0, -tau * (1 - 4 * y**2 / height**2)]))),
    fp.on(beam.face(y, -height / 2) | beam.face(y, height / 2), traction),
)
solution = fp.solve(problem, tol=1e-4)

sag, force = -solution[v](length, 0), 2 / 3 * tau * height
timoshenko = force * (4 * length**3 / (young * height**3) + 1.2 * length / (mu * height))
print(f"the tip sags by {1e6 * sag:.2f} µm; beam theory gives {1e6 * timoshenko:.2f} µm")
assert abs(sag / timoshenko - 1) < 0.01
