"""Solves differential equations without a mesh and without training."""

from fenpde import gallery
from fenpde.errors import AccuracyError, Error, IllPosedError, ProblemError
from fenpde.features.network import Features
from fenpde.geometry import Ball, Box, Implicit, Points, Polygon, Time, interface
from fenpde.problem.callables import function
from fenpde.problem.operators import dn, laplacian, normal
from fenpde.problem.statement import Problem, measured, on
from fenpde.resources import get_threads, set_threads
from fenpde.solution import Solution
from fenpde.solvers.lstsq import lstsq
from fenpde.solvers.points import Grid, Random
from fenpde.solvers.scan import scan
from fenpde.solvers.solve import solve

__all__ = [
    "AccuracyError",
    "Ball",
    "Box",
    "Error",
    "Features",
    "Grid",
    "IllPosedError",
    "Implicit",
    "Points",
    "Polygon",
    "Problem",
    "ProblemError",
    "Random",
    "Solution",
    "Time",
    "dn",
    "function",
    "gallery",
    "get_threads",
    "interface",
    "laplacian",
    "lstsq",
    "measured",
    "normal",
    "on",
    "scan",
    "set_threads",
    "solve",
]
