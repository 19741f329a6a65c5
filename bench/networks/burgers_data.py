"""Pairs u(0), u(1) of u_t + u u_x = 0.1 u_xx, periodic on [0, 2π]."""

import numpy as np

VISCOSITY = 0.1
POINTS = 128
_FINE = 1024


def pairs(count, seed):
    """Gaussian fields of covariance 625 (25 - Δ)⁻² on the unit circle, and their exact futures."""
    rng = np.random.default_rng(seed)
    k = np.arange(_FINE // 2 + 1)
    deviation = np.where((k > 0) & (k < POINTS // 2), 25 / ((2 * np.pi * k) ** 2 + 25), 0)
    noise = rng.standard_normal((count, len(k), 2)) @ [1, 1j] / np.sqrt(2)
    spectrum = _FINE * deviation * noise
    # The Cole-Hopf transform, u = -2ν φ_x/φ, turns the equation into the heat equation for φ.
    potential = np.fft.irfft(spectrum / (1j * np.maximum(k, 1)))
    heat = np.fft.rfft(np.exp(-potential / (2 * VISCOSITY))) * np.exp(-VISCOSITY * k**2)
    final = -2 * VISCOSITY * np.fft.irfft(1j * k * heat) / np.fft.irfft(heat)
    return np.fft.irfft(spectrum)[:, :: _FINE // POINTS], final[:, :: _FINE // POINTS]
