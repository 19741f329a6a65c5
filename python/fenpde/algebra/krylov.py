"""Dominant eigenpairs of a linear map, repeated ones included."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fenpde.arrays import Floats, Numbers

Rank = Callable[[Numbers], Numbers]  # orders eigenvalues, the best first

_DEPTH, _MOST_RESTARTS = 3, 40


def _orthonormal(rows: Numbers, against: Numbers) -> Numbers:
    """A basis for what the rows add to an orthonormal set."""
    rows = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300)
    for least in (1e-13, 0.1):  # twice is enough
        rows = rows - (rows @ against.conj().T) @ against
        if len(rows):
            _, sizes, directions = np.linalg.svd(rows, full_matrices=False)
            rows = directions[sizes > least]
    return rows


def _ritz(
    basis: Numbers, images: Numbers, rank: Rank, count: int
) -> tuple[Numbers, Numbers, Numbers]:
    """The best Ritz values, their vectors, and the images of those."""
    values, mixes = np.linalg.eig(basis.conj() @ images.T)
    kept = rank(values)[:count]
    return values[kept], mixes[:, kept].T @ basis, mixes[:, kept].T @ images


def dominant_pairs(
    apply: Callable[[Numbers], Numbers], start: Numbers, rank: Rank, tolerances: Floats
) -> tuple[Numbers, Numbers]:
    """Restarted block Arnoldi, on rows, until the leading pairs meet their `tolerances`.

    `apply` is exact only on smooth vectors, such as converged ones. So convergence is judged on
    the first block after a restart, never on the Arnoldi relation.
    """
    block, least, idle = apply(start), np.inf, 0
    for restart in range(_MOST_RESTARTS):
        basis = _orthonormal(block, start[:0])
        block = images = apply(basis) if len(basis) else basis
        values, vectors, mapped = _ritz(basis, images, rank, len(tolerances))
        misses = np.linalg.norm(mapped - values[:, None] * vectors, axis=1) / (
            np.abs(values) + 1e-300
        )
        miss = (misses / tolerances[: len(misses)]).max(initial=0.0)
        least, idle = min(least, miss), 0 if miss < least / 2 else idle + 1
        if miss < 1 or idle == 3:
            break
        # A map that is far from normal needs a deep space before its Ritz values mean anything.
        for _ in range(min(_DEPTH + restart, max(160 // len(start), 5))):
            if not len(block := _orthonormal(block, basis)):
                break
            basis, block = np.concatenate([basis, block]), apply(block)
            images = np.concatenate([images, block])
        block = _ritz(basis, images, rank, len(start))[2]
        block = block if np.iscomplexobj(start) else block.real + block.imag
    return values, vectors
