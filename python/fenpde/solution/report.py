"""The account that a solve gives of itself."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any


class Residuals(Mapping[str, float]):
    """By each equation's text, which is made on first use: printing costs as much as a solve."""

    def __init__(self, by_equation: Mapping[Any, float]) -> None:
        self._by_equation = by_equation

    @functools.cached_property
    def _by_text(self) -> dict[str, float]:
        largest: dict[str, float] = {}
        for equation, value in self._by_equation.items():
            text = repr(equation)
            largest[text] = max(largest.get(text, 0.0), value)
        return largest

    def __getitem__(self, text: str) -> float:
        return self._by_text[text]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_text)

    def __len__(self) -> int:
        return len(self._by_text)

    def __repr__(self) -> str:
        return repr(self._by_text)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self._by_text,)  # an equation may hold a lambda


@dataclass(frozen=True)
class Report:
    # Each equation's largest residual at points not used in the fit, scaled to a relative error.
    residuals: Mapping[str, float]
    features: int
    rows: int
    patches: int
    windows: int
    solves: int
    seconds: float

    def __repr__(self) -> str:
        sizes = (
            f"features: {self.features}, rows: {self.rows}, patches: {self.patches}, "
            f"time windows: {self.windows}, solves: {self.solves}, seconds: {self.seconds:.3g}"
        )
        lines = [f"  {value:.1e}  {label}" for label, value in self.residuals.items()]
        return "\n".join([sizes, "relative residuals:", *lines] if lines else [sizes])
