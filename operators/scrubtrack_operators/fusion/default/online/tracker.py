"""The first pass: who is which detection, and where their joints are, one frame after another."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from scrubtrack_operators.fusion.default.measurements import Measurements, write
from scrubtrack_operators.fusion.default.online.births import Workspace, find_multiview_births
from scrubtrack_operators.fusion.default.online.matching import match
from scrubtrack_operators.fusion.default.online.ranging import MIN_RANGES, measure_ranges
from scrubtrack_operators.fusion.default.online.rays import Lenses, Ray, cast
from scrubtrack_operators.fusion.default.online.sides import review_sides, vote_on_sides
from scrubtrack_operators.fusion.default.online.single_view_births import find_single_view_births
from scrubtrack_operators.fusion.default.online.triangulation import (
    place_single_ray_joints,
    retake_ranges,
    triangulate,
)
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.fusion.default.tracks import (
    NONE,
    Frame,
    Observation,
    Parameters,
    Track,
    centre,
    is_located,
    predict,
    separation_m,
)
from scrubtrack_operators.fusion.default.vectors import vec
from scrubtrack_operators.model.anatomy import bones_of, facing_joints_of, joints_of, spans_of
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK, Views
from scrubtrack_operators.model.kernel import Records, entry_kernel, kernel, records
from scrubtrack_operators.model.limits import MAX_DETECTIONS_A_VIEW
from scrubtrack_operators.model.scene import Scene

_MAX_TRACKS = 2 * MAX_DETECTIONS_A_VIEW
_SUPPORT_MEMORY_S = 0.5
_SAME_BODY_M = 0.15


class _Progress:
    """Counts of the frames done, rows written, tracks born and tracks still live; and the time."""

    frames: Annotated[int, "i8"]
    rows: Annotated[int, "i8"]
    born: Annotated[int, "i8"]
    live: Annotated[int, "i8"]
    time_s: Annotated[float, "f8"]


class _Batch(NamedTuple):
    """`Views` for kernels. Frame f has the detections from `bounds[f]` to `bounds[f + 1]`."""

    time_s: Floats
    bounds: Ints
    observations: Records
    xy: Floats
    confidence: Floats
    depth_m: Floats


class OnlineTracker:
    """Follows people while they stay in sight. Frames far apart are each taken on their own."""

    def __init__(self, scene: Scene, settings: FusionSettings) -> None:
        self._lenses = Lenses.of(scene)
        self._rules = Parameters(
            joints=joints_of(scene.skeleton),
            bones=bones_of(scene.skeleton),
            span_m=spans_of(scene.skeleton),
            facing_joints=facing_joints_of(scene.skeleton),
            cameras=len(scene.rig),
            floor_is_known=bool(scene.floor.measured),
            min_confidence=settings.min_confidence,
            noise_m=settings.noise_m,
            gate_m=settings.gate_m,
            min_size=settings.min_size,
            coast_s=settings.coast_s,
            solo_s=settings.solo_s,
        )
        self._tracks = records(Track, _MAX_TRACKS + 1)  # the last is spare
        self._progress = records(_Progress, 1)

    @property
    def born(self) -> int:
        """How many tracks there have been."""
        return int(self._progress["born"][0])

    def step(self, views: Views) -> Measurements:
        """Take the next frames, and give what they measured."""
        found, joints = views.detections, len(self._rules.joints)
        observations = records(Observation, len(found))
        observations["camera"], observations["label"] = found.camera, found.track
        observations["number"] = views.number
        # Copies have one type whatever came, read-only or strided, so nothing is compiled twice.
        batch = _Batch(
            time_s=np.array(views.time_s, np.float64),
            bounds=np.append(views.bounds[:, 0], len(found)),
            observations=observations,
            xy=np.array(found.xy, np.float32, order="C"),
            confidence=np.array(found.confidence, np.float32, order="C"),
            depth_m=np.array(found.depth_m, np.float32, order="C"),
        )
        crowd = np.diff(batch.bounds).max(initial=0)
        space = Workspace(
            rays=records(Ray, crowd, joints),
            costs=np.empty((_MAX_TRACKS, crowd)),
            affinity=np.empty((crowd, crowd)),
            score=np.empty((crowd, crowd)),
        )
        # Every row has a detection of its own, so there are no more rows than detections.
        out = Measurements.blank(len(found), joints, self._rules.cameras)
        state = self._tracks, self._progress
        return out[: _run(*state, batch, self._lenses, self._rules, space, tuple(out.columns()))]


@kernel
def _cast_rays(batch: _Batch, first: int, frame: Frame, lenses: Lenses, params: Parameters) -> None:
    """Fill in the rays of `frame`, whose detections start at row `first` of the batch."""
    for d, observation in enumerate(frame.observations):
        for j, joint in enumerate(params.joints):
            ray, confidence = frame.rays[d, j], batch.confidence[first + d, j]
            x, y = batch.xy[first + d, j, 0], batch.xy[first + d, j, 1]
            ray.confidence = 0.0
            if confidence >= params.min_confidence and cast(ray, lenses, observation.camera, x, y):
                ray.confidence = min(confidence, 1.0)
            ray.weight = (ray.confidence / (params.noise_m * joint.keypoint_sigma)) ** 2
        if batch.depth_m.shape[1]:
            axis = vec(lenses.axis[observation.camera])
            ranges = measure_ranges(frame.rays[d], batch.depth_m[first + d], axis, params)
            observation.is_ranged = ranges >= MIN_RANGES


@kernel
def _retire(tracks: Records, time_s: float, params: Parameters) -> int:
    """Move the tracks that go on to the front, and count them."""
    live = len(tracks)
    for t in range(live - 1, -1, -1):
        track = tracks[t]
        is_lost = time_s - track.seen_s > params.coast_s or not is_located(track, params)
        is_unconfirmed = track.seen_s - track.fixed_s > params.solo_s
        if is_lost or is_unconfirmed or _is_duplicate(track, tracks[:live], params):
            live -= 1
            tracks[t] = tracks[live]
    return live


@kernel
def _is_duplicate(track: Track, tracks: Records, params: Parameters) -> bool:
    """Whether a track with more support has come to rest on the same person."""
    for other in tracks:
        if other.support > track.support and separation_m(track, other, params) < _SAME_BODY_M:
            return True
    return False


@kernel
def _update(track: Track, frame: Frame, step_s: float, params: Parameters) -> None:
    """Bring `track` up to date with the detections that it has been left with."""
    memory = math.exp(-step_s / _SUPPORT_MEMORY_S)
    track.support = memory * track.support + (1 - memory) * track.views
    if track.views == 0:
        return
    vote_on_sides(track, params)
    triangulate(track, frame.rays, params)
    retake_ranges(track, frame.rays, params)
    place_single_ray_joints(track, frame.rays, params)
    track.seen_s = frame.time_s
    if track.views > 1 or track.is_ranged:
        track.fixed_s, track.height_m = frame.time_s, centre(track, params)[2]
    for camera in range(params.cameras):
        if track.detection[camera] != NONE:
            label = frame.observations[track.detection[camera]].label
            if label != NO_TRACK:
                track.label[camera] = label


@entry_kernel
def _run(
    tracks: Records,
    progress: Records,
    batch: _Batch,
    lenses: Lenses,
    params: Parameters,
    space: Workspace,
    columns: tuple[Any, ...],
) -> int:
    """Track through a batch of frames, and return how many rows of `columns` that filled."""
    so_far = progress[0]
    first_row = so_far.rows
    for f, time_s in enumerate(batch.time_s):
        start, stop = batch.bounds[f], batch.bounds[f + 1]
        frame = Frame(so_far.frames, time_s, batch.observations[start:stop], space.rays)
        _cast_rays(batch, start, frame, lenses, params)
        step_s = max(frame.time_s - so_far.time_s, 0.0)
        live = _retire(tracks[: so_far.live], frame.time_s, params)
        for track in tracks[:live]:
            predict(track, step_s, params)
        match(tracks[:live], frame, params, space.costs)
        for t in range(live):
            review_sides(tracks, t, len(tracks) - 1, frame, params)
        live = find_multiview_births(tracks[:-1], live, frame, params, space)
        live = find_single_view_births(tracks[:-1], live, frame, params)
        for track in tracks[:live]:
            _update(track, frame, step_s, params)
            if track.views and is_located(track, params):
                if track.number == NONE:
                    track.number, track.support = so_far.born, track.views
                    so_far.born += 1
                write(track, frame, params, columns, so_far.rows - first_row)
                so_far.rows += 1
        so_far.frames, so_far.live, so_far.time_s = so_far.frames + 1, live, frame.time_s
    return int(so_far.rows - first_row)
