"""Bring a track up to date with the detections that matching and births have left it."""

import math

from scrubtrack_operators.fusion.default.online.lifting import PostureModel, lift
from scrubtrack_operators.fusion.default.online.pairs import note_cameras
from scrubtrack_operators.fusion.default.online.sides import (
    has_turned_round,
    reopen_sides,
    vote_on_sides,
)
from scrubtrack_operators.fusion.default.online.triangulation import (
    place_single_ray_joints,
    retake_ranges,
    triangulate,
)
from scrubtrack_operators.fusion.default.plausibility import is_lying, proportions
from scrubtrack_operators.fusion.default.tracks import (
    NONE,
    Frame,
    Parameters,
    Track,
    centre,
    forget_lifts,
    only_camera,
)
from scrubtrack_operators.fusion.default.vectors import ZERO, moved, put, sub, vec
from scrubtrack_operators.model.detections import NO_TRACK
from scrubtrack_operators.model.kernel import kernel

_SUPPORT_MEMORY_S = 0.5  # longer than a detector's usual drop-out
_BODY_MEMORY_S = 1.0  # size and height are averaged over a stride
_LIFT_EVERY_S = 0.15  # keypoints err alike for longer, so lifting more often adds nothing
_LIFT_MEMORY_S = 0.3  # raising it steadies the range, and lags behind a change of posture
_LIFT_TO_VELOCITY = 1.0  # 1/s: some of a lift's correction is taken for motion along the ray


@kernel
def update(
    track: Track, frame: Frame, step_s: float, params: Parameters, model: PostureModel
) -> None:
    memory = math.exp(-step_s / _SUPPORT_MEMORY_S)
    track.support = memory * track.support + (1 - memory) * track.views
    if track.views == 0:
        return
    if has_turned_round(track, params):
        _start_anew(track)
    vote_on_sides(track, step_s, params)
    triangulate(track, frame.rays, params)
    retake_ranges(track, frame.rays, params)
    place_single_ray_joints(track, frame.rays, params)
    if track.views > 1 or track.is_ranged:
        _note_body(track, frame.time_s, params)
    elif track.is_lying:  # they stay where they were measured, which no lift could better
        put(track.velocity, ZERO)
    elif frame.time_s - max(track.fixed_s, track.lifted_s) >= _LIFT_EVERY_S:
        _draw_to_lift(track, frame, params, model)
    track.seen_s = frame.time_s
    note_cameras(track, frame.time_s, params)
    for camera in range(params.cameras):
        if track.detection[camera] != NONE:
            label = frame.observations[track.detection[camera]].label
            if label != NO_TRACK:
                track.label[camera] = label


@kernel
def _start_anew(track: Track) -> None:
    """Go on as a new track, so that linking decides whether this is still the same person."""
    track.number, track.fixed_s = NONE, -math.inf
    put(track.velocity, ZERO)
    reopen_sides(track)


@kernel
def _note_body(track: Track, time_s: float, params: Parameters) -> None:
    """Learn the person's own size and height, for the times when one camera has to do."""
    track.height_m = centre(track, params)[2]
    gain = 1 - math.exp((track.fixed_s - time_s) / _BODY_MEMORY_S)
    track.size += gain * (proportions(track, params)[0] - track.size)
    track.own_height_m += gain * (track.height_m - track.own_height_m)
    track.is_lying = is_lying(track, params)
    track.fixed_s = time_s
    forget_lifts(track)


@kernel
def _draw_to_lift(track: Track, frame: Frame, params: Parameters, model: PostureModel) -> None:
    """Move somebody whom one camera sees part of the way to the body that it suggests."""
    since_s = frame.time_s - max(track.fixed_s, track.lifted_s)
    before = centre(track, params)
    gain = since_s / (since_s + _LIFT_MEMORY_S)
    lift(track, only_camera(track, params), frame, gain, params, model)
    x, y, _ = sub(centre(track, params), before)
    put(track.velocity, moved(vec(track.velocity), (x, y, 0.0), _LIFT_TO_VELOCITY))
    triangulate(track, frame.rays, params)
