"""Each track boiled down to a row, so that a whole recording's can be weighed at once."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scrubtrack_operators.fusion.default.anatomy import joints_of, rigid_bones_of
from scrubtrack_operators.fusion.default.coverage import FieldsOfView, Frames
from scrubtrack_operators.fusion.default.measurements import Measurements
from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Rows
from scrubtrack_operators.model.detections import NO_TRACK
from scrubtrack_operators.model.poses import NO_DETECTION
from scrubtrack_operators.model.scene import Scene
from scrubtrack_operators.model.skeleton import SPINE, Skeleton

Complexes = NDArray[np.complex128]

SETTLING_S = 0.5  # by when a new track knows its velocity
_BUILD_M = 0.025  # how much a bone differs between people of one size


@dataclass(frozen=True, eq=False)
class Ends(Rows):
    """How tracks began, or how they ended. Vectors along the floor are complex, x + iy.

    Attributes:
        slot: (T,) the frame's position in the recording.
        centre: (T, 3) metres.
        velocity: (T,) m/s; of little worth in a track that is briefer than `SETTLING_S`.
        facing: (T,) where the chest points; shorter than 1 where that is unsure.
        label: (T, C) the 2D tracks.
    """

    slot: Ints
    centre: Floats
    velocity: Complexes
    facing: Complexes
    label: Ints

    @classmethod
    def blank(cls, tracks: int, cameras: int) -> "Ends":
        return cls(
            np.full(tracks, -1),
            np.zeros((tracks, 3)),
            *np.zeros((2, tracks), complex),
            np.full((tracks, cameras), NO_TRACK),
        )


@dataclass(frozen=True, eq=False)
class Tallies(Rows):
    """Sums over the frames of each track, which add up to those of a person or a place.

    Attributes:
        frames: (T,) in which it was seen.
        backing: (T,) cameras beyond the first that saw it, at most two a frame.
        views: (T,) its detections.
        chances: (T,) views that had it in the picture.
        confidence: (T,) its detections' confidence in the trunk and head.
        lying: (T,) frames in which its trunk was nearer level than upright.
        scatter: (T, 2) `Measurements.scatter` of the joints that several cameras saw; their number.
        bones: (T, B, 2) the rigid bones' lengths times their precision; that precision.
        centre, hands: (T, 6) the moments of those points, for `spread`.
    """

    frames: Floats
    backing: Floats
    views: Floats
    chances: Floats
    confidence: Floats
    lying: Floats
    scatter: Floats
    bones: Floats
    centre: Floats
    hands: Floats

    def pooled(self, group: Ints, groups: int) -> Self:
        """The sums over the rows of each `group`."""
        member = csr_array(
            (np.ones(len(group)), (group, np.arange(len(group)))), (groups, len(group))
        )
        return type(self)(
            *(
                (member @ column.reshape(len(group), math.prod(column.shape[1:]))).reshape(
                    groups, *column.shape[1:]
                )
                for column in self.columns()
            )
        )

    @property
    def is_lying(self) -> Bools:
        return self.lying > self.frames / 2

    def size(self, usual_m: Floats) -> tuple[Floats, Floats]:
        """(T,) body sizes against an adult with these bones, and (T,) their precision."""
        precision = self.bones[..., 1] @ usual_m**2
        return (self.bones[..., 0] @ usual_m + 1e-9) / (precision + 1e-9), precision

    def bone_m(self, usual_m: Floats) -> Floats:
        """(T, B) bone lengths. One that was seldom measured follows from the body's size."""
        expected_m = self.size(usual_m)[0][:, None] * usual_m
        prior = 1 / _BUILD_M**2
        lengths_m: Floats = (self.bones[..., 0] + prior * expected_m) / (self.bones[..., 1] + prior)
        return lengths_m


@dataclass(frozen=True, eq=False)
class Tracklets:
    """All tracks of a recording, by `Track.number`."""

    first: Ends
    last: Ends
    tallies: Tallies

    def __len__(self) -> int:
        return len(self.tallies)

    def __getitem__(self, rows: Ints | Bools) -> "Tracklets":
        return Tracklets(self.first[rows], self.last[rows], self.tallies[rows])


def summarise(
    blocks: Iterable[Measurements], tracks: int, frames: Frames, scene: Scene
) -> Tracklets:
    """The summaries of all `tracks`, from the `blocks` of their measurements in order."""
    cameras = len(scene.rig)
    first, last = Ends.blank(tracks, cameras), Ends.blank(tracks, cameras)
    sight = FieldsOfView(scene)
    nothing = Measurements.blank(0, len(scene.skeleton), cameras)
    tallies = _tally(nothing, frames, scene.skeleton, sight).pooled(nothing.track, tracks)
    for rows in blocks:
        track, opening, member = np.unique(rows.track, return_index=True, return_inverse=True)
        _note(first, rows[opening[first.slot[track] < 0]], scene.skeleton)
        _note(last, rows[_last_rows(rows.track)], scene.skeleton)
        age_s = frames.time_s[rows.slot] - frames.time_s[first.slot[rows.track]]
        young = np.flatnonzero(age_s <= SETTLING_S)
        settled = young[_last_rows(rows.track[young])]
        first.velocity[rows.track[settled]] = level(rows.velocity[settled])
        sums = _tally(rows, frames, scene.skeleton, sight).pooled(member, len(track))
        for total, part in zip(tallies.columns(), sums.columns(), strict=True):
            total[track] += part
    return Tracklets(first, last, tallies)


