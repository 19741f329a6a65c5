"""The fixed random features of a Fourier feature network or an extreme learning machine."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from fenpde._native import core
from fenpde.arrays import Floats, as_count, as_floats, as_positive
from fenpde.errors import ProblemError
from fenpde.features.blocks import Ridges

_FOURIER = ("cos", "sin", "cos_sin")


def _positives(values: Any, name: str) -> Any:
    array = as_floats(values, name)
    if array.ndim > 1 or not array.size or (array <= 0).any():
        raise ProblemError(f"{name} must be a positive number, or a list of them, not {values!r}")
    return tuple(array.tolist()) if array.ndim else float(array)


@dataclass(frozen=True)
class Features:
    """`count` features σ(ρ (w·x + b)), with w and b drawn once, of variance one.

    `cos`, `sin` and `cos_sin` take the raw coordinates. The other activations take the domain's
    bounding box mapped to [-1, 1]^d. `rho` is a number, or one for each coordinate; only `scan`
    can do without it. `scales` shares the features out among several multiples of `rho`.
    """

    activation: str
    count: int
    rho: float | Sequence[float] | None = None
    seed: int = 0
    _: KW_ONLY
    distribution: str = "uniform"
    scales: Sequence[float] = (1.0,)
    shape: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        shapes = core.activation_shapes()
        if not isinstance(self.activation, str) or self.activation not in shapes:
            raise ProblemError(
                f"the activation {self.activation!r} is not one of {', '.join(shapes)}"
            )
        if self.distribution not in ("uniform", "normal"):
            raise ProblemError(
                f"distribution must be 'uniform' or 'normal', not {self.distribution!r}"
            )
        shape = shapes[self.activation]
        for name, value in dict(self.shape).items():
            if name not in shape:
                known = f"only {', '.join(shape)}" if shape else "none"
                raise ProblemError(
                    f"{name!r} is not a shape parameter; {self.activation} has {known}"
                )
            shape[name] = as_positive(value, f"the shape parameter {name}")
        if shape.get("n", 1) not in range(1, 21):
            raise ProblemError("the Hermite degree n must be a whole number from 1 to 20")
        clean = {
            "count": as_count(self.count, "count"),
            "seed": as_count(self.seed, "seed", least=0),
            "rho": None if self.rho is None else _positives(self.rho, "rho"),
            "scales": _positives(np.atleast_1d(self.scales), "scales"),
            "shape": shape,
        }
        for name, value in clean.items():
            object.__setattr__(self, name, value)

    @property
    def is_fourier(self) -> bool:
        return self.activation in _FOURIER

    def draw(self, dimension: int) -> tuple[Floats, Floats]:
        """The weights ρ w, a row for each neuron, and the biases ρ b."""
        if self.rho is None:
            raise ProblemError("these Features have no rho; give one, or let scan find it")
        rho = np.asarray(self.rho)
        if rho.ndim and len(rho) != dimension:
            raise ProblemError(f"rho must be one number or {dimension}, one for each coordinate")
        neurons = math.ceil(self.count / 2) if self.activation == "cos_sin" else self.count
        rng = np.random.default_rng(self.seed)
        if self.distribution == "normal":
            drawn = rng.standard_normal((neurons, dimension + 1))
        else:
            drawn = rng.uniform(-math.sqrt(3), math.sqrt(3), (neurons, dimension + 1))
        drawn *= np.resize(self.scales, neurons)[:, None]
        return drawn[:, :-1] * rho, drawn[:, -1] * rho.mean()

    def block(self, lower: Floats, upper: Floats, axes: Sequence[int]) -> Ridges:
        """The features on a box, varying along `axes` only."""
        weights, biases = self.draw(len(lower))
        weights = weights * np.isin(range(len(lower)), axes)
        centre = (lower + upper) / 2
        if self.is_fourier:  # the same functions, with less rounding in their arguments
            biases = (biases + (weights * centre).sum(axis=1)) % (2 * np.pi)
        else:
            weights = weights * 2 / np.where(upper > lower, upper - lower, 1.0)
        if np.abs(weights * (upper - lower)).max() > 1e9:
            raise ProblemError(
                f"rho = {self.rho} is too large for double precision on this domain; lower it"
            )
        return Ridges(self.activation, weights, biases, centre, dict(self.shape))
