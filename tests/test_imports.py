"""Imports run one way, in the order that the map of the code gives."""

import ast
from pathlib import Path

import pytest

import fenpde

ORDER = [
    *("errors", "_native", "arrays", "resources", "budget", "numeric", "geometry", "problem"),
    *("features", "space", "solution", "plots", "storage", "rows", "algebra", "survey", "attempt"),
    *("search", "solvers", "learning", "gallery"),
]
ROOT = Path(fenpde.__file__).parent


def imported_at_load(path):
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("fenpde."):
            yield node.module.split(".")[1]


def test_every_part_has_its_place():
    assert {path.stem for path in ROOT.iterdir()} - {"__init__", "__pycache__", "py"} == {*ORDER}


@pytest.mark.parametrize("part", ORDER)
def test_a_part_imports_only_earlier_ones(part):
    paths = [*ROOT.glob(f"{part}.py"), *ROOT.glob(f"{part}/*.py")]
    assert paths
    used = {name for path in paths for name in imported_at_load(path)}
    assert used <= {*ORDER[: ORDER.index(part) + 1]}
