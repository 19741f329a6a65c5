"""Regions: solids, the parts of their boundaries, and given points."""

from fenpde.geometry.ball import Ball
from fenpde.geometry.box import Box, Time
from fenpde.geometry.composite import interface
from fenpde.geometry.implicit import Implicit
from fenpde.geometry.lattice import spread
from fenpde.geometry.points import Points
from fenpde.geometry.polygon import Polygon
from fenpde.geometry.region import Cell, Corner, Hole, Region, Sample
from fenpde.geometry.solid import Solid

__all__ = [
    "Ball",
    "Box",
    "Cell",
    "Corner",
    "Hole",
    "Implicit",
    "Points",
    "Polygon",
    "Region",
    "Sample",
    "Solid",
    "Time",
    "interface",
    "spread",
]
