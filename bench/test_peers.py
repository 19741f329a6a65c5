"""Automatic solves against other solvers, set-up included. Errors are relative maximum errors."""

from __future__ import annotations

import json

import feature_peers
import fem
import numpy as np
import pytest
from elliptic import relative_error
from interval_cases import INTERVALS
from peer_cases import CONTESTS, PLANE, SINGLES, SPACE, STORED
from timing import TIME_LIMIT, measure

import fenpde as fp

# Found without NGSolve, so they check the stored references as well as our answers.
_KNOWN_VALUES = {
    "square_unit_load": ((0, 0), 0.294685413126),
    "l_shape_unit_load": ((-0.5, -0.5), 0.131052962),
    "plate_insulated_hole": ((0, 0), 0.2497695556914),
}
# Warnings are errors here, and these peers use what Matplotlib has deprecated.
_PEER_WARNINGS = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")


def _solve(race, make_problem, tol: float, points, truth):
    solution = race.ours(
        lambda: fp.solve(make_problem(), tol=tol, time_limit=TIME_LIMIT, progress=False)
    )
    race.record(error=relative_error(solution(*points.T), truth))
    assert race.info["error"] <= tol
    return solution


def _solve_both_ways(race, case, make_equations, tol: float, points, truth):
    """Also without the time that SymPy takes to build the equations, which no peer pays."""
    equations = make_equations()
    given, _ = measure(lambda: fp.solve(case.problem(equations), tol=tol, progress=False))
    race.record(given_seconds=given, given_speedup=race.info["peer_seconds"] / given)
    return _solve(race, lambda: case.problem(make_equations()), tol, points, truth)


def _against_ngsolve(race, name: str):
    contest, stored = CONTESTS[name], json.loads(STORED.read_text())[name]
    points, settings = contest.points(), fem.Settings(**stored["settings"])
    truth = np.array(stored["reference"]) if contest.exact is None else contest.exact_values()
    peer = race.peer("NGSolve", lambda: fem.solve(contest.case, settings))
    note = f"tol {contest.tol:g}; order {settings.order}"
    if stored["error"] > contest.tol:
        note += "; NGSolve's search did not reach tol"
    race.record(peer_error=relative_error(peer(points), truth), note=note)
    assert race.info["peer_error"] <= 3 * max(contest.tol, stored["error"])
    return _solve_both_ways(race, contest.case, contest.case.equations, contest.tol, points, truth)


@pytest.mark.parametrize("name", SINGLES)
def test_ngsolve(race, name):
    solution = _against_ngsolve(race, name)
    if name in _KNOWN_VALUES:
        point, value = _KNOWN_VALUES[name]
        assert solution(*point) == pytest.approx(value, rel=2 * SINGLES[name].tol, abs=0)


@pytest.mark.parametrize("name", PLANE)
def test_ngsolve_2d(race, name):
    _against_ngsolve(race, name)


@pytest.mark.parametrize("name", SPACE)
def test_ngsolve_3d(race, name):
    _against_ngsolve(race, name)


@pytest.mark.parametrize("name", INTERVALS)
def test_solve_bvp(race, name):
    case, tol = INTERVALS[name], 1e-10
    points, solver, ends = np.linspace(*case.ends, 2001), case.scipy_solver(), case.end_values()
    truth = case.values(points)
    # Its tolerance bounds a residual, so give it the loosest one that makes the error small enough.
    for loosest in np.logspace(-5, -11, 13):
        if (error := relative_error(solver(loosest).sol(points)[0], truth)) <= tol:
            break
    race.peer("solve_bvp", lambda: solver(loosest))
    race.record(peer_error=error, note=f"tol {tol:g}; its own at {loosest:.0e}")
    assert error <= tol
    _solve_both_ways(race, case, lambda: case.equations(ends), tol, points[:, None], truth)


def _against_features(race, name: str, peer_name: str, solver) -> None:
    make, points = getattr(fp.gallery, name), np.random.default_rng(0).uniform(-1, 1, (5000, 2))
    exact = make().exact
    peer, truth = race.peer(peer_name, lambda: solver(exact)), exact(*points.T)
    race.record(peer_error=relative_error(peer(points), truth))
    assert race.info["peer_error"] < 1e-6  # or the problem was posed wrongly for the peer
    _solve(race, lambda: make().problem, 1e-12, points, truth)


@_PEER_WARNINGS
def test_fastlsq_helmholtz(race):
    pytest.importorskip("fastlsq")
    _against_features(race, "helmholtz", "FastLSQ", feature_peers.with_fastlsq)


@pytest.mark.parametrize(
    ("name", "patches", "features"), [("helmholtz", 3, 400), ("helmholtz_tanh", 2, 300)]
)
@_PEER_WARNINGS
def test_pyrfm(race, name, patches, features):
    pytest.importorskip("pyrfm")
    race.record(note=f"{patches}² patches of {features} features")
    _against_features(
        race, name, "pyRFM", lambda exact: feature_peers.with_pyrfm(exact, patches, features)
    )
