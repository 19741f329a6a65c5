"""The seismic wavefield by high-order finite elements. Run this file to renew the stored values.

The problem is stated again here, so that a mistake in the gallery's version cannot hide.
"""

import time
from pathlib import Path

import numpy as np

STORED = Path(__file__).with_name("wavefield_reference.npz")
# The sides and corners are included, since the solution is least smooth there.
AXIS = np.linspace(0, 4000, 48)


def finite_elements(frequency, order, cells=36, layers=3):
    """The wavefield on AXIS × AXIS, from square cells that are graded toward the sides."""
    import ngsolve as ng
    from ngsolve.meshes import MakeStructured2DMesh

    even = np.linspace(0, 4000, cells + 1)
    thin = even[1] * 0.25 ** np.arange(1, layers + 1)
    edges = np.sort(np.concatenate([even, thin, 4000 - thin]))
    count = len(edges) - 1
    mesh = MakeStructured2DMesh(
        True, count, count, mapping=lambda *unit: tuple(edges[round(s * count)] for s in unit)
    )
    x, z, width = ng.x, ng.y, 4500 / frequency / 4
    speed = 4200 + 0.15 * z - 400 * ng.exp(-((x - 2400) ** 2 + (z - 2200) ** 2) / 600**2)
    k = 2 * np.pi * frequency / speed
    source = ng.exp(-((x - 1500) ** 2 + (z - 1000) ** 2) / (2 * width**2)) / (2 * np.pi * width**2)
    space = ng.H1(mesh, order=order, complex=True)
    (u, v), dx = space.TnT(), ng.dx(bonus_intorder=4)
    with ng.TaskManager():
        matrix = ng.BilinearForm(space, condense=True, symmetric=True)
        matrix += (ng.grad(u) * ng.grad(v) - k**2 * u * v).Compile() * dx - 1j * k * u * v * ng.ds
        matrix.Assemble()
        load = ng.LinearForm(source * v * dx).Assemble().vec
        field = ng.GridFunction(space)
        inverse = matrix.mat.Inverse(space.FreeDofs(coupling=True), inverse="sparsecholesky")
        load.data += matrix.harmonic_extension_trans * load
        field.vec.data = inverse * load
        field.vec.data += matrix.harmonic_extension * field.vec
        field.vec.data += matrix.inner_solve * load
    points = [grid.ravel() for grid in np.meshgrid(AXIS, AXIS, indexing="ij")]
    return field(mesh(*points)).reshape(len(AXIS), len(AXIS))


if __name__ == "__main__":
    start = time.perf_counter()
    coarse, values = finite_elements(30, 12, layers=4), finite_elements(30, 14, layers=5)
    change = np.abs(values - coarse).max() / np.abs(values).max()
    np.savez(STORED, values=values, change=change)
    print(f"orders 12 and 14 differ by {change:.1e}; {time.perf_counter() - start:.0f} s")
