"""Threads, forks, signals and memory limits."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

import fenpde as fp
from fenpde import _native
from fenpde.algebra.lstsq import dense

pytestmark = pytest.mark.usefixtures("two_threads")
LINE = np.linspace(-1, 1, 50)


def run_python(code, **variables):
    """The timeout only turns a hang into a failure."""
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )


def solve(seed=0, activation="cos", count=200, points=25, **options):
    return fp.solve(
        fp.gallery.helmholtz_tanh().problem,
        features=fp.Features(activation, count, 3.0, seed),
        points=fp.Grid(points),
        **options,
    )


def values(seed):
    return solve(seed)(LINE, LINE[::-1])


def test_the_environment_chooses_the_core_and_the_threads():
    result = run_python(
        "import fenpde as fp; print(fp._native.core.__name__, fp.get_threads())",
        FENPDE_ISA="baseline",
        OMP_NUM_THREADS="3",
    )
    assert result.stdout.split() == ["fenpde._native.baseline", "3"], result.stderr


def test_an_unknown_instruction_set_is_refused():
    assert "runs only baseline" in run_python("import fenpde", FENPDE_ISA="sse9").stderr


@pytest.mark.parametrize("count", [0, -1, 1.5, "2", None, 10**20])
def test_bad_thread_counts(count):
    with pytest.raises(fp.ProblemError, match="thread count"):
        fp.set_threads(count)
    assert fp.get_threads() == 2


def test_lstsq_gives_the_same_bits_on_any_number_of_threads(rng):
    a, b, results = rng.normal(size=(1500, 150)), rng.normal(size=1500), []
    for count in 1, 2, 5:
        fp.set_threads(count)
        assert fp.get_threads() == count
        results.append(fp.lstsq(a, b))
    assert_array_equal(results, 3 * results[:1])


def test_a_seed_gives_the_same_bits_even_from_several_python_threads():
    serial = [values(seed) for seed in range(3)]
    assert (serial[0] != serial[1]).any()
    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(list(pool.map(values, 2 * [0, 1, 2])), 2 * serial)


def test_an_automatic_solve_repeats_its_bits():
    problem = fp.gallery.helmholtz_tanh().problem
    assert_array_equal(*(fp.solve(problem, seed=1)(LINE, LINE) for _ in range(2)))


@pytest.mark.parametrize("name", ["assemble", "evaluate", "factor", "fronts", "project", "solve"])
def test_the_gil_is_released(rng, name):
    core, matrix = _native.core, rng.normal(size=(150, 150))
    source, block = dense(matrix), core.ridge_block("tanh", {}, matrix, matrix[0], matrix[1])
    factor, orders = core.Factor(source, source, 0.0, 0, 0.0), np.zeros((1, 150), np.int32)
    call = {
        "assemble": source.assemble,
        "evaluate": lambda: core.evaluate([(0, 150, block, matrix)], matrix, orders, 150),
        "factor": lambda: core.Factor(source, source, 0.0, 0, 0.0),
        "fronts": lambda: core.factor_fronts([(source, 150)], 0.0),
        "project": lambda: factor.project(source),
        "solve": lambda: factor.solve(matrix),
    }[name]
    go, ran, interval = threading.Event(), threading.Event(), sys.getswitchinterval()
    other = threading.Thread(target=lambda: go.wait() and ran.set())
    sys.setswitchinterval(1000)  # the other thread now runs only if this one lets go
    try:
        other.start()
        go.set()
        for _ in itertools.takewhile(lambda _: not ran.is_set(), range(20_000)):
            call()
        assert ran.is_set()
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_forked_child_solves_and_a_daemon_thread_does_not_spoil_the_exit():
    result = run_python("""
        import os, signal, threading, time
        import numpy as np, fenpde as fp
        from fenpde._native import core

        fp.set_threads(2)
        a = np.random.default_rng(0).normal(size=(500, 200))
        x = fp.lstsq(a, a[:, 0])
        if os.fork() == 0:
            signal.alarm(200)
            os._exit(0 if fp.get_threads() == 1 and (fp.lstsq(a, a[:, 0]) == x).all() else 1)
        assert os.wait()[1] == 0 and fp.get_threads() == 2

        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)

        endless, slow = (core.Mosaic(10**9, 100), core.Mosaic(10**9, 1), 0.0, 1000, 0.0), SlowExit()
        threading.Thread(target=core.Factor, args=endless, daemon=True).start()
    """)
    assert result.returncode == 0, result.stderr


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="ASan reserves terabytes")
def test_a_cap_on_the_address_space():
    result = run_python(
        """
        import resource
        import numpy as np, fenpde as fp
        from fenpde._native import core

        def outcome(call):
            try:
                return call()
            except (fp.ProblemError, MemoryError) as error:
                return type(error).__name__

        a = np.random.default_rng(0).normal(size=(500, 200))
        right = lambda: np.allclose(fp.lstsq(a, a[:, 0]), np.eye(200)[0])
        right()
        cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 10**8
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        print(outcome(lambda: fp.lstsq(np.ones((1, int(cap**0.5))), [1])))
        print(outcome(lambda: core.factor_fronts([(core.Mosaic(100_000, 500), 500)], 0.0)))
        print(right())
        """,
        OMP_NUM_THREADS="2",
    )
    assert result.stdout.split() == ["ProblemError", "MemoryError", "True"], result.stderr


def test_the_memory_limit_of_a_solve():
    example = fp.gallery.helmholtz()
    with pytest.raises(fp.AccuracyError, match="memory_limit"):
        fp.solve(example.problem, memory_limit=1e4)
    assert example.errors(fp.solve(example.problem, memory_limit=2e8)).relative_maximum < 1e-6


@contextlib.contextmanager
def expect_ctrl_c():
    """Yields a timer that sends SIGINT. The work must be many times longer than its delay."""
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield timer
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)


def assert_stops_inside(monkeypatch, name, work):
    """Ctrl-C must end the core's function `name` itself, not the Python that follows it."""
    function, results = getattr(_native.core, name), []

    def watched(*arguments):
        timer.start()
        # No bytecode, and so no signal handler, runs between the return and the append.
        results.extend(itertools.starmap(function, [arguments]))
        return results[0]

    with monkeypatch.context() as patch, expect_ctrl_c() as timer:
        patch.setattr(_native.core, name, watched)
        work()
    assert not results
    assert fp.lstsq(np.eye(300), np.ones(300)) == pytest.approx(1)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_lstsq(monkeypatch, rng, threads):
    fp.set_threads(threads)
    a = sliding_window_view(rng.normal(size=12_000), 7000)
    assert_stops_inside(monkeypatch, "Factor", lambda: fp.lstsq(a, a[:, 0]))


def test_ctrl_c_stops_an_explicit_solve(monkeypatch):
    assert_stops_inside(monkeypatch, "Factor", lambda: solve(0, "gabor_tanh", 4000, 300))


def test_ctrl_c_stops_the_core_evaluating(monkeypatch):
    ones = np.ones((100_000, 1))
    runs = [(0, len(ones), _native.core.ridge_block("cos", {}, ones, ones, [0.0]), ones)]
    assert_stops_inside(
        monkeypatch, "evaluate", lambda: _native.core.evaluate(runs, ones, [[0]], 1)
    )


def test_ctrl_c_stops_a_solution_evaluating():
    solution, line = solve(activation="tanh"), np.linspace(-1, 1, 3000)
    with expect_ctrl_c() as timer:
        timer.start()
        solution(line[:, None], line)
