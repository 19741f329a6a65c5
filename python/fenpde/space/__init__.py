"""Patches of features, and functions expanded in them."""
