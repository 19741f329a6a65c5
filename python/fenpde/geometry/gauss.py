"""Gauss rules on intervals and boxes, and their grading toward singular points."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from fenpde.arrays import Floats
from fenpde.geometry.lattice import crossed, joined, tensor
from fenpde.geometry.region import Bounds, Rule, Sample

# Each graded interval is a fifth as far from the singular point as the last, so that a Gauss rule
# gains 0.8 digits on it with every node.
LADDER = 0.2 ** np.arange(15)


@functools.cache
def _unit_rule(order: int, rooted: bool) -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(order)
    nodes, weights = (nodes + 1) / 2, weights / 2
    if rooted:
        return np.sin(np.pi / 2 * nodes) ** 2, np.pi / 2 * np.sin(np.pi * nodes) * weights
    return nodes, weights


def gauss(starts: Floats, stops: Floats, order: int, rooted: bool = False) -> tuple[Floats, Floats]:
    """Nodes and weights on intervals, one after another.

    A `rooted` rule changes the variable so that square roots at the ends become smooth.
    """
    nodes, weights = _unit_rule(order, rooted)
    widths = (stops - starts)[:, None]
    return (starts[:, None] + widths * nodes).ravel(), (widths * weights).ravel()


@functools.cache
def tip_rule() -> tuple[Floats, Floats]:
    """A rule on 0..1 for sums of powers of s above -0.6, for a panel about 1e-7 of a shape long.

    Rounding keeps nodes from getting closer to a singular point than about 1e-12, yet a flux of
    r^(-1/3) has 1e-8 of its integral there. So the weights are fitted to extrapolate.
    """
    nodes = 1e-5 ** (np.cos(np.linspace(0, np.pi / 2, 48)) ** 2)
    powers = np.append(np.linspace(-0.6, 3, 200), 0)[:, None]
    # Higher powers hold less of the whole integral, but a constant must be exact. The shares and
    # the penalty on rounded nodes gave the least errors in a scan on s^(-1/2) and s^(-1/3).
    shares = np.maximum(1e-4 ** (powers + 0.6), 1e-4)
    shares[-1] = 10
    matrix = np.concatenate([shares * nodes**powers, np.diag(1e-9 / nodes)])
    moments = np.append(shares / (powers + 1), np.zeros(len(nodes)))
    return nodes, np.asarray(np.linalg.lstsq(matrix * nodes, moments, rcond=None)[0] * nodes)


def box_rule(lower: Floats, upper: Floats, order: int) -> Rule:
    """The tensor rule over those axes of a box that have a width."""
    rules = [
        gauss(a, b, order) if a < b else (a, np.ones(1))
        for a, b in zip(lower[:, None], upper[:, None], strict=True)
    ]
    nodes, weights = zip(*rules, strict=True)
    return Sample(tensor(nodes)), tensor(weights).prod(axis=1)


def swept_rule(rule: Rule, span: Bounds, cell: Bounds, order: int) -> Rule:
    """A rule times the tensor rule of a cell's share of `span`, a box in the cell's last axes."""
    last = slice(-len(span[0]), None)
    lower, upper = np.maximum(cell[0][last], span[0]), np.minimum(cell[1][last], span[1])
    other, weights = box_rule(lower, upper, order)
    rows = slice(None if (lower < upper).all() else 0)
    return crossed(rule[0], other.points[rows]), np.outer(rule[1], weights[rows]).ravel()


def joined_rule(rules: Sequence[Rule], dimension: int) -> Rule:
    """Rules on boundary pieces as one; with none given, the empty rule."""
    weights = np.concatenate([np.empty(0), *(rule[1] for rule in rules)])
    return joined([rule[0] for rule in rules], dimension), weights
