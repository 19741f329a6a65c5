"""The one training loop, and its losses: data, and the equations of an `fp.Problem`."""

import math
import time
from dataclasses import dataclass, field

import numpy as np
import sympy as sp
import torch

from fenpde.problem.model import Model


@dataclass(frozen=True)
class Budget:
    """Adam with a cosine decay, then L-BFGS for the last `polish` share of the steps or seconds."""

    steps: float = math.inf
    seconds: float = math.inf
    rate: float = 1e-3
    polish: float = 0.0


@dataclass
class History:
    seconds: float = 0.0
    steps: int = 0
    curve: list = field(default_factory=list)  # pairs of seconds and what `watch` returned


def train(network, loss, budget, watch=None):
    """Minimises `loss()`. The time that `watch()` takes is not counted."""
    adam = torch.optim.Adam(network.parameters(), budget.rate)
    lbfgs = torch.optim.LBFGS(
        network.parameters(),
        history_size=50,
        tolerance_grad=0,
        tolerance_change=0,
        line_search_fn="strong_wolfe",
    )
    history, due = History(), 0.0

    def evaluate():
        network.zero_grad()
        value = loss()
        value.backward()
        history.steps += 1
        return value

    while (spent := max(history.steps / budget.steps, history.seconds / budget.seconds)) < 1:
        start = time.perf_counter()
        phase = spent / (1 - budget.polish)
        adam.param_groups[0]["lr"] = budget.rate * (1 + math.cos(math.pi * phase)) / 2
        (adam if phase < 1 else lbfgs).step(evaluate)
        history.seconds += time.perf_counter() - start
        if watch and spent >= due:
            history.curve.append((history.seconds, watch()))
            due = spent + min(0.1 * spent, 0.01)
    if watch:
        history.curve.append((history.seconds, watch()))
    return history


def tensor(values):
    return torch.tensor(np.asarray(values), dtype=torch.get_default_dtype())


class Field(torch.nn.Module):
    """A network on a box, which it sees as [-1, 1]^d."""

    def __init__(self, network, lower, upper):
        super().__init__()
        self.network, self.lower, self.upper = network, tensor(lower), tensor(upper)

    def forward(self, points):
        return self.network(2 * (points - self.lower) / (self.upper - self.lower) - 1)

    def values(self, *coordinates):
        """The first output, called as a `Solution` is."""
        with torch.no_grad():
            return self(tensor(np.stack(np.broadcast_arrays(*coordinates), -1)))[..., 0].numpy()


def data_loss(network, points, values):
    points, values = tensor(points).reshape(len(values), -1), tensor(values)
    return lambda: (network(points)[:, 0] - values).square().mean()


def _jets(network, points, slots):
    """The derivatives that `slots` lists. Each is found once, by automatic differentiation."""
    values, gradients = network(points), {}

    def jet(component, axes):
        if not axes:
            return values[:, component]
        key = component, axes[:-1]
        if key not in gradients:
            (gradients[key],) = torch.autograd.grad(jet(*key).sum(), points, create_graph=True)
        return gradients[key][:, axes[-1]]

    return [
        jet(slot.component, tuple(np.repeat(range(len(order)), order)))
        for slot in slots
        for order in slot.orders
    ]


def _residual(network, statement, count, weight):
    """A statement's residual, scaled so that its largest coefficient is `weight`."""
    formula, sample = statement.formula, statement.place.even_sample(count)
    points = tensor(sample.points).requires_grad_()
    zeros = np.zeros((len(formula.jets), len(points)))
    coefficients = formula.slopes(sample.points, sample.normals, zeros, {})
    size = (np.abs(coefficients).max() or 1.0) / weight
    if formula.linear:
        slopes = tensor(coefficients / size)
        offset = tensor(formula.value(sample.points, sample.normals, zeros, {}) / size)
        return lambda: offset + (slopes * torch.stack(_jets(network, points, formula.slots))).sum(0)
    symbols = [*formula.scope.coordinates, *formula.jets]
    function = sp.lambdify(symbols, formula.expression.evalf() / size, "torch")
    return lambda: function(*points.T, *_jets(network, points, formula.slots))


def _seam(network, statement, axis, count):
    """The mismatch between the two sides of a periodic axis."""
    place = statement.place
    ends = tensor(place.even_sample(count).points).repeat(2, 1, 1)
    ends[0, :, axis], ends[1, :, axis] = place.lower[axis], place.upper[axis]
    return lambda: network(ends[0]) - network(ends[1])


def pinn(build, problem, weight=1.0, inside=1024, boundary=128):
    """`build(inputs, outputs)` as a field, and its loss on a real problem with no measured data.

    `weight` multiplies the residuals inside the domain, against those of the conditions.
    """
    model = Model(problem)
    if model.is_complex or model.has_data:
        raise ValueError("these PINNs take real equations only, and no measured data")
    network = Field(build(len(model.coordinates), model.size), model.lower, model.upper)
    terms = [
        _residual(network, s, *((inside, weight) if s.is_interior else (boundary, 1.0)))
        for s in model.statements
    ]
    first = model.interior[0]
    for symbol in first.place.solid.periodic:
        terms.append(_seam(network, first, model.coordinates.index(symbol), boundary))
    return network, lambda: sum(term().square().mean() for term in terms)
