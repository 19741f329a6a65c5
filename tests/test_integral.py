"""Integrals against closed forms."""

import numpy as np
import pytest
import sympy as sp
from data.known import (
    assemble,
    corner,
    ell,
    hole,
    patch,
    plane_wave,
    slabs,
    square,
    t,
    two_rooms,
    u,
    v,
    wave,
    x,
    y,
    z,
)
from scipy.integrate import quad
from scipy.special import j1

import fenpde as fp
from fenpde.features.blocks import Sources
from fenpde.space.partition import Cut


def close(value, tol=1e-12):
    return pytest.approx(value, rel=tol, abs=tol)


def over_disc(ball, a, b):
    """The integral of cos(ax + by)."""
    size = np.hypot(a, b)
    return 2 * np.pi * ball.radius * j1(size * ball.radius) / size * np.cos(ball.centre @ [a, b])


@pytest.mark.parametrize("cuts", [[], [-0.7, -0.5, -0.3, 0.1]])
def test_a_plate_with_a_hole(cuts):
    disc = fp.Ball({x: 0, y: 0}, radius=1)
    plate = disc - hole
    _, solution = plane_wave(plate, 9, 4, cuts=cuts)
    inner = over_disc(hole, 9, 4)
    assert solution.integral(u) == close(over_disc(disc, 9, 4) - inner)
    assert solution.integral(2) == close(2 * 0.96 * np.pi)
    # The divergence theorem; the normal points out of the plate, whoever's boundary it is.
    for wall in plate.boundary_of(hole), hole.boundary:
        assert solution.integral(fp.dn(u), wall) == close(97 * inner)
    assert solution.integral(fp.dn(u), fp.interface(hole, plate)) == close(-97 * inner)
    assert solution.integral(x * fp.normal(x), plate.boundary) == close(0.96 * np.pi)


def test_a_square_hole_with_walls_on_cuts():
    inner = fp.Box({x: (0.25, 0.5), y: (0.25, 0.5)})
    _, solution = plane_wave(square - inner, 1, 0, cuts=[0.25, 0.5])
    assert solution.integral(fp.dn(u), inner.boundary) == close((np.sin(0.5) - np.sin(0.25)) / 4)


def test_a_corner_singularity():
    solution = assemble((u, ell, slabs(ell, 0, [0.3], corner(2 / 3))))

    def wedges(function):
        reach = lambda a: 1 / max(abs(np.cos(a)), abs(np.sin(a)))  # noqa: E731
        kinks = np.pi * np.array([0.25, 0.75, 1.25])
        return quad(lambda a: function(a, reach(a)), 0, 1.5 * np.pi, points=kinks, epsabs=0)[0]

    energy = wedges(lambda a, r: 2 * (2 / 3) ** 2 * r ** (4 / 3) * 3 / 4)
    assert solution.integral(u.diff(x) ** 2 + u.diff(y) ** 2) == close(energy, 1e-11)
    # Along an edge the flux is the change in the harmonic conjugate, which is ±1 at its far end.
    assert solution.integral(fp.dn(u), ell.edge(0)) == close(-1, 1e-10)


def test_a_point_source_in_space():
    ball, w = fp.Ball({x: 0, y: 0, z: 0}, radius=1), sp.Function("w")(x, y, z)
    solution = assemble((w, ball, patch(ball, Sources(np.zeros((1, 3)), np.ones(3), -1))))
    assert solution.integral(w, tol=1e-8) == close(2 * np.pi, 1e-8)
    assert solution.integral(fp.dn(w), ball.boundary) == close(-4 * np.pi)


def test_an_inner_wall_is_seen_from_behind():
    left, right = fp.Box({x: (0, 0.5), y: (0, 1)}), fp.Box({x: (0.5, 1), y: (0, 1)})
    tree = Cut(0, 0.5, patch(left, wave(1, 0)), patch(right, wave(2, 0)))
    solution = assemble((u, square, tree))
    flux = sp.Piecewise((1, x < 0.5), (10, True)) * fp.dn(u)
    assert solution.integral(flux, fp.interface(left, right)) == close(-np.sin(0.5))
    assert solution.integral(flux, fp.interface(right, left)) == close(20 * np.sin(1))


def test_several_domains_and_complex_values():
    solution = two_rooms()
    assert solution.integral(v.func) == close(2 * np.sin(1) + 1j * np.sin(2))
    assert solution.integral(1) == close(3)
    joint = fp.interface(*solution.domains)
    assert solution.integral(fp.dn(u) + sp.re(v), joint) == close(0)
    with pytest.raises(fp.ProblemError, match="do not overlap"):
        solution.integral(u * v)


