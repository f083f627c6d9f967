"""Each track boiled down to a row, so that a whole recording's can be weighed at once."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scrubtrack_operators.fusion.default.measurements import Measurements
from scrubtrack_operators.fusion.default.offline.coverage import FieldsOfView, Frames
from scrubtrack_operators.fusion.default.offline.own_height import count_heights
from scrubtrack_operators.fusion.default.offline.track_stats import TrackStats, frame_stats
from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Rows
from scrubtrack_operators.model.detections import NO_TRACK
from scrubtrack_operators.model.scene import Scene
from scrubtrack_operators.model.skeleton import Skeleton

Complexes = NDArray[np.complex128]

SETTLING_S = 0.5  # by when a new track knows its velocity
_CLEAR_WIDTH_M = 0.3  # a body that is narrower than this leaves its facing in doubt


@dataclass(frozen=True, eq=False)
class Ends(Rows):
    """How tracks began, or how they ended. Vectors along the floor are complex, x + iy.

    Attributes:
        frame_index: (T,) the frame's position in the recording.
        centre: (T, 3) metres.
        velocity: (T,) m/s; of little worth in a track that is briefer than `SETTLING_S`.
        facing: (T,) where the chest points; shorter than 1 where that is unsure.
        label: (T, C) the 2D tracks.
        range_error, height_error_m: (T,) `Measurements.range_error` along the floor, and upwards.
    """

    frame_index: Ints
    centre: Floats
    velocity: Complexes
    facing: Complexes
    label: Ints
    range_error: Complexes
    height_error_m: Floats

    @classmethod
    def blank(cls, tracks: int, cameras: int) -> "Ends":
        return cls(
            frame_index=np.full(tracks, -1),
            centre=np.zeros((tracks, 3)),
            velocity=np.zeros(tracks, complex),
            facing=np.zeros(tracks, complex),
            label=np.full((tracks, cameras), NO_TRACK),
            range_error=np.zeros(tracks, complex),
            height_error_m=np.zeros(tracks),
        )


@dataclass(frozen=True, eq=False)
class Tracklets:
    """All tracks, by `Track.number`. `heights` are their `count_heights`."""

    first: Ends
    last: Ends
    stats: TrackStats
    heights: Floats

    def __len__(self) -> int:
        return len(self.stats)

    def __getitem__(self, rows: Ints | Bools) -> "Tracklets":
        return Tracklets(self.first[rows], self.last[rows], self.stats[rows], self.heights[rows])


def summarise(
    blocks: Iterable[Measurements], tracks: int, frames: Frames, scene: Scene
) -> Tracklets:
    """The summaries of all `tracks`, from the `blocks` of their measurements in order."""
    cameras = len(scene.rig)
    first, last = Ends.blank(tracks, cameras), Ends.blank(tracks, cameras)
    fields_of_view = FieldsOfView(scene)
    nothing = Measurements.blank(0, len(scene.skeleton), cameras)
    stats = frame_stats(nothing, frames, scene.skeleton, fields_of_view)
    stats = stats.pooled(nothing.track, tracks)
    heights = count_heights(nothing, nothing.track, tracks)
    for rows in blocks:
        track, opening, member = np.unique(rows.track, return_index=True, return_inverse=True)
        _note(first, rows[opening[first.frame_index[track] < 0]], scene.skeleton)
        _note(last, rows[_last_rows(rows.track)], scene.skeleton)
        age_s = frames.time_s[rows.frame_index] - frames.time_s[first.frame_index[rows.track]]
        young = np.flatnonzero(age_s <= SETTLING_S)
        settled = young[_last_rows(rows.track[young])]
        first.velocity[rows.track[settled]] = level(rows.velocity[settled])
        sums = frame_stats(rows, frames, scene.skeleton, fields_of_view)
        sums = sums.pooled(member, len(track))
        for total, part in zip(stats.columns(), sums.columns(), strict=True):
            total[track] += part
        heights[track] += count_heights(rows, member, len(track))
    return Tracklets(first, last, stats, heights)


def level(vectors: Floats) -> Complexes:
    """The part of (..., 3) `vectors` that lies along the floor."""
    return vectors[..., 0] + 1j * vectors[..., 1]


def _last_rows(track: Ints) -> Ints:
    return len(track) - 1 - np.unique(track[::-1], return_index=True)[1]


def _note(ends: Ends, rows: Measurements, skeleton: Skeleton) -> None:
    ends.frame_index[rows.track] = rows.frame_index
    ends.centre[rows.track] = rows.centre
    ends.velocity[rows.track] = level(rows.velocity)
    ends.facing[rows.track] = _facing(rows.xyz, skeleton)
    ends.label[rows.track] = rows.label
    ends.range_error[rows.track] = level(rows.range_error)
    ends.height_error_m[rows.track] = np.abs(rows.range_error[:, 2])


def _facing(xyz: Floats, skeleton: Skeleton) -> Complexes:
    """At right angles to the lines between the joints' left and right twins."""
    names = (f"left_{part}" for part in ("ear", "shoulder", "elbow", "hip"))
    left = skeleton.index(*(name for name in names if name in skeleton))
    leftward = np.nansum(level(xyz[:, left] - xyz[:, skeleton.mirror[left]]), axis=1)
    facing: Complexes = -1j * leftward / np.maximum(np.abs(leftward), _CLEAR_WIDTH_M)
    return facing
