"""Solutions put together from a few features, so that their formulas are known exactly."""

import functools

import numpy as np
import sympy as sp

import fenpde as fp
from fenpde.features.blocks import Joined, Powers, Product, Ridges, Sources
from fenpde.problem.formula import Scope
from fenpde.solution import Report, Solution
from fenpde.space.expansion import Expansion, Space
from fenpde.space.partition import Cut, Patch, leaves, stack

x, y, z, t, k = sp.symbols("x y z t k")
u, v = sp.Function("u")(x, y), sp.Function("v")(x, y)

square = fp.Box({x: (0, 1), y: (0, 1)})
hole = fp.Ball({x: -0.5, y: 0.4}, radius=0.2)
ell = fp.Polygon((x, y), [(0, 0), (1, 0), (1, 1), (-1, 1), (-1, -1), (0, -1)])


def wave(*frequencies, phase=0.0):
    """cos(frequencies·x + phase)"""
    own = np.array([frequencies], float)
    return Ridges("cos", own, np.array([phase]), np.zeros(len(frequencies)))


def corner(power, dimension=2):
    """The real and imaginary parts of ζ^power, with ζ's angle measured from the L's bisector."""
    gradient = np.exp(-0.75j * np.pi) * np.array([1, 1j, 0])[:dimension]
    return Powers(np.zeros(dimension), gradient, np.array([[power, power, 1, 0, 0]], float))


def patch(domain, *bases):
    return Patch(domain.lower.copy(), domain.upper.copy(), bases)


def slabs(domain, axis, cuts, *bases):
    """Patches between the cuts, all with the same features."""
    edges, patches = [domain.lower[axis], *cuts, domain.upper[axis]], []
    for index in range(len(cuts) + 1):
        patches.append(patch(domain, *bases))
        patches[-1].lower[axis], patches[-1].upper[axis] = edges[index : index + 2]
    return stack(patches, axis, cuts)


def assemble(*layouts):
    """Each layout is (unknown, domain, tree). Every weight is one. Two bases make it complex."""
    components, homes, weights = {}, {}, {}
    for layout, (unknown, _, tree) in enumerate(layouts):
        count = len(next(leaves(tree)).bases)
        components[unknown] = tuple(range(len(homes), len(homes) + count))
        homes.update({c: (layout, place) for place, c in enumerate(components[unknown])})
        weights.update({p: np.ones((p.offsets[-1], 1)) for p in leaves(tree)})
    _, domains, trees = zip(*layouts, strict=True)
    report = Report({"an equation": 1e-14}, 7, 11, len(weights), 1, 2, 0.5)
    scope = Scope(layouts[0][0].args, components)
    return Solution(scope, domains, Expansion(Space(trees, homes), weights), 1e-13, report)


def plane_wave(domain, *frequencies, cuts=(), axis=0):
    """The unknown u = cos(frequencies·x), and its solution."""
    unknown = sp.Function("u")(*domain.coordinates)
    return unknown, assemble((unknown, domain, slabs(domain, axis, cuts, wave(*frequencies))))


def two_rooms():
    """u = cos x left of x = 1, and v = cos y + i cos 2y right of it."""
    right = fp.Box({x: (1, 3), y: (0, 1)})
    return assemble(
        (u, square, patch(square, wave(1, 0))), (v, right, patch(right, wave(0, 1), wave(0, 2)))
    )


@functools.cache
def everything():
    """Every kind of block and of domain, a function of fewer coordinates, and a parameter."""
    rounded = fp.Implicit(
        (x**4 + sp.Abs(y) ** 3 < 1.9) & (y < 1.5 + sp.sin(sp.pi * x) / 3),
        within=fp.Box({x: (-2, 2), y: (-2, 2)}),
    )
    domain = ((ell & rounded) - hole | fp.Box({x: (0.2, 1.2), y: (0.2, 0.4)})) * fp.Time(t, 0, 2)
    source = Sources(np.array([[-0.5, 0.4, 0]]), np.array([1.0, 1, 0]), 1)
    smooth = Ridges("tanh", np.array([[1.0, 2, 3]]), np.array([0.1]), np.zeros(3))
    block = Joined((smooth, Product(corner(2 / 3, 3), wave(0, 0, 1), 2), source))
    windows = [slabs(domain, 0, [-0.2], block, wave(1, 1, n)) for n in (1, 2)]
    solution = assemble(
        (sp.Function("u")(x, y, t), domain, Cut(2, 1.0, *windows)),
        (sp.Function("f", real=True)(x, y), domain, patch(domain, wave(3, 1, 0))),
        (k, domain, patch(domain, wave(0, 0, 0, phase=1.0))),
    )
    solution.standard_errors = {k: 0.01}
    return solution
