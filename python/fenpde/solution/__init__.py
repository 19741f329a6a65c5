"""What a solve returns, and what can be done with it."""

from fenpde.solution.report import Report
from fenpde.solution.solution import Solution
from fenpde.solution.view import View

__all__ = ["Report", "Solution", "View"]
