"""Two-point boundary value problems with known answers, for fenpde and SciPy's solve_bvp."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from scipy.integrate import solve_bvp
from sympy import atan, cos, exp, log, pi, sin, tanh

import fenpde as fp

x, value, slope = sp.symbols("x value slope")


@dataclass(frozen=True)
class Interval:
    """u'' = curvature(x, u, u'), with u given at the left end and u or u' at the right."""

    curvature: Any
    exact: Any
    ends: tuple[float, float] = (0, 1)
    right_order: int = 0

    def end_values(self) -> list[sp.Float]:
        (left, right), last = self.ends, self.exact.diff(x, self.right_order)
        return [self.exact.evalf(subs={x: left}), last.evalf(subs={x: right})]

    def values(self, points):
        return sp.lambdify(x, self.exact)(points)

    def equations(self, end_values) -> list[sp.Eq]:
        u = sp.Function("u")(x)
        return [
            sp.Eq(u.diff(x, 2), self.curvature.xreplace({value: u, slope: u.diff(x)})),
            sp.Eq(u, end_values[0]),
            sp.Eq(u.diff(x, self.right_order), end_values[1]),
        ]

    def problem(self, equations) -> fp.Problem:
        line = fp.Box({x: self.ends})
        regions = line, *(line.face(x, end) for end in self.ends)
        return fp.Problem(*map(fp.on, regions, equations))

    def scipy_solver(self):
        """solve_bvp as a function of its tolerance, with an analytic Jacobian compiled already."""
        parts = self.curvature, self.curvature.diff(value), self.curvature.diff(slope)
        curvature, by_value, by_slope = (sp.lambdify((x, value, slope), part) for part in parts)
        left, right = map(float, self.end_values())

        def jacobian(nodes, y):
            blocks = np.zeros((2, 2, len(nodes)))
            blocks[0, 1], blocks[1, 0], blocks[1, 1] = 1, by_value(nodes, *y), by_slope(nodes, *y)
            return blocks

        return lambda tol: solve_bvp(
            lambda nodes, y: np.vstack([y[1], curvature(nodes, *y)]),
            lambda a, b: np.array([a[0] - left, b[self.right_order] - right]),
            np.linspace(*self.ends, 50),
            np.zeros((2, 50)),
            fun_jac=jacobian,
            tol=tol,
            max_nodes=300_000,
        )


def _forced(curvature, exact, *arguments) -> Interval:
    """Adds the source that makes `exact` the answer."""
    source = exact.diff(x, 2) - curvature.xreplace({value: exact, slope: exact.diff(x)})
    return Interval(curvature + source, exact, *arguments)


INTERVALS = {
    "oscillator": Interval(-900 * value, sin(30 * x) + cos(30 * x)),
    "damped": Interval(-slope / 2 - 65 * value / 16, exp(-x / 4) * cos(2 * x), (0, 10), 1),
    "airy": Interval(x * value, sp.airyai(x), (-15, 2)),
    "bessel": Interval(-slope / x - value, sp.besselj(0, x), (1, 30)),
    "boundary_layer": Interval(100 * slope, 1 - exp(100 * (x - 1))),
    "interior_layer": Interval(-800 * x * slope / (1 + 400 * x**2), atan(20 * x), (-1, 1)),
    "chirp": _forced(-(2 + cos(x)) * slope + value, sin(x**2), (0, 7), 1),
    "liouville": Interval(2 * exp(value), -2 * log(cos(x)), (-0.5, 0.5)),
    "viscous_shock": Interval(4 * value * slope, -tanh(2 * x), (-1, 1)),
    "cubic": _forced(value**3, sin(3 * pi * x) + x, (0, 2)),
}
