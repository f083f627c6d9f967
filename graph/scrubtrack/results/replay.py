"""Play a result back frame by frame, with the very pictures that it was made from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow.parquet as pq

from scrubtrack.archive.feeds import camera_work
from scrubtrack.archive.inputs import VideoInput, read_input
from scrubtrack.archive.inputs.video import CameraClip
from scrubtrack.archive.settings import Settings
from scrubtrack.archive.tree import Archive, Calibration
from scrubtrack.results.camera_results import CameraResults
from scrubtrack.results.result import Result
from scrubtrack.store.layout import CALIBRATION, FRAMES, KEYPOINTS
from scrubtrack_operators.analysis.corrections import Identities
from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Pixels
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.model.spool import Spool
from scrubtrack_operators.model.timeline import NO_PICTURE
from scrubtrack_operators.sources.keypoints.table import KeypointTable
from scrubtrack_operators.sources.video.framing import Framing
from scrubtrack_operators.visualization.rendering.moment import Moment

_BIN_FRAMES = 500


class ResultPictures:
    """A result's pictures, which must be asked for in order of time."""

    def __init__(self, result: Result) -> None:
        """Raises UserError unless the archive still holds the files that `result` is of."""
        manifest, folder = result.manifest, result.source
        if manifest.models is None:
            raise UserError(f"{result.name} was made from keypoints, so it has no pictures.")
        settings = Settings(
            **{key: manifest.settings.get(key, {}) for key in ("input", "perception")}
        )
        calibration = Calibration(result.location / CALIBRATION, result.rig)
        contents = [each for each in Archive(folder).recordings() if each.folder == folder]
        source = read_input(contents[0], calibration, settings.input) if contents else None
        if not isinstance(source, VideoInput) or source.digests != manifest.inputs:
            raise UserError(f"{folder} has changed since its result was made. Run it again.")
        work = camera_work(source, settings.perception, manifest.models, manifest.window)
        # The run's own keys, where they are known: another release may work out others.
        run_state = result.folder.run_state()
        if run_state and (run_state.fingerprint, len(run_state.cameras)) == (
            manifest.fingerprint,
            len(work),
        ):
            work = dict(zip(work, run_state.cameras, strict=True))
        parts = {name: result.folder.parts(own.key) for name, own in work.items()}
        try:
            self._results = CameraResults.read(source, parts, result.rig.names)
        except FileNotFoundError as error:
            raise UserError(f"{error}, so its pictures cannot be placed. Run it again.") from None
        self._playing: dict[int, tuple[CameraClip, Iterator[tuple[float, Picture]]]] = {}
        self.framings: dict[str, Framing] = {own.camera: own.framing for own in source.clips}

    def picture(self, camera: int, camera_frame: int) -> Pixels | None:
        if camera_frame == NO_PICTURE:
            return None
        source, wanted_s = self._results.find(camera, camera_frame)
        playing, pictures = self._playing.get(camera, (None, iter(())))
        if playing is not source:
            pictures = source.clip.pictures(wanted_s)
            self._playing[camera] = source, pictures
        return next((each.bgr for time_s, each in pictures if time_s >= wanted_s), None)


@dataclass(frozen=True)
class Replay:
    """The `frames` of a result. Its rows wait on disk, so any length fits in memory."""

    result: Result
    frames: Coverage
    identities: Identities
    footage: ResultPictures | None

    @property
    def skeleton(self) -> Skeleton:
        """That of the detections."""
        with (self.result.location / KEYPOINTS).open() as file:
            return KeypointTable(file, KEYPOINTS).skeleton

    def __iter__(self) -> Iterator[Moment]:
        frames, cameras = self.frames, len(self.result.rig)
        with (self.result.location / FRAMES).open() as file:
            numbers = pq.ParquetFile(file).read(["camera_frame"])[0].fill_null(NO_PICTURE)
        rows = np.searchsorted(self.result.coverage.frame, frames.frame)
        camera_frame = np.asarray(numbers).reshape(-1, cameras)[rows]
        detections, tracks = self._spool_detections(), self._spool_tracks()
        for first in range(0, len(frames), _BIN_FRAMES):
            found, people = detections.get(first), tracks.get(first)
            for slot in range(first, min(first + _BIN_FRAMES, len(frames))):
                yield Moment(
                    frames.time_s[slot],
                    frames.has_picture[slot],
                    [
                        self.footage.picture(camera, number) if self.footage else None
                        for camera, number in enumerate(camera_frame[slot].tolist())
                    ],
                    found[found.frame == frames.frame[slot]],
                    self.identities.apply(people[people.frame_index == slot]),
                    bool(frames.has_depth[slot].any()),
                )

    def _spool_detections(self) -> Spool[Detections]:
        with (self.result.location / KEYPOINTS).open() as file:
            table = KeypointTable(file, KEYPOINTS)
            spool = Spool(Detections.empty(len(table.skeleton)))
            for batch in table.detections(self.result.rig.names):
                batch = batch[np.isin(batch.frame, self.frames.frame)]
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
