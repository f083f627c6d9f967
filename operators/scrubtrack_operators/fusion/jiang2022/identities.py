"""2D identities for keypoints that came without any (section 3.1.1)."""

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK, Detections, Views
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.perception.tracker import BoxTracker

# The skin lies outside the joints, by about this share of a person's longer side.
BOX_MARGIN = 0.1


class CameraIdentities:
    """A camera's own identities from the first frame that has one, and ByteTrack's until then.

    ByteTrack's count down from `NO_TRACK`, so that the two kinds are never confused.
    """

    def __init__(self, cameras: int) -> None:
        self._trackers = {camera: BoxTracker(PerceptionSettings()) for camera in range(cameras)}

    def of(self, views: Views) -> Ints:
        """(N,) the identity of each detection of the next frames, or `NO_TRACK`."""
        track = views.detections.track.copy()
        box, score = boxes(views.detections), views.detections.score
        for camera, tracker in list(self._trackers.items()):
            for frame_index in np.flatnonzero(views.has_picture[:, camera]):
                rows = slice(*views.bounds[frame_index, camera : camera + 2])
                if (track[rows] != NO_TRACK).any():
                    del self._trackers[camera]
                    break
                found = tracker.update(box[rows], score[rows], views.time_s[frame_index])
                track[rows] = np.where(found == NO_TRACK, NO_TRACK, NO_TRACK - 1 - found)
        return track


def boxes(detections: Detections) -> Floats:
    """(N, 4) the detector's boxes, or else boxes around the joints; NaN without either."""
    low, high = np.fmin.reduce(detections.xy, axis=1), np.fmax.reduce(detections.xy, axis=1)
    margin = BOX_MARGIN * (high - low).max(axis=1, keepdims=True)
    around = np.hstack([low - margin, high + margin])
    return np.where(np.isfinite(detections.box).all(axis=1, keepdims=True), detections.box, around)
