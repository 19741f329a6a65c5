"""Spaces for solutions with structure, which need far fewer features than their dimension suggests.

A solution may vary along only a few directions, which its gradient reveals, or be a sum of
functions of one or two coordinates. Each shape is followed for as long as it keeps paying.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Generator

import numpy as np

from fenpde.algebra.lstsq import triangle
from fenpde.arrays import Floats
from fenpde.attempt.assessment import Assessment
from fenpde.features.waves import bandwidths, draw_frequencies, half_ball, least_degree, wave_count
from fenpde.rows.zone import Zone
from fenpde.search.planner import Planner
from fenpde.search.refinement import Refinement
from fenpde.space.expansion import Space

# Is sent the assessment of each space, and yields the next space, or None to give up.
Shaped = Generator[Space | None, Assessment, None]

_MOST_FEATURES = 4000
_GAP = 0.03  # between the squared gradient along the leading directions and along the rest


def shaped_spaces(planner: Planner, refinement: Refinement) -> Shaped | None:
    """The spaces that are worth trying before the next refinement, if there are any."""
    zone, *others = refinement.layout_of
    current, dimension = refinement.assessment, len(zone.lower)
    if refinement.window and not refinement.window.spans_all(planner.system.model):
        return None
    if others or dimension == 1 or zone.enrichments or not current.task.comparable:
        return None
    most: float = _MOST_FEATURES
    if dimension <= 3:
        plain = planner.count(0, zone.degrees * min(refinement.remedy(zone).growth.hopeful, 5.0))
        # Shaped spaces take a few rounds and no mirrors, so they must be much the smaller.
        most = min(most, 0.5 * plain / planner.leverage(alone=True))
        if most < 350:
            return None
        axes, energies = _gradient_frame(current, zone)
        rank = _rank(energies)
        if not rank or np.abs(axes[:, rank:]).max(axis=0).min() > 0.999:
            return None
    spaces = _all_shapes(planner, zone, current, most)
    next(spaces)
    return spaces


def _all_shapes(planner: Planner, zone: Zone, start: Assessment, most: float) -> Shaped:
    yield None
    yield from _aligned(planner, zone, start, most)
    if len(zone.lower) > 3:
        for size in (1, 2):
            yield from _sums(planner, zone, size)
    yield None


def _gradient_frame(current: Assessment, zone: Zone) -> tuple[Floats, Floats]:
    """Directions on the unit box, by falling share of the squared gradient."""
    points, dimension = current.fresh.monitors[0].points, len(zone.lower)
    axes = np.eye(dimension, dtype=np.int64)
    gradients = [
        current.solved.expansion.values(c, points, axes).reshape(dimension, -1).T / scale
        for c, scale in enumerate(current.scales)
    ]
    _, singular, frame = np.linalg.svd(triangle(np.concatenate(gradients) * zone.size))
    return frame.T, (singular / (singular[0] + 1e-300)) ** 2


def _rank(energies: Floats) -> int:
    """How many directions, up to three, stand well above the rest; zero if none do."""
    drops = energies[1:4] / (energies[: len(energies[1:4])] + 1e-300)
    return int(np.argmax(drops < _GAP)) + 1 if (drops < _GAP).any() else 0


def _space(
    planner: Planner,
    zone: Zone,
    degrees: Floats,
    frequencies: Floats,
    directions: Floats | None = None,
) -> Space:
    shaped = planner.zone(0, zone.lower, zone.upper, degrees, None, frequencies, directions)
    return Space((shaped,), planner.system.homes)


def _aligned(planner: Planner, zone: Zone, current: Assessment, most: float) -> Shaped:
    """Each solve squares the error in the directions, so a few rounds find them exactly."""
    axes, energies = _gradient_frame(current, zone)
    rank, dimension = _rank(energies), len(zone.lower)
    degree = max(least_degree(planner.precision) + 4, 1.5 * zone.degrees.max())
    if rank == 1 and (expected := planner.expected(zone.lower, zone.upper)) is not None:
        degree = max(
            degree, 0.8 * expected.max() * np.abs(axes[:, 0]).sum() / np.abs(axes[:, 0]).max()
        )
    failures = 0
    while rank and failures < 2:
        leading = axes[:, :rank]
        extents, degrees = np.abs(leading).sum(axis=0), np.full(rank, degree)
        # A first-order correction in every other direction rides on each leading wave.
        count = math.ceil(
            wave_count(degrees, planner.precision) * min(0.6 * (dimension - rank + 1), 40)
        )
        if 2 * count > most:
            return
        widths = bandwidths(degrees, planner.precision) / extents
        stray = np.clip(0.3 * widths.min() * np.sqrt(energies[rank:]), 1e-9, 1.0)
        frequencies = (half_ball(count, rank, planner.rng) * widths) @ leading.T
        frequencies += (planner.rng.uniform(-1, 1, (count, dimension - rank)) * stray) @ axes[
            :, rank:
        ].T
        along_axes = degree * (np.abs(leading) / extents).max(axis=1) + 2
        earlier, tilt = current, energies[rank]
        current = yield _space(
            planner, zone, along_axes, frequencies=frequencies, directions=leading
        )
        axes, energies = _gradient_frame(current, zone)
        gain = earlier.local / (current.local + 1e-300)
        unresolved = current.local > 1e-3 and energies[rank] < 1e-4
        is_idle = gain < 2 and not unresolved and not 1e-20 < energies[rank] < tilt / 10
        is_idle |= energies[rank] > max(tilt / 2, 1e-5)  # it truly varies in other directions too
        failures = failures + 1 if is_idle else 0
        # Unless the error in the directions explains the residual.
        if gain < 30 or current.local > 30 * tilt:
            degree *= 1.8 if rank == 1 else 1.3


def _sums(planner: Planner, zone: Zone, size: int) -> Shaped:
    dimension = len(zone.lower)
    groups = list(itertools.combinations(range(dimension), size))
    degree, residual = least_degree(planner.precision) - 4 * (size - 1), math.inf
    while (
        len(groups) * wave_count(np.full(size, degree), planner.precision) < _MOST_FEATURES * size
    ):
        blocks = [
            draw_frequencies(
                np.where(np.isin(range(dimension), group), degree, 0.0),
                planner.precision,
                planner.rng,
            )
            for group in groups
        ]
        degrees = np.full(dimension, degree)
        current = yield _space(planner, zone, degrees, frequencies=np.concatenate(blocks))
        if current.local > residual / 5:
            return
        degree, residual = degree * (1.7 if size == 1 else 1.3), current.local
