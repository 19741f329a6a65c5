"""Tables and pictures, and their places on the page."""

import re
import time
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np


@dataclass(frozen=True)
class Page:
    """`folder` holds networks.md and images/. `effort` scales every training budget."""

    folder: Path
    effort: float = 1.0

    def write(self, name, text):
        path = self.folder / "networks.md"
        pattern = rf"(?s)(<!-- {name} -->\n).*?(<!-- /{name} -->)"
        page, found = re.subn(pattern, lambda m: f"{m[1]}{text}\n{m[2]}", path.read_text())
        if found != 1:
            raise ValueError(f"{path} needs one pair of markers for {name}")
        path.write_text(page)
        print(text, end="\n\n", flush=True)

    def picture(self, name, figure, description):
        """Saves a figure, and returns the Markdown that shows it."""
        (self.folder / "images").mkdir(exist_ok=True)
        figure.savefig(self.folder / "images" / f"networks_{name}.png", dpi=90)
        plt.close(figure)
        return f"![{description}](images/networks_{name}.png)"


def panels(rows, columns, height=3.3, **options):
    return plt.subplots(rows, columns, figsize=(11, rows * height), layout="constrained", **options)


def table(header, rows):
    """Markdown, in which a float is an error."""
    lines = [header, ["---"] * len(header), *rows]
    cells = [
        [f"{c:.1e}" if isinstance(c, float | np.floating) else str(c) for c in r] for r in lines
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def duration(seconds):
    return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"


def verdict(target, is_met):
    return f"Target: {target}. **{'Met' if is_met else 'Missed'}.**"


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def relative_l2(values, truth):
    return float(np.linalg.norm(values - truth) / np.linalg.norm(truth))
