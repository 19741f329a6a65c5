"""A picture of a region, with each boundary part named as a user would select it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from fenpde.errors import ProblemError
from fenpde.geometry import Polygon, Region, Solid
from fenpde.geometry.composite import Composite
from fenpde.geometry.mesh import mesh_of
from fenpde.geometry.part import Part
from fenpde.geometry.piece import Piece
from fenpde.geometry.product import Product
from fenpde.plots.canvas import given_axes, label_axes, new_axes, plain, pyplot, true_aspect
from fenpde.problem.placed import Placed

_MOST_LABELS = 16
_GREY = "0.88"


def preview(region: Region, ax: Any) -> Any:
    """See `Region.plot`."""
    plt, title = pyplot(), plain(region, 64)
    region = _without_time(region)
    solid, count = region.solid, len(region.coordinates)
    if count > 3:
        raise ProblemError(
            f"{region} has {count} coordinates, and a preview shows up to three; "
            "draw one of its factors"
        )
    extent = solid or region
    aspect = solid and true_aspect(region.coordinates, extent.upper - extent.lower, solid.time)
    axes = given_axes(ax)
    if len(axes) > 1 or (axes and (axes[0].name == "3d") != (count == 3)):
        raise ProblemError("a preview needs one Axes, with projection='3d' for three coordinates")
    if not axes and count == 3:
        axes = [plt.figure(figsize=(8.5, 5), layout="constrained").add_subplot(projection="3d")]
    elif not axes:
        axes = new_axes(1, 1, 0.15 if count == 1 else aspect or 0.72)
        axes[0].figure.set_figwidth(axes[0].figure.get_figwidth() + 1.8)  # for the legend
    ax = axes[0]
    if solid is None:
        ax.plot(*_drawn(region.grid(60).points), ".")
    else:
        _draw_solid(ax, solid)
        _draw_parts(ax, region if isinstance(region, Part) else solid.walls)
    if count == 1:
        ax.set_yticks([])
    elif count == 3:
        sizes = extent.upper - extent.lower
        ax.set_box_aspect(np.maximum(sizes, sizes.max() / 6) if sizes.any() else None, zoom=0.88)
    elif aspect:
        ax.set_aspect("equal", adjustable="datalim")  # a shrinking frame would crop the legend
    label_axes(ax, region.coordinates)
    ax.set_title(title, fontsize="medium")
    return ax


def _without_time(region: Region) -> Region:
    """A shape that only lasts is clearer without the axis of time."""
    solid = region.solid
    if not (isinstance(solid, Product) and solid.time and solid.dimension > 2):
        return region
    return (region.unswept() or region) if isinstance(region, Part) else solid.base


def _drawn(points: Any) -> Any:
    """The columns to draw; a line's points lie at height zero."""
    return np.pad(points, [(0, 0), (0, int(points.shape[1] == 1))]).T


def _draw_solid(ax: Any, solid: Solid) -> None:
    if solid.dimension == 3:
        for piece in solid.walls.pieces:
            ax.plot(*piece.survey(60).points.T, ".", color="0.75", markersize=1)
        return
    points, cells = mesh_of(solid, solid.coordinates, {}, 8)
    if solid.dimension == 1:
        ax.plot(points[cells, 0].T, 0 * cells.T, color=_GREY, linewidth=6, solid_capstyle="butt")
    else:
        corners = points[cells]
        collection = pyplot().matplotlib.collections.PolyCollection
        ax.add_collection(collection(corners, color=_GREY, antialiased=False, rasterized=True))


def _draw_parts(ax: Any, part: Part) -> None:
    groups = _groups(part)
    palette = pyplot().get_cmap("tab20").colors
    colours = itertools.cycle([*palette[:14:2], *palette[16::2], *palette[1:14:2]])
    for (label, pieces), colour in zip(groups.items(), colours, strict=False):
        for piece in pieces:
            if len(piece.lower) == 2:
                lines = Part(part.solid, [piece], label).outline()
                (drawn,) = ax.plot(*np.transpose(lines[0] if lines else [piece.lower, piece.upper]))
                drawn.set(linewidth=2.5)
            else:
                count = max(1500 // len(pieces), 50) if len(piece.lower) == 3 else 1
                (drawn,) = ax.plot(*_drawn(piece.survey(count).points), "o")
                drawn.set(markersize=1.2 if count > 1 else 9)
            drawn.set(color=colour)
        drawn.set(label=plain(label, 40))
    scale = 6 if len(part.lower) == 3 else 1
    ax.legend(
        loc="upper left",
        bbox_to_anchor=(1.03, 1),
        fontsize="small",
        markerscale=scale,
        frameon=False,
    )


def _groups(part: Part) -> dict[str, list[Piece]]:
    """The pieces under the most exact names that keep the legend short."""
    shapes = [Placed(shape.walls, part.coordinates) for shape in _shapes(part.solid)]
    names = [_names(part.solid, shapes, piece) for piece in part.pieces]
    level = next(k for k in range(3) if len({name[k] for name in names}) <= _MOST_LABELS)
    groups: dict[str, list[Piece]] = {}
    for name, piece in zip(names, part.pieces, strict=True):
        groups.setdefault(name[level], []).append(piece)
    return groups


def _shapes(solid: Solid) -> Iterator[Solid]:
    if isinstance(solid, Composite):
        yield from (*_shapes(solid.first), *_shapes(solid.second))
    elif isinstance(solid, Product):
        yield from (*_shapes(solid.base), solid.factor)
    else:
        yield solid


def _names(solid: Solid, shapes: list[Placed], piece: Piece) -> tuple[str, str, str]:
    """A piece's own name, that of the shape it comes from, and that of the kind of shape."""
    points = piece.survey(9).points
    walls = next((walls for walls in shapes if walls.contains(points, 1e-9).all()), None)
    shape = (walls and walls.region.solid) or solid
    name = whole = str(shape)
    if walls and isinstance(shape, Polygon):
        hits = [edge.contains(walls.narrow(points), 1e-9).sum() for edge in shape.walls.parts]
        name = f"edge {shape.edge_numbers[np.argmax(hits)]}"
        if sum(isinstance(other.region.solid, Polygon) for other in shapes) > 1:
            name += f" of {shape}"
    elif len(flat := np.flatnonzero(piece.lower == piece.upper)):
        symbol, level = solid.coordinates[flat[0]], piece.lower[flat[0]]
        name = f"face({symbol}, {level:g})"
        if symbol == solid.time:
            name = "initial" if level == solid.lower[flat[0]] else "final"
        elif symbol in solid.periodic and level in (solid.lower[flat[0]], solid.upper[flat[0]]):
            name = f"periodic in {symbol}"
    return name, whole, type(shape).__name__
