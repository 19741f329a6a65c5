"""The core's least-squares solver on a plain matrix."""

from __future__ import annotations

from concurrent.futures import Executor
from typing import Any

import numpy as np

from fenpde._native import core
from fenpde.algebra.merging import distributed_triangle, require_executor, row_blocks, triangle_of
from fenpde.arrays import Floats, Integers, Numbers, as_numbers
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
    return triangle_of(dense(values))


def _rescaled(matrix: Floats) -> tuple[Floats, Integers]:
    """Columns whose squares stay in range, and the powers of two that they were divided by."""
    squares = np.einsum("ij,ij->j", matrix, matrix)
    if ((squares > 1e-200) & (squares < 1e200)).all():
        return matrix, np.zeros(len(squares), np.int64)
    exponents = np.frexp(np.abs(matrix).max(axis=0))[1]
    return np.ldexp(matrix, -exponents), exponents.astype(np.int64)


def _real_lstsq(a: Floats, b: Floats, executor: Executor | None) -> Floats:
    columns = a.shape[1]
    require_memory(
        4.0 * columns * (columns + 2 * min(len(a), STREAMED_ROWS) + 6 * b.shape[1]),
        f"a triangle of {columns} real columns",
        "use fewer columns",
    )
    with np.errstate(over="ignore", under="ignore"):
        (a, a_exponents), (b, b_exponents) = _rescaled(a), _rescaled(b)
        if executor:
            blocks = (np.hstack([a[rows], b[rows]]) for rows in row_blocks(*a.shape))
            a, b = np.hsplit(distributed_triangle(triangle, blocks, executor)[:columns], [columns])
        factor = core.Factor(dense(a), dense(b), RIDGE, STREAMED_ROWS, 0.0)
        x: Floats = np.ldexp(factor.solve(factor.projected()), b_exponents - a_exponents[:, None])
    if not np.isfinite(x).all():
        raise ProblemError("the solution is too large for double precision; rescale a or b")
    return x


def lstsq(a: Any, b: Any, *, executor: Executor | None = None) -> Numbers:
    """The x that minimises ‖a x - b‖, for a vector b or each column of a matrix b.

    `a` may be rank-deficient: nothing is truncated, and a ridge of 1e-15 of each column's norm
    keeps x bounded. It is then not the x of least norm, and is huge if b is far from the range of
    `a`; for that case use a truncated SVD, such as `numpy.linalg.lstsq`. Given an `executor`,
    its workers factor blocks of rows.
    """
    require_executor(executor)
    matrix, sides = as_numbers(a, "a", copy=False), as_numbers(b, "b", copy=False)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ProblemError(f"a must be a matrix with rows and columns, not of shape {matrix.shape}")
    rows, columns = matrix.shape
    if sides.ndim not in (1, 2) or len(sides) != rows:
        raise ProblemError(f"b must have shape ({rows},) or ({rows}, k), not {sides.shape}")
    block = sides.reshape(rows, sides.size // rows)
    if np.iscomplexobj(matrix):
        parts = np.block([[matrix.real, -matrix.imag], [matrix.imag, matrix.real]])
        stacked = _real_lstsq(parts, np.vstack([block.real, block.imag]), executor)
        solution: Numbers = stacked[:columns] + 1j * stacked[columns:]
    elif np.iscomplexobj(block):
        real, imag = np.hsplit(
            _real_lstsq(matrix, np.hstack([block.real, block.imag]), executor), 2
        )
        solution = real + 1j * imag
    else:
        solution = _real_lstsq(matrix, block, executor)
    return solution.reshape(columns, *sides.shape[1:])
