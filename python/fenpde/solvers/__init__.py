"""Collocation, elimination and the searches that decide what to solve next."""
