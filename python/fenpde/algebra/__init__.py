"""Least squares on weighted rows, by the core's QR."""
