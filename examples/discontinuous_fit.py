"""A fit to 400 samples of a function with a jump, whose place is not given.

u = 0.2 sin 18x           for -1 ≤ x ≤ 0
u = 1 + 0.3 x cos 54x     for 0 < x ≤ 1
"""

import numpy as np

import fenpde as fp


def u(x):
    return np.where(x <= 0, 0.2 * np.sin(18 * x), 1 + 0.3 * x * np.cos(54 * x))


samples = np.linspace(-1, 1, 400)
fitted = fp.fit(samples, u(samples))

# No method can know where the jump lies between the two samples that straddle it.
x = np.linspace(-1, 1, 5000)
x = x[np.abs(x) >= np.abs(samples).min()]
error = np.abs(fitted(x) - u(x)).max()
print(f"error outside the gap that holds the jump: {error:.1e}")
assert error < 1e-8
