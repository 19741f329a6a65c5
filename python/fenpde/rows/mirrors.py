"""Reflections that leave a problem's operators and regions as they are. Its data need not be."""

from __future__ import annotations

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from fenpde.arrays import Floats, Integers, Mask
from fenpde.geometry import Sample

# Of the domain's size: how far rounding may move a point's image off its region.
SLACK = 1e-14


@dataclass(frozen=True, eq=False)
class Mirrors:
    """Mirrors across the middle of a box. An image is a choice of them, and the first is none."""

    lower: Floats
    upper: Floats
    axes: tuple[int, ...]
    # For each mirror, the sign that it gives each component: -1 for a vector's part along it.
    parities: Floats

    @property
    def images(self) -> int:
        return 1 << len(self.axes)

    @functools.cached_property
    def _choices(self) -> Integers:
        return np.array([*itertools.product((0, 1), repeat=len(self.axes))])

    @functools.cached_property
    def flips(self) -> Mask:
        """For each image, the axes that it reverses."""
        flips = np.zeros((self.images, len(self.lower)), dtype=bool)
        flips[:, self.axes] = self._choices
        return flips

    @functools.cached_property
    def characters(self) -> Floats:
        """For each class of even and odd functions, the sign that each image gives them."""
        return np.asarray((-1.0) ** (self._choices @ self._choices.T))

    def signs(self, components: Integers, orders: Integers) -> Floats:
        """The sign that each image gives each derivative of a component."""
        odd = orders[:, self.axes].T + (self.parities[:, components] < 0)
        return np.asarray((-1.0) ** (self._choices @ odd))

    def image_of(self, points: Floats) -> Integers:
        is_far = points[:, self.axes] > (self.lower + self.upper)[list(self.axes)] / 2
        return np.asarray(is_far @ (1 << np.arange(len(self.axes))[::-1]))

    def folded(self, points: Floats) -> Floats:
        """Places in the unit box that a point shares with its images alone."""
        offsets = points - self.lower
        near = np.where(self.flips[-1], np.minimum(offsets, self.upper - points), offsets)
        return np.asarray(near / (self.upper - self.lower))

    def reflected(self, sample: Sample) -> Sample:
        """Every image of the sample."""
        # There and back, so that a point near a wall and its image are exactly as far from theirs.
        far = self.upper - (sample.points - self.lower)
        near = np.where(self.flips[-1], self.lower + (self.upper - far), sample.points)
        flips, dimension = self.flips[:, None], len(self.lower)
        points = np.where(flips, far, near).reshape(-1, dimension)
        if sample.normals is None:
            return Sample(points)
        normals = np.where(flips, -sample.normals, sample.normals)
        return Sample(points, normals.reshape(-1, dimension))

    def symmetric(self, sample: Sample) -> Sample:
        """A sample as dense as the given one, that is its own image."""
        return self.reflected(sample.subset(self.image_of(sample.points) == 0))

    def symmetric_frequencies(self, frequencies: Floats) -> Floats:
        """About as many, whose waves are one another's images. ω and -ω are the same wave."""
        unmirrored = np.flatnonzero(~self.flips[-1])
        pivot = unmirrored[0] if len(unmirrored) else 0
        frequencies = frequencies * np.sign(frequencies[:, [pivot]])
        kept = frequencies[(frequencies[:, self.axes] > 0).all(axis=1)]
        flips = self.flips[~self.flips[:, pivot], None]
        return np.where(flips, -kept, kept).reshape(-1, len(self.lower))
