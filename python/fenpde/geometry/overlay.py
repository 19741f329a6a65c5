"""Cuts boundary pieces where others meet them, and keeps those that pass a test."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fenpde.arrays import Floats, Mask
from fenpde.geometry.arcs import Arc, Segment, carrier_meetings
from fenpde.geometry.condition import bisect
from fenpde.geometry.curve import Curve
from fenpde.geometry.face import Face
from fenpde.geometry.piece import Piece, Test
from fenpde.geometry.region import Bounds, Sample
from fenpde.geometry.slicing import Breaks

# A vote among three places outlasts a wall that touches the piece at one of them.
_VOTERS = np.array([0.2718281, 0.4669201, 0.7071067])
MOST_SLICED_AXES = 4  # above this, cutting along every axis makes too many boxes


@dataclass(frozen=True)
class Exposed:
    """Tests whether a shape lies just behind a point and not just ahead; `sign` -1 reverses it."""

    inside: Callable[[Floats], Mask]
    probe: Floats
    sign: int = 1
    taken: Sequence[Piece] = ()  # pieces that already account for the points on them

    def __call__(self, sample: Sample) -> Mask:
        scaled = sample.outward * self.probe
        step = self.sign * self.probe * scaled / np.linalg.norm(scaled, axis=1)[:, None]
        exposed = self.inside(sample.points - step) & ~self.inside(sample.points + step)
        return exposed & ~Upon(self.taken, self.probe / 2)(sample)


@dataclass(frozen=True)
class Upon:
    """Tests whether a point lies on any of some pieces."""

    pieces: Sequence[Piece]
    margin: Floats
    negated: bool = False

    def __call__(self, sample: Sample) -> Mask:
        upon = np.zeros(len(sample.points), bool)
        for piece in self.pieces:
            upon |= piece.contains(sample.points, self.margin)
        return upon ^ self.negated


def neighbours(
    pieces: Sequence[Piece], others: Sequence[Piece], probe: Floats
) -> list[list[Piece]]:
    """For each piece, those of the others whose bounding boxes reach it."""
    lowers = np.reshape([other.lower for other in others], (-1, len(probe))) - probe
    uppers = np.reshape([other.upper for other in others], (-1, len(probe))) + probe
    reaches = [((lowers <= piece.upper) & (uppers >= piece.lower)).all(axis=1) for piece in pieces]
    return [[others[index] for index in np.flatnonzero(reach).tolist()] for reach in reaches]


def arrange(
    groups: Sequence[Sequence[Piece]],
    inside: Callable[[Floats], Mask],
    probe: Floats,
    breaks: Breaks,
    changed: Bounds | None = None,
) -> list[Piece]:
    """The surface of a shape, from groups of pieces that cover it. No group cuts itself.

    Pieces that stay clear of the box `changed`, if there is one, are known to be on the surface.
    """
    surface: list[Piece] = []
    for index, group in enumerate(groups):
        earlier = neighbours(group, [*itertools.chain(*groups[:index])], probe)
        later = neighbours(group, [*itertools.chain(*groups[index + 1 :])], probe)
        for piece, taken, others in zip(group, earlier, later, strict=True):
            if (
                changed
                and ((piece.upper < changed[0] - probe) | (piece.lower > changed[1] + probe)).any()
            ):
                surface.append(piece)
                continue
            test = Exposed(inside, probe, taken=taken)
            surface += select(piece, test, taken + others, probe, breaks)
    return surface


def outside_of(pieces: Sequence[Piece], others: Sequence[Piece], probe: Floats) -> list[Piece]:
    """What is left of the pieces without the points that they share with the others."""
    left: list[Piece] = []
    for piece, near in zip(pieces, neighbours(pieces, others, probe), strict=True):
        sample = piece.survey(64)
        shared = [other for other in near if _overlaps(piece, sample, other, probe)]
        if not shared:
            left.append(piece)
        elif piece not in shared:
            left += select(piece, Upon(shared, probe, negated=True), shared, probe, None)
    return left


def _overlaps(piece: Piece, sample: Sample, other: Piece, probe: Floats) -> bool:
    theirs = other.survey(64).points
    return bool(other.contains(sample.points, probe).any() or piece.contains(theirs, probe).any())


def select(
    piece: Piece, test: Test, cutters: Sequence[Piece], probe: Floats, breaks: Breaks | None
) -> list[Piece]:
    """The parts of a piece that pass a test, whose outcome changes only where `cutters` meet it."""
    if len(probe) == 2 and piece.curve:
        return _select_spans(piece.curve, test, [c.curve for c in cutters if c.curve], probe)
    faces = [cutter for cutter in cutters if isinstance(cutter, Face)]
    exact = len(faces) == len(cutters) and (not faces or len(probe) <= MOST_SLICED_AXES)
    parts = [piece]
    # Slicing finds the breaks of a face by itself, so it is cut only if that settles the matter.
    if faces and len(probe) <= MOST_SLICED_AXES and (exact or not isinstance(piece, Face)):
        for axis in range(len(probe)):
            levels = np.unique([[face.lower[axis], face.upper[axis]] for face in faces])
            strips = [_strips(part, axis, levels, probe[axis]) for part in parts]
            exact = exact and None not in strips
            pairs = zip(parts, strips, strict=True)
            parts = [cut for part, cuts in pairs for cut in ([part] if cuts is None else cuts)]
    if not exact:
        return [kept for part in parts for kept in part.filtered(test, breaks)]
    votes = [test(part.survey(9)) for part in parts]
    kept = [part for part, vote in zip(parts, votes, strict=True) if 2 * vote.sum() > len(vote)]
    return [piece] if kept == parts else kept


def _strips(piece: Piece, axis: int, levels: Floats, probe: float) -> list[Piece] | None:
    low, high = piece.lower[axis], piece.upper[axis]
    levels = levels[(levels > low + probe) & (levels < high - probe)]
    if not len(levels):
        return [piece]
    levels = levels[np.diff(levels, prepend=low) > probe]
    cuts = [piece.cut(axis, *span) for span in itertools.pairwise([low, *levels, high])]
    return None if None in cuts else [strip for cut in cuts for strip in cut or ()]


def _select_spans(curve: Curve, test: Test, cutters: Sequence[Curve], probe: Floats) -> list[Piece]:
    edges = [curve.start]
    places = [np.empty(0)]
    for cutter in cutters:
        points = np.concatenate([_meetings(curve, cutter), cutter.turn_points[[0, -1]]])
        shared = curve.contains(points, probe) & cutter.contains(points, probe)
        places.append(curve.locate(points[shared]))
    heading = np.abs(curve.frame(curve.turns)[1]).max(axis=0)
    close = float(np.hypot(*(heading * probe)))
    for s in np.sort(np.concatenate(places)).tolist():
        if edges[-1] + close < s < curve.stop - close:
            edges.append(s)
    spans = np.array(list(itertools.pairwise([*edges, curve.stop])))
    voters = spans[:, :1] + np.diff(spans, axis=1) * _VOTERS
    votes = test(curve.at(voters.ravel())).reshape(-1, 3).sum(axis=1)
    kept = curve.trimmed(spans[votes >= 2].tolist())
    if not isinstance(test, Exposed):
        return [*kept]
    # Where another wall touches from behind, the solid pinches off into two corners.
    junctions = curve.at(np.concatenate(places))
    pinches = junctions.points[~replace(test, taken=())(junctions)]
    return [piece for whole in kept for piece in whole.broken(pinches, close)]


def _meetings(first: Curve, second: Curve) -> Floats:
    """Points that include those where two curves cross."""
    if isinstance(first, Segment | Arc) and isinstance(second, Segment | Arc):
        return carrier_meetings(first, second)
    # Scanning along each in turn finds the crossings of a short curve with a long one.
    return np.concatenate([_crossings(first, second), _crossings(second, first)])


def _crossings(path: Curve, wall: Curve) -> Floats:
    def height(s: Floats) -> Floats:
        points = path.frame(s)[0]
        nearest = wall.nearest(points)
        return np.asarray(((points - nearest.points) * nearest.outward).sum(axis=1))

    scan = np.union1d(np.linspace(path.start, path.stop, 600), path.turns)
    heights = height(scan)
    # Where the curves touch or run together, the sign is rounding noise.
    clear = np.abs(heights) > 4 * (path.blur.max() + wall.blur.max())
    clear[[0, -1]] = True
    scan, above = scan[clear], heights[clear] > 0
    switch = np.flatnonzero(np.diff(above))
    return path.frame(bisect(lambda s: height(s) > 0, scan[switch], scan[switch + 1]))[0]
