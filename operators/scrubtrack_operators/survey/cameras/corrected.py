"""A recording as its corrections would have it, so that one rig and one clock explain all of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.model.detections import Detections, Views
from scrubtrack_operators.model.timeline import NO_PICTURE
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.survey.cameras.corrections import NO_LAG, Correction, Lag, mirrored
from scrubtrack_operators.survey.cameras.retiming import retime
from scrubtrack_operators.survey.room.masks import Masks, blank


@dataclass(frozen=True, eq=False)
class CorrectedBatch:
    """The same frames twice, with the same numbers for their detections.

    Attributes:
        whole: every detection, for the record.
        trusted: for fusion. Views that are left out have no picture and no detections, and
            detections under a mask have no joints.
        masked: (C,) how many those are.
    """

    whole: Views
    trusted: Views
    masked: Ints


class CorrectedRecording:
    """Steps over `recording` with pictures at their true times and keypoints turned back.

    Attributes:
        retimed: the recording with its clocks corrected, and nothing else.
        timeline: its frames, with no picture where a camera is left out.
        dropped: (C,) the pictures that a corrected clock puts on a frame that has a nearer one.
    """

    def __init__(
        self, recording: AlignedRecording, corrections: Sequence[Correction], masks: Masks
    ) -> None:
        self._corrections, self._masks = corrections, masks
        self._is_depth_sound = np.array([each.is_depth_sound for each in corrections])
        self.retimed = _retime(recording, [each.lag for each in corrections])
        timeline = self.retimed.timeline
        self.dropped = recording.timeline.has_picture.sum(axis=0) - timeline.has_picture.sum(axis=0)
        used = self._used(timeline.time_s)
        self.timeline = replace(
            timeline,
            camera_frame=np.where(used, timeline.camera_frame, NO_PICTURE),
            known=timeline.known | ~used,
            has_depth=timeline.has_depth & self._is_depth_sound,
        )

    def __iter__(self) -> Iterator[CorrectedBatch]:
        return map(self._batch, self.retimed)

    def select(self, indices: Ints) -> Views:
        """The trusted views at `indices`."""
        return self._batch(self.retimed.select(indices)).trusted

    def _batch(self, views: Views) -> CorrectedBatch:
        hidden, used = self._masks.hide(views.detections), self._used(views.time_s)
        whole = self._turned_back(self._unmirrored(views))
        trusted = self._with_sound_depth(blank(whole, hidden))
        if not used.all():
            kept = trusted.detections[used[views.frame_index, views.detections.camera]]
            trusted = replace(trusted, has_picture=views.has_picture & used, detections=kept)
        masked = np.bincount(views.detections.camera[hidden], minlength=used.shape[1])
        return CorrectedBatch(whole, trusted, masked)

    def _with_sound_depth(self, views: Views) -> Views:
        found, has_depth = views.detections, views.has_depth & self._is_depth_sound
        if not found.depth_m.shape[1]:
            return replace(views, has_depth=has_depth)
        depth_m = np.where(has_depth[views.frame_index, found.camera, None], found.depth_m, np.nan)
        return replace(views, has_depth=has_depth, detections=replace(found, depth_m=depth_m))

    def _used(self, time_s: Floats) -> Bools:
        return np.column_stack([each.is_used(time_s) for each in self._corrections])

    def _unmirrored(self, views: Views) -> Views:
        found, order = views.detections, self.retimed.skeleton.mirror
        for index, own in enumerate(self._corrections):
            if own.is_mirrored:
                rows = (found.camera == index)[:, None]
                xy = mirrored(found.xy, own.camera)[:, order]
                depth_m = found.depth_m[:, order[: found.depth_m.shape[1]]]
                found = replace(
                    found,
                    xy=np.where(rows[..., None], xy, found.xy),
                    confidence=np.where(rows, found.confidence[:, order], found.confidence),
                    depth_m=np.where(rows, depth_m, found.depth_m),
                )
        return views if found is views.detections else replace(views, detections=found)

    def _turned_back(self, views: Views) -> Views:
        """A turn about the centre moves pixels alike at any depth, so this is exact."""
        if not any(each.turns for each in self._corrections):
            return views
        found = views.detections
        xy, depth_m = found.xy.copy(), found.depth_m.copy()
        for index, own in enumerate(self._corrections):
            which = own.turn_at(views.time_s)[views.frame_index]
            for number, turn in enumerate(own.turns):
                rows = (found.camera == index) & (which == number)
                if depth_m.shape[1]:
                    depth_m[rows] *= _depth_factor(own.camera, turn.rotation, xy[rows])
                xy[rows] = _as_seen_by(own.camera, turn.rotation, xy[rows])
        confidence = np.where(np.isfinite(xy[..., 0]), found.confidence, 0)
        found = replace(found, xy=xy, confidence=confidence, depth_m=depth_m)
        return replace(views, detections=found)


def _as_seen_by(camera: Camera, rotation: Floats, xy: Floats) -> Floats:
    """Where `camera` shows what it showed at `xy` when it had another `rotation`."""
    return camera.project(camera.centre + replace(camera, rotation=rotation).rays(xy))


def _depth_factor(camera: Camera, rotation: Floats, xy: Floats) -> Floats:
    """Depth runs along the camera's axis, which turns with it."""
    rays = replace(camera, rotation=rotation).rays(xy)
    return np.asarray((rays @ camera.rotation[2]) / (rays @ rotation[2]))


def _retime(recording: AlignedRecording, lags: Sequence[Lag]) -> AlignedRecording:
    if all(lag == NO_LAG for lag in lags):
        return recording
    retimed = retime(recording.timeline, lags)
    return AlignedRecording(retimed, recording.skeleton, _by_camera_frame(recording))


def _by_camera_frame(recording: AlignedRecording) -> Iterator[Detections]:
    timeline = recording.timeline
    for views in recording:
        found = views.detections
        frame_index = timeline.frame.searchsorted(found.frame)
        yield replace(found, frame=timeline.camera_frame[frame_index, found.camera])
