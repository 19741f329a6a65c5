"""The account that a solve gives of itself."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass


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
