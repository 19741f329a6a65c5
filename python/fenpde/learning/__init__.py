"""Operators learnt from samples on a grid, by least squares and without training."""

from fenpde.learning.learn import learn
from fenpde.learning.learnt import LearntOperator

__all__ = ["LearntOperator", "learn"]
