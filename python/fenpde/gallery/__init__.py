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

__all__ = [
    "Example",
    "burgers_front",
    "diffusion",
    "function_fit",
    "heat",
    "helmholtz",
    "helmholtz_tanh",
    "nonlinear_helmholtz",
    "oscillating_poisson",
    "poisson_nd",
    "wave",
]
