"""Stores the least error over the paper's full list of rho, which `scan`'s search is held to.

python bench/scan_lists.py
"""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
from paper_cells import find

import fenpde as fp

STORED = Path(__file__).parent / "data" / "scan_lists.json"
PROBLEMS = ("helmholtz", "diffusion", "oscillating_poisson")
FEATURES = fp.Features("cos", 400)


def _best(name: str) -> dict:
    cell = find(name, FEATURES.activation, FEATURES.count)
    example, rho = cell.example(), np.arange(1, round(cell.rho_max / cell.rho_step) + 1)
    scan = fp.scan(
        example.problem,
        FEATURES,
        rho=rho * cell.rho_step,
        points=example.points,
        exact=example.exact,
    )
    return {"solves": len(rho), "rho": round(scan.best_rho, 6), "error": scan.score.min()}


if __name__ == "__main__":
    STORED.write_text(json.dumps({name: _best(name) for name in PROBLEMS}, indent=2) + "\n")
