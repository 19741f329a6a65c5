"""Seeded random problems with exact solutions: random operators, conditions, frequencies and units.

Each is built on the unit box, and then every coordinate, the unknown and each equation is rescaled.
"""

from typing import NamedTuple

import numpy as np
import sympy as sp

import fenpde as fp
from fenpde.numeric import Program

SYMBOLS = sp.symbols("x y z")
FAMILIES = {
    1: ("elliptic", "elliptic", "helmholtz", "fourth", "nonlinear", "oscillator"),
    2: ("elliptic", "helmholtz", "fourth", "nonlinear", "heat", "wave", "advection", "burgers"),
    3: ("elliptic", "helmholtz", "heat", "wave"),
}
TIME_ORDER = {"oscillator": 2, "heat": 1, "wave": 2, "advection": 1, "burgers": 1}


class Generated(NamedTuple):
    name: str
    problem: fp.Problem
    tol: float
    exact: sp.Expr
    domain: fp.Box
    features: np.ndarray  # points of the unit box near which the solution is steep

    def error(self, solution):
        """The relative maximum error, at random points that crowd toward edges and features."""
        rng, d = np.random.default_rng(1), len(self.domain.lower)
        spread = 10 ** rng.uniform(-5, -1, (3000, 1)) * rng.standard_normal((3000, d))
        unit = np.concatenate(
            [rng.random((6000, d)), rng.uniform(-0.3, 1.3, (3000, d)), self.features + spread]
        ).clip(0, 1)
        points = self.domain.lower + unit * (self.domain.upper - self.domain.lower)
        names = dict(zip(self.domain.coordinates, points.T, strict=True))
        (truth,) = Program([self.exact])(names, len(points))
        return np.abs(solution(*points.T) - truth).max() / np.abs(truth).max()


def _smooth(rng, unit):
    top = {1: 80, 2: 22, 3: 5}[len(unit)]
    terms = []
    for _ in range(rng.integers(1, 4)):
        factors = [
            sp.sin(top ** rng.random() * s + rng.uniform(0, 6))
            if rng.random() < 0.7
            else (sp.exp(rng.uniform(-2, 2) * s), 1 / (1 + rng.uniform(0.2, 2) * s))[
                rng.integers(2)
            ]
            for s in unit
        ]
        terms.append(10 ** rng.uniform(-3, 0) * sp.Mul(*factors))
    return sp.Add(*terms) / max(abs(term.as_coeff_Mul()[0]) for term in terms)


def _rough(rng, unit, kind, centre):
    """A layer, a peak or a long train of waves."""
    sharpness = {1: 1e4, 2: 200}[len(unit)] ** rng.uniform(0.5, 1)
    if kind == "layer":
        centre[0] = rng.integers(2)
        return sp.exp(-sharpness * (1 - unit[0] if centre[0] else unit[0])) * sp.cos(unit[-1])
    if kind == "peak":
        return sp.exp(
            -(sharpness**2) / 4 * sum((s - c) ** 2 for s, c in zip(unit, centre, strict=True))
        )
    return sp.sin(rng.uniform(200, 1500) / len(unit) ** 2 * unit[-1] + unit[0])


def _operator(rng, family, d, unit, derivative):
    """A function that applies the operator, with derivatives taken on the unit box."""
    space = range(d - (family in TIME_ORDER))
    varying = [
        1 + 0.4 * (rng.random() < 0.5) * sp.sin(rng.uniform(1, 4) * sum(unit)) for _ in space
    ]
    diffusion = [10 ** rng.uniform(-0.7, 0.7) * v for v in varying]
    drift = rng.uniform(-8, 8, d) * (rng.random() < 0.6)
    reaction, wavenumber = 10 ** rng.uniform(-1, 2), rng.uniform(2, 40 / d**1.5)

    def apply(u):
        second = sum(diffusion[i] * derivative(u, i, i) for i in space)
        first = sum(drift[i] * derivative(u, i) for i in space)
        match family:
            case "elliptic":
                return -second + first + reaction * u
            case "helmholtz":
                return second + wavenumber**2 * u
            case "fourth":
                return sum(derivative(u, i, i, j, j) for i in space for j in space) + reaction * u
            case "nonlinear":
                return -second + reaction * (u**3 + sp.sin(u) + u)
            case "oscillator":
                return derivative(u, 0, 0) + abs(drift[0]) * derivative(u, 0) + wavenumber**2 * u
            case "heat":
                return derivative(u, d - 1) - second / 5 + first / 5
            case "wave":
                return derivative(u, d - 1, d - 1) - second
            case "advection":
                return derivative(u, 1) + diffusion[0] * derivative(u, 0)
            case _:
                return derivative(u, 1) + u * derivative(u, 0) - second / 20

    return apply


def generate(seed, rough=False):
    rng = np.random.default_rng([seed, rough])
    d = int(
        rng.choice([1, 2], p=[0.5, 0.5]) if rough else rng.choice([1, 2, 3], p=[0.35, 0.5, 0.15])
    )
    family = str(rng.choice(FAMILIES[d]))
    in_units = rng.random() < 0.6
    lengths, (size, weight) = (10 ** (in_units * rng.uniform(-9, 9, n)) for n in (d, 2))
    lower = lengths * rng.uniform(-3, 3, d) * (rng.random() < 0.5)
    symbols = SYMBOLS[:d]
    unit = [(s - a) / length for s, a, length in zip(symbols, lower, lengths, strict=True)]
    ranges = {s: (a, a + length) for s, a, length in zip(symbols, lower, lengths, strict=True)}
    in_time = TIME_ORDER.get(family, 0)
    domain = fp.Time(symbols[-1], *ranges.pop(symbols[-1])) if in_time else None
    if ranges:
        domain = fp.Box(ranges) * domain if in_time else fp.Box(ranges)

    def derivative(u, *axes):
        return sp.diff(u, *[symbols[i] for i in axes]) * np.prod(lengths[list(axes)]) if axes else u

    exact, centre, kind = _smooth(rng, unit), rng.uniform(0.1, 0.9, d), "smooth"
    if rough:
        kind = str(rng.choice(["layer", "peak", "long"]))
        exact += _rough(rng, unit, kind, centre)
    u = sp.Function("u")(*symbols)

    def state(region, apply):
        return fp.on(region, sp.Eq(weight * apply(u / size), weight * apply(exact), evaluate=False))

    parts = [state(domain, _operator(rng, family, d, unit, derivative))]
    for axis, symbol in enumerate(ranges):
        for side, end in enumerate(ranges[symbol][: 1 if family == "advection" else 2]):
            sign, robin = 2 * side - 1, rng.uniform(0.5, 5)
            choices = [
                lambda w: w,
                lambda w, i=axis: derivative(w, i),
                lambda w, i=axis, k=sign * robin: derivative(w, i) + k * w,
            ]
            if family == "fourth":
                conditions = [
                    choices[0],
                    choices[1] if rng.random() < 0.6 else lambda w, i=axis: derivative(w, i, i),
                ]
            else:
                conditions = [choices[0 if family in ("advection", "burgers") else rng.integers(3)]]
            parts += [state(domain.face(symbol, end), condition) for condition in conditions]
    parts += [
        state(domain.initial, lambda w, n=n: derivative(w, *[d - 1] * n)) for n in range(in_time)
    ]
    tol = 10.0 ** -rng.integers(3, 10 if rough else 12)
    return Generated(f"{d}D {family} {kind}", fp.Problem(*parts), tol, size * exact, domain, centre)
