"""Scales an eigenproblem's modes, and makes those of one eigenvalue orthogonal."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fenpde.arrays import Floats, Mask, Numbers
from fenpde.problem.model import Model
from fenpde.rows.zone import all_zones
from fenpde.space.expansion import Expansion


def normalised(model: Model, modes: Expansion, alike: Mask) -> Expansion:
    """The first `len(alike)` modes. `alike[k, j]` says whether modes k and j share their value."""
    gram = _overlaps(model, modes)
    mixing = np.zeros((modes.width, len(alike)), dtype=gram.dtype)
    for k in range(len(alike)):
        mixing[k, k] = 1
        for j in np.flatnonzero(alike[k, :k]):
            mixing[:, k] -= mixing[:, j] * (mixing[:, j].conj() @ gram @ mixing[:, k])
        mixing[:, k] /= np.sqrt((mixing[:, k].conj() @ gram @ mixing[:, k]).real)
    return _mixed(model, modes, mixing * _phases(model, _mixed(model, modes, mixing)))


def _values(modes: Expansion, components: Sequence[int], points: Floats) -> Numbers:
    """One unknown's values, from its real part and any imaginary part."""
    orders = np.zeros((1, points.shape[1]), dtype=np.int64)
    parts = [modes.values(component, points, orders)[0] for component in components]
    return np.asarray(parts[0] if len(parts) == 1 else parts[0] + 1j * parts[1])


def _overlaps(model: Model, modes: Expansion) -> Numbers:
    """The integrals of the modes' products, summed over the unknowns."""
    gram = np.zeros((modes.width, modes.width))
    for zone, index in all_zones(modes.space).items():
        domain = model.layouts[index].domain
        singular = [e.site.centre for e in zone.enrichments if not e.site.radius]
        order = int(zone.degrees.max() * (1.2 if len(zone.lower) < 4 else 0.8)) + 2
        (nodes, _), weights = domain.region.quadrature(
            domain.narrow(zone.lower), domain.narrow(zone.upper), order, singular
        )
        for components in model.scope.components.values():
            if components[0] in model.layouts[index].components:
                values = _values(modes, components, domain.widen(nodes))
                gram = gram + (values.conj() * weights) @ values.T
    return gram


def _phases(model: Model, modes: Expansion) -> Numbers:
    """The factors that make the first unknown real and positive where it is largest."""
    points = model.layouts[0].domain.even_sample(500).points
    values = _values(modes, model.scope.components[model.functions[0]], points)
    peak = values[np.arange(len(values)), np.abs(values).argmax(axis=1)] + 1e-300
    return np.asarray(np.abs(peak) / peak)


def _mixed(model: Model, modes: Expansion, mixing: Numbers) -> Expansion:
    """Combinations of the modes, with coefficients that may be complex."""
    real, imag = modes.combine(mixing.real), modes.combine(mixing.imag)
    for patch, weights in real.weights.items() if model.is_complex else ():
        for start, middle, stop in zip(
            patch.offsets[::2], patch.offsets[1::2], patch.offsets[2::2], strict=False
        ):
            weights[start:middle] -= imag.weights[patch][middle:stop]
            weights[middle:stop] += imag.weights[patch][start:middle]
    return real
