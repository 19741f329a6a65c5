"""Small trained networks. Each takes points scaled to [-1, 1]^d."""

import math

import torch
from torch import nn
from torch.nn.functional import softplus

WAVELETS = ("mexican_hat_tanh", "gaussian_tanh", "hermite_tanh", "morlet_tanh", "gabor_tanh")


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, z):
        return self.function(z)


class Wavelet(nn.Module):
    """tanh(bz) times a wavelet, with trainable parameters that softplus keeps positive."""

    def __init__(self, name):
        super().__init__()
        self.name = name
        self.raw = nn.Parameter(torch.tensor([1.0, 1.0, 3.0 if name == "gabor_tanh" else 1.0]))

    def forward(self, z):
        b, a, c = softplus(self.raw)
        if self.name in ("morlet_tanh", "gabor_tanh"):
            return torch.tanh(b * z) * torch.cos(c * z) * torch.exp(-(z**2) / (2 * a**2))
        bell = torch.tanh(b * z) * torch.exp(-a * z**2)
        if self.name == "gaussian_tanh":
            return bell
        return bell * (4 * z**2 - 2 if self.name == "hermite_tanh" else 1 - c * z**2)


_FIXED = {
    "relu": torch.relu,
    "tanh": torch.tanh,
    "sin": torch.sin,
    "gaussian": lambda z: torch.exp(-(z**2) / (2 * 0.2**2)),
    "quadratic": lambda z: 1 / (1 + (5 * z) ** 2),
}


def mlp(inputs, hidden, activation="tanh", outputs=1):
    layers = []
    for before, after in zip((inputs, *hidden), hidden, strict=False):
        unit = Wavelet(activation) if activation in WAVELETS else Apply(_FIXED[activation])
        layers += [nn.Linear(before, after), unit]
    return nn.Sequential(*layers, nn.Linear(hidden[-1], outputs))


def fourier_mlp(inputs, hidden, sigma, outputs=1):
    """An MLP on (sin 2πBx, cos 2πBx), with B ~ N(0, σ²) fixed."""
    frequencies = 2 * math.pi * sigma * torch.randn(inputs, hidden[0])
    embedding = Apply(lambda x: torch.cat([(x @ frequencies).sin(), (x @ frequencies).cos()], -1))
    return nn.Sequential(embedding, mlp(2 * hidden[0], hidden, outputs=outputs))


def siren(inputs, hidden, omega=30.0, outputs=1):
    """Sine layers that keep the variance, with the first one scaled by ω₀."""
    network = mlp(inputs, hidden, "sin", outputs)
    network[1] = Apply(lambda z: torch.sin(omega * z))
    nn.init.uniform_(network[0].weight, -1 / inputs, 1 / inputs)
    for layer in network[2:-1:2]:
        bound = math.sqrt(6 / layer.in_features)
        nn.init.uniform_(layer.weight, -bound, bound)
    return network


def fno():
    """The Fourier neural operator of `neuraloperator`: four layers, 32 channels, modes to 16."""
    from neuralop.models import FNO

    # The map commutes with shifts, so the network is spared its position input.
    return FNO((32,), 1, 1, hidden_channels=32, n_layers=4, positional_embedding=None)
