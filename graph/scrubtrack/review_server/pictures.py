"""A result's pictures at any time, obscured and with the poses drawn on."""

import io
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from threading import Lock

import numpy as np
import pyarrow.parquet as pq

from scrubtrack.results.result import Result
from scrubtrack.store.layout import KEYPOINTS
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.analysis.workflow import Workflow
from scrubtrack_operators.model.arrays import Pixels
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.keypoints.table import KeypointTable
from scrubtrack_operators.visualization.rendering.camera_tile import camera_tiles
from scrubtrack_operators.visualization.rendering.encoding import jpeg, shown_at
from scrubtrack_operators.visualization.rendering.frame import ReplayFrame
from scrubtrack_operators.visualization.rendering.obscuring import Exposure

_BIN_FRAMES = 250


class CameraViews:
    """Raises `UserError` where the result has no pictures, or the archive no longer has them."""

    def __init__(self, result: Result, exposure: Exposure) -> None:
        self._result, self._reader = result, result.pictures()
        self._tiles = camera_tiles(
            result.rig,
            result.floor,
            result.manifest.survey,
            result.detected_skeleton,
            framings=self._reader.framings,
            exposure=exposure,
            labels={},
        )
        # Each camera has one decoder.
        self._locks: Mapping[int, Lock] = defaultdict(Lock)
        self._detections = lru_cache(maxsize=4)(self._read_detections)

    def picture(self, camera: str, time_s: float, size: int, workflow: Workflow) -> bytes:
        """As JPEG. It is the latest frame that was analysed, so that the poses fit it exactly."""
        result, watched = self._result, workflow.watched
        if camera not in result.rig.names:
            raise UserError(f"{result.name} has no camera {camera}.")
        index, coverage = result.rig.names.index(camera), result.coverage
        people, row = Tracks.empty(), shown_at(coverage, time_s)
        if (analysed := shown_at(watched, time_s)) is not None:
            row = int(np.searchsorted(coverage.frame, watched.frame[analysed]))
            people = workflow.tracks[workflow.tracks.frame_index == analysed]
        pictures: list[Pixels | None] = [None] * len(result.rig)
        found = Detections.empty(len(result.detected_skeleton))
        has_picture = np.zeros(len(result.rig), bool)
        if row is not None:
            with self._locks[index]:
                read = self._reader.read(index, int(result.camera_frame[row, index]))
                pictures[index] = read[0].bgr if read else None
            found = self._detections(int(coverage.frame[row]) // _BIN_FRAMES)
            found = found[found.frame == coverage.frame[row]]
            time_s, has_picture = coverage.time_s[row], coverage.has_picture[row]
        tile = self._tiles[index]
        shape = np.array(tile.framing.size) * size / max(tile.framing.size)
        frame = ReplayFrame(time_s, has_picture, pictures, found, people)
        return jpeg(tile.draw(frame, tuple(shape.round().astype(int).tolist())))

    def _read_detections(self, bin_index: int) -> Detections:
        """Through a filter, which skips most of a long recording's file."""
        first, file = bin_index * _BIN_FRAMES, io.BytesIO()
        within = [("frame", ">=", first), ("frame", "<", first + _BIN_FRAMES)]
        pq.write_table(self._result.table(KEYPOINTS, filters=within), file)
        table = KeypointTable(file, KEYPOINTS)
        batches = table.detections(self._result.rig.names)
        return Detections.concatenate([Detections.empty(len(table.skeleton)), *batches])
