"""Solves generated problems, and counts how often the promise on `tol` is kept.

python bench/generated.py [--rough] [--first N] [--count N]
"""

import argparse
import runpy
import time
from pathlib import Path

import numpy as np

import fenpde as fp

generate = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "generated.py"))["generate"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rough", action="store_true", help="add layers, peaks and long spans")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--time-limit", type=float)
    options = parser.parse_args()
    ratios, seconds, wrong = [], [], 0
    for seed in range(options.first, options.first + options.count):
        case, start = generate(seed, options.rough), time.perf_counter()
        print(f"{seed:4} {case.name:22} tol {case.tol:.0e}", end=" ", flush=True)
        try:
            solution = fp.solve(
                case.problem, tol=case.tol, time_limit=options.time_limit, progress=False
            )
        except fp.Error as failure:
            print(f"RAISED {failure}")
            continue
        seconds.append(time.perf_counter() - start)
        error = case.error(solution)
        ratios.append(solution.error_estimate / max(error, 1e-16))
        wrong += error > case.tol
        verdict = "WRONG" if error > case.tol else ""
        print(f"error {error:.1e} estimate/error {ratios[-1]:7.1f} {seconds[-1]:6.2f} s {verdict}")
    close = np.mean(np.abs(np.log(ratios)) <= np.log(30))
    print(
        f"{len(ratios)} of {options.count} returned, {wrong} with an error above tol. The estimate "
        f"is within 30x of the error in {close:.1%}, and from {min(ratios):.2g} to "
        f"{max(ratios):.2g} times it. Median time {np.median(seconds):.2g} s."
    )


if __name__ == "__main__":
    main()
