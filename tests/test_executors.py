import concurrent.futures
import os
import pickle
import signal

import catalogue
import numpy as np
import pytest
import sympy as sp
from catalogue import x
from scipy import special

import fenpde as fp

k = sp.Symbol("k")
u = sp.Function("u")(x)


def decay_problem():
    line = fp.Box({x: (0, 1)})
    return fp.Problem(
        fp.on(line, sp.Eq(u.diff(x, 2), k**2 * u)),
        fp.on(line.face(x, 0), sp.Eq(u, 1)),
        fp.on(line.face(x, 1), sp.Eq(u.diff(x), 0)),
    )


def assert_decays(solutions, rates):
    xs = np.linspace(0, 1, 41)
    assert len(solutions) == len(rates)
    for solution, rate in zip(solutions, rates, strict=True):
        assert np.abs(solution(xs) - np.cosh(rate * (1 - xs)) / np.cosh(rate)).max() < 1e-9


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as connected,
    ):
        yield connected


def test_a_sweep_starts_each_solve_from_the_last():
    line, rates, xs = fp.Box({x: (-1, 1)}), [62, 61, 60], np.linspace(-1, 1, 401)
    inner_layer = u.diff(x, 2) + 2 * k**2 * x * u.diff(x)
    problem = fp.Problem(fp.on(line, inner_layer), fp.on(line.boundary, sp.Eq(u, x)))
    solutions = fp.sweep(problem, {k: rates}, tol=1e-9)
    for solution, rate in zip(solutions, rates, strict=True):
        assert np.abs(solution(xs) - special.erf(rate * xs)).max() < 1e-9
    assert solutions[-1].report.solves < solutions[0].report.solves


def test_a_sweep_follows_a_nonlinear_branch():
    line = fp.Box({x: (0, 1)})
    problem = fp.Problem(fp.on(line, u.diff(x, 2) + k * sp.exp(u)), fp.on(line.boundary, u))
    angles = np.array([1.0, 2.5, 4.0, 4.6])
    solutions = fp.sweep(problem, {k: angles**2 / 2 / np.cosh(angles / 4) ** 2}, tol=1e-9)
    peaks = [solution(0.5) for solution in solutions]
    assert np.allclose(peaks, 2 * np.log(np.cosh(angles / 4)), rtol=1e-9, atol=0)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({x: [1]}, "not a constant"),
        ({k: [[1, 2]]}, "flat"),
        ({k: [np.nan]}, "NaN"),
        ({}, "must map"),
    ],
)
def test_bad_sweeps_are_refused(values, message):
    with pytest.raises(fp.ProblemError, match=message):
        fp.sweep(decay_problem(), values)


def test_a_failed_solve_names_its_constants():
    with pytest.raises(fp.IllPosedError, match="at k = ") as caught:
        fp.sweep(decay_problem(), {k: [1, 0.5j * np.pi]}, tol=1e-9)
    assert_decays(caught.value.completed, [1])
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), fp.IllPosedError)


def test_an_executor_must_be_one():
    with pytest.raises(fp.ProblemError, match="get_executor"):
        fp.lstsq(np.eye(2), np.ones(2), executor=4)
    with (
        concurrent.futures.ThreadPoolExecutor() as pool,
        pytest.raises(fp.ProblemError, match="sweep"),
    ):
        fp.solve(catalogue.bratu_line().problem, executor=pool)


def test_threads_serve_as_workers_of_a_nonlinear_solve():
    case, features = catalogue.bratu_line(), fp.Features("cos", 40, 3)
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        solution = fp.solve(case.problem, features=features, points=fp.Grid(3000), executor=pool)
    assert case.error(solution) < 1e-11


def test_sweeps_and_scans_run_on_a_cluster(client):
    rates = [1, 5, 20]
    assert_decays(
        fp.sweep(decay_problem(), {k: rates}, tol=1e-9, executor=client.get_executor()), rates
    )
    example = fp.gallery.helmholtz_tanh()
    arguments = {"rho": [1, 2, 4], "points": fp.Grid(31), "exact": example.exact}
    local = fp.scan(example.problem, fp.Features("cos", 150), **arguments)
    remote = fp.scan(
        example.problem, fp.Features("cos", 150), executor=client.get_executor(), **arguments
    )
    assert np.allclose(remote.score, local.score, rtol=1e-3, atol=0)
    assert example.errors(remote.best).maximum == pytest.approx(local.score.min(), rel=1e-3)


def test_row_blocks_run_on_a_cluster(client):
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((9000, 60)), rng.standard_normal((9000, 2))
    assert np.allclose(
        fp.lstsq(a, b, executor=client.get_executor()),
        np.linalg.lstsq(a, b, rcond=None)[0],
        atol=1e-13,
    )
    example, features = fp.gallery.helmholtz_tanh(), fp.Features("cos_sin", 500, 4)
    local = fp.solve(example.problem, features=features, points=example.points)
    remote = fp.solve(
        example.problem, features=features, points=example.points, executor=client.get_executor()
    )
    assert example.errors(remote).maximum < 3 * example.errors(local).maximum < 1e-7
    assert 0.1 < remote.error_estimate / local.error_estimate < 10


def test_a_sweep_survives_a_killed_worker(client, tmp_path):
    mark = str(tmp_path / "killed")

    def zero_after_one_kill(points):
        try:
            os.close(os.open(mark, os.O_CREAT | os.O_EXCL))
        except FileExistsError:
            return 0 * points
        os.kill(os.getpid(), signal.SIGKILL)

    equation, *conditions = decay_problem().parts
    deadly = fp.on(equation.region, u.diff(x, 2) - k**2 * u + fp.function(zero_after_one_kill, x))
    rates = [1, 2, 3, 4]
    solutions = fp.sweep(
        fp.Problem(deadly, *conditions), {k: rates}, tol=1e-9, executor=client.get_executor()
    )
    assert os.path.exists(mark)
    assert_decays(solutions, rates)
