"""The paper's method and the core, against PyTorch and LAPACK on the same features and points."""

from __future__ import annotations

import json
import subprocess
import sys

import numpy as np
import pytest
import scan_lists
import torch_reference
from elliptic import relative_error
from paper_cells import ACTIVATIONS, find
from scipy.linalg import lapack, solve_triangular
from timing import measure

import fenpde as fp
from fenpde._native import core

# VmHWM, unlike getrusage, does not inherit the peak of the process that started this one.
_HEAT_ALONE = """
import fenpde as fp
example = fp.gallery.heat()
fp.solve(example.problem, features=fp.Features("cos", 2500, {rho}), points=example.points)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@pytest.mark.parametrize(
    ("name", "count"),
    [("helmholtz", 900), ("helmholtz", 2500), ("heat", 2500), ("nonlinear_helmholtz", 900)],
)
def test_given_features(race, name, count):
    cell = find(name, "cos", count)
    example, features = cell.example(), fp.Features("cos", count, cell.rho)
    solution = race.ours(
        lambda: fp.solve(example.problem, features=features, points=example.points, progress=False)
    )
    peer = race.peer("PyTorch", lambda: getattr(torch_reference, name)(example, features))
    domain = solution.domains[0]
    points = (
        np.random.default_rng(0).uniform(domain.lower, domain.upper, (10_000, cell.dimension)).T
    )
    error, peer_error = (
        np.abs(u(*points) - example.exact(*points)).max() for u in (solution, peer)
    )
    race.record(error=error, peer_error=peer_error)
    assert peer_error < 1e-9
    assert error <= max(3 * peer_error, 1e-13)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_heat_in_a_fresh_process(race):
    command = [sys.executable, "-c", _HEAT_ALONE.format(rho=find("heat", "cos", 2500).rho)]
    megabytes = int(race.ours(lambda: subprocess.check_output(command))) * 1024 / 1e6
    race.record(peak_megabytes=megabytes, note=f"peak memory {megabytes:.0f} MB")
    assert megabytes < 600


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_assembly(race, activation):
    """Δφ + φ for 1,600 features at 101² points."""
    features = fp.Features(activation, 1600, find("helmholtz", activation, 1600).rho)
    lower, upper = -np.ones(2), np.ones(2)
    points, block = torch_reference.grid(lower, upper, 101), features.block(lower, upper, (0, 1))
    orders, coefficients = np.array([[2, 0], [0, 2], [0, 0]]), np.ones((len(points), 3))

    def assemble():
        mosaic = core.Mosaic(len(points), features.count)
        mosaic.place_features(0, 0, block.native, points, coefficients, orders)
        return mosaic.assemble()

    ours, network = race.ours(assemble), torch_reference.Network(features, 2)
    peer = race.peer("PyTorch", lambda: network.helmholtz(points)).numpy().T
    if activation == "cos_sin":  # the core puts each sine next to its cosine
        ours = np.hstack([ours[:, ::2], ours[:, 1::2]])
    difference = relative_error(ours, peer)
    race.record(note=f"the matrices differ by {difference:.0e}")
    assert difference < 1e-13


@pytest.fixture(scope="module")
def system():
    """A random 10,000 × 2,000 matrix, a solution, and their product."""
    rng = np.random.default_rng(0)
    matrix, truth = rng.standard_normal((2000, 10_000)).T, rng.standard_normal(2000)
    return matrix, truth, matrix @ truth


def _time_lstsq(race, system) -> None:
    matrix, truth, side = system
    race.record(error=relative_error(race.ours(lambda: fp.lstsq(matrix, side)), truth))
    assert race.info["error"] < 1e-13


def test_lstsq_against_dgeqrt(race, system):
    matrix, truth, side = system

    def solve(block: int):
        factor, reflectors, _ = lapack.dgeqrt(block, matrix)
        projected = lapack.dgemqrt(factor, reflectors, side[:, None], trans="T")[0][: len(truth), 0]
        return solve_triangular(factor[: len(truth)], projected, check_finite=False)

    trials = {block: measure(lambda block=block: solve(block)) for block in (32, 64, 128, 256)}
    best = min(trials, key=lambda block: trials[block][0])
    seconds, found = trials[best]
    race.record(peer="dgeqrt", peer_seconds=seconds, peer_error=relative_error(found, truth))
    race.record(note=f"block size {best}")
    _time_lstsq(race, system)


def test_lstsq_against_dgemm(race, system):
    """The peer's time is what the factorisation's arithmetic would take at DGEMM's rate."""
    matrix = system[0]
    (rows, columns), product = matrix.shape, np.empty_like(matrix)
    square = matrix[:columns].copy(order="F")
    rate = 2 * rows * columns**2 / measure(lambda: np.matmul(matrix, square, out=product))[0]
    floor = 2 * columns**2 * (rows - columns / 3) / rate
    race.record(peer="DGEMM rate", peer_seconds=floor, note=f"DGEMM at {rate / 1e9:.0f} GFLOP/s")
    _time_lstsq(race, system)


def test_lstsq_on_two_threads(race, system):
    before = fp.get_threads()
    try:
        fp.set_threads(1)
        race.peer("one thread", lambda: fp.lstsq(system[0], system[2]))
        fp.set_threads(2)
        _time_lstsq(race, system)
    finally:
        fp.set_threads(before)


@pytest.mark.parametrize("name", scan_lists.PROBLEMS)
def test_scan_without_exact(race, name):
    example, listed = getattr(fp.gallery, name)(), json.loads(scan_lists.STORED.read_text())[name]
    scan = race.ours(
        lambda: fp.scan(example.problem, scan_lists.FEATURES, points=example.points, progress=False)
    )
    error = example.errors(scan.best).maximum
    note = f"{len(scan.rho)} solves against {listed['solves']}"
    race.record(error=error, peer="the paper's list", peer_error=listed["error"], note=note)
    assert error <= 10 * listed["error"]
