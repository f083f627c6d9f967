"""Play a result back frame by frame, with the very pictures that it was made from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scrubtrack.results.pictures import PictureReader
from scrubtrack.results.result import Result
from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.analysis.identities import Identities
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Pixels
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.spool import Spool
from scrubtrack_operators.visualization.rendering.frame import ReplayFrame

_BIN_FRAMES = 500


@dataclass(frozen=True)
class Replay:
    """The `frames` of a result. Its rows wait on disk, so any length fits in memory."""

    result: Result
    frames: Coverage
    identities: Identities | None
    pictures: PictureReader | None

    def __iter__(self) -> Iterator[ReplayFrame]:
        frames = self.frames
        rows = np.searchsorted(self.result.coverage.frame, frames.frame)
        camera_frame = self.result.camera_frame[rows]
        detections, tracks = self._spool_detections(), self._spool_tracks()
        for first in range(0, len(frames), _BIN_FRAMES):
            found, people = detections.get(first), tracks.get(first)
            for index in range(first, min(first + _BIN_FRAMES, len(frames))):
                now = people[people.frame_index == index]
                yield ReplayFrame(
                    frames.time_s[index],
                    frames.has_picture[index],
                    [self._pixels(*each) for each in enumerate(camera_frame[index].tolist())],
                    found[found.frame == frames.frame[index]],
                    self.identities.apply(now) if self.identities else now,
                    bool(frames.suffices[index].any()),
                )

    def _pixels(self, camera: int, camera_frame: int) -> Pixels | None:
        found = self.pictures.read(camera, camera_frame) if self.pictures else None
        return found[0].bgr if found else None

    def _spool_detections(self) -> Spool[Detections]:
        spool = Spool(Detections.empty(len(self.result.detected_skeleton)))
        for batch in self.result.detections(self.frames.frame):
            first = np.searchsorted(self.frames.frame, batch.frame) // _BIN_FRAMES * _BIN_FRAMES
            for key in np.unique(first).tolist():
                spool.add(key, batch[first == key])
        return spool

    def _spool_tracks(self) -> Spool[Tracks]:
        spool = Spool(Tracks.empty())
        for batch in self.result.tracks(self.frames):
            first = batch.frame_index // _BIN_FRAMES * _BIN_FRAMES
            for key in np.unique(first).tolist():
                spool.add(key, batch[first == key])
        return spool
