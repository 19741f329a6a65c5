"""Problems with known answers, for the tests and the benchmarks.

Each function returns a Case: the problem, and a check that gives the error of a solution.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.integrate
import sympy as sp
from sympy import Eq, Function, I, cos, exp, pi, sin

import fenpde as fp
from fenpde import Box, Points, Problem, Time, dn, laplacian, on
from fenpde.solution.exact import errors

x, y, z, t = sp.symbols("x y z t")


class Case(NamedTuple):
    problem: Problem
    error: Callable
    digits: float = 1e-14  # the accuracy of the known answer


def formula(exact):
    return lambda solution: errors(solution, exact).relative_maximum


def pinned(expression, point, value, scale=None):
    return lambda solution: abs(solution[expression](*point) - value) / (scale or abs(value))


def worst(*checks):
    return lambda solution: max(check(solution) for check in checks)


def unit_square(**options):
    return Box({x: (0, 1), y: (0, 1)}, **options)


def dirichlet(domain, operator, exact):
    u = Function("u")(*domain.coordinates)
    problem = Problem(
        on(domain, Eq(operator(u), operator(exact))), on(domain.boundary, Eq(u, exact))
    )
    return Case(problem, formula(exact))


def long_oscillator():
    u = Function("u")(x)
    problem = Problem(
        on(Box({x: (-300, 300)}), Eq(u.diff(x, 2) / 2 + u, 0)),
        on(Points({x: 0}), Eq(u, 1), Eq(u.diff(x), 0)),
    )
    return Case(problem, formula(cos(sp.sqrt(2) * x)))


def struck_string():
    u, domain = Function("u")(x, t), Box({x: (0, 1)}) * Time(t, 0, 1)
    problem = Problem(
        on(domain, Eq(u.diff(t, 2), u.diff(x, 2))),
        on(domain.boundary, Eq(u, 0)),
        on(domain.initial, Eq(u, sin(pi * x) / 2), Eq(u.diff(t), pi * sin(3 * pi * x))),
    )
    exact = sin(pi * x) * cos(pi * t) / 2 + sin(3 * pi * x) * sin(3 * pi * t) / 3
    return Case(problem, formula(exact))


def periodic_channel():
    u, domain = Function("u")(x, y), unit_square(periodic=[x])
    problem = Problem(on(domain, Eq(-laplacian(u, x, y), 1)), on(domain.boundary, Eq(u, 0)))
    return Case(problem, formula(y * (1 - y) / 2))


def electrodes():
    p, gap = Function("p")(x), Box({x: (0, 0.1)})
    problem = Problem(
        on(gap, Eq(p.diff(x, 2), 0)),
        on(gap.face(x, 0), Eq(1.64 * p.diff(x), 0.02 * sp.sinh(38.9 * p))),
        on(gap.face(x, 0.1), Eq(1.64 * p.diff(x), -2e-4 * sp.sinh(38.9 * (p + 0.5)))),
    )
    return Case(
        problem, worst(pinned(p, [0], -0.1342643745), pinned(p, [0.1], -0.2473515351)), 5e-10
    )


def bratu_line():
    u, line = Function("u")(x), Box({x: (0, 1)})
    problem = Problem(on(line, Eq(u.diff(x, 2) + exp(u), 0)), on(line.boundary, Eq(u, 0)))
    return Case(problem, pinned(u, [0.5], 0.14053921440047), 1e-13)


def two_level_atom():
    a, b, c, d = (Function(name)(t) for name in "abcd")
    span = Time(t, 0, 7)
    problem = Problem(
        on(
            span,
            Eq(a.diff(t), 100 * I * (c - d) + b),
            Eq(b.diff(t), -a.diff(t)),
            Eq(c.diff(t), -c / 2 - 100 * I * (b - a)),
            Eq(d.diff(t), sp.conjugate(c.diff(t))),
        ),
        on(span.initial, Eq(a, 1), Eq(b, 0), Eq(c, 0), Eq(d, 0)),
    )
    return Case(problem, pinned(b, [7], 0.498934372319, 1), 1e-12)


def navier_stokes(domain, viscosity):
    u, v, p = (Function(name)(x, y) for name in "uvp")
    momentum = [
        Eq(u * w.diff(x) + v * w.diff(y) + p.diff(axis), viscosity * laplacian(w, x, y))
        for w, axis in ((u, x), (v, y))
    ]
    return u, v, p, on(domain, *momentum, Eq(u.diff(x) + v.diff(y), 0))


def kovasznay():
    domain = Box({x: (-0.5, 1), y: (-0.5, 1.5)})
    u, v, p, flow = navier_stokes(domain, sp.Rational(1, 40))
    rate = 20 - sp.sqrt(400 + 4 * pi**2)
    exact = {
        u: 1 - exp(rate * x) * cos(2 * pi * y),
        v: rate * exp(rate * x) * sin(2 * pi * y) / (2 * pi),
        p: (1 - exp(2 * rate * x)) / 2,
    }
    walls = on(domain.boundary, Eq(u, exact[u]), Eq(v, exact[v]))
    return Case(Problem(flow, walls, on(Points({x: 0, y: 0}), Eq(p, 0))), formula(exact))


def five_sines():
    axes = sp.symbols("x1:6")
    exact = sum(sin(pi * axis / 2) for axis in axes)
    return dirichlet(Box(dict.fromkeys(axes, (0, 1))), lambda u: -laplacian(u, *axes), exact)


def _torsion(domain, point, value, digits):
    u = Function("u")(x, y)
    problem = Problem(on(domain, Eq(-laplacian(u, x, y), 1)), on(domain.boundary, Eq(u, 0)))
    return Case(problem, pinned(u, point, value), digits)


def square_torsion():
    return _torsion(Box({x: (-1, 1), y: (-1, 1)}), (0, 0), 0.294685413126, 2e-12)


def l_shape():
    return Box({x: (-1, 1), y: (-1, 1)}) - unit_square()


def l_shape_torsion():
    return _torsion(l_shape(), (-0.5, -0.5), 0.131052962, 4e-9)


def cube_torsion():
    """The value at the centre is the sum of the triple sine series."""
    u, cube = Function("u")(x, y, z), Box({x: (0, 1), y: (0, 1), z: (0, 1)})
    problem = Problem(on(cube, laplacian(u, x, y, z) + 1), on(cube.boundary, u))
    return Case(problem, pinned(u, (0.5, 0.5, 0.5), 0.05621282982944), 1e-12)


def plate_with_hole():
    u = Function("u")(x, y)
    disc, hole = fp.Ball({x: 0, y: 0}, radius=1), fp.Ball({x: 0.4, y: 0}, radius=0.2)
    plate = disc - hole
    problem = Problem(
        on(plate, Eq(-laplacian(u, x, y), 1)),
        on(plate.boundary_of(disc), Eq(u, 0)),
        on(plate.boundary_of(hole), Eq(dn(u), 0)),
    )
    return Case(problem, pinned(u, (0, 0), 0.2497695556914), 3e-13)


def bracket_with_hole():
    domain = unit_square() - Box({x: (0.5, 1), y: (0.5, 1)}) - fp.Ball({x: 0.25, y: 0.5}, 0.125)
    exact = 0.1 / sp.sqrt((x - 0.25) ** 2 + (y - 0.5) ** 2)
    return dirichlet(domain, lambda u: laplacian(u, x, y), exact)


def nafems_t4():
    u, plate = Function("T")(x, y), Box({x: (0, 0.6), y: (0, 1)})
    problem = Problem(
        on(plate, Eq(laplacian(u, x, y), 0)),
        on(plate.face(y, 0), Eq(u, 100)),
        on(plate.face(x, 0), Eq(dn(u), 0)),
        on(plate.face(x, 0.6) | plate.face(y, 1), Eq(-52 * dn(u), 750 * u)),
    )
    return Case(problem, pinned(u, (0.6, 0.2), 18.253757, 100), 5e-9)


def bratu_square(strength=6):
    u, square = Function("u")(x, y), unit_square()
    equation = Eq(laplacian(u, x, y) + strength * exp(u), 0)
    problem = Problem(on(square, equation), on(square.boundary, Eq(u, 0)))
    return Case(problem, pinned(u, (0.5, 0.5), 0.797109), 7e-7)


def clamped_plate():
    w, square = Function("w")(x, y), unit_square()
    problem = Problem(
        on(square, Eq(laplacian(laplacian(w, x, y), x, y), 1)),
        on(square.boundary, Eq(w, 0), Eq(dn(w), 0)),
    )
    return Case(problem, pinned(w, (0.5, 0.5), 0.001265319087), 1e-9)


def helmholtz_ball():
    ball = fp.Ball({x: 0, y: 0, z: 0}, radius=1)
    return dirichlet(
        ball, lambda u: laplacian(u, x, y, z) + u, sin(2 * x) * exp(y) * cos(z + x * y)
    )


def viscous_burgers():
    u, domain = Function("u")(x, t), Box({x: (-1, 1)}) * Time(t, 0, 1)
    nu = 0.01 / np.pi
    problem = Problem(
        on(domain, Eq(u.diff(t) + u * u.diff(x), nu * u.diff(x, 2))),
        on(domain.initial, Eq(u, -sin(pi * x))),
        on(domain.boundary, Eq(u, 0)),
    )

    def error(solution):
        xs = np.concatenate([np.linspace(-1, 1, 101), np.linspace(-0.03, 0.03, 61)])[:, None]
        spread, largest = np.linspace(-20, 20, 4001), 0.0
        for time in np.linspace(0.02, 1, 15):  # Cole-Hopf, by the trapezoid rule
            source = np.pi * (xs - np.sqrt(4 * nu * time) * spread)
            exponent = -np.cos(source) / (2 * np.pi * nu) - spread**2
            kernel = np.exp(exponent - exponent.max(axis=1, keepdims=True))
            exact = -(np.sin(source) * kernel).sum(axis=1) / kernel.sum(axis=1)
            largest = max(largest, np.abs(solution(xs[:, 0], time) - exact).max())
        return largest

    return Case(problem, error, 1e-13)


def boundary_layer(width=1e-6):
    u, line = Function("u")(x), Box({x: (0, 1)})
    problem = Problem(
        on(line, Eq(width * u.diff(x, 2), u.diff(x))),
        on(line.face(x, 0), Eq(u, 1)),
        on(line.face(x, 1), Eq(u, 0)),
    )
    xs = 1 - np.geomspace(1e-3 * width, 1, 500)
    exact = np.expm1((xs - 1) / width) / np.expm1(-1 / width)
    return Case(problem, lambda solution: np.abs(solution(xs) - exact).max())


def sharp_peak():
    exact = exp(-1000 * ((x - 0.5) ** 2 + (y - 0.5) ** 2))
    return dirichlet(unit_square(), lambda u: -laplacian(u, x, y), exact)


def steel_rod(span=600):
    u, rod = Function("T")(x, t), Box({x: (0, 0.02)}) * Time(t, 0, span)
    alpha = 45 / (7850 * 470)
    problem = Problem(
        on(rod, Eq(u.diff(t), alpha * u.diff(x, 2))),
        on(rod.initial, Eq(u, 293)),
        on(rod.face(x, 0), Eq(u, 800 - 507 * exp(-t / 60))),
        on(rod.face(x, 0.02), Eq(u.diff(x), 0)),
    )

    def error(solution):
        xs = np.r_[0, np.geomspace(1e-6, 0.02, 40)][:, None]
        ts = np.geomspace(1e-4, span, 60)[None, :]
        k = (np.arange(40_000) + 0.5) * np.pi / 0.02
        rate = alpha * k[:, None] ** 2
        modes = -507 / 60 * 2 / (0.02 * k[:, None]) * (np.exp(-ts / 60) - np.exp(-rate * ts))
        exact = 800 - 507 * np.exp(-ts / 60) + np.sin(xs * k) @ (modes / (rate - 1 / 60))
        return np.abs(solution(xs, ts) - exact).max() / 800

    return Case(problem, error, 1e-10)


def two_layers():
    glass, copper = Box({x: (0, 1), y: (0, 0.5)}), Box({x: (0, 1), y: (0.5, 1)})
    low, high = Function("T1")(x, y), Function("T2")(x, y)
    problem = Problem(
        on(glass, Eq(1.38 * laplacian(low, x, y), 0)),
        on(copper, Eq(400 * laplacian(high, x, y), 0)),
        on(fp.interface(glass, copper), Eq(low, high), Eq(1.38 * dn(low), 400 * dn(high))),
        on(glass.face(y, 0), Eq(low, 293.15)),
        on(copper.face(y, 1), Eq(400 * dn(high), 200)),
        on(glass.face(x, 0) | glass.face(x, 1), Eq(dn(low), 0)),
        on(copper.face(x, 0) | copper.face(x, 1), Eq(dn(high), 0)),
    )
    return Case(problem, pinned(high, (0.3, 1), 365.863768116), 2e-12)


def loaded_cantilever():
    w, beam = Function("w")(x), Box({x: (0, 1)})
    problem = Problem(
        on(beam, Eq(w.diff(x, 4), -sp.DiracDelta(x - 0.5))),
        on(beam.face(x, 0), Eq(w, 0), Eq(w.diff(x), 0)),
        on(beam.face(x, 1), Eq(w.diff(x, 2), 0), Eq(w.diff(x, 3), 0)),
    )
    return Case(problem, pinned(w, [1], -5 / 48))


def driven_beam():
    w, beam = Function("w")(x, t), Box({x: (0, 0.5)}) * Time(t, 0, 0.1)
    problem = Problem(
        on(beam, Eq(2000 / 3 * w.diff(x, 4) + 3.14 * w.diff(t, 2), 5e4 * sin(20 * pi * t))),
        on(beam.boundary, Eq(w, 0), Eq(w.diff(x, 2), 0)),
        on(beam.initial, Eq(w, 0), Eq(w.diff(t), 0)),
    )

    def error(solution):
        xs, ts = np.linspace(0, 0.5, 51)[:, None], np.linspace(0, 0.1, 301)[None, :]
        n, drive = np.arange(1, 600, 2), 20 * np.pi
        own = np.sqrt(2000 / 3 / 3.14) * (2 * np.pi * n[:, None]) ** 2
        modes = (np.sin(drive * ts) - drive / own * np.sin(own * ts)) / (own**2 - drive**2)
        exact = (np.sin(2 * np.pi * n * xs) * 4 * 5e4 / (3.14 * np.pi * n)) @ modes
        return np.abs(solution(xs, ts) - exact).max() / np.abs(exact).max()

    return Case(problem, error, 1e-11)


def short_waves(half_waves=48):
    k = half_waves * pi
    # A resonant k would leave the solution undetermined, and 48² is no sum of two squares.
    return dirichlet(
        unit_square(), lambda u: laplacian(u, x, y) + k**2 * u, sin(k * x) * sin(k * y)
    )


def driven_cavity(reynolds=100):
    square = unit_square()
    u, v, p, flow = navier_stokes(square, 1 / reynolds)
    still = square.face(x, 0) | square.face(x, 1) | square.face(y, 0)
    problem = Problem(
        flow,
        on(square.face(y, 1), Eq(u, 1), Eq(v, 0)),
        on(still, Eq(u, 0), Eq(v, 0)),
        on(Points({x: 0.5, y: 0.5}), Eq(p, 0)),
    )
    least = {100: -0.2140424, 1000: -0.3885698}[reynolds]
    checks = [lambda solution: abs(solution[u](0.5, np.linspace(0, 0.6, 20_001)).min() - least)]
    checks += [pinned(u, (0.5, 0.5), -0.0620561, 1)] * (reynolds == 1000)
    return Case(problem, worst(*checks), 1e-7)


def cylinder_in_channel():
    channel, cylinder = Box({x: (0, 2.2), y: (0, 0.41)}), fp.Ball({x: 0.2, y: 0.2}, 0.05)
    fluid = channel - cylinder
    u, v, p, flow = navier_stokes(fluid, 1e-3)
    wall = fluid.boundary_of(cylinder)
    problem = Problem(
        flow,
        on(fluid.face(x, 0), Eq(u, 1.2 * y * (0.41 - y) / 0.41**2), Eq(v, 0)),
        on(fluid.face(y, 0) | fluid.face(y, 0.41) | wall, Eq(u, 0), Eq(v, 0)),
        on(fluid.face(x, 2.2), Eq(1e-3 * u.diff(x), p), Eq(v.diff(x), 0)),
    )

    def error(solution):
        drag = 500 * solution.integral(p * fp.normal(x) - 1e-3 * dn(u), wall)
        drop = solution[p](0.15, 0.2) - solution[p](0.25, 0.2)
        return max(abs(drag / 5.57953523384 - 1), abs(drop / 0.11752016697 - 1))

    return Case(problem, error, 1e-9)


def korteweg_de_vries():
    u, domain = Function("u")(x, t), Box({x: (-1, 1)}, periodic=[x]) * Time(t, 0, 1)
    problem = Problem(
        on(domain, Eq(u.diff(t) + u * u.diff(x) + 0.0025 * u.diff(x, 3), 0)),
        on(domain.initial, Eq(u, cos(pi * x))),
    )

    def error(solution):
        xs, k = np.linspace(-1, 1, 256, endpoint=False), np.pi * np.arange(129)

        def field(time, modes):  # a Fourier method with an integrating factor
            return np.fft.irfft(modes * np.exp(0.0025j * k**3 * time))

        def rate(time, modes):
            return -0.5j * k * np.fft.rfft(field(time, modes) ** 2) * np.exp(-0.0025j * k**3 * time)

        times, start = np.linspace(0, 1, 21), np.fft.rfft(np.cos(np.pi * xs))
        run = scipy.integrate.solve_ivp(
            rate, (0, 1), start, "DOP853", times, rtol=1e-11, atol=1e-10
        )
        exact = np.array([field(*pair) for pair in zip(times, run.y.T, strict=True)])
        return np.abs(solution(xs, times[:, None]) - exact).max() / np.abs(exact).max()

    return Case(problem, error, 1e-9)
