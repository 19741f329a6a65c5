"""Collocation points, sorted into runs that lie in the same zones."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from fenpde.arrays import Floats, Integers
from fenpde.geometry import Sample
from fenpde.problem.formula import Slot
from fenpde.rows.zone import Zone
from fenpde.space.expansion import Expansion, Field, Space
from fenpde.space.partition import Patch, locate

Key = tuple[int, int]  # a layout, and a side of a join


@dataclass(eq=False)
class Sites:
    space: Space
    points: Floats
    normals: Floats | None
    # Run k is points[bounds[k]:bounds[k + 1]], and lies in zones[layout, side][k].
    bounds: list[int]
    zones: dict[Key, list[Zone]]
    # The same points as the far side sees them, which differs across a periodic seam.
    far: Floats | None = None
    # Each point's position in the order in which it was given.
    order: Integers | None = None
    cache: dict[Any, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def runs(self) -> Iterable[tuple[int, int]]:
        return itertools.pairwise(self.bounds)

    @functools.cached_property
    def lengths(self) -> Integers:
        return np.array([end - begin for begin, end in self.runs])

    def key(self, slot: Slot) -> Key:
        return self.space.homes[slot.component][0], slot.side

    def seen_from(self, side: int) -> Floats:
        return self.far if side and self.far is not None else self.points

    def wavenumbers(self, key: Key) -> Floats:
        if key not in self.cache:
            zones = self.zones[key]
            result = np.array([zone.wavenumbers for zone in zones]).repeat(self.lengths, 0)
            for (begin, end), zone in zip(self.runs, zones, strict=True):
                if zone.enrichments:
                    result[begin:end] = zone.local_wavenumbers(self.seen_from(key[1])[begin:end])
            self.cache[key] = result
        return cast("Floats", self.cache[key])

    @functools.cached_property
    def discount(self) -> Floats | float:
        """How much each point counts: less than one only next to a jump in the data."""
        onsets = next(iter(self.zones.values()))[0].onsets
        return np.min([onset.discount(self.points) for onset in onsets], axis=0) if onsets else 1.0

    def jets(self, function: Field, slots: Sequence[Slot]) -> Floats:
        """The slots' derivatives of `function`, with shape (derivatives, functions, points)."""
        parts = [self._slot_jets(function, slot) for slot in slots]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _slot_jets(self, function: Field, slot: Slot) -> Floats:
        where = slot.component, self.seen_from(slot.side), slot.orders
        if isinstance(function, Expansion) and function.space is self.space:
            return function.on_runs(*where, self.bounds, self.zones[self.key(slot)])
        return function.values(*where)


def gather(samples: Sequence[Sample]) -> tuple[Sample, list[int]]:
    """Samples as one, and the bounds between them."""
    bounds = [0, *itertools.accumulate(len(sample.points) for sample in samples)]
    if len(samples) == 1:
        return samples[0], bounds
    normals = [sample.normals for sample in samples if sample.normals is not None]
    points = np.concatenate([sample.points for sample in samples])
    return Sample(points, np.concatenate(normals) if normals else None), bounds


def arrange(
    space: Space, layouts: Sequence[int], samples: Sequence[tuple[int, Zone | None, Sample]]
) -> Sites | None:
    """Sites in the given layouts, from samples that may each be known to lie in one zone."""
    samples = [entry for entry in samples if len(entry[2].points)]
    if not samples:
        return None
    sample, bounds = gather([entry[2] for entry in samples])
    zones: dict[Key, list[Zone]] = {}
    for layout in layouts:
        tree = space.trees[layout]
        if isinstance(tree, Zone):
            zones[layout, 0] = [tree] * len(samples)
        elif all(index == layout and zone for index, zone, _ in samples):
            zones[layout, 0] = [cast("Zone", zone) for _, zone, _ in samples]
        else:
            return _located(space, layouts, sample)
    return Sites(space, sample.points, sample.normals, bounds, zones)


def _located(space: Space, layouts: Sequence[int], sample: Sample) -> Sites:
    found: list[Patch] = []
    owners = np.empty((len(layouts), len(sample.points)), dtype=np.int64)
    for row, layout in enumerate(layouts):
        for patch, indices in locate(space.trees[layout], sample.points):
            owners[row, indices] = len(found)
            found.append(patch)
    order = np.lexsort(owners)
    owners = owners[:, order]
    starts = [0, *(np.flatnonzero(np.diff(owners).any(axis=0)) + 1).tolist()]
    zones = {
        (layout, 0): [cast("Zone", found[index]) for index in owners[row, starts]]
        for row, layout in enumerate(layouts)
    }
    points, normals = sample.subset(order)
    return Sites(space, points, normals, [*starts, len(order)], zones, order=order)
