"""Recipes for blocks of features."""
