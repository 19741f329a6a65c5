"""Automatic solves of problems with known answers, with default settings but for `tol`."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from scipy import special
from sympy import Eq, cos, exp, pi, sin
from timing import measure

import fenpde as fp

TESTS = Path(__file__).parents[1] / "tests"
known = runpy.run_path(str(TESTS / "catalogue.py"))
x, y, t, rate = sp.symbols("x y t rate")

PAPER = [
    *[(name, (), 1e-12) for name in ("function_fit", "helmholtz", "helmholtz_tanh", "diffusion")],
    *[(name, (), 1e-12) for name in ("heat", "wave", "nonlinear_helmholtz")],
    ("oscillating_poisson", (), 1e-11),
    ("burgers_front", (), 1e-10),
    *[("poisson_nd", (d,), 1e-12) for d in (5, 7, 10, 15)],
]
CATALOGUE = [
    *[(name, (), 1e-9) for name in ("long_oscillator", "struck_string", "periodic_channel")],
    *[(name, (), 1e-9) for name in ("electrodes", "bratu_line", "two_level_atom", "kovasznay")],
    ("five_sines", (), 1e-8),
    *[(name, (), 1e-11) for name in ("square_torsion", "plate_with_hole")],
    *[(name, (), 1e-8) for name in ("l_shape_torsion", "bracket_with_hole", "nafems_t4")],
    ("bratu_square", (), 1e-8),
    ("clamped_plate", (), 1e-7),
    ("helmholtz_ball", (), 1e-9),
    ("cube_torsion", (), 1e-8),
    ("viscous_burgers", (), 1e-8),
    *[("boundary_layer", (width,), 1e-9) for width in (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)],
    *[
        (name, (), 1e-9)
        for name in ("sharp_peak", "two_layers", "loaded_cantilever", "short_waves")
    ],
    *[(name, (), 1e-6) for name in ("steel_rod", "driven_beam", "korteweg_de_vries")],
    ("driven_cavity", (100,), 1e-5),
    ("driven_cavity", (1000,), 1e-4),
    ("cylinder_in_channel", (), 1e-5),
]


def _ids(cases):
    return ["-".join(map(str, (name, *arguments))) for name, arguments, _ in cases]


def _solve(race, problem, tol):
    solution = race.ours(lambda: fp.solve(problem, tol=tol, progress=False))
    report = solution.report
    race.record(note=f"tol {tol:.0e}, {report.features} features, {report.patches} patches")
    return solution


@pytest.mark.parametrize(("name", "arguments", "tol"), PAPER, ids=_ids(PAPER))
def test_gallery(race, name, arguments, tol):
    example = getattr(fp.gallery, name)(*arguments)
    race.record(error=example.errors(_solve(race, example.problem, tol)).relative_maximum)
    assert race.info["error"] <= tol


@pytest.mark.parametrize(("name", "arguments", "tol"), CATALOGUE, ids=_ids(CATALOGUE))
def test_catalogue(race, name, arguments, tol):
    case = known[name](*arguments)
    race.record(error=case.error(_solve(race, case.problem, tol)))
    assert race.info["error"] <= tol + case.digits


def _peak_bytes(half_waves):
    """The growth of a new process's peak memory during one solve."""
    script = (
        f"import sys; sys.path.insert(0, {str(TESTS)!r}); import catalogue, fenpde\n"
        "def peak(): return int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])\n"
        f"problem, before = catalogue.short_waves({half_waves}).problem, peak()\n"
        "fenpde.solve(problem, tol=1e-9); print(1024 * (peak() - before))"
    )
    return int(subprocess.check_output([sys.executable, "-c", script]))


def test_growth_with_patches(race):
    (small, few), problem = (
        measure(lambda: fp.solve(known["short_waves"](16).problem, tol=1e-9)),
        known["short_waves"](48).problem,
    )
    many = race.ours(lambda: fp.solve(problem, tol=1e-9))
    memory = _peak_bytes(16), _peak_bytes(48)
    race.record(
        note=f"{few.report.patches} to {many.report.patches} patches: "
        f"{race.info['seconds'] / small:.1f}x the time, "
        f"{memory[1] / memory[0]:.1f}x the memory ({memory[1] / 1e9:.1f} GB)"
    )
    assert many.report.patches > 5 * few.report.patches


def test_growth_with_time_span(race):
    def solve(span):
        u, domain = sp.Function("u")(x, t), fp.Box({x: (0, 1)}) * fp.Time(t, 0, span)
        parts = [fp.on(domain, u.diff(t, 2) - u.diff(x, 2)), fp.on(domain.boundary, u)]
        return fp.solve(fp.Problem(*parts, fp.on(domain.initial, u - sin(3 * pi * x), u.diff(t))))

    short, _ = measure(lambda: solve(40))
    error = known["formula"](sin(3 * pi * x) * cos(3 * pi * t))(race.ours(lambda: solve(400)))
    race.record(
        error=error, note=f"ten times the span: {race.info['seconds'] / short:.1f}x the time"
    )
    assert error < 1e-6


def _drum(domain):
    u = sp.Function("u")(x, y)
    return fp.Problem(
        fp.on(domain, Eq(-fp.laplacian(u, x, y), rate * u)), fp.on(domain.boundary, u)
    )


def _buckling():
    w, beam, stiffness = sp.Function("w")(x), fp.Box({x: (0, 10)}), 1 - 0.9 * exp(-4 * (x - 5) ** 2)
    equation = Eq((stiffness * w.diff(x, 2)).diff(x, 2) + w, -rate * w.diff(x, 2))
    return fp.Problem(fp.on(beam, equation), fp.on(beam.boundary, w, w.diff(x))), [1.613758318]


