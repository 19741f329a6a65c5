"""Draws values on a section as a curve or a colour map."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fenpde.arrays import Floats
from fenpde.plots.canvas import label_axes, plain, true_aspect
from fenpde.solution.section import Section, describe_slice

_DECADES = 6  # of a logarithmic scale


class Trace(NamedTuple):
    """Real values at the points of a section."""

    name: str
    section: Section
    values: Floats

    @property
    def aspect(self) -> float | None:
        section = self.section
        return true_aspect(section.free, np.ptp(section.mesh.points, axis=0), section.solid.time)


def draw_curves(ax: Any, traces: Sequence[Trace], log: bool, style: Mapping[str, Any]) -> None:
    names = list(dict.fromkeys(trace.name for trace in traces))
    places = list(dict.fromkeys(describe_slice(trace.section.at) for trace in traces))
    for name, section, values in traces:
        points, cells = section.mesh
        order = np.argsort(points[:, 0])
        # The line breaks where the domain does.
        gaps = np.flatnonzero(~np.isin(order[:-1], cells[:, 0])) + 1
        xs, ys = (np.insert(column[order], gaps, np.nan) for column in (points[:, 0], values))
        label = [name] * (len(names) > 1 or len(places) == 1)
        label += [describe_slice(section.at)] * (len(places) > 1)
        ax.plot(xs, ys, **{"label": plain(", ".join(label)), **style})
    label_axes(ax, [traces[0].section.free[0], *(names if len(names) == 1 else ())])
    if log and any((trace.values > 0).any() for trace in traces):
        ax.set_yscale("log", nonpositive="mask")
    if len(places) == 1:
        ax.set_title(plain(places[0]))
    if len(traces) > 1:
        ax.legend()


def colour_scale(traces: Sequence[Trace], log: bool) -> dict[str, Any]:
    """The norm and colour map that some traces share."""
    from matplotlib.colors import LogNorm, Normalize

    values = np.concatenate([trace.values for trace in traces])
    values = values[np.isfinite(values)]
    values = values if len(values) else np.zeros(1)
    least, low, high, most = np.percentile(values, [0, 0.2, 99.8, 100]).tolist()
    if log:
        top = min(most, 1e3 * high) or most or 1e-16
        return {"norm": LogNorm(top / 10**_DECADES, top, clip=True), "cmap": "magma"}
    # A few points at a singularity must not take up the whole scale.
    reach = 3 * (high - low) if high - low > 1e-6 * max(abs(low), abs(high)) else np.inf
    low, high = (low if low - least > reach else least), (high if most - high > reach else most)
    if min(-low, high) > 0.2 * max(-low, high):
        return {"norm": Normalize(-max(-low, high), max(-low, high)), "cmap": "RdBu_r"}
    return {"norm": Normalize(low, high), "cmap": "viridis"}


def draw_map(ax: Any, trace: Trace, scale: Mapping[str, Any], style: Mapping[str, Any]) -> None:
    name, section, values = trace
    points, cells = section.mesh
    options = {"shading": "gouraud", "rasterized": True, **scale, **style}
    if "vmin" in style or "vmax" in style:
        own = options.pop("norm")
        options["norm"] = type(own)(options.pop("vmin", own.vmin), options.pop("vmax", own.vmax))
    norm, finite = options["norm"], np.isfinite(values)
    if getattr(norm, "clip", False):  # a logarithmic scale has no colour for zero
        values = np.maximum(values, norm.vmin or 0)
    picture = ax.tripcolor(
        *points.T,
        np.where(finite, values, 0),
        triangles=cells[finite[cells].all(axis=1)],
        **options,
    )
    below = values[finite].min(initial=np.inf) < picture.norm.vmin
    above = values[finite].max(initial=-np.inf) > picture.norm.vmax
    extend = ("neither", "min", "max", "both")[int(below) + 2 * int(above)]
    # An inset keeps the bar as tall as the picture, whatever the aspect.
    width = 0.04 * max(trace.aspect or 1, 1)
    bar = ax.inset_axes((1 + width, 0, width, 1))
    ax.figure.colorbar(picture, cax=bar, label=plain(name, 20), extend=extend)
    ax.set_aspect("equal" if trace.aspect else "auto")
    lower, upper = points.min(axis=0), points.max(axis=0)
    ax.set(xlim=(lower[0], upper[0]), ylim=(lower[1], upper[1]))
    title = " at ".join(filter(None, [plain(name, 40), plain(describe_slice(section.at))]))
    ax.set_title(title, fontsize="medium")
    label_axes(ax, section.free)
