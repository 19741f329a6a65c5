"""Finds NGSolve's cheapest order and mesh for each contest, and stores them in bench/data.

python bench/ngsolve_search.py [NAME ...]

The search runs on one thread and counts processor time, so other work hardly disturbs it.
"""

from __future__ import annotations

import argparse
import json
import math
import time
from dataclasses import asdict, replace

import fem
import numpy as np
from elliptic import Ball, Box, Elliptic, relative_error
from peer_cases import CONTESTS, STORED, Contest

import fenpde as fp

_ORDERS = range(4, 31)


def _has_corners(contest: Contest) -> bool:
    return contest.exact is None and not isinstance(contest.case.outer, Ball)


def _families(contest: Contest):
    """Lists of meshes of one kind, each from coarse to fine."""
    case, sizes = contest.case, (2, 1, 0.7, 0.5, 0.35, 0.25, 0.17, 0.12)
    if isinstance(case.outer, Box) and not case.holes and not _has_corners(contest):
        yield [fem.Settings(0, 1 / n, structured=True) for n in (1, 2, 3, 4, 6, 8, 12, 16)]
    for layers in (12, 9, 7, 5, 3) if _has_corners(contest) else (0,):
        yield [fem.Settings(0, size, layers) for size in sizes]


def _trial(case: Elliptic, settings: fem.Settings, points, truth) -> dict:
    seconds = []
    while sum(seconds) < 0.05 and len(seconds) < 3:
        start = time.process_time()
        solution = fem.solve(case, settings)
        seconds.append(time.process_time() - start)
    error = min(relative_error(solution(points), truth), 1.0)
    print(f"  {settings}: {error:.1e} in {min(seconds):.3g} s", flush=True)
    return {"settings": asdict(settings), "error": error, "seconds": min(seconds)}


def search(contest: Contest, truth, limit: float) -> dict:
    """The cheapest trial that meets the tolerance, or the most accurate if none does."""
    points, trials = contest.points(), []

    def rank(trial):
        return max(trial["error"], contest.tol), trial["seconds"]

    def climb(mesh: fem.Settings) -> bool:
        """Raises the order until it passes or costs too much. False if no finer mesh can win."""
        ceiling = min([limit] + [t["seconds"] for t in trials if t["error"] <= contest.tol])
        order, first = _ORDERS[0], None
        while order in _ORDERS:
            trials.append(last := _trial(contest.case, replace(mesh, order=order), points, truth))
            first = first or last
            # Sizes beyond what the shape allows give one mesh, known by its error.
            if last["error"] < 1 and any(t["error"] == last["error"] for t in trials[:-1]):
                return True
            if last["error"] <= contest.tol or last["seconds"] > ceiling:
                break
            # Errors fall geometrically with the order, so go half way to the predicted one.
            rate = math.log(first["error"] / last["error"]) / max(order - _ORDERS[0], 1)
            needed = math.log(last["error"] / contest.tol) / rate if rate > 0 else 2
            order += min(max(round(needed / 2), 1), 2)
        return order > _ORDERS[0] + 1

    for family in _families(contest):
        for mesh in family:
            if not climb(mesh):
                break
    best = fem.Settings(**min(trials, key=rank)["settings"])
    trials.append(_trial(contest.case, replace(best, bonus=0), points, truth))
    return min(trials, key=rank)


def _reference(contest: Contest) -> dict:
    """Values from a solve far finer than the tolerance needs, and how far a second one differs."""
    layers = 16 * _has_corners(contest)
    coarse, fine = (
        fem.solve(contest.case, settings)(contest.points())
        for settings in (fem.Settings(18, 0.2, layers), fem.Settings(20, 0.25, layers))
    )
    return {"doubt": relative_error(coarse, fine), "reference": fine.tolist()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", default=list(CONTESTS))
    parser.add_argument(
        "--limit", type=float, default=10, help="leave a mesh once a solve takes this many seconds"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(CONTESTS):
        parser.error(f"{', '.join(unknown)}: not among {', '.join(CONTESTS)}")
    fp.set_threads(1)
    for name in options.names:
        contest = CONTESTS[name]
        reference = _reference(contest) if contest.exact is None else {}
        truth = np.array(reference["reference"]) if reference else contest.exact_values()
        best = search(contest, truth, options.limit)
        print(name, best, reference.get("doubt", ""), flush=True)
        stored = json.loads(STORED.read_text()) if STORED.exists() else {}
        stored[name] = best | reference
        lines = [f"{json.dumps(key)}: {json.dumps(stored[key])}" for key in sorted(stored)]
        STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
