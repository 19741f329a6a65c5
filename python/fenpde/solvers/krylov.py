"""Dominant eigenpairs of a linear map, repeated ones included."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fenpde.arrays import Numbers

_DEPTH, _MOST_RESTARTS = 4, 40


def _orthonormal(rows: Numbers, against: Numbers) -> Numbers:
    """A basis for what the rows add to an orthonormal set."""
    rows = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300)
    for least in (1e-13, 0.1):  # twice is enough
        rows = rows - (rows @ against.conj().T) @ against
        if len(rows):
            _, sizes, directions = np.linalg.svd(rows, full_matrices=False)
            rows = directions[sizes > least]
    return rows


def dominant_pairs(
    apply: Callable[[Numbers], Numbers],
    start: Numbers,
    rank: Callable[[Numbers], Numbers],
    wanted: int,
    tol: float,
) -> tuple[Numbers, Numbers]:
    """Restarted block Arnoldi, on rows. `rank` orders eigenvalues, the best first.

    Returns as many pairs as `start` has rows, if the map has that rank; `wanted` have converged.
    """
    block, least = start, np.inf
    for _ in range(_MOST_RESTARTS):
        basis = images = start[:0]
        for _ in range(_DEPTH):
            block = _orthonormal(block, basis)
            if not len(block):
                break
            basis, block = np.concatenate([basis, block]), apply(block)
            images = np.concatenate([images, block])
        values, mixes = np.linalg.eig(basis.conj() @ images.T)
        kept = rank(values)[: len(start)]
        values, mixes = values[kept], mixes[:, kept].T
        block = mixes @ images
        misses = np.linalg.norm(block - values[:, None] * (mixes @ basis), axis=1)
        miss = (misses / (np.abs(values) + 1e-300))[:wanted].max(initial=0.0)
        if miss < tol or (miss < 1e-7 and miss > least / 2):  # or rounding has stopped it
            break
        least = min(least, miss)
        block = block if np.iscomplexobj(start) else block.real + block.imag
    return values, mixes @ basis
