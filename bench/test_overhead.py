"""What a user waits for besides the factorisation: Python, SymPy, imports and evaluation."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest
from elliptic import relative_error
from interval_cases import INTERVALS
from test_catalogue import known
from timing import TIME_LIMIT

import fenpde as fp
from fenpde._native import core

# Steady problems, and then marches through time.
_LONGER = {"l_shape_torsion": 1e-8, "kovasznay": 1e-9, "cube_torsion": 1e-8, "sharp_peak": 1e-9}
_LONGER |= {
    "korteweg_de_vries": 1e-6,
    "driven_beam": 1e-6,
    "two_level_atom": 1e-9,
    "steel_rod": 1e-6,
}
_IMPORT = """
import time, numpy, scipy, sympy
start = time.perf_counter()
import fenpde
print(time.perf_counter() - start)
"""


@pytest.fixture
def core_seconds(monkeypatch):
    """The duration of each call into the core. A profiler would slow the Python side down."""
    durations = []

    def clocked(function):
        def call(*arguments, **keywords):
            start = time.perf_counter()
            try:
                return function(*arguments, **keywords)
            finally:
                durations.append(time.perf_counter() - start)

        return call

    classes = [member for member in vars(core).values() if isinstance(member, type)]
    for owner in (core, *classes):
        for name, member in list(vars(owner).items()):
            is_public = not name.startswith("_") or name == "__init__"
            if is_public and callable(member) and not isinstance(member, type):
                monkeypatch.setattr(owner, name, clocked(member))
    return durations


def _share_outside(race, core_seconds, solve):
    shares = []

    def work():
        core_seconds.clear()
        start, solution = time.perf_counter(), solve()
        shares.append(1 - sum(core_seconds) / (time.perf_counter() - start))
        return solution

    solution = race.ours(work)
    share = statistics.median(shares[1:])
    race.record(share_outside_core=share, note=f"{share:.0%} outside the core")
    return solution


@pytest.mark.parametrize("name", ["helmholtz", "heat", "nonlinear_helmholtz"])
def test_python_share(race, core_seconds, name):
    example = getattr(fp.gallery, name)()
    solution = _share_outside(
        race, core_seconds, lambda: fp.solve(example.problem, tol=1e-10, time_limit=TIME_LIMIT)
    )
    race.record(error=example.errors(solution).relative_maximum)
    assert race.info["error"] <= 1e-10


@pytest.mark.parametrize(("name", "tol"), _LONGER.items(), ids=list(_LONGER))
def test_python_share_in_longer_solves(race, core_seconds, name, tol):
    problem = known[name]().problem
    _share_outside(race, core_seconds, lambda: fp.solve(problem, tol=tol, progress=False))


def test_python_share_with_features(race, core_seconds):
    example, features = fp.gallery.helmholtz(), fp.Features("cos", 900, 9.3)
    _share_outside(
        race,
        core_seconds,
        lambda: fp.solve(example.problem, features=features, points=example.points),
    )


def test_a_million_points(race):
    example = fp.gallery.helmholtz()
    solution = fp.solve(example.problem, features=fp.Features("cos", 1000, 9.3))
    points = np.random.default_rng(0).uniform(-1, 1, (2, 1_000_000))
    values = race.ours(lambda: solution(*points))
    tracemalloc.start()
    solution(*points)
    extra = tracemalloc.get_traced_memory()[1] - values.nbytes
    tracemalloc.stop()
    error = relative_error(values, example.exact(*points))
    race.record(error=error, note=f"1,000 features; {extra / 1e6:.0f} MB of NumPy temporaries")
    assert error < 1e-9


def test_import(race):
    """The table's time is that of `import fenpde` alone, after NumPy, SciPy and SymPy."""
    added = []
    race.ours(lambda: added.append(float(subprocess.check_output([sys.executable, "-c", _IMPORT]))))
    race.record(seconds=min(added), note="beyond NumPy, SciPy and SymPy")


def test_default_solve_in_1d(race):
    case = INTERVALS["damped"]
    problem, points = case.problem(case.equations(case.end_values())), np.linspace(*case.ends, 1001)
    solution = race.ours(lambda: fp.solve(problem))
    race.record(error=relative_error(solution(points), case.values(points)))
    assert race.info["error"] <= 1e-6
