"""Identities within one camera: ByteTrack, with lifetimes in seconds and a state that is JSON."""

import math
from importlib.metadata import version
from typing import Annotated, Self

import numpy as np
import supervision as sv
from pydantic import BaseModel, Field
from trackers import ByteTrackTracker
from trackers.core.bytetrack.tracklet import ByteTrackTracklet

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK
from scrubtrack_operators.perception.settings import PerceptionSettings

_LIBRARY = f"trackers {version('trackers')}"
_NEVER = 10**9


class BoxTracker:
    """Follows boxes through one camera's pictures. Identities count from 0.

    ByteTrack takes one step for each picture, and lost tracks are ended here, by the clock. Given
    the times itself, it confirms nobody when pictures lie further apart than a track's lifetime.
    """

    def __init__(self, settings: PerceptionSettings) -> None:
        self._lost_track_s = settings.lost_track_s
        self._bytetrack = ByteTrackTracker(
            lost_track_buffer=_NEVER,
            track_activation_threshold=settings.person_score,
            high_conf_det_threshold=settings.person_score,
            minimum_iou_threshold=settings.match_iou,
        )
        self._time_s: float | None = None
        self._interval_s: float | None = None
        self._seen_s: dict[int, float] = {}

    def update(self, boxes: Floats, scores: Floats, time_s: float) -> Ints:
        """The (N,) identities of the next picture's `boxes` (N, 4), x1 y1 x2 y2, in their order.

        A box has `NO_TRACK` in its person's first picture, if it is poor and continues no track,
        or if it holds a NaN. An unknown (NaN) score counts as 1. Call this for empty pictures too.
        """
        self._advance_to(float(time_s))
        rows = np.flatnonzero(np.isfinite(boxes).all(axis=1))
        confidence = np.nan_to_num(scores[rows], nan=1.0)
        found = sv.Detections(boxes[rows], confidence=confidence, data={"row": rows})
        tracked = self._bytetrack.update(found)
        identities = np.full(len(boxes), NO_TRACK, np.int64)
        if len(tracked):
            identities[np.asarray(tracked.data["row"])] = np.asarray(tracked.tracker_id)
        self._seen_s |= dict.fromkeys(identities[identities != NO_TRACK].tolist(), float(time_s))
        return identities

    def to_bytes(self) -> bytes:
        """Everything that `from_bytes` needs to go on as this tracker would."""
        state = _State(
            library=_LIBRARY,
            time_s=self._time_s,
            interval_s=self._interval_s,
            next_identity=self._bytetrack._next_track_id,
            tracks=[_Track.of(tracklet) for tracklet in self._bytetrack.tracks],
            seen_s=self._seen_s,
        )
        return state.model_dump_json().encode()

    @classmethod
    def from_bytes(cls, data: bytes, settings: PerceptionSettings) -> Self:
        """Resume. Raises `ValueError` if `data` is damaged or from another version of ByteTrack."""
        state = _State.model_validate_json(data)
        if state.library.split(".")[:2] != _LIBRARY.split(".")[:2]:  # a patch changes no state
            raise ValueError(f"the tracker was saved by {state.library}, and this is {_LIBRARY}")
        tracker = cls(settings)
        tracker._time_s, tracker._interval_s = state.time_s, state.interval_s
        tracker._seen_s = state.seen_s
        tracker._bytetrack._next_track_id = state.next_identity
        tracker._bytetrack.tracks = [track.tracklet() for track in state.tracks]
        return tracker

    def _advance_to(self, time_s: float) -> None:
        """Move the clock, and end the tracks that have been lost for too long."""
        before_s = time_s if self._time_s is None else self._time_s
        if not (math.isfinite(time_s) and time_s >= before_s):
            raise ValueError(f"a picture at {time_s} s can't follow one at {before_s} s")
        interval_s = time_s - before_s
        # Nobody is lost until the next picture is due. The shorter of two intervals tells a slow
        # camera from a hole in the video.
        due_s = min(interval_s, self._interval_s or interval_s)
        self._time_s, self._interval_s = time_s, interval_s

        seen_s = {
            track: self._seen_s.get(track.tracker_id, before_s) for track in self._bytetrack.tracks
        }
        limit_s = due_s + self._lost_track_s
        alive = [track for track, last_s in seen_s.items() if time_s - last_s <= limit_s]
        self._bytetrack.tracks = alive
        self._seen_s = {
            track.tracker_id: seen_s[track] for track in alive if track.tracker_id != NO_TRACK
        }


class _Track(BaseModel):
    """A tracklet: its counters, and its Kalman filter over four edges and their speeds."""

    identity: int
    hits: int
    misses: int
    mean: Annotated[list[float], Field(min_length=8, max_length=8)]
    covariance: Annotated[list[float], Field(min_length=64, max_length=64)]

    @classmethod
    def of(cls, tracklet: ByteTrackTracklet) -> Self:
        kalman = tracklet.state_estimator.kf
        return cls(
            identity=tracklet.tracker_id,
            hits=tracklet.number_of_successful_consecutive_updates,
            misses=tracklet.time_since_update,
            mean=kalman.state.ravel().tolist(),
            covariance=kalman.state_covariance.ravel().tolist(),
        )

    def tracklet(self) -> ByteTrackTracklet:
        tracklet = ByteTrackTracklet(np.array(self.mean[:4]))
        tracklet.tracker_id = self.identity
        tracklet.number_of_successful_consecutive_updates = self.hits
        tracklet.time_since_update = self.misses
        kalman = tracklet.state_estimator.kf
        kalman.state = np.reshape(self.mean, (8, 1))
        kalman.state_covariance = np.reshape(self.covariance, (8, 8))
        return tracklet


class _State(BaseModel):
    library: str
    time_s: float | None
    interval_s: float | None
    next_identity: int
    tracks: list[_Track]
    seen_s: dict[int, float]
