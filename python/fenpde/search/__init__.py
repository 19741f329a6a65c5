"""Chooses one space after another, until the tolerance holds."""
