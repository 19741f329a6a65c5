"""The calls that users make to solve something."""
