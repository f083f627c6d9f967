"""What the first pass hands to the second."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scrubtrack_operators.fusion.default.tracks import NONE, Frame, Parameters, Track, centre
from scrubtrack_operators.fusion.default.vectors import inverse, mean_diagonal, put, sym, vec
from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Rows
from scrubtrack_operators.model.kernel import kernel
from scrubtrack_operators.model.poses import NO_DETECTION


@dataclass(frozen=True, eq=False)
class Measurements(Rows):
    """One row for each track at each frame where a camera saw it, in the floor's frame.

    Attributes:
        frame_index: (N,) int64, the frame's position in the recording; in order.
        track: (N,) int64, `Track.number`.
        centre: (N, 3) float32 metres.
        velocity: (N, 3) float32 m/s.
        detection: (N, C) int16, as in `Poses`.
        label: (N, C) int64, the 2D track that each camera last gave this person.
        xyz: (N, J, 3) float32 metres; NaN for a joint not measured.
        information: (N, J, 6) float32, the inverse covariance of `xyz` as a `Sym`; else 0.
        variance: (N, J) float32 m², the mean of that covariance along the axes; else infinite.
        views: (N, J) uint8, the rays that agree on the joint.
        score: (N, J) float32, their mean confidence.
        scatter: (N, J) float32, their squared misses against the expected; 1 is as expected.
        is_ranged: (N,) whether depth confirmed the body.
        is_fixed: (N, J) whether the joint was measured in every direction: by two rays, or by one
            and its range.
        range_error: (N, 3) float32 metres, as in `Track`.
        is_placed: (N,) whether two views, or one and its depth, placed the body. A slow camera's
            earlier picture counts here and in `views`, though it has no `detection`.
        side_votes: (N, 3) float32, as in `Track`.
    """

    frame_index: Ints
    track: Ints
    centre: Floats
    velocity: Floats
    detection: Ints
    label: Ints
    xyz: Floats
    information: Floats
    variance: Floats
    views: Ints
    score: Floats
    scatter: Floats
    is_ranged: Bools
    is_fixed: Bools
    range_error: Floats
    is_placed: Bools
    side_votes: Floats

    @classmethod
    def blank(cls, rows: int, joints: int, cameras: int) -> "Measurements":
        """Rows in which nothing is measured."""
        return cls(
            frame_index=np.zeros(rows, np.int64),
            track=np.zeros(rows, np.int64),
            centre=np.zeros((rows, 3), np.float32),
            velocity=np.zeros((rows, 3), np.float32),
            detection=np.full((rows, cameras), NO_DETECTION, np.int16),
            label=np.zeros((rows, cameras), np.int64),
            xyz=np.full((rows, joints, 3), np.nan, np.float32),
            information=np.zeros((rows, joints, 6), np.float32),
            variance=np.full((rows, joints), np.inf, np.float32),
            views=np.zeros((rows, joints), np.uint8),
            score=np.zeros((rows, joints), np.float32),
            scatter=np.zeros((rows, joints), np.float32),
            is_ranged=np.zeros(rows, bool),
            is_fixed=np.zeros((rows, joints), bool),
            range_error=np.zeros((rows, 3), np.float32),
            is_placed=np.zeros(rows, bool),
            side_votes=np.zeros((rows, 3), np.float32),
        )

    def joint_columns(self) -> tuple[NDArray[Any], ...]:
        """Those whose second axis is the joints."""
        measured = self.xyz, self.information, self.variance
        return *measured, self.views, self.score, self.scatter, self.is_fixed

    @property
    def is_lifted(self) -> Bools:
        """(N,) whether the range comes from the body's shape and the floor."""
        return np.asarray(self.range_error.any(axis=1))


@kernel
def write(
    track: Track, frame: Frame, params: Parameters, columns: tuple[Any, ...], row: int
) -> None:
    """Fill in a `row` of the `columns` of blank measurements."""
    frame_index, number, middle, velocity, detection, label = columns[:6]
    xyz, information, variance, views, score, scatter, is_ranged, is_fixed = columns[6:14]
    range_error, is_placed, side_votes = columns[14:]
    put(side_votes[row], vec(track.side_votes))
    put(range_error[row], vec(track.range_error))
    is_placed[row] = track.fixed_s == frame.time_s
    frame_index[row], number[row], is_ranged[row] = frame.frame_index, track.number, track.is_ranged
    put(middle[row], centre(track, params))
    put(velocity[row], vec(track.velocity))
    for camera in range(params.cameras):
        label[row, camera] = track.label[camera]
        if track.detection[camera] != NONE:
            detection[row, camera] = frame.observations[track.detection[camera]].number
    for j in range(len(params.joints)):
        if track.inliers[j]:
            put(xyz[row, j], vec(track.measured[j]))
            for term in range(6):
                information[row, j, term] = track.information[j, term]
            variance[row, j] = mean_diagonal(inverse(sym(track.information[j])))
            views[row, j], score[row, j] = track.inliers[j], track.confidence[j]
            scatter[row, j] = track.scatter[j]
            is_fixed[row, j] = track.inliers[j] + track.ranges[j] > 1
