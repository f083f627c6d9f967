"""From people's measurements to their poses: short gaps filled, and paths smoothed both ways."""

import numpy as np

from scrubtrack_operators.fusion.default.measurements import Measurements
from scrubtrack_operators.fusion.default.offline.coverage import Frames
from scrubtrack_operators.fusion.default.offline.own_height import scale_to_own_height
from scrubtrack_operators.fusion.default.offline.people import NOT_A_PERSON, TrackedPeople
from scrubtrack_operators.fusion.default.offline.side_swaps import undo_side_swaps
from scrubtrack_operators.fusion.default.offline.smoothing import Paths, smooth
from scrubtrack_operators.fusion.default.offline.uncertainty import (
    joint_sigma_m,
    measurement_variance,
)
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.model.anatomy import joints_of, rigid_bones_of
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.poses import NO_DETECTION, Poses
from scrubtrack_operators.model.scene import Scene

STAY_FACTOR = 2.0  # a gap may be this many times `max_gap_s` if the person stayed where they were
_SAME_SPOT_M = 0.5  # about a step
_LIFTED_JOINT_M = 0.3  # how firmly the smoother is held to a lifted joint along its ray
_ROUNDING_S = 1e-6


def finish_poses(
    rows: Measurements,
    frame_indices: range,
    people: TrackedPeople,
    frames: Frames,
    scene: Scene,
    settings: FusionSettings,
) -> Poses:
    """The poses at `frame_indices`, from `rows` that reach some way beyond them on either side.

    It corrects `rows` in place.
    """
    person = people.of_track[rows.track]
    joints, bones = joints_of(scene.skeleton), rigid_bones_of(scene.skeleton)
    order = np.lexsort((rows.frame_index, person))
    is_kept = (person != NOT_A_PERSON) & (rows.frame_index < people.until[rows.track])
    order = order[is_kept[order]]
    is_lying = people.is_lying[rows.track[order]]
    undo_side_swaps(rows, order, person[order], is_lying, frames, scene.skeleton)
    variance = _correct(rows, person, people, frames, scene)
    pace = _pace(rows.frame_index[order], rows.centre[order], frames)
    source, frame_index, is_filled, bounds = _fill_gaps(
        rows.frame_index[order], person[order], frames.time_s, settings.max_gap_s / pace
    )
    pace = np.roll(pace[source], 1)
    source = order[source]
    person, time_s = person[source], frames.time_s[frame_index]
    views, information = rows.views[source], rows.information[source]
    views[is_filled] = information[is_filled] = 0

    is_located = _is_located(
        views > 0, np.diff(time_s, prepend=0) * pace, bounds, settings.max_gap_s
    )
    independence = frames.independence[frame_index]
    paths = Paths(
        time_s, independence, rows.xyz[source], information, is_located, people.bone_m[person]
    )
    xyz, is_inlier = smooth(paths, bounds, joints, bones, settings.smoothing_s, people.scatter)
    sigma_m = joint_sigma_m(variance[source], views > 0, is_inlier, time_s, bounds, joints)
    views *= is_inlier

    out = np.lexsort((person, frame_index))
    is_wanted = (frame_index >= frame_indices.start) & (frame_index < frame_indices.stop)
    out = out[(is_wanted & is_located.any(axis=1))[out]]
    world = xyz[out].reshape(-1, 3) @ scene.floor.axes + scene.floor.origin
    return Poses(
        frame=frames.frame[frame_index[out]],
        time_s=time_s[out],
        person=person[out].astype(np.int32),
        xyz=world.astype(np.float32).reshape(len(out), len(joints), 3),
        score=rows.score[source[out]] * (views[out] > 0),
        views=views[out],
        detection=np.where(is_filled[out, None], NO_DETECTION, rows.detection[source[out]]),
        sigma_m=np.where(is_located[out], sigma_m[out], np.nan),
    )


def _correct(
    rows: Measurements, person: Ints, people: TrackedPeople, frames: Frames, scene: Scene
) -> Floats:
    """Apply what the whole recording tells of each row. Returns its `measurement_variance`."""
    lifted = np.flatnonzero(rows.is_lifted & (person != NOT_A_PERSON))
    cameras = scene.floor.to_floor(scene.rig.centres)
    scale_to_own_height(rows, lifted, people.heights[person[lifted]], cameras)
    independence, joints = frames.independence[rows.frame_index], joints_of(scene.skeleton)
    variance = measurement_variance(rows, independence, joints, people.scatter)
    rows.information[lifted, :, :3] += (rows.views[lifted, :, None] > 0) * _LIFTED_JOINT_M**-2
    return variance


def _pace(frame_index: Ints, centre: Floats, frames: Frames) -> Floats:
    """(N,) how much of the time from each row to the next counts against `max_gap_s`.

    Somebody who vanishes from running video and is found again on the same spot was only hidden.
    """
    skipped = np.diff(frame_index) - 1
    was_covered = frames.covered[frame_index[1:]] - frames.covered[frame_index[:-1] + 1] == skipped
    stayed = np.linalg.norm(np.diff(centre, axis=0), axis=1) < _SAME_SPOT_M
    pace = np.ones(len(frame_index))
    pace[:-1][(skipped > 0) & was_covered & stayed] = 1 / STAY_FACTOR
    return pace


def _fill_gaps(
    frame_index: Ints, person: Ints, time_s: Floats, max_gap_s: Floats
) -> tuple[Ints, Ints, Bools, Ints]:
    """Lay rows that are sorted by person and frame out as runs of consecutive frames.

    `max_gap_s` (N,) is the longest gap after each row that is filled.

    Returns:
        For each new row, the given row at or before it, its frame index, and whether it fills a
        gap; and the bounds of the runs.
    """
    goes_on = np.zeros(len(frame_index), bool)
    bridged = (np.diff(frame_index) == 1) | (
        np.diff(time_s[frame_index]) <= max_gap_s[:-1] + _ROUNDING_S
    )
    goes_on[:-1] = (np.diff(person) == 0) & bridged
    repeats = np.where(goes_on, np.roll(frame_index, -1) - frame_index, 1)
    source, ends = np.repeat(np.arange(len(frame_index)), repeats), np.cumsum(repeats)
    offset = np.arange(len(source)) - (ends - repeats)[source]
    return source, frame_index[source] + offset, offset > 0, np.r_[0, ends[~goes_on]]


def _is_located(is_measured: Bools, steps_s: Floats, bounds: Ints, max_gap_s: float) -> Bools:
    """(N, J) where a joint was measured, or lies in a short gap between two measurements."""
    # On this clock every run starts long after the one before has ended.
    steps_s[bounds[:-1]] = 2 * max_gap_s + 1
    clock_s = np.cumsum(steps_s)[:, None]
    before_s = np.maximum.accumulate(np.where(is_measured, clock_s, -np.inf))
    after_s = np.minimum.accumulate(np.where(is_measured, clock_s, np.inf)[::-1])[::-1]
    located: Bools = after_s - before_s <= max_gap_s + _ROUNDING_S
    return located
