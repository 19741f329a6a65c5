"""Regions: solids, the parts of their boundaries, and given points."""

from fenpde.geometry.box import Box, Time
from fenpde.geometry.lattice import spread
from fenpde.geometry.points import Points
from fenpde.geometry.region import Cell, Corner, Hole, Region, Sample
from fenpde.geometry.solid import Solid

__all__ = ["Box", "Cell", "Corner", "Hole", "Points", "Region", "Sample", "Solid", "Time", "spread"]
