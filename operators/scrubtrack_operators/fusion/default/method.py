"""The default method, in two passes over measurements that wait on disk in between."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from scrubtrack_operators.fusion.default.measurements import Measurements
from scrubtrack_operators.fusion.default.offline.coverage import Frames
from scrubtrack_operators.fusion.default.offline.finishing import STAY_FACTOR, finish_poses
from scrubtrack_operators.fusion.default.offline.people import identify
from scrubtrack_operators.fusion.default.offline.tracklets import summarise
from scrubtrack_operators.fusion.default.online.tracker import OnlineTracker
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.scene import Scene
from scrubtrack_operators.model.spool import Spool

# The second pass works on fixed blocks, which is why the size of the batches can't matter.
BLOCK_FRAMES = 2000
_SMOOTHER_REACH = 8  # times `smoothing_s`; what lies further off has no effect to speak of


class DefaultMethod:
    """Tracks as the frames come; then links, filters, fills and smooths with all in view."""

    def __init__(self, scene: Scene, settings: FusionSettings) -> None:
        self._scene = scene
        self._settings = settings
        self._tracker = OnlineTracker(scene, settings)
        self._frames = [Frames.empty(len(scene.rig))]
        self._spool = Spool(Measurements.blank(0, len(scene.skeleton), len(scene.rig)))

    def step(self, views: Views) -> None:
        """Take the next frames."""
        self._frames.append(
            Frames(views.frame.copy(), views.time_s.copy(), views.has_picture.copy())
        )
        rows = self._tracker.step(views)
        blocks, starts = np.unique(rows.frame_index // BLOCK_FRAMES, return_index=True)
        for block, start, stop in zip(blocks, starts, [*starts[1:], len(rows)], strict=False):
            self._spool.add(int(block), rows[start:stop])

    def finish(self) -> Iterator[Poses]:
        """All poses in order, a block of frames at a time, on the scene's skeleton."""
        if not self._tracker.born:
            return
        scene, settings = self._scene, self._settings
        frames = Frames.concatenate(self._frames)
        starts = range(0, len(frames), BLOCK_FRAMES)
        read = lru_cache(maxsize=3)(self._spool.get)
        tracklets = summarise(map(read, range(len(starts))), self._tracker.born, frames, scene)
        people = identify(tracklets, frames, scene, settings)
        margin_s = STAY_FACTOR * settings.max_gap_s + _SMOOTHER_REACH * settings.smoothing_s
        for start in starts:
            frame_indices = range(start, min(start + BLOCK_FRAMES, len(frames)))
            span_s = (
                frames.time_s[frame_indices[0]] - margin_s,
                frames.time_s[frame_indices[-1]] + margin_s,
            )
            low, high = (
                np.searchsorted(frames.time_s, span_s[0]),
                np.searchsorted(frames.time_s, span_s[1], "right"),
            )
            blocks = map(read, range(low // BLOCK_FRAMES, (high - 1) // BLOCK_FRAMES + 1))
            rows = Measurements.concatenate(
                [b[slice(*np.searchsorted(b.frame_index, (low, high)))] for b in blocks]
            )
            if len(poses := finish_poses(rows, frame_indices, people, frames, scene, settings)):
                yield poses
