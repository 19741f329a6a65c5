"""Ready-made problems. Each function returns an `Example`."""

from fenpde.gallery.example import Example
from fenpde.gallery.paper import (
    burgers_front,
    diffusion,
    function_fit,
    heat,
    helmholtz,
    helmholtz_tanh,
    nonlinear_helmholtz,
    oscillating_poisson,
    poisson_nd,
    wave,
)
from fenpde.gallery.related import (
    convection,
    discontinuous_fit,
    four_frequencies,
    reaction,
    seismic_wavefield,
    string_vibration,
)

__all__ = [
    "Example",
    "burgers_front",
    "convection",
    "diffusion",
    "discontinuous_fit",
    "four_frequencies",
    "function_fit",
    "heat",
    "helmholtz",
    "helmholtz_tanh",
    "nonlinear_helmholtz",
    "oscillating_poisson",
    "poisson_nd",
    "reaction",
    "seismic_wavefield",
    "string_vibration",
    "wave",
]
