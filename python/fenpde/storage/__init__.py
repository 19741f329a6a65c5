"""Solutions on disk: fenpde's own format, and VTK."""

from fenpde.storage.solutions import load

__all__ = ["load"]
