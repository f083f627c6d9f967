"""Evidence that adds up: over a track's frames, and on over a person's or a place's tracks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from scrubtrack_operators.fusion.default.measurements import Measurements
from scrubtrack_operators.fusion.default.offline.coverage import FieldsOfView, Frames
from scrubtrack_operators.fusion.default.plausibility import LYING_RISE
from scrubtrack_operators.model.anatomy import joints_of, rigid_bones_of
from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Rows
from scrubtrack_operators.model.poses import NO_DETECTION
from scrubtrack_operators.model.skeleton import SPINE, Skeleton

_BUILD_M = 0.025  # how much a bone differs between people of one size
_SHORTEST_BONE, _LONGEST_BONE = 0.15, 1.6  # shares of the usual length: a picture's; a wrong end's
_MOSTLY = 0.8
_LIFTED_WEIGHT = 0.02  # of a lifted centre beside a measured one: it counts only if there are none
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class TrackStats(Rows):
    """Sums over frames, one row for each of T tracks, people or places.

    Attributes:
        frames: (T,) in which it was seen.
        backing: (T,) views beyond the first, at most two a frame. Depth counts as one.
        alone: (T,) frames in which one camera had to do.
        alone_at: (T, 3) its centre in those.
        alone_range_m, alone_bearing: (T,) how far that was from the camera, and (T, 3) which way.
        views: (T,) its detections.
        ranged: (T,) frames in which depth confirmed it.
        chances: (T,) views that had it in the picture.
        confidence: (T,) for each detection, the confidence of the best joint of trunk and head.
        lying: (T,) frames in which its trunk was about level.
        scatter: (T, 2) `Measurements.scatter` of the joints that several cameras saw; their number.
        bones: (T, B, 2) the rigid bones' lengths times their precision; that precision.
        centre, hands: (T, 6) the moments of those points, for `spread`.
        alone_hands: (T, 6) kept apart, since a lifted wrist is not where a measured one is.
    """

    frames: Floats
    backing: Floats
    alone: Floats
    alone_at: Floats
    alone_range_m: Floats
    alone_bearing: Floats
    views: Floats
    ranged: Floats
    chances: Floats
    confidence: Floats
    lying: Floats
    scatter: Floats
    bones: Floats
    centre: Floats
    hands: Floats
    alone_hands: Floats

    def pooled(self, group: Ints, groups: int) -> "TrackStats":
        """The sums over the rows of each `group`."""
        return TrackStats(*pool(group, groups, *self.columns()))

    @property
    def is_lying(self) -> Bools:
        return self.lying > self.frames / 2

    @property
    def is_single_view(self) -> Bools:
        return self.alone > _MOSTLY * self.frames

    @property
    def mean_range_m(self) -> Floats:
        """(T,) from the camera, when one had to do."""
        return self.alone_range_m / np.maximum(self.alone, 1)

    @property
    def sideways_m(self) -> Floats:
        """(T,) the spread of its place across that camera's line of sight, whatever its range."""
        steadiness = (self.alone_bearing**2).sum(axis=1) / np.maximum(self.alone, 1) ** 2
        sideways_m: Floats = self.mean_range_m * np.sqrt(np.maximum(1 - steadiness, 0))
        return sideways_m

    @property
    def mean_scatter(self) -> Floats:
        """(T,) how noisy the keypoints were; 1 is as expected, or that nothing tells."""
        return (self.scatter[:, 0] + 1) / (self.scatter[:, 1] + 1)


def frame_stats(
    rows: Measurements,
    frames: Frames,
    skeleton: Skeleton,
    fields_of_view: FieldsOfView,
) -> TrackStats:
    """One row for each of `rows`."""
    seen = rows.detection != NO_DETECTION
    could_see = seen | (fields_of_view.cover(rows.centre) & frames.has_picture[rows.frame_index])
    views = seen.sum(axis=1, dtype=float)
    backing = np.maximum(views + rows.is_ranged - 1, rows.is_placed)
    is_alone, hands = ~rows.is_placed, _hands(rows, skeleton)
    is_crossed, is_steady = rows.views > 1, joints_of(skeleton)["agility"] == 1
    sight_line = rows.centre - fields_of_view.origins[seen.argmax(axis=1)]
    range_m = np.linalg.norm(sight_line, axis=1)
    return TrackStats(
        frames=np.ones(len(rows)),
        backing=np.minimum(backing, 2),
        alone=is_alone.astype(float),
        alone_at=is_alone[:, None] * rows.centre.astype(float),
        alone_range_m=is_alone * range_m,
        alone_bearing=(is_alone / range_m)[:, None] * sight_line,
        views=views,
        ranged=rows.is_ranged.astype(float),
        chances=could_see.sum(axis=1, dtype=float),
        confidence=views * rows.score[:, is_steady].max(axis=1, initial=0),
        lying=_is_lying(rows.xyz, skeleton).astype(float),
        scatter=np.column_stack([(rows.scatter * is_crossed).sum(axis=1), is_crossed.sum(axis=1)]),
        bones=_bones(rows, skeleton) * frames.independence[rows.frame_index, None, None],
        centre=_moments(rows.centre, np.clip(backing, _LIFTED_WEIGHT, 1)),
        hands=hands * rows.is_placed[:, None],
        alone_hands=hands * is_alone[:, None],
    )


