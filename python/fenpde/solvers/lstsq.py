"""The core's least-squares solver on a plain matrix."""

from __future__ import annotations

from typing import Any

import numpy as np

from fenpde._native import core
from fenpde.arrays import Floats, Numbers, as_numbers
from fenpde.errors import ProblemError
from fenpde.resources import require_memory

# Relative to each column's norm. It bounds the weights of a rank-deficient matrix and, being at
# the level of rounding, costs no digits.
RIDGE = 1e-15
# Rows folded in at a time. With about a thousand, a panel stays in the second-level cache.
STREAMED_ROWS = 1024


def dense(values: Floats) -> core.Mosaic:
    source = core.Mosaic(*values.shape)
    source.place_dense(0, 0, np.require(values, np.float64, "A"))
    return source


def triangle(values: Floats) -> Floats:
    """The R of a QR factorisation. NumPy's would wake threads that then fight the core's."""
    return core.factor_fronts([(dense(values), 0)], 0.0)[0].remainder()


def _column_scales(matrix: Floats) -> Floats:
    """Powers of two that keep squares in range, or ones if a glance shows no need."""
    squares = np.einsum("ij,ij->j", matrix, matrix)
    if ((squares > 1e-200) & (squares < 1e200)).all():
        return np.ones(len(squares))
    return np.ldexp(1.0, -np.frexp(np.abs(matrix).max(axis=0))[1].clip(-1000, 1000))


def _real_lstsq(a: Floats, b: Floats) -> Floats:
    scales = _column_scales(a)
    if (scales != 1).any():
        a = a * scales
    factor = core.Factor(dense(a), dense(b), RIDGE, STREAMED_ROWS, 0.0)
    return factor.solve(factor.projected()) * scales[:, None]


def lstsq(a: Any, b: Any) -> Numbers:
    """The x that minimises ‖a x - b‖, for a vector b or each column of a matrix b.

    `a` may be rank-deficient: nothing is truncated, and a ridge of 1e-15 of each column's norm
    keeps x bounded.
    """
    matrix, sides = as_numbers(a, "a", copy=False), as_numbers(b, "b", copy=False)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ProblemError(f"a must be a matrix with rows and columns, not of shape {matrix.shape}")
    rows, columns = matrix.shape
    if sides.ndim not in (1, 2) or len(sides) != rows:
        raise ProblemError(f"b must have shape ({rows},) or ({rows}, k), not {sides.shape}")
    require_memory(4.0 * columns**2, f"a triangle of {columns} columns", "use fewer columns")
    block = sides.reshape(rows, sides.size // rows)
    if np.iscomplexobj(matrix) or np.iscomplexobj(block):
        parts = np.block([[matrix.real, -matrix.imag], [matrix.imag, matrix.real]])
        stacked = _real_lstsq(parts, np.vstack([block.real, block.imag]))
        solution: Numbers = stacked[:columns] + 1j * stacked[columns:]
    else:
        solution = _real_lstsq(matrix, block)
    return solution.reshape(columns, *sides.shape[1:])
