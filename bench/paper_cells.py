"""The cells of the paper's error tables, and the files that hold our results for them."""

from __future__ import annotations

import csv
from dataclasses import dataclass, replace
from pathlib import Path

import fenpde as fp

PUBLISHED = Path(__file__).parent / "data" / "paper_results.csv"
ACTIVATIONS = ("sigmoid", "tanh", "swish", "cos", "sin", "cos_sin")
# Where results go within a results folder: the tables' cells, and the curves against rho.
CELLS, CURVES = "paper_cells.csv", "paper_curves.csv"


@dataclass(frozen=True)
class Cell:
    problem: str
    dimension: int
    activation: str
    features: int
    rho: float | None  # None where the paper gives none
    rho_max: float | None = None
    rho_step: float | None = None
    error: float | None = None  # the published maximum error

    @property
    def key(self) -> tuple[str, int, str, int]:
        return self.problem, self.dimension, self.activation, self.features

    def example(self):
        make = getattr(fp.gallery, self.problem)
        return make(self.dimension) if self.problem == "poisson_nd" else make()


def read(path: Path) -> list[dict[str, str]]:
    if not path.exists():
        return []
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def append(path: Path, row: dict) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", newline="") as file:
        writer = csv.DictWriter(file, list(row), lineterminator="\n")
        if not file.tell():
            writer.writeheader()
        writer.writerow(row)


def key_of(row: dict[str, str]) -> tuple[str, int, str, int]:
    return row["problem"], int(row["dimension"]), row["activation"], int(row["features"])


def cells() -> list[Cell]:
    """Every published cell, and a cos_sin cell at the rho of each cos cell."""
    numbers = ("rho_opt", "rho_max", "rho_step", "max_error")
    published = [
        Cell(*key_of(row), *(float(row[name]) if row[name] else None for name in numbers))
        for row in read(PUBLISHED)
    ]
    cosines = [cell for cell in published if cell.activation == "cos"]
    return published + [replace(cell, activation="cos_sin", error=None) for cell in cosines]


def find(problem: str, activation: str, features: int) -> Cell:
    wanted = problem, activation, features
    return next(c for c in cells() if (c.problem, c.activation, c.features) == wanted)