def pool(group: Ints, groups: int, *columns: Floats) -> Iterator[Floats]:
    """For each of `columns`, the (groups, ...) sums of its rows that are in each `group`."""
    rows = len(group)
    member = csc_array((np.ones(rows), group, np.arange(rows + 1)), (groups, rows))
    for column in columns:
        shape = column.shape[1:]
        yield (member @ column.reshape(rows, math.prod(shape))).reshape(groups, *shape)


def body_size(bones: Floats, usual_m: Floats) -> tuple[Floats, Floats]:
    """(T,) sizes by `TrackStats.bones`, against an adult with bones `usual_m`; their variance."""
    precision = bones[..., 1] @ usual_m**2 + _TINY
    return (bones[..., 0] @ usual_m + _TINY) / precision, 1 / precision


def bone_lengths_m(bones: Floats, usual_m: Floats) -> Floats:
    """(T, B) by `TrackStats.bones`. One that was seldom measured follows from the body's size."""
    expected_m, prior = body_size(bones, usual_m)[0][:, None] * usual_m, 1 / _BUILD_M**2
    lengths_m: Floats = (bones[..., 0] + prior * expected_m) / (bones[..., 1] + prior)
    return lengths_m


def spread(moments: Floats) -> tuple[Floats, Floats, Floats]:
    """A point's mean (T, 3), its variance (T,), and the variance that noise alone would give."""
    count, weight = moments[:, 0], moments[:, 1] + _TINY
    mean = moments[:, 2:5] / weight[:, None]
    return mean, (moments[:, 5] / weight - (mean**2).sum(axis=1)) / 3, count / weight


def _moments(points: Floats, weight: Floats) -> Floats:
    points = np.nan_to_num(points.astype(np.float64))
    weighted = weight[:, None] * points
    return np.column_stack([weight > 0, weight, weighted, (weighted * points).sum(axis=1)])


def _is_lying(xyz: Floats, skeleton: Skeleton) -> Bools:
    """By the trunk, or where the hips are draped, by the neck."""
    (points,) = skeleton.add_spine(xyz)
    head, torso, stomach = (points[:, j] for j in skeleton.with_spine.index(*SPINE))
    trunk = np.where(np.isnan(stomach), head, stomach) - torso
    lying: Bools = np.abs(trunk[:, 2]) < LYING_RISE * np.linalg.norm(trunk, axis=1)
    return lying


def _bones(rows: Measurements, skeleton: Skeleton) -> Floats:
    bones = rigid_bones_of(skeleton)
    a, b, usual_m = bones["a"], bones["b"], bones["length_m"]
    between = rows.xyz.take(a, axis=1) - rows.xyz.take(b, axis=1)
    length_m = np.sqrt(np.einsum("nbi,nbi->nb", between, between))
    is_sound = rows.is_fixed[:, a] & rows.is_fixed[:, b]
    is_sound &= (length_m > _SHORTEST_BONE * usual_m) & (length_m < _LONGEST_BONE * usual_m)
    precision = is_sound / (rows.variance[:, a] + rows.variance[:, b])
    return np.stack([np.where(is_sound, length_m, 0) * precision, precision], axis=2)


def _hands(rows: Measurements, skeleton: Skeleton) -> Floats:
    """The moments of the wrists' middle about the centre, safe from errors of side and depth."""
    if not ("left_wrist" in skeleton and "right_wrist" in skeleton):
        return np.zeros((len(rows), 6))
    wrists = skeleton.index("left_wrist", "right_wrist")
    weight = rows.is_fixed[:, wrists].all(axis=1) * 4 / rows.variance[:, wrists].sum(axis=1)
    with np.errstate(divide="ignore"):
        across = 2 / rows.information[:, wrists, :3].sum(axis=2)
    weight = np.where(rows.is_placed, weight, 4 / across.sum(axis=1))
    return _moments(rows.xyz[:, wrists].mean(axis=1) - rows.centre, weight)
