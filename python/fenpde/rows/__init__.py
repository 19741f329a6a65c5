"""From equations and patches to weighted rows at points."""
