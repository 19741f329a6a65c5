"""Runs every example. Each asserts its own result."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_example(path, tmp_path, monkeypatch):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("Agg")
    monkeypatch.chdir(tmp_path)
    try:
        runpy.run_path(str(path), run_name="__main__")
    finally:
        pyplot.close("all")
    if f"{path.stem}.png" in path.read_text(encoding="utf-8"):
        assert (tmp_path / f"{path.stem}.png").read_bytes().startswith(b"\x89PNG")
