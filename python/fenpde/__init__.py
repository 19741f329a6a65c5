"""Solves differential equations without a mesh and without training."""

from fenpde import gallery
from fenpde.algebra.lstsq import lstsq
from fenpde.errors import AccuracyError, Error, IllPosedError, ProblemError
from fenpde.features.network import Features
from fenpde.geometry import Ball, Box, Implicit, Points, Polygon, Time, interface
from fenpde.learning import LearntOperator, learn
from fenpde.problem.callables import function
from fenpde.problem.operators import dn, laplacian, normal
from fenpde.problem.statement import Problem, measured, on
from fenpde.resources import get_threads, set_threads
from fenpde.rows.points import Grid, Random
from fenpde.solution import Solution
from fenpde.solvers.eigen import eigen
from fenpde.solvers.fit import fit
from fenpde.solvers.operator import operator
from fenpde.solvers.scan import scan
from fenpde.solvers.solve import solve
from fenpde.solvers.sweep import sweep
from fenpde.storage import load

__all__ = [
    "AccuracyError",
    "Ball",
    "Box",
    "Error",
    "Features",
    "Grid",
    "IllPosedError",
    "Implicit",
    "LearntOperator",
    "Points",
    "Polygon",
    "Problem",
    "ProblemError",
    "Random",
    "Solution",
    "Time",
    "dn",
    "eigen",
    "fit",
    "function",
    "gallery",
    "get_threads",
    "interface",
    "laplacian",
    "learn",
    "load",
    "lstsq",
    "measured",
    "normal",
    "on",
    "operator",
    "scan",
    "set_threads",
    "solve",
    "sweep",
]
