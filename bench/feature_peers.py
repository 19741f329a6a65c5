"""Δu + u = f on [-1, 1]², posed for two other random-feature solvers.

Each function returns the solution as a callable of an array of points, a row for each.
"""

from __future__ import annotations

import sympy as sp
import torch

_FUNCTIONS = {name: getattr(torch, name) for name in ("pi", "sin", "cos", "tanh")}


class _Helmholtz:
    """The data from an exact solution, in the protocol of FastLSQ's own Helmholtz problem."""

    name, dim = "Helmholtz", 2

    def __init__(self, exact) -> None:
        u, (x, y) = exact.expression, exact.coordinates

        def compiled(*parts):
            numeric = sp.lambdify((x, y), parts, [_FUNCTIONS])
            return lambda points: torch.stack(numeric(*points.T), dim=1)

        self.exact, self.exact_grad = compiled(u), compiled(u.diff(x), u.diff(y))
        self.source = compiled(u.diff(x, 2) + u.diff(y, 2) + u)

    def get_test_points(self, n):
        return 2 * torch.rand(n, 2, dtype=torch.float64) - 1

    def get_train_data(self, n_pde, n_bc):
        inside, walls = self.get_test_points(n_pde), self.get_test_points(n_bc)
        for side in range(4):
            walls[side::4, side % 2] = (-1, 1)[side // 2]
        return inside, [(walls, self.exact(walls), "dirichlet")], self.source(inside)

    def build(self, solver, inside, conditions, source):
        basis, ((walls, values, _),) = solver.basis, conditions
        cache, weight = basis.cache(inside), 100  # the weight of FastLSQ's own problems
        rows = basis.laplacian(inside, cache=cache) + basis.evaluate(inside, cache=cache)
        return torch.cat([rows, weight * basis.evaluate(walls)]), torch.cat(
            [source, weight * values]
        )


def _on_arrays(model):
    return lambda points: model(torch.as_tensor(points)).numpy().ravel()


def with_fastlsq(exact):
    """Its default solve, whose search for a bandwidth needs the exact solution."""
    import fastlsq

    torch.manual_seed(0)
    result = fastlsq.solve_linear(_Helmholtz(exact), return_metrics=False, verbose=False)
    return _on_arrays(result["u_fn"])


def with_pyrfm(exact, patches: int, features: int):
    """`patches` a side with `features` each, joined by rows for continuity."""
    import pyrfm

    data, square = _Helmholtz(exact), pyrfm.Square2D(center=[0, 0], half=[1, 1])
    model = pyrfm.RFMBase(2, features, square, n_subdomains=patches, pou=pyrfm.PsiA)
    inside = square.in_sample(2 * features * patches**2, with_boundary=False)
    walls = square.on_sample(200 * patches)
    parts = [model.features_second_derivative(inside, axis, axis) for axis in (0, 1)]
    rows = [sum(part.cat(dim=1) for part in [*parts, model.features(inside)])]
    rows.append(model.features(walls).cat(dim=1))
    if patches > 1:
        rows.append(model.add_c_condition(100 * patches * (patches - 1)).cat(dim=1))
    matrix, sides = torch.cat(rows), torch.cat([data.source(inside), data.exact(walls)])
    model.compute(matrix, verbose=False)
    model.solve(torch.cat([sides, sides.new_zeros((len(matrix) - len(sides), 1))]))
    return _on_arrays(model)
