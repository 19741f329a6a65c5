"""Puts our results beside the paper's: a summary, a table and two pictures."""

from __future__ import annotations

import statistics
from pathlib import Path

from matplotlib.figure import Figure
from paper_cells import ACTIVATIONS, CELLS, CURVES, Cell, cells, key_of, read

_MARK = "<!-- `python bench/paper.py report` writes everything below this line. -->"
_MISS = 10  # times the published error


def _ratio(cell: Cell, row: dict[str, str]) -> float:
    return float(row["max_error"]) / cell.error


def _colour(activation: str) -> str:
    return f"C{ACTIVATIONS.index(activation)}"


def _summary(ours: dict) -> str:
    published = [cell for cell in cells() if cell.error]
    ratios = [_ratio(cell, ours[cell.key]) for cell in published if cell.key in ours]
    if not ratios:
        raise SystemExit("no published cell has a result yet; run `python bench/paper.py` first")
    within = sum(ratio <= _MISS for ratio in ratios)
    return (
        f"{len(ratios)} of the {len(published)} published cells were run. {within} of them "
        f"({within / len(ratios):.1%}) are within {_MISS}× of the published error or better.\n"
        f"The median ratio of our error to the published one is {statistics.median(ratios):.2f}."
    )


def _entry(cell: Cell | None, ours: dict) -> str:
    if cell is None:
        return ""
    row = ours.get(cell.key)
    text = f"{float(row['max_error']):.1e}" + "†" * bool(row["raised"]) if row else "not run"
    if row and cell.error and _ratio(cell, row) > _MISS:
        text = f"**{text}**"
    return f"{text} ({cell.error:.1e})" if cell.error else text


def _table(ours: dict) -> str:
    known = {cell.key: cell for cell in cells()}
    lines = [["problem", "M", *ACTIVATIONS], ["---"] * (2 + len(ACTIVATIONS))]
    for problem, dimension, features in dict.fromkeys((p, d, m) for p, d, _, m in known):
        label = f"`{problem}`" + f", d = {dimension}" * (problem == "poisson_nd")
        row = [known.get((problem, dimension, name, features)) for name in ACTIVATIONS]
        lines.append([label, str(features), *(_entry(cell, ours) for cell in row)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _save(figure: Figure, path: Path, title: str) -> None:
    entries = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
        ax.grid(alpha=0.3)
    names = [name for name in ACTIVATIONS if name in entries]
    figure.legend([entries[name] for name in names], names, loc="outside lower center", ncols=6)
    figure.supylabel("maximum error")
    figure.suptitle(title)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=80)


def _draw_sizes(ours: dict, path: Path) -> None:
    figure = Figure((13, 6.5), layout="constrained")
    problems = dict.fromkeys(cell.problem for cell in cells())
    for problem, ax in zip(problems, figure.subplots(2, 5).flat, strict=True):
        along, label = ("dimension", "d") if problem == "poisson_nd" else ("features", "M")
        for name in ACTIVATIONS:
            line = [cell for cell in cells() if (cell.problem, cell.activation) == (problem, name)]
            sizes = [getattr(cell, along) for cell in line]
            errors = [float(ours.get(cell.key, {}).get("max_error", "nan")) for cell in line]
            ax.semilogy(sizes, errors, "o-", color=_colour(name), label=name, markersize=4)
            published = [cell.error or float("nan") for cell in line]
            ax.semilogy(sizes, published, ":", color=_colour(name))
        ax.set(title=problem, xlabel=label)
    _save(figure, path, "fenpde (solid) and the paper (dotted)")


def _draw_curves(curves: dict, path: Path) -> None:
    figure = Figure((13, 4.2), layout="constrained")
    axes = figure.subplot_mosaic([sorted({problem for problem, *_ in curves})])
    for (problem, _, name, features), row in curves.items():
        rho, errors = ([*map(float, row[column].split())] for column in ("rho", "max_error"))
        axes[problem].loglog(rho, errors, color=_colour(name), label=name)
        axes[problem].set(title=f"{problem}, M = {features}", xlabel="ρ")
    for cell in cells():
        if cell.error and cell.key in curves:
            axes[cell.problem].plot(cell.rho, cell.error, "*", color=_colour(cell.activation), ms=9)
    _save(figure, path, "fenpde (lines) and the paper's best (stars)")


def report(results: Path, docs: Path) -> None:
    # A cell that was run again counts with its last result.
    ours, curves = ({key_of(row): row for row in read(results / name)} for name in (CELLS, CURVES))
    print(summary := _summary(ours))
    _draw_sizes(ours, docs / "images" / "paper_features.png")
    sections = [summary, _table(ours), "![Error against M](images/paper_features.png)"]
    if curves:
        _draw_curves(curves, docs / "images" / "paper_rho.png")
        sections.append("![Error against ρ](images/paper_rho.png)")
    page = docs / "paper.md"
    written = page.read_text(encoding="utf-8").partition(_MARK)[0]
    page.write_text(written + "\n\n".join([_MARK, *sections]) + "\n", encoding="utf-8")
