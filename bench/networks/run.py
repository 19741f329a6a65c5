"""Compares fenpde with trained networks, and rewrites the results in docs/networks.md."""

import argparse
import platform
import shutil
from importlib.metadata import version
from pathlib import Path

import matplotlib
import numpy as np
import torch
from equations import pinn_failures, wavefield
from fits import discontinuity, spectral_bias
from operators import burgers_operator, heat_operator
from report import Page, timed

import fenpde as fp

ROOT = Path(__file__).resolve().parents[2]
PARTS = {
    part.__name__: part
    for part in (
        spectral_bias,
        discontinuity,
        pinn_failures,
        wavefield,
        heat_operator,
        burgers_operator,
    )
}


def _machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    packages = ", ".join(f"{p} {version(p)}" for p in ("torch", "neuraloperator", "ngsolve"))
    name = names[0] if names else platform.machine()
    return f"Measured on {name} with {fp.get_threads()} threads; {packages}."


def _warm_up():
    """Pays for each library's lazy imports before anything is timed."""
    x = np.linspace(0, 1, 40)
    fp.fit(x, np.sin(x))
    fp.learn(np.eye(4), np.eye(4))
    torch.optim.Adam([torch.zeros(1, requires_grad=True)]).step()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--effort", type=float, default=1.0, help="scales the training budgets")
    parser.add_argument("--out", type=Path, help="a folder to write to, in place of docs/")
    options = parser.parse_args()
    if options.effort != 1 and not options.out:
        parser.error("docs/networks.md states the default budgets, so --effort needs --out")
    page = Page(options.out or ROOT / "docs", options.effort)
    if not (page.folder / "networks.md").exists():
        page.folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / "docs" / "networks.md", page.folder)
    matplotlib.use("Agg")
    torch.set_num_threads(fp.get_threads())
    _warm_up()
    page.write("machine", _machine())
    for name in options.only:
        blocks, seconds = timed(PARTS[name], page)
        page.write(name, "\n\n".join(blocks))
        print(f"{name} took {seconds:.0f} s\n", flush=True)


if __name__ == "__main__":
    main()
