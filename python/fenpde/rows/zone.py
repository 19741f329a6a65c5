"""A patch while it is being solved on: how it was planned, and so how to sample and weight it."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from fenpde.arrays import Floats
from fenpde.features.onset import Onset
from fenpde.features.singular import Enrichment, Site
from fenpde.geometry import Sample
from fenpde.rows.mirrors import Mirrors
from fenpde.space.expansion import Space
from fenpde.space.partition import Patch, Tree, leaves


@dataclass(frozen=True, eq=False)
class Zone(Patch):
    # The polynomial degree along each axis that the features match; zero on an unused axis.
    degrees: Floats
    # What a derivative along each axis multiplies a typical feature by.
    wavenumbers: Floats
    # How many features of each component are waves, and how many interior points each needs.
    waves: int
    oversampling: float = 1.4
    enrichments: tuple[Enrichment, ...] = ()
    # The degrees and residual of the zone that this one refines, for the rate of convergence.
    before: tuple[Floats, float] | None = None
    # The only directions, on the unit box, in which the waves vary much, if they are not axes.
    directions: Floats | None = None
    onsets: tuple[Onset, ...] = ()
    is_regular: bool = False  # the degrees alone determine the waves
    mirrors: Mirrors | None = None  # under which its features and fitting points are symmetric
    samples: dict[Any, Sample] = field(default_factory=dict)

    @functools.cached_property
    def size(self) -> Floats:
        return self.upper - self.lower

    @functools.cached_property
    def is_full(self) -> bool:
        """False for a parameter, or a function of only some coordinates."""
        return all(self.degrees.tolist())

    @property
    def levels(self) -> dict[Site, int]:
        return {enrichment.site: enrichment.level for enrichment in self.enrichments}

    def local_wavenumbers(self, points: Floats) -> Floats:
        """Singular features vary faster toward their centres."""
        result = self.wavenumbers[None].repeat(len(points), 0)
        for enrichment in self.enrichments:
            np.maximum(result, enrichment.wavenumbers(points), out=result)
        return result


def zones(tree: Tree) -> Iterator[Zone]:
    return cast("Iterator[Zone]", leaves(tree))


def all_zones(space: Space) -> Mapping[Zone, int]:
    """Each zone, with the index of its layout."""
    return {zone: index for index, tree in enumerate(space.trees) for zone in zones(tree)}


def column_count(space: Space) -> int:
    return sum(zone.offsets[-1] for zone in all_zones(space))
