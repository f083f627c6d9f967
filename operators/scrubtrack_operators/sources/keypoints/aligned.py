"""A recording's detections, brought into frame order whatever order they come in."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from scrubtrack_operators.model.arrays import Ints
from scrubtrack_operators.model.detections import Detections, Views
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_DETECTIONS_A_VIEW
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.model.spool import Spool
from scrubtrack_operators.model.timeline import Timeline

BATCH_FRAMES = 1000


class AlignedRecording:
    """Frame-aligned batches of a whole recording, held on disk, for any number of passes.

    `detections` carry their cameras' own frame numbers, and the batches carry the timeline's.
    """

    def __init__(
        self, timeline: Timeline, skeleton: Skeleton, detections: Iterable[Detections]
    ) -> None:
        self.timeline = timeline
        self.skeleton = skeleton
        self._spool = Spool(Detections.empty(len(skeleton)))
        self._pictures = [np.flatnonzero(column) for column in timeline.has_picture.T]
        for rows in detections:
            self._add(rows)

    def __iter__(self) -> Iterator[Views]:
        for start in range(0, len(self.timeline), BATCH_FRAMES):
            frames = self.timeline[start : start + BATCH_FRAMES]
            yield _views(frames, self._spool.get(start // BATCH_FRAMES))

    def select(self, frame_indices: Ints) -> Views:
        """The views at `frame_indices`, which are increasing positions in the timeline."""
        chosen = self.timeline[frame_indices]
        batches = map(self._spool.get, np.unique(frame_indices // BATCH_FRAMES))
        found = [rows[np.flatnonzero(np.isin(rows.frame, chosen.frame))] for rows in batches]
        return _views(
            chosen, Detections.concatenate([Detections.empty(len(self.skeleton)), *found])
        )

    def _add(self, rows: Detections) -> None:
        frame_index = np.full(len(rows), -1)
        for camera in np.unique(rows.camera):
            own = rows.camera == camera
            frame_index[own] = self._frame_indices(camera, rows.frame[own])
        for key in np.unique(frame_index[frame_index >= 0] // BATCH_FRAMES):
            inside = frame_index // BATCH_FRAMES == key
            self._spool.add(
                key, replace(rows[inside], frame=self.timeline.frame[frame_index[inside]])
            )

    def _frame_indices(self, camera: int, camera_frame: Ints) -> Ints:
        """Where the timeline has these pictures; -1 for those that lost to a nearer one."""
        frame_indices = self._pictures[camera]
        if not len(frame_indices):
            return np.full(len(camera_frame), -1)
        placed = self.timeline.camera_frame[frame_indices, camera]
        at = np.minimum(np.searchsorted(placed, camera_frame), len(placed) - 1)
        return np.where(placed[at] == camera_frame, frame_indices[at], -1)


def _views(frames: Timeline, rows: Detections) -> Views:
    rows = rows[np.lexsort((rows.camera, rows.frame))]
    views = Views(
        frames.frame, frames.time_s, frames.has_picture, rows, frames.has_depth, frames.offset_s
    )
    crowd = np.diff(views.bounds).max(axis=1)
    if crowd.max(initial=0) > MAX_DETECTIONS_A_VIEW:
        raise UserError(
            f"One camera has {crowd.max()} people at frame {frames.frame[crowd.argmax()]}, "
            f"and the limit is {MAX_DETECTIONS_A_VIEW}."
        )
    return views
