"""Reproduces the paper's error tables. A run that is stopped resumes where it left off.

python bench/paper.py           solve the cells that have no result yet, cheapest first
python bench/paper.py report    summarise, and write the table and pictures into docs/
"""

from __future__ import annotations

import argparse
import math
import time
from pathlib import Path

import numpy as np
from paper_cells import ACTIVATIONS, CELLS, CURVES, Cell, append, cells, key_of, read

import fenpde as fp

_HERE = Path(__file__).parent
_CURVE_PROBLEMS, _CURVE_FEATURES = ("helmholtz", "diffusion", "oscillating_poisson"), 900
# Each Gauss-Newton step is one more factorisation.
_NONLINEAR = {"nonlinear_helmholtz": 3, "burgers_front": 15}


def _cost(cell: Cell) -> float:
    return cell.features**3 * _NONLINEAR.get(cell.problem, 1) * (1 if cell.rho else 12)


def _identity(cell: Cell) -> dict:
    return dict(zip(("problem", "dimension", "activation", "features"), cell.key, strict=True))


def _scan(cell: Cell, rho):
    example, features = cell.example(), fp.Features(cell.activation, cell.features)
    return fp.scan(
        example.problem,
        features,
        rho=rho,
        points=example.points,
        exact=example.exact,
        progress=False,
    )


def solve_cell(cell: Cell) -> dict:
    """One row of results. A solve that raises is a result too, scored by its best attempt."""
    example, note = cell.example(), ""
    rho = cell.rho or _scan(cell, None).best_rho
    features, start = fp.Features(cell.activation, cell.features, rho), time.perf_counter()
    try:
        solution = fp.solve(
            example.problem, features=features, points=example.points, progress=False
        )
    except fp.AccuracyError as failure:
        solution, note = failure.best, str(failure)
    seconds = time.perf_counter() - start
    maximum, relative_l2 = (math.inf,) * 2 if solution is None else example.errors(solution)[:2]
    return _identity(cell) | {
        "rho": f"{rho:.4g}",
        "max_error": f"{maximum:.3e}",
        "relative_l2_error": f"{relative_l2:.3e}",
        "seconds": f"{seconds:.3f}",
        "threads": fp.get_threads(),
        "raised": note,
    }


def _pending(chosen: list[Cell], path: Path, again: bool) -> list[Cell]:
    done = set() if again else {key_of(row) for row in read(path)}
    return sorted((cell for cell in chosen if cell.key not in done), key=_cost)


def run(chosen: list[Cell], results: Path, again: bool) -> None:
    curves = [c for c in chosen if c.problem in _CURVE_PROBLEMS and c.features == _CURVE_FEATURES]
    for cell in _pending(curves, results / CURVES, again):
        scan = _scan(cell, cell.rho * np.geomspace(1 / 8, 8, 19))
        curve = {"rho": scan.rho, "max_error": scan.score}
        texts = {name: " ".join(f"{v:.3e}" for v in values) for name, values in curve.items()}
        append(results / CURVES, _identity(cell) | texts)
        print("error against rho:", *cell.key, flush=True)
    pending = _pending(chosen, results / CELLS, again)
    for index, cell in enumerate(pending, 1):
        row = solve_cell(cell)
        append(results / CELLS, row)
        beside = f" (paper {cell.error:.1e})" if cell.error else ""
        outcome = f"{row['max_error']}{beside} in {row['seconds']} s {row['raised']}"
        print(f"{index}/{len(pending)}", *cell.key, outcome, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("mode", nargs="?", choices=("run", "report"), default="run")
    parser.add_argument("--problem", nargs="+", choices=sorted({c.problem for c in cells()}))
    parser.add_argument("--activation", nargs="+", choices=ACTIVATIONS)
    parser.add_argument("--features", nargs="+", type=int)
    parser.add_argument("--dimension", nargs="+", type=int)
    parser.add_argument("--threads", type=int, default=fp.get_threads())
    parser.add_argument("--again", action="store_true", help="redo cells that have a result")
    parser.add_argument("--results", type=Path, default=_HERE / "results")
    parser.add_argument("--docs", type=Path, default=_HERE.parent / "docs")
    options = parser.parse_args()
    if options.mode == "report":
        from paper_report import report  # only this mode needs Matplotlib

        report(options.results, options.docs)
        return
    fp.set_threads(options.threads)
    chosen = cells()
    for name in ("problem", "activation", "features", "dimension"):
        if wanted := getattr(options, name):
            chosen = [cell for cell in chosen if getattr(cell, name) in wanted]
    if not chosen:
        parser.error("the paper has no such cell")
    run(chosen, options.results, options.again)


if __name__ == "__main__":
    main()
