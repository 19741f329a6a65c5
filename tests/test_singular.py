"""Corners, holes, cavities and jumps in boundary data."""

import catalogue
import numpy as np
import pytest
import sympy as sp
from catalogue import formula, unit_square, x, y, z
from scipy import special
from sympy import Eq, Function

import fenpde as fp
from fenpde import Ball, Box, Problem, dn, laplacian, on

u = Function("u")(x, y)
laplace = laplacian(u, x, y)


@pytest.mark.parametrize(
    "name", ["square_torsion", "l_shape_torsion", "plate_with_hole", "nafems_t4", "clamped_plate"]
)
def test_classical_values(name):
    case = getattr(catalogue, name)()
    assert case.error(fp.solve(case.problem)) < 1e-6 + case.digits


@pytest.mark.parametrize(("size", "shift"), [(1e-6, 0), (1e3, 5e5)])
def test_turned_l_shape_in_other_units(size, shift):
    def placed(at):
        return shift + size * np.exp(0.7j) * np.asarray(at)

    corners, at = placed([0, 1j, -1 + 1j, -1 - 1j, 1 - 1j, 1])[::-1], placed(-0.5 - 0.5j)
    shape = fp.Polygon((y, x), np.c_[corners.imag, corners.real])
    solution = fp.solve(Problem(on(shape, laplace + 1), on(shape.boundary, u)))
    assert solution(at.real, at.imag) / size**2 == pytest.approx(0.131052962, abs=1.5e-7)


def test_change_of_condition_along_a_straight_wall():
    plate, exact = Box({x: (-1, 1), y: (0, 1)}), sp.sqrt((sp.sqrt(x**2 + y**2) + x) / 2)
    floor = plate.face(y, 0)
    problem = Problem(
        on(plate, laplace),
        on(floor.where(x < 0), u),
        on(floor.where(x > 0), dn(u)),
        on(plate.face(x, -1) | plate.face(x, 1) | plate.face(y, 1), Eq(u, exact)),
    )
    at = np.geomspace(1e-7, 1, 40)[:, None] * np.exp(1j * np.linspace(0, 3.14, 20))
    assert np.abs(fp.solve(problem)(at.real, at.imag) - np.sqrt(at).real).max() < 1e-6


@pytest.mark.parametrize("spelling", ["where", "piecewise", "callable"])
def test_jump_in_the_data_on_a_circle(spelling, rng):
    disc = Ball({x: 0, y: 0}, 1)
    rim = disc.boundary
    conditions = {
        "where": [on(rim.where(y > 0), u - 1), on(rim.where(y < 0), u + 1)],
        "piecewise": [on(rim, u - sp.Piecewise((1, y > 0), (-1, True)))],
        "callable": [on(rim, u - fp.function(np.sign, y))],
    }[spelling]
    at = 0.997 * rng.random(3000) ** 0.2 * np.exp(7j * rng.random(3000))
    exact = 2 / np.pi * np.angle((1 + at) / (1 - at))
    solution = fp.solve(Problem(on(disc, laplace), *conditions))
    assert np.abs(solution(at.real, at.imag) - exact).max() < 1e-6


def test_one_hot_side():
    square = unit_square()
    cold = square.face(x, 0) | square.face(x, 1) | square.face(y, 0)
    solution = fp.solve(Problem(on(square, laplace), on(cold, u), on(square.face(y, 1), u - 1)))
    # The four turns of the solution add up to one.
    s, r = np.meshgrid(*[np.linspace(0.002, 0.998, 30)] * 2)
    total = solution(s, r) + solution(r, s) + solution(s, 1 - r) + solution(r, 1 - s)
    assert np.abs(total - 1).max() < 4e-6


@pytest.mark.parametrize("radius", [0.3, 1e-5])
def test_screened_wire(radius):
    disc, wire = Ball({x: 0, y: 0}, 1), Ball({x: 0, y: 0}, radius)
    gap, rs = disc - wire, np.geomspace(radius, 1, 99)
    problem = Problem(
        on(gap, laplace - 9 * u),
        on(gap.boundary_of(wire), u - special.k0(3 * radius)),
        on(gap.boundary_of(disc), u - special.k0(3)),
    )
    exact = special.k0(3 * rs)
    assert np.abs(fp.solve(problem)(0.6 * rs, 0.8 * rs) - exact).max() < 1e-6 * exact[0]


