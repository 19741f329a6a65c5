"""Learns the map u(0) to u(1) of the heat equation from samples, without being told the equation.

u_t = 0.01 u_xx       for 0 ≤ x ≤ 1, with u = 0 at the ends

The grid holds 16 sine modes, and the samples excite the first five.
"""

import numpy as np

import fenpde as fp

x, k = np.linspace(0, 1, 18), np.arange(1, 6)
waves, decay = np.sin(np.pi * np.outer(k, x)), np.exp(-0.01 * (np.pi * k) ** 2)
amplitudes = np.random.default_rng(0).standard_normal((20, 5))

heat = fp.learn(amplitudes @ waves, amplitudes * decay @ waves, basis="sine")
print(heat)
assert np.abs(heat.multipliers[:5] - decay).max() < 1e-12
assert heat.unexcited.tolist() == list(range(6, 17))

# It works on any grid, but refuses an input that the samples say nothing about.
fine = np.linspace(0, 1, 1001)
assert np.abs(heat(np.sin(2 * np.pi * fine)) - decay[1] * np.sin(2 * np.pi * fine)).max() < 1e-12
try:
    heat(np.sin(9 * np.pi * fine))
except fp.AccuracyError as refusal:
    print(refusal)
