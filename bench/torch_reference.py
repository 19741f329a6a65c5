"""The paper's method in lean PyTorch: analytic derivatives, updates in place, LAPACK's QR.

Matrices are built transposed, which is the layout that LAPACK takes without reordering.
"""

from __future__ import annotations

import numpy as np
import torch

import fenpde as fp


def _tensor(values):
    return torch.as_tensor(np.array(values, np.float64))


class Network:
    """The same functions as fenpde's for these features, on a box that the activation maps to."""

    def __init__(self, features: fp.Features, dimension: int) -> None:
        self.activation = features.activation
        self.weights, self.biases = map(_tensor, features.draw(dimension))

    def phases(self, points):
        return torch.addmm(self.biases[:, None], self.weights, _tensor(points).T)

    def helmholtz(self, points):
        """Δφ + φ, with a row for each feature."""
        z, squares = self.phases(points), self.weights.square().sum(1, keepdim=True)
        if self.activation in ("cos", "sin"):
            return (z.cos_() if self.activation == "cos" else z.sin_()).mul_(1 - squares)
        if self.activation == "cos_sin":
            both = z.new_empty((2, *z.shape))
            torch.cos(z, out=both[0])
            torch.sin(z, out=both[1])
            return both.mul_(1 - squares).flatten(0, 1)
        if self.activation == "tanh":  # tanh'' = 2 t³ - 2 t
            t = z.tanh_()
            return torch.addcmul(1 - 2 * squares, t.square(), 2 * squares).mul_(t)
        if self.activation == "sigmoid":  # s'' = s - 3 s² + 2 s³
            s = z.sigmoid_()
            return torch.addcmul(-3 * squares, s, 2 * squares).mul_(s).add_(1 + squares).mul_(s)
        s = z.sigmoid()  # swish'' = s (1 - s) (2 + z - 2 z s)
        value = z * s
        z.add_(2).sub_(value, alpha=2).mul_(s.addcmul_(s, s, value=-1))
        return value.addcmul_(z, squares)

    def solution(self, coefficients):
        """A callable of the coordinates, for a network of cosines."""

        def evaluate(*coordinates):
            points = np.stack(np.broadcast_arrays(*coordinates), axis=-1)
            values = coefficients @ self.phases(points.reshape(-1, points.shape[-1])).cos_()
            return values.numpy().reshape(points.shape[:-1])

        return evaluate


def grid(lower, upper, n: int):
    axes = np.meshgrid(*np.linspace(lower, upper, n).T, indexing="ij")
    return np.stack(axes, axis=-1).reshape(-1, len(lower))


def _lstsq(transposed, side):
    return torch.linalg.lstsq(transposed.T, _tensor(side)[:, None], driver="gels").solution[:, 0]


def _split(points, on_wall):
    """The points with those inside first, and how many those are."""
    return np.concatenate([points[~on_wall], points[on_wall]]), int((~on_wall).sum())


def helmholtz(example, features: fp.Features):
    network, points = Network(features, 2), grid((-1, -1), (1, 1), example.points.n)
    points, inner = _split(points, (np.abs(points) == 1).any(axis=1))
    matrix, side = network.phases(points).cos_(), example.exact(*points.T)
    matrix[:, :inner] *= 1 - network.weights.square().sum(1, keepdim=True)
    side[:inner] *= 1 - 17 * np.pi**2
    return network.solution(_lstsq(matrix, side))


def heat(example, features: fp.Features):
    network, points = Network(features, 3), grid((0, 0, 0), (1, 1, 1), example.points.n)
    points, inner = _split(points, (points == 0).any(axis=1) | (points[:, :2] == 1).any(axis=1))
    matrix, side = network.phases(points), example.exact(*points.T)
    # a cos z - b sin z is one shifted cosine, which saves a second matrix.
    a, b = network.weights[:, :2].square().sum(1, keepdim=True), network.weights[:, 2:]
    matrix[:, :inner] += torch.atan2(b, a)
    matrix.cos_()[:, :inner] *= torch.hypot(a, b)
    side[:inner] *= np.pi**2 / 2 - 1
    return network.solution(_lstsq(matrix, side))


def nonlinear_helmholtz(example, features: fp.Features, steps: int = 100):
    """Picard iteration from zero with a least-squares solve at each step, as in the paper."""
    network, points = Network(features, 1), grid((0,), (8,), example.points.n)
    x, values = points[:, 0], network.phases(points).cos_()
    matrix, side = values.clone(), example.exact(x)
    matrix[:, 1:-1] *= -network.weights.square() - 50
    a, b = 3 * np.pi * x + 3 * np.pi / 20, 4 * np.pi * x - 2 * np.pi / 5
    curvature = -(np.pi**2) * (25 * np.sin(a) * np.cos(b) + 24 * np.cos(a) * np.sin(b))
    source = curvature - 50 * side + 10 * np.sin(side)
    coefficients = values.new_zeros(features.count)
    for _ in range(steps):
        side[1:-1] = (source - 10 * np.sin((coefficients @ values).numpy()))[1:-1]
        coefficients = _lstsq(matrix, side)
    return network.solution(coefficients)
