"""The score of a scan against ρ."""

from __future__ import annotations

from typing import Any

import numpy as np

from fenpde.arrays import Floats
from fenpde.plots.canvas import given_axes, new_axes


def plot_scan(rho: Floats, score: Floats, label: str, ax: Any) -> Any:
    axes = (given_axes(ax) or new_axes(1, 1, 0.6))[0]
    means, best = rho.reshape(len(rho), -1).mean(axis=1), int(np.argmin(score))
    (line,) = axes.semilogy(means, score, marker=".", label=label)
    axes.plot(means[best], score[best], "o", markersize=9, fillstyle="none", color=line.get_color())
    axes.set(xlabel="ρ", ylabel="error")
    axes.grid(True, alpha=0.3)
    axes.legend()
    return axes
