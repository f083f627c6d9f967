"""Mirror images in lead glass: bodies that move as another does, across an upright plane."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from scrubtrack_operators.fusion.identity.body import joint, length, level
from scrubtrack_operators.fusion.identity.minute import Minute, pair_numbers, runs
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.poses import NO_DETECTION
from scrubtrack_operators.model.scene import Scene

_SAME_HEIGHT_M = 0.12
_MIRRORED_M = 0.2  # how well an image's joints must fit the mirrored ones of its source
_INDEPENDENT_S = 1.5
# Two people may stand like mirror images. Only moving alike shows glass: this much evidence is
# about three seconds of walking, or a minute of working hands.
_MIN_EVIDENCE = 7.0
_MOST_PLANES = 32


class _MirrorMatch(NamedTuple):
    """For some samples of one minute, the track `image` looked like the mirror image of another.

    Attributes:
        source_m, image_m: the mean places of the two, x + iy, which give the plane between them.
        evidence: the logarithm of the odds that they moved as one.
    """

    image: int
    samples: int
    source_m: complex
    image_m: complex
    evidence: float


class ReflectionFinder:
    """Finds the planes of glass from movement, and then all tracks that are mirrored in them."""

    def __init__(self, scene: Scene) -> None:
        self._cameras = level(scene.floor.to_floor(scene.rig.centres))
        self._matches: list[_MirrorMatch] = []
        self._samples: Counter[int] = Counter()

    def step(self, minute: Minute) -> None:
        track = minute.poses.person[minute.sample]
        self._samples.update(track.tolist())
        source, image = self._candidates(minute, track)
        if not len(source):
            return
        points = _unsided_points(minute)
        for start, stop in runs(pair_numbers(track[source], track[image])):
            found = _match(points[source[start:stop]], points[image[start:stop]], minute.sample_s)
            if found:
                self._matches.append(_MirrorMatch(int(track[image[start]]), *found))

    def tracks(self) -> list[int]:
        """Those that were somebody's image in such a plane for most of their time."""
        moving = [match for match in self._matches if match.evidence > _MIN_EVIDENCE]
        planes = sorted(moving, key=lambda match: -match.evidence)[:_MOST_PLANES]
        mirrored: Counter[int] = Counter()
        for match in self._matches:
            if any(_is_in_plane(match, plane) for plane in planes):
                mirrored[match.image] += match.samples
        return [track for track, samples in mirrored.items() if 2 * samples > self._samples[track]]

    def _candidates(self, minute: Minute, track: Ints) -> tuple[Ints, Ints]:
        """Rows of the sample, by pair of tracks, of which the second may be the first's image.

        An image is as tall as its source, and only cameras on the source's side can see it.
        """
        first, second = minute.sample_pairs
        source, image = np.r_[first, second], np.r_[second, first]
        centre = minute.centre[minute.sample]
        range_m = np.abs(level(centre)[:, None] - self._cameras)
        seen = minute.poses.detection[minute.sample] != NO_DETECTION
        fits = np.abs(centre[source, 2] - centre[image, 2]) < _SAME_HEIGHT_M
        behind_m = range_m[source[fits]] - range_m[image[fits]]
        fits[fits] = ~(seen[image[fits]] & (behind_m > 2 * _MIRRORED_M)).any(axis=1)
        pair = np.unique(pair_numbers(track[source], track[image]), return_inverse=True)[1]
        rows = np.flatnonzero(fits & (np.bincount(pair, fits) > 0.7 * np.bincount(pair))[pair])
        rows = rows[np.argsort(pair[rows], kind="stable")]
        return source[rows], image[rows]


def _unsided_points(minute: Minute) -> Floats:
    """(S, 4, 3) points that are the same whichever side a detector takes for an image's left."""
    names = ("torso", "stomach", "head", "hands")
    return np.stack([joint(minute.sample_xyz, minute.skeleton, name) for name in names], axis=1)


def _match(
    source: Floats, image: Floats, step_s: float
) -> tuple[int, complex, complex, float] | None:
    """The rest of a `_MirrorMatch` for two bodies' points (S, P, 3), or None if they don't fit."""
    both = np.isfinite(source[..., 0] + image[..., 0])
    if not both.any():
        return None
    source_m, image_m = (complex(*own[both][:, :2].mean(axis=0)) for own in (source, image))
    across = _mirror(level(source), source_m, image_m)
    mirrored = np.stack([across.real, across.imag, source[..., 2]], axis=-1)
    if np.median(length(image - mirrored)[both]) > _MIRRORED_M / 2:
        return None

    def variance(points: Floats) -> float:
        points = np.where(both[..., None], points, 0)
        mean = points.sum(axis=0) / both.sum(axis=0).clip(min=1)[:, None]
        return float(np.square(points - mean)[both].sum()) + 1e-9

    # Two people's difference varies as much as their sum does, and an image's far less.
    likeness = variance(image + mirrored) / variance(image - mirrored)
    independent = len(source) * min(step_s / _INDEPENDENT_S, 1) - 1
    return len(source), source_m, image_m, max(independent, 0) * float(np.log(likeness / 4))


def _is_in_plane(match: _MirrorMatch, plane: _MirrorMatch) -> bool:
    mirrored = _mirror(match.source_m, plane.source_m, plane.image_m)
    is_same_way = ((match.image_m - match.source_m) / (plane.image_m - plane.source_m)).real > 0
    return bool(is_same_way and abs(mirrored - match.image_m) < 2 * _MIRRORED_M)


def _mirror(places: Any, source: complex, image: complex) -> Any:
    """`places`, x + iy, mirrored in the line that mirrors `source` onto `image`."""
    turn = np.exp(2j * np.angle(image - source))
    return image - turn * np.conj(places - source)
