"""Heat flows through a layer of copper into a layer of glass.

k ΔT = 0                 in each layer, with k = 1.38 in the glass and 400 in the copper
T and k ∂T/∂n            are continuous between them
T = 293.15               at the bottom
k ∂T/∂n = 200            at the top, and 0 at the sides
"""

from sympy import Eq, Function, symbols

import fenpde as fp

x, y = symbols("x y")
glass, copper = fp.Box({x: (0, 1), y: (0, 0.5)}), fp.Box({x: (0, 1), y: (0.5, 1)})
low, high = Function("T_glass")(x, y), Function("T_copper")(x, y)

problem = fp.Problem(
    fp.on(glass, Eq(fp.laplacian(low, x, y), 0)),
    fp.on(copper, Eq(fp.laplacian(high, x, y), 0)),
    fp.on(fp.interface(glass, copper), Eq(low, high), Eq(1.38 * fp.dn(low), 400 * fp.dn(high))),
    fp.on(glass.face(y, 0), Eq(low, 293.15)),
    fp.on(copper.face(y, 1), Eq(400 * fp.dn(high), 200)),
    fp.on(glass.face(x, 0) | glass.face(x, 1), Eq(fp.dn(low), 0)),
    fp.on(copper.face(x, 0) | copper.face(x, 1), Eq(fp.dn(high), 0)),
)
solution = fp.solve(problem, tol=1e-9)

top, exact = solution[high](0.3, 1), 293.15 + 200 * (0.5 / 1.38 + 0.5 / 400)
print(f"temperature at the top: {top:.6f} K")
assert abs(top / exact - 1) < 1e-9
