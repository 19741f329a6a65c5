"""A fit to four widely spaced frequencies, of which a plain MLP learns only the low ones.

u = (sin 2πx + sin 8πx + sin 32πx + sin 128πx) / 4      for 0 ≤ x ≤ 1
"""

import numpy as np

import fenpde as fp


def u(x):
    return sum(np.sin(2 * np.pi * k * x) for k in (1, 4, 16, 64)) / 4


samples = np.linspace(0, 1, 1000)
fitted = fp.fit(samples, u(samples))

x = np.linspace(0, 1, 4097)
error = np.linalg.norm(fitted(x) - u(x)) / np.linalg.norm(u(x))
print(f"relative L2 error: {error:.1e}")
assert error < 1e-11
