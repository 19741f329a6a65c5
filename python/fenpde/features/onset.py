"""A jump in the data of a diffusion problem, which is smoothed out at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fenpde.arrays import Floats


@dataclass(frozen=True)
class Onset:
    """The solution jumps on the plane where `axis` is `position`, at `time`.

    No finite space resolves that, and none needs to: an error at a small distance ρ from the jump
    has shrunk by ρ^power when it leaves the exempt neighbourhood, where ρ is one. So rows and
    errors count for that much less there.
    """

    axis: int
    position: float
    width: float
    time_axis: int
    time: float
    duration: float
    power: float

    def discount(self, points: Floats) -> Floats:
        age = (points[:, self.time_axis] - self.time) / self.duration
        squares = ((points[:, self.axis] - self.position) / self.width) ** 2 + age
        return np.asarray(np.clip(squares, 1e-30, 1.0) ** (self.power / 2))
