"""Solves generated polygons with holes, and checks each against a finite-element reference.

python bench/polygons.py [NUMBER ...]               solve all the cases, or some
python bench/polygons.py --describe NUMBER ...      print the cases
python bench/polygons.py --references [NUMBER ...]  recompute the stored references with NGSolve
"""

from __future__ import annotations

import argparse
import time
from pathlib import Path

import numpy as np
from elliptic import relative_error
from polygon_cases import COUNT, generate, jumps, probes

import fenpde as fp

REFERENCES = Path(__file__).parent / "data" / "polygons.npz"


def write_references(numbers) -> None:
    import fem  # only this command needs NGSolve

    # Order, mesh and grading all differ, so that the two share no source of error.
    coarse, fine = fem.Settings(14, 0.1, layers=19), fem.Settings(16, 0.13, layers=21)
    stored = dict(np.load(REFERENCES)) if REFERENCES.exists() else {}
    for number in numbers:
        case = generate(number)
        points = probes(case)
        values = fem.solve(case, fine)(points)
        doubt = relative_error(fem.solve(case, coarse)(points), values)
        print(f"{number:4}  the two refinements differ by {doubt:.1e}", flush=True)
        entries = {"points": points.astype(np.float32), "values": values, "doubt": doubt}
        stored |= {f"{name}{number}": entry for name, entry in entries.items()}
        np.savez_compressed(REFERENCES, **stored)


def check(number: int, tol: float, time_limit: float | None) -> str:
    """Prints one case's line, and returns "right", "wrong" or "raised"."""
    with np.load(REFERENCES) as stored:
        points, values, doubt = (stored[f"{n}{number}"] for n in ("points", "values", "doubt"))
    case, start, reason = generate(number), time.perf_counter(), ""
    try:
        solution = fp.solve(case.problem(), tol=tol, time_limit=time_limit, progress=False)
    except fp.Error as failure:
        solution, reason = getattr(failure, "best", None), f": {failure}"
    seconds, estimate, error = time.perf_counter() - start, np.nan, np.nan
    if solution is not None:
        estimate = solution.error_estimate
        error = relative_error(solution(*points.T.astype(float)), values)
    verdict = "raised" if reason else "wrong" if error > tol else "right"
    print(
        f"{number:4} {case.outer_walls:5} {len(case.holes):5} {len(jumps(case)):5} {seconds:7.2f} "
        f"{estimate:8.1e} {error:8.1e} {doubt:9.0e}  {verdict}{reason}",
        flush=True,
    )
    return verdict


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("numbers", nargs="*", type=int, default=range(COUNT))
    parser.add_argument("--tol", type=float, default=1e-6)
    parser.add_argument("--time-limit", type=float, help="seconds for each solve")
    parser.add_argument("--describe", action="store_true")
    parser.add_argument("--references", action="store_true")
    options = parser.parse_args()
    if not all(0 <= number < COUNT for number in options.numbers):
        parser.error(f"the cases are numbered 0 to {COUNT - 1}")
    if options.describe:
        print(*map(generate, options.numbers), sep="\n\n")
    elif options.references:
        write_references(options.numbers)
    else:
        print("case edges holes jumps seconds estimate    error reference")
        verdicts = [check(number, options.tol, options.time_limit) for number in options.numbers]
        returned, wrong = len(verdicts) - verdicts.count("raised"), verdicts.count("wrong")
        print(f"{returned} of {len(verdicts)} returned at tol={options.tol:g}; {wrong} wrong")
        raise SystemExit(wrong > 0)


if __name__ == "__main__":
    main()
