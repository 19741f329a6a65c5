"""Solves an `Elliptic` problem by high-order finite elements, with NGSolve."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import ngsolve as ng
import numpy as np
import sympy as sp
from elliptic import COORDINATES, Ball, Box, Cylinder, Elliptic
from netgen import occ
from netgen.geom2d import SplineGeometry
from ngsolve.meshes import MakeStructured2DMesh, MakeStructured3DMesh

import fenpde as fp

_FUNCTIONS = {name: getattr(ng, name) for name in ("sin", "cos", "exp", "log", "sqrt", "atan")}
_FUNCTIONS |= {"tanh": lambda a: 1 - 2 / (ng.exp(2 * a) + 1), "pi": np.pi}
# Each layer of a graded mesh is this much smaller than the last.
_GRADING = 0.25


@dataclass(frozen=True)
class Settings:
    order: int
    size: float  # of the largest element, relative to the longest side if the mesh is structured
    layers: int = 0  # of geometric grading toward every vertex
    structured: bool = False  # quadrilaterals or hexahedra, on a box
    bonus: int = 2  # added to the order of the matrix's quadrature


@functools.cache  # a user of NGSolve would not pay for SymPy
def _field(expression):
    numeric = sp.lambdify(COORDINATES, sp.sympify(expression), [_FUNCTIONS])
    return ng.CoefficientFunction(numeric(ng.x, ng.y, ng.z)).Compile()


def _plane_mesh(case: Elliptic, settings: Settings):
    geometry = SplineGeometry()
    for index, shape in enumerate((case.outer, *case.holes)):
        sides = {"leftdomain": int(index == 0), "rightdomain": int(index > 0)}
        first = case.outer_walls + index - 1 if index else 0
        if isinstance(shape, Ball):
            size = min(settings.size, shape.radius)
            geometry.AddCircle(shape.centre, shape.radius, bc=f"wall{first}", maxh=size, **sides)
            continue
        graded = int(settings.layers > 0)
        points = [geometry.AppendPoint(*vertex, hpref=graded) for vertex in shape.vertices]
        for edge, point in enumerate(points):
            wall = first if index else edge % case.outer_walls
            line = ["line", point, points[(edge + 1) % len(points)]]
            geometry.Append(line, bc=f"wall{wall}", **sides)
    return ng.Mesh(geometry.GenerateMesh(maxh=settings.size))


def _body(shape, wall: int):
    if isinstance(shape, Ball):
        body = occ.Sphere(occ.Pnt(*shape.centre), shape.radius)
    elif isinstance(shape, Cylinder):
        body = occ.Cylinder(occ.Pnt(0, 0, 0), occ.Z, r=shape.radius, h=shape.height)
    else:
        body = occ.Box(occ.Pnt(*shape.lower), occ.Pnt(*shape.upper))
    body.faces.name = f"wall{wall}"
    return body


def _space_mesh(case: Elliptic, settings: Settings):
    body = _body(case.outer, 0)
    for index, hole in enumerate(case.holes):
        body = body - _body(hole, index + 1)
    # Netgen's default of two elements for each radius of curvature would override the size.
    return ng.Mesh(occ.OCCGeometry(body).GenerateMesh(maxh=settings.size, curvaturesafety=1))


def _structured_mesh(box: Box, settings: Settings):
    lower, sides = np.array(box.lower, float), np.subtract(box.upper, box.lower)
    counts = np.ceil(sides / sides.max() / settings.size - 1e-9).astype(int).tolist()
    make = MakeStructured2DMesh if len(sides) == 2 else MakeStructured3DMesh
    mesh = make(True, *counts, mapping=lambda *unit: tuple(lower + sides * unit))
    for index in range(2 * len(sides)):
        mesh.ngmesh.SetBCName(index, "wall0")
    return ng.Mesh(mesh.ngmesh)


def _mesh(case: Elliptic, settings: Settings):
    if settings.structured:
        return _structured_mesh(case.outer, settings)
    mesh = (_plane_mesh if case.dimension == 2 else _space_mesh)(case, settings)
    if settings.layers:
        mesh.RefineHP(settings.layers, factor=_GRADING)
    if any(isinstance(shape, Ball | Cylinder) for shape in (case.outer, *case.holes)):
        mesh.Curve(settings.order)
    return mesh


def _forms(case: Elliptic, space, bonus: int):
    operator, (u, v) = case.operator, space.TnT()
    integrand = _field(operator.conductivity) * ng.grad(u) * ng.grad(v)
    if operator.velocity:
        integrand += ng.CF(tuple(map(_field, operator.velocity))) * ng.grad(u) * v
    if operator.reaction != 0:
        integrand += _field(operator.reaction) * u * v
    matrix = ng.BilinearForm(space, condense=True, symmetric=not operator.velocity)
    matrix += integrand.Compile() * ng.dx(bonus_intorder=bonus)
    load = ng.LinearForm(space)
    # The data are not polynomials, so the default quadrature would limit the error.
    load += _field(case.source) * v * ng.dx(bonus_intorder=2)
    for index, wall in enumerate(case.walls):
        if not wall.is_fixed:
            ds = ng.ds(f"wall{index}", bonus_intorder=2)
            load += _field(wall.value) * v * ds
            if wall.transfer:
                matrix += wall.transfer * u * v * ds
    return matrix.Assemble(), load.Assemble()


def _values(u, points):
    """NaN where a curved wall of low order cuts a point off."""
    located = u.space.mesh(*np.ascontiguousarray(points.T, float))
    values, inside = np.full(len(points), np.nan), located["nr"] >= 0
    values[inside] = u(located[inside]).ravel()
    return values


def solve(case: Elliptic, settings: Settings):
    """Meshes, assembles and solves. Returns a function of an array of points, a row for each."""
    ng.ngsglobals.msg_level = 0
    ng.SetNumThreads(fp.get_threads())
    ng.SetHeapSize(400_000_000)  # the default is too small for one 3D element of high order
    with ng.TaskManager():
        mesh = _mesh(case, settings)
        fixed = {f"wall{i}": _field(w.value) for i, w in enumerate(case.walls) if w.is_fixed}
        space = ng.H1(mesh, order=settings.order, dirichlet="|".join(fixed))
        matrix, load = _forms(case, space, settings.bonus)
        u = ng.GridFunction(space)
        if fixed:
            walls = mesh.Boundaries("|".join(fixed))
            u.Set(mesh.BoundaryCF(fixed), definedon=walls, bonus_intorder=2)
        method = "umfpack" if case.operator.velocity else "sparsecholesky"
        inverse = matrix.mat.Inverse(space.FreeDofs(coupling=True), inverse=method)
        load.vec.data += matrix.harmonic_extension_trans * load.vec
        u.vec.data += inverse * (load.vec - matrix.mat * u.vec).Evaluate()
        u.vec.data += matrix.harmonic_extension * u.vec
        u.vec.data += matrix.inner_solve * load.vec
    return functools.partial(_values, u)
