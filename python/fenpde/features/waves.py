"""Cosine and sine pairs that resolve a box about as well as polynomials of given degrees.

Boxes are mapped to [-1, 1]^d here, and a bandwidth is a frequency in those coordinates.
"""

from __future__ import annotations

import math

import numpy as np

from fenpde.arrays import Floats
from fenpde.features.blocks import Ridges
from fenpde.geometry import spread

_WIDEST, _NARROWEST = 0.72, 0.1  # bandwidth per degree


def bandwidths(degrees: Floats, precision: float) -> Floats:
    """The widest bandwidths at which slowly varying functions still reach `precision`.

    With n features of bandwidth K, the error on such functions measures (0.72 K/n)^(n - 4). Narrow
    bandwidths lose the higher degrees to rounding, so the widest that is safe is also the best.
    """
    return np.array([degree * _width(degree, precision) for degree in degrees.tolist()])


def _width(degree: float, precision: float) -> float:
    # At high degrees the slowest waves become too sparse for the last digits.
    widest = 0.56 + (_WIDEST - 0.56) * min(max(math.log10(precision) + 14, 0) / 3, 1)
    return float(min(max(precision ** (1 / max(degree - 4, 1)) / 0.72, _NARROWEST), widest))


def least_degree(precision: float) -> float:
    """The degree below which even a constant misses `precision`."""
    return 3 + math.log(precision) / math.log(0.72 * _NARROWEST)


def wave_count(degrees: Floats, precision: float) -> int:
    """How many features give these degrees. An axis of degree zero does not count."""
    used = [degree for degree in degrees.tolist() if degree > 0]
    d = len(used)
    if d <= 1:
        # On a line features cost little, and spare ones keep the weights, and so rounding, small.
        return math.ceil(1.25 * sum(used)) or 1
    # Narrow waves span polynomials of a total degree; wide ones fill an ellipsoid of degrees.
    simplex = 1.6 * math.prod((degree + d / 2) / k for k, degree in enumerate(used, start=1))
    ellipsoid = math.prod(used) * (math.pi / 4) ** (d / 2) / math.gamma(d / 2 + 1)
    width = sum(_width(degree, precision) for degree in used) / d / _WIDEST
    return math.ceil(simplex + width * max(ellipsoid - simplex, 0))


def half_ball(count: int, dimension: int, rng: np.random.Generator) -> Floats:
    """Evenly spread points in half the unit ball, denser toward its surface."""
    if dimension == 1:
        return np.sin(np.pi / 2 * (np.arange(count) + 0.5) / count)[:, None]
    u = spread(count, min(dimension, 3), rng)
    radii = np.sqrt(1 - (1 - u[:, 0]) ** 2) ** (2 / dimension)
    if dimension == 2:
        directions = np.column_stack([np.cos(np.pi * u[:, 1]), np.sin(np.pi * u[:, 1])])
    elif dimension == 3:
        ring, turn = np.sqrt(1 - u[:, 1] ** 2), 2 * np.pi * u[:, 2]
        directions = np.column_stack([u[:, 1], ring * np.cos(turn), ring * np.sin(turn)])
    else:
        directions = rng.standard_normal((count, dimension))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return np.asarray(radii[:, None] * directions)


def draw_frequencies(degrees: Floats, precision: float, rng: np.random.Generator) -> Floats:
    used = degrees > 0
    frequencies = np.zeros((math.ceil(wave_count(degrees, precision) / 2), len(degrees)))
    if used.any():
        unit = half_ball(len(frequencies), int(used.sum()), rng)
        frequencies[:, used] = unit * bandwidths(degrees[used], precision)
    return frequencies


def waves(frequencies: Floats, lower: Floats, upper: Floats) -> Ridges:
    """The pairs with these frequencies on the box; one constant if they are all zero."""
    half = np.where(upper > lower, (upper - lower) / 2, 1.0)
    activation = "cos_sin" if frequencies.any() else "cos"
    return Ridges(activation, frequencies / half, np.zeros(len(frequencies)), (lower + upper) / 2)