def _l_drum():
    values = [9.639723844022, 15.197251926454, 2 * np.pi**2, 29.521481114145, 31.912635957138]
    return _drum(known["l_shape"]()), values


def _round_drum():
    zeros = [np.repeat(special.jn_zeros(n, 3), 2 if n else 1) for n in range(6)]
    return _drum(fp.Ball({x: 0, y: 0}, 1)), np.sort(np.concatenate(zeros))[:10] ** 2


@pytest.mark.parametrize("case", [_buckling, _l_drum, _round_drum], ids=lambda f: f.__name__[1:])
def test_ten_eigenvalues(race, case):
    problem, values = case()
    found = race.ours(lambda: fp.eigen(problem, rate, count=10, tol=1e-8)).values
    race.record(error=np.abs(found[: len(values)] / values - 1).max())
    assert race.info["error"] < 1e-8


def test_rate_constant(race):
    density, span, times = sp.Function("D")(t), fp.Time(t, 0, 22000), np.linspace(0, 22000, 50)
    arrhenius, truth, rng = np.exp(-111000 / (8.314 * 371)), 7.8e8, np.random.default_rng(0)
    exact = 1000 / (1 + 1000 * truth * arrhenius * times)
    parts = (
        fp.on(span, density.diff(t) + rate * arrhenius * density**2),
        fp.on(span.initial, density - 1000),
    )

    def fit(values, sigma=None, **options):
        problem = fp.Problem(*parts, fp.measured(density, {t: times}, values, sigma))
        return fp.solve(problem, parameters={rate: 1}, **options)

    error = abs(race.ours(lambda: fit(exact, tol=1e-8)).parameters[rate] / truth - 1)
    fits = [fit(exact * (1 + 0.01 * rng.standard_normal(50)), 0.01 * exact) for _ in range(200)]
    share = np.mean([abs(s.parameters[rate] - truth) < 2 * s.standard_errors[rate] for s in fits])
    race.record(error=error, note=f"1% noise: within two standard errors in {share:.1%} of 200")
    assert error < 1e-8
    assert 0.9 <= share <= 0.99


def test_coefficient_field(race):
    u, q, line = sp.Function("u")(x), sp.Function("q")(x), fp.Box({x: (-1, 1)})
    xs, tests = np.linspace(-1, 1, 100), np.linspace(-1, 1, 777)
    problem = fp.Problem(
        fp.on(line, Eq(-u.diff(x, 2) + q * u, (pi**2 + x**2) * sin(pi * x))),
        fp.on(line.boundary, u),
        fp.measured(u, {x: xs}, np.sin(np.pi * xs)),
    )
    race.record(error=np.abs(race.ours(lambda: fp.solve(problem))[q](tests) - tests**2).max())
    assert race.info["error"] < 1e-5


def test_pressure_from_velocities(race):
    u, v, p = (sp.Function(name)(x, y, t) for name in "uvp")
    domain, decay = fp.Box({x: (0, pi), y: (0, pi)}) * fp.Time(t, 0, 2), exp(-t / 50)
    exact = {u: -cos(x) * sin(y) * decay, v: sin(x) * cos(y) * decay}
    samples = np.random.default_rng(0).uniform(domain.lower, domain.upper, (2500, 3)).T
    momentum = [
        Eq(w.diff(t) + u * w.diff(x) + v * w.diff(y) + p.diff(axis), fp.laplacian(w, x, y) / 100)
        for w, axis in ((u, x), (v, y))
    ]
    problem = fp.Problem(
        fp.on(domain, *momentum, u.diff(x) + v.diff(y)),
        # The pressure equals its mean at this point, which fixes its free function of time.
        fp.on(fp.Points({x: pi / 4, y: pi / 4}) * fp.Time(t, 0, 2), p),
        *[
            fp.measured(
                w, dict(zip((x, y, t), samples, strict=True)), sp.lambdify((x, y, t), e)(*samples)
            )
            for w, e in exact.items()
        ],
    )
    pressure = -(cos(2 * x) + cos(2 * y)) * decay**2 / 4
    race.record(error=known["formula"]({p: pressure})(_solve(race, problem, 1e-5)))
    assert race.info["error"] < 1e-5


def test_thousand_sources(race):
    g, (equation, *conditions) = sp.Function("g")(x, y), known["plate_with_hole"]().problem.parts

    def problem(source):
        return fp.Problem(
            fp.on(equation.region, Eq(equation.equations[0].lhs, source)), *conditions
        )

    waves = 3 * np.random.default_rng(0).standard_normal((1000, 3))
    sources = [lambda xs, ys, k=k: np.cos(k[0] * xs + k[1] * ys + k[2]) for k in waves]
    batch = race.ours(lambda: fp.operator(problem(g), [g], tol=1e-8)({g: sources}))
    seconds, separate = measure(
        lambda: [fp.solve(problem(fp.function(f, x, y)), tol=1e-8) for f in sources[:10]]
    )
    xs = np.linspace(-0.9, 0.1, 50)
    errors = [
        np.abs(a(xs, 0.3) - b(xs, 0.3)).max() / np.abs(b(xs, 0.3)).max()
        for a, b in zip(batch, separate, strict=False)
    ]
    race.record(
        peer="separate solves, 100 times the first ten",
        peer_seconds=100 * seconds,
        error=max(errors),
    )
    assert max(errors) < 1e-7
