"""Figures and axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fenpde.arrays import Floats
from fenpde.errors import ProblemError

_MOST_TRUE_ASPECT = 12  # a longer shape, drawn to scale, would be too thin to read


def pyplot() -> Any:
    try:
        import matplotlib.pyplot
    except ImportError:
        raise ProblemError("plots need Matplotlib; run pip install 'fenpde[plot]'") from None
    return matplotlib.pyplot


def given_axes(ax: Any) -> list[Any]:
    """A user's `ax` as a list, which is empty for None."""
    axes = [] if ax is None else list(np.ravel(np.array(ax, dtype=object)))
    if not all(isinstance(one, pyplot().Axes) for one in axes):
        raise ProblemError(f"ax must be Matplotlib Axes, not {ax!r}; pass a slice as at={{...}}")
    return axes


def new_axes(count: int, columns: int, aspect: float) -> list[Any]:
    """Panels in a new figure. `aspect` is the height of each one's content over its width."""
    rows = -(-count // columns)
    width = 4.8 if columns == 1 else 3.0
    width *= float(np.clip(aspect**-0.5, 0.4, 1.5)) if aspect > 1 or columns == 1 else 1
    size = columns * (width + 1.6), rows * (min(width * aspect, 7) + 1.0)
    figure = pyplot().figure(figsize=size, layout="constrained")
    return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def true_aspect(coordinates: Sequence[Any], sizes: Floats, time: Any) -> float | None:
    """Height over width, for two coordinates that should be drawn to the same scale."""
    if len(coordinates) != 2 or time in coordinates:
        return None
    return float(sizes[1] / sizes[0]) if sizes.max() <= _MOST_TRUE_ASPECT * sizes.min() else None


def plain(text: Any, most: int = 48) -> str:
    """Text for a label: short, and safe from Matplotlib's reading of dollar signs as TeX."""
    text = str(text)
    return (text if len(text) <= most else f"{text[: most - 1]}…").replace("$", r"\$")


def label_axes(ax: Any, coordinates: Sequence[Any]) -> None:
    ax.set(**{f"{axis}label": plain(c) for axis, c in zip("xyz", coordinates, strict=False)})