@pytest.mark.parametrize("centre", [0.3, 0.69])
def test_eccentric_cable(centre):
    disc, wire = Ball({x: 0, y: 0}, 1), Ball({x: centre, y: 0}, 0.3)
    gap, total = disc - wire, (1 + centre**2 - 0.09) / centre
    focus = (total - np.sqrt(total**2 - 4)) / 2
    shape = sp.log(((x - focus) ** 2 + y**2) / ((1 - focus * x) ** 2 + (focus * y) ** 2))
    problem = Problem(
        on(gap, laplace), on(gap.boundary_of(disc), u), on(gap.boundary_of(wire), u - 1)
    )
    assert formula(shape / shape.subs({x: centre, y: 0.3}))(fp.solve(problem)) < 1e-6


def test_slender_ellipse():
    level = x**2 / 100 + y**2 - 1
    ellipse = fp.Implicit(level < 0, within=Box({x: (-11, 11), y: (-2, 2)}))
    problem = Problem(on(ellipse, laplace - 2.02), on(ellipse.boundary, u))
    assert formula(level)(fp.solve(problem, tol=1e-9)) < 1e-9


def test_spherical_cavity():
    w, centre = Function("w")(x, y, z), {x: 0, y: 0, z: 0}
    ball, cavity = Ball(centre, 1), Ball(centre, 0.2)
    shell = ball - cavity
    problem = Problem(
        on(shell, laplacian(w, x, y, z)),
        on(shell.boundary_of(ball), w - 1),
        on(shell.boundary_of(cavity), dn(w) - 25),
    )
    assert formula(1 / sp.sqrt(x**2 + y**2 + z**2))(fp.solve(problem, tol=1e-5)) < 1e-5


@pytest.mark.parametrize("power", [0.5, 1.5])
def test_power_at_the_end_of_a_line(power):
    w, line = Function("w")(x), Box({x: (0, 1)})
    problem = Problem(on(line, (w - x**power).diff(x, 2)), on(line.boundary, w - x))
    xs = np.geomspace(1e-14, 1, 300)
    assert np.abs(fp.solve(problem)(xs) - xs**power).max() < 1e-6


def test_a_gradient_at_the_very_corner():
    solution = fp.solve(catalogue.square_torsion().problem)
    assert np.abs(solution[u.diff(x)]([-1, 1], [[-1], [1]])).max() < 1e-3


def test_a_jump_between_slanted_walls():
    corners = (0.3 + 0.2j) + np.exp(0.4j) * np.array([0, 1, 1 + 1j, 1j])
    square = fp.Polygon((x, y), np.c_[corners.real, corners.imag])
    sides = [on(square.edge(index), Eq(u, int(index == 2))) for index in range(4)]
    solution = fp.solve(Problem(on(square, laplace), *sides), tol=1e-9, time_limit=20)
    assert solution(corners.mean().real, corners.mean().imag) == pytest.approx(0.25, abs=1e-9)


def test_a_hole_close_to_a_wall_needs_no_cut():
    # Two equal and opposite line sources make both the wall y = 0 and the circle equipotentials.
    radius, height = 0.1, 0.15
    depth, hole = np.sqrt(height**2 - radius**2), Ball({x: 0.2, y: height}, radius=radius)
    exact = sp.log(((x - 0.2) ** 2 + (y + depth) ** 2) / ((x - 0.2) ** 2 + (y - depth) ** 2))
    case = catalogue.dirichlet(
        Box({x: (-1, 1), y: (0, 1)}) - hole, lambda w: laplacian(w, x, y), exact
    )
    solution = fp.solve(case.problem, tol=1e-8)
    assert case.error(solution) < 1e-8
    assert solution.report.patches == 1