def test_time_slices_and_points():
    span = fp.Time(t, 0, 2)
    flow = hole * span
    w, solution = plane_wave(flow, 0, 0, 1, cuts=[0.5, 1], axis=2)
    area, centre = 0.04 * np.pi, fp.Points({x: -0.5, y: 0.4})
    assert solution.integral(w) == close(area * np.sin(2))
    assert solution.integral(w, flow.final) == close(area * np.cos(2))
    assert solution.integral(w, (hole * fp.Time(t, 0, 1)).final) == close(area * np.cos(1))
    assert solution.integral(w, at={t: 0.5}) == close(area * np.cos(0.5))
    assert solution.integral(w, flow.boundary, at={t: 1}) == close(0.4 * np.pi * np.cos(1))
    assert solution.integral(w, centre * span) == close(np.sin(2))
    times = np.array([0, 0.5, 1, 2])
    assert solution.integral(w, fp.Points({t: times, x: -0.5, y: 0.4})) == close(
        np.cos(times).sum()
    )
    with pytest.raises(fp.ProblemError, match="does not say where t is"):
        solution.integral(w, hole)
    with pytest.raises(fp.ProblemError, match="leaves the domain"):
        solution.integral(w, hole, at={t: 3})


def test_fewer_coordinates_and_periods():
    domain = fp.Box({x: (0, 2 * np.pi)}, periodic=[x]) * fp.Time(t, 0, 3)
    w, f = sp.Function("w")(x, t), sp.Function("f")(x)
    solution = assemble(
        (w, domain, patch(domain, wave(1, 1))), (f, domain, slabs(domain, 0, [2], wave(1, 0)))
    )
    assert solution.integral(f**2) == close(np.pi)
    assert solution.integral(f**2, domain) == close(3 * np.pi)
    assert solution.integral(f, fp.Box({x: (-1, 15)})) == close(np.sin(15) + np.sin(1))


def test_many_dimensions():
    _, solution = plane_wave(fp.Box(dict.fromkeys(sp.symbols("a:6"), (0, 1))), *[1] * 6)
    assert solution.integral(solution.unknowns[0]) == close(np.cos(3) * (2 * np.sin(0.5)) ** 6)
    _, solution = plane_wave(fp.Box(dict.fromkeys(sp.symbols("a:9"), (0, 1))), *[1] * 9)
    with pytest.raises(fp.ProblemError, match="stop at 8"):
        solution.integral(1)


@pytest.mark.parametrize(
    ("expression", "region", "message"),
    [
        (u, square, "leaves the domain"),
        (u, fp.Box({x: (0.5, 1.00001), y: (0, 1)}), "leaves the domain"),
        (u, fp.Points({x: 2, y: 0}), "leaves the domain"),
        (fp.dn(u), None, "needs a normal"),
        (sp.log(u - 2), None, "not finite"),
        (u, fp.Box({z: (0, 1)}), "same symbols"),
        (u, "everywhere", "takes a solid"),
    ],
)
def test_refusals(expression, region, message):
    _, solution = plane_wave(square - fp.Ball({x: 0.31, y: 0.43}, radius=1e-4), 1, 1)
    with pytest.raises(fp.ProblemError, match=message):
        solution.integral(expression, region)


def test_a_kink_does_not_settle():
    w, solution = plane_wave(fp.Box({x: (0, 2)}), 1)
    with pytest.raises(fp.AccuracyError, match="did not settle") as failure:
        solution.integral(abs(w))
    assert failure.value.best == close(2 - np.sin(2), 1e-5)
    assert solution.integral(abs(w), tol=1e-3) == close(2 - np.sin(2), 1e-3)


def test_the_heat_made_in_a_plate_leaves_by_its_rim():
    disc, gap = fp.Ball({x: 0, y: 0}, radius=1), fp.Ball({x: 0.4, y: 0}, radius=0.2)
    plate = disc - gap
    problem = fp.Problem(
        fp.on(plate, sp.Eq(-fp.laplacian(u, x, y), 1)),
        fp.on(plate.boundary_of(disc), sp.Eq(u, 0)),
        fp.on(plate.boundary_of(gap), sp.Eq(fp.dn(u), 0)),
    )
    solution = fp.solve(problem, tol=1e-9)
    assert solution.integral(-fp.dn(u), disc.boundary) == close(0.96 * np.pi, 1e-8)
    for vanishing, region in (fp.dn(u), gap.boundary), (u, disc.boundary):
        assert solution.integral(vanishing, region) == close(0, 1e-8)
