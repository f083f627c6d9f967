"""The first pass: who is which detection, and where their joints are, one frame after another."""

from typing import Annotated, Any

import numpy as np

from scrubtrack_operators.fusion.default.measurements import Measurements, write
from scrubtrack_operators.fusion.default.online.births import Workspace, find_multiview_births
from scrubtrack_operators.fusion.default.online.lifting import PostureModel
from scrubtrack_operators.fusion.default.online.matching import match
from scrubtrack_operators.fusion.default.online.observations import (
    ObservationBatch,
    ObservationBatcher,
    cast_rays,
)
from scrubtrack_operators.fusion.default.online.pairs import PairGaps, note_gap, usual_gap
from scrubtrack_operators.fusion.default.online.rays import Lenses, Ray
from scrubtrack_operators.fusion.default.online.sides import review_sides
from scrubtrack_operators.fusion.default.online.single_view_births import find_single_view_births
from scrubtrack_operators.fusion.default.online.updating import update
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.fusion.default.tracks import (
    NONE,
    Frame,
    Parameters,
    Track,
    centre,
    is_located,
    predict,
    separation_m,
)
from scrubtrack_operators.fusion.default.vectors import norm, sub
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.kernel import Records, entry_kernel, kernel, records
from scrubtrack_operators.model.limits import MAX_DETECTIONS_A_VIEW
from scrubtrack_operators.model.poses import NO_DETECTION
from scrubtrack_operators.model.scene import Scene

_MAX_TRACKS = 2 * MAX_DETECTIONS_A_VIEW
_NEAR_M = 1.2  # bodies further apart are not worth comparing
_SAME_BODY_M = 0.15  # two people's joints are never this close on average


class _Progress(PairGaps):
    """Counts of the frames done, rows written, tracks born and tracks still live; and the time."""

    frames: Annotated[int, "i8"]
    rows: Annotated[int, "i8"]
    born: Annotated[int, "i8"]
    live: Annotated[int, "i8"]
    time_s: Annotated[float, "f8"]


class OnlineTracker:
    """Follows people while they stay in sight. Frames far apart are each taken on their own."""

    def __init__(self, scene: Scene, settings: FusionSettings) -> None:
        self._lenses = Lenses.of(scene)
        self._params = Parameters.of(scene, settings)
        self._model = PostureModel.of(scene.skeleton)
        self._batcher = ObservationBatcher()
        self._tracks = records(Track, _MAX_TRACKS + 1)  # the last is spare
        self._progress = records(_Progress, 1)

    @property
    def born(self) -> int:
        """How many tracks there have been."""
        return int(self._progress["born"][0])

    def step(self, views: Views) -> Measurements:
        """Take the next frames, and give what they measured."""
        batch, joints = self._batcher.batch(views), len(self._params.joints)
        crowd = np.diff(batch.bounds).max(initial=0)
        space = Workspace(
            rays=records(Ray, crowd, joints),
            costs=np.empty((_MAX_TRACKS, crowd)),
            halves=np.empty((_MAX_TRACKS, crowd), np.int64),
            affinity=np.empty((crowd, crowd)),
            score=np.empty((crowd, crowd)),
        )
        # Every row has a detection of its own, so there are no more rows than detections.
        out = Measurements.blank(len(views.detections), joints, self._params.cameras)
        state, columns = (self._tracks, self._progress), tuple(out.columns())
        return out[: _run(*state, batch, self._lenses, self._params, self._model, space, columns)]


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
    middle = centre(track, params)
    for other in tracks:
        is_rival = (
            other.support > track.support and norm(sub(centre(other, params), middle)) < _NEAR_M
        )
        if is_rival and separation_m(track, other, params) < _SAME_BODY_M:
            return True
    return False


@kernel
def _is_pictured(track: Track, frame: Frame, params: Parameters) -> bool:
    """Whether a picture of this very frame shows the person, and not just one carried over."""
    for camera in range(params.cameras):
        d = track.detection[camera]
        if d != NONE and frame.observations[d].number != NO_DETECTION:
            return True
    return False


@entry_kernel
def _run(
    tracks: Records,
    progress: Records,
    batch: ObservationBatch,
    lenses: Lenses,
    params: Parameters,
    model: PostureModel,
    space: Workspace,
    columns: tuple[Any, ...],
) -> int:
    """Track through a batch of frames, and return how many rows of `columns` that filled."""
    so_far = progress[0]
    first_row = so_far.rows
    for f, time_s in enumerate(batch.time_s):
        observations = batch.observations[batch.bounds[f] : batch.bounds[f + 1]]
        frame = Frame(so_far.frames, time_s, observations, space.rays, usual_gap(so_far))
        cast_rays(batch, frame, lenses, params)
        step_s = max(frame.time_s - so_far.time_s, 0.0)
        live = _retire(tracks[: so_far.live], frame.time_s, params)
        for track in tracks[:live]:
            predict(track, step_s, params)
        match(tracks[:live], frame, params, space.costs, space.halves)
        for t in range(live):
            review_sides(tracks, t, len(tracks) - 1, frame, params)
        live = find_multiview_births(tracks[:-1], live, frame, params, space)
        live = find_single_view_births(tracks[:-1], live, frame, params, model)
        for track in tracks[:live]:
            update(track, frame, step_s, params, model)
            note_gap(so_far, track, frame.rays, params)
            if _is_pictured(track, frame, params) and is_located(track, params):
                if track.number == NONE:
                    track.number, track.support = so_far.born, track.views
                    so_far.born += 1
                write(track, frame, params, columns, so_far.rows - first_row)
                so_far.rows += 1
        so_far.frames, so_far.live, so_far.time_s = so_far.frames + 1, live, frame.time_s
    return int(so_far.rows - first_row)