def level(vectors: Floats) -> Complexes:
    """The part of (..., 3) `vectors` that lies along the floor."""
    return vectors[..., 0] + 1j * vectors[..., 1]


def spread(moments: Floats) -> tuple[Floats, Floats, Floats]:
    """A point's mean (T, 3), its variance (T,), and the variance that noise alone would give."""
    count, weight = moments[:, 0], moments[:, 1] + 1e-9
    mean = moments[:, 2:5] / weight[:, None]
    return mean, (moments[:, 5] / weight - (mean**2).sum(axis=1)) / 3, count / weight


def _moments(points: Floats, weight: Floats) -> Floats:
    points = np.nan_to_num(points.astype(np.float64))
    weighted = weight[:, None] * points
    return np.column_stack([weight > 0, weight, weighted, (weighted * points).sum(axis=1)])


def _last_rows(track: Ints) -> Ints:
    return len(track) - 1 - np.unique(track[::-1], return_index=True)[1]


def _note(ends: Ends, rows: Measurements, skeleton: Skeleton) -> None:
    ends.slot[rows.track] = rows.slot
    ends.centre[rows.track] = rows.centre
    ends.velocity[rows.track] = level(rows.velocity)
    ends.facing[rows.track] = _facing(rows.xyz, skeleton)
    ends.label[rows.track] = rows.label


def _facing(xyz: Floats, skeleton: Skeleton) -> Complexes:
    leftward = np.nansum(
        level(xyz[:, _sided(skeleton, "left")] - xyz[:, _sided(skeleton, "right")]), axis=1
    )
    facing: Complexes = -1j * leftward / np.maximum(np.abs(leftward), 0.3)
    return facing


def _sided(skeleton: Skeleton, side: str) -> Ints:
    parts = [
        p
        for p in ("ear", "shoulder", "elbow", "hip")
        if f"left_{p}" in skeleton and f"right_{p}" in skeleton
    ]
    return skeleton.index(*(f"{side}_{part}" for part in parts))


def _tally(rows: Measurements, frames: Frames, skeleton: Skeleton, sight: FieldsOfView) -> Tallies:
    """The tallies of single frames."""
    seen = rows.detection != NO_DETECTION
    views = seen.sum(axis=1)
    novelty = frames.novelty[rows.slot]
    is_fixed = rows.views > 1
    steady = joints_of(skeleton)["agility"] == 1
    return Tallies(
        frames=np.ones(len(rows)),
        backing=np.minimum(views - 1, 2),
        views=views,
        chances=(seen | (sight.cover(rows.centre) & frames.has_picture[rows.slot])).sum(axis=1),
        confidence=views * rows.score[:, steady].max(axis=1, initial=0),
        lying=_is_lying(rows.xyz, skeleton),
        scatter=np.column_stack([(rows.scatter * is_fixed).sum(axis=1), is_fixed.sum(axis=1)]),
        bones=_bones(rows, skeleton) * novelty[:, None, None],
        centre=_moments(rows.centre, (views > 1).astype(float)),
        hands=_hands(rows, skeleton),
    )


def _is_lying(xyz: Floats, skeleton: Skeleton) -> Bools:
    (points,) = skeleton.add_spine(xyz)
    head, torso, stomach = points[:, skeleton.with_spine.index(*SPINE)].transpose(1, 0, 2)
    spine = np.where(np.isnan(stomach), head, stomach) - torso
    return np.abs(spine[:, 2]) < 0.6 * np.abs(level(spine))


def _bones(rows: Measurements, skeleton: Skeleton) -> Floats:
    bones = rigid_bones_of(skeleton)
    a, b, usual_m = bones["a"], bones["b"], bones["length_m"]
    length_m = np.linalg.norm(rows.xyz[:, a] - rows.xyz[:, b], axis=2)
    is_sound = (np.minimum(rows.views[:, a], rows.views[:, b]) > 1) & (
        np.abs(length_m - usual_m) < 0.6 * usual_m
    )
    precision = is_sound / (rows.variance[:, a] + rows.variance[:, b])
    return np.stack([np.where(is_sound, length_m, 0) * precision, precision], axis=2)


def _hands(rows: Measurements, skeleton: Skeleton) -> Floats:
    """The moments of the point between the wrists, which a mix-up of sides does not move."""
    if not ("left_wrist" in skeleton and "right_wrist" in skeleton):
        return np.zeros((len(rows), 6))
    wrists = skeleton.index("left_wrist", "right_wrist")
    weight = (rows.views[:, wrists] > 1).all(axis=1) * 4 / rows.variance[:, wrists].sum(axis=1)
    return _moments(rows.xyz[:, wrists].mean(axis=1), weight)
