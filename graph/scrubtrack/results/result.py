"""A recording's result, as every command that works from results reads it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from scrubtrack.archive.feeds import camera_work
from scrubtrack.archive.inputs import VideoInput, read_input
from scrubtrack.archive.settings import Settings
from scrubtrack.archive.tree import Calibration, contents_of
from scrubtrack.results.camera_results import CameraResults
from scrubtrack.results.pictures import PictureReader
from scrubtrack.store.fingerprint import fingerprint
from scrubtrack.store.folder import ResultFolder
from scrubtrack.store.layout import CALIBRATION, FRAMES, KEYPOINTS, MANIFEST, POSES, VISITS
from scrubtrack.store.manifest import Manifest
from scrubtrack.store.out import Store
from scrubtrack.store.paths import StoragePath
from scrubtrack.store.receipts import Derived
from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.analysis.quality import Quality
from scrubtrack_operators.analysis.tracks import BODY, Tracks, read_tracks
from scrubtrack_operators.fusion.methods import METHODS
from scrubtrack_operators.model.arrays import Ints
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.pose_reading import read_poses, stored_skeleton
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.model.timeline import NO_PICTURE, WHOLE
from scrubtrack_operators.sources.calibration.native import read_calibration
from scrubtrack_operators.sources.camera_names import CameraNames
from scrubtrack_operators.sources.keypoints.table import KeypointTable
from scrubtrack_operators.sources.times import WallClock


@dataclass(frozen=True)
class Result:
    """The files in one recording's folder, each read when it is first needed."""

    folder: ResultFolder

    @classmethod
    def open(cls, folder: ResultFolder, *, allow_2d: bool = False) -> "Result":
        """Raises `UserError` unless the result is whole, and is what the latest run asked for."""
        result = cls(folder)
        if not folder.is_intact(result.manifest):
            raise result._unfinished()
        folder.require_own(result.manifest)
        if result.manifest.is_2d:
            if allow_2d:  # no calibration bears on it, so it stands though a 3D run has failed
                return result
            raise UserError(f"{result.name} has only 2D keypoints. Run it without --only-2d.")
        if (state := folder.run_state()) and not state.asked_for(result.manifest):
            why = f"failed: {state.reason}" if state.reason else "is not finished."
            raise UserError(
                f"The result of {result.name} is out of date, and its latest run {why} Run it "
                "again, or accept the earlier result with `scrubtrack run --keep`."
            )
        return result

    @cached_property
    def manifest(self) -> Manifest:
        if manifest := self.folder.manifest():
            return manifest
        raise self._unfinished()

    @property
    def name(self) -> str:
        return self.manifest.recording

    @property
    def location(self) -> StoragePath:
        return self.folder.location

    @property
    def identity(self) -> str:
        """Changes whenever the result does."""
        return fingerprint(self.manifest.files, self.manifest.floor)

    @property
    def started_at(self) -> datetime | None:
        return self.manifest.started_at

    @cached_property
    def clock(self) -> WallClock:
        """Turns the times that users type into `time_s`."""
        manifest, start_s = self.manifest, self.manifest.window.start_s or 0
        timezone = manifest.settings.get("input", {}).get("timezone")
        span_s = start_s, start_s + manifest.summary.duration_s
        return WallClock(manifest.started_at, timezone, span_s, manifest.clocks_changed)

    @property
    def quality(self) -> Quality:
        return self.manifest.quality

    @property
    def store(self) -> Store:
        """The OUT that it lies in."""
        return Store(self.location.parents[self.name.count("/")])

    @property
    def caveats(self) -> list[str]:
        """What makes its totals unfit to set beside those of other recordings."""
        window, caveats = self.manifest.window, list(self.quality.reasons)
        if window != WHOLE:
            end = "its end" if window.end_s is None else f"{window.end_s:g} s"
            caveats.append(f"Only the part from {window.start_s or 0:g} s to {end} was run.")
        return caveats

    @cached_property
    def source(self) -> StoragePath:
        """The recording's folder in the archive, where the latest run found it."""
        return self.locate((self.folder.run_state() or self.manifest).source)

    @cached_property
    def floor(self) -> Floor:
        return self.manifest.floor.plane()

    @cached_property
    def rig(self) -> Rig:
        """Of a 2D result, only the names and the sizes mean anything."""
        if sizes := (manifest := self.folder.manifest()) and manifest.picture_sizes:
            return Rig(tuple(Camera.uncalibrated(name, size) for name, size in sizes.items()))
        with self._open(CALIBRATION) as file:
            return read_calibration(file, str(self.location / CALIBRATION))

    @cached_property
    def skeleton(self) -> Skeleton:
        """The joints of the poses."""
        with self._open(POSES) as file:
            return stored_skeleton(file)

    @cached_property
    def detected_skeleton(self) -> Skeleton:
        """The joints of the detections."""
        with self._keypoints() as table:
            return table.skeleton

    @cached_property
    def coverage(self) -> Coverage:
        with self._open(FRAMES) as file:
            used = self.manifest.settings
            method = METHODS.get(used.get("method", "default"))
            depth = method is not None and method.fuses_depth
            lifts = method is not None and method.lifts(used.get(method.table, {}))
            return Coverage.read(file, len(self.rig), depth, lifts)

    @cached_property
    def camera_frame(self) -> Ints:
        """(F, C) each camera's own number for its picture of each frame, or `NO_PICTURE`."""
        numbers = self.table(FRAMES, columns=["camera_frame"])[0].fill_null(NO_PICTURE)
        return np.asarray(numbers).reshape(-1, len(self.rig))

    @cached_property
    def visits(self) -> pa.Table | None:
        """Each stay in the room, and how sure its person is. Release 0.1.0 did not write it."""
        return self.table(VISITS) if VISITS in self.manifest.files else None

    def table(self, file_name: str, **selection: Any) -> pa.Table:
        """One of the Parquet files, with the `columns` and `filters` of `pq.read_table`."""
        with self._open(file_name) as file:
            return pq.read_table(file, **selection)

    def poses(
        self, frames: Ints | None = None, skeleton: Skeleton | None = None
    ) -> Iterator[Poses]:
        """Along the calibration's axes, in batches."""
        with self._open(POSES) as file:
            yield from read_poses(file, skeleton or self.skeleton, frames)

    def tracks(self, frames: Coverage, skeleton: Skeleton = BODY) -> Iterator[Tracks]:
        """In the floor frame, in batches."""
        if not self.manifest.is_2d:
            with self._open(POSES) as file:
                yield from read_tracks(file, frames, self.floor, skeleton)

    def detections(self, frames: Ints) -> Iterator[Detections]:
        with self._keypoints() as table:
            for batch in table.detections(self.rig.names):
                yield batch[np.isin(batch.frame, frames)]

    def pictures(self) -> PictureReader:
        """Raises `UserError` unless the archive still holds the files that the result is of."""
        manifest, folder = self.manifest, self.source
        if manifest.models is None:
            raise UserError(f"{self.name} was made from keypoints, so it has no pictures.")
        settings = Settings(
            **{key: manifest.settings.get(key, {}) for key in ("input", "perception")}
        )
        calibration = Calibration(self.location / CALIBRATION, self.rig)
        contents = contents_of(folder, CameraNames.of(self.rig.names, settings.input))
        source = read_input(contents, calibration, settings.input) if contents else None
        if not isinstance(source, VideoInput) or source.digests != manifest.inputs:
            raise UserError(
                f"The videos in {folder} have changed or gone. Restore them, or run it again."
            )
        work = camera_work(source, settings.perception, manifest.models, manifest.window)
        # The run's own keys, where they are known: another release may work out others.
        state = self.folder.run_state()
        if state and (state.fingerprint, len(state.cameras)) == (manifest.fingerprint, len(work)):
            work = dict(zip(work, state.cameras, strict=True))
        parts = {name: self.folder.parts(own.key) for name, own in work.items()}
        try:
            return PictureReader(CameraResults.read(source, parts, self.rig.names))
        except FileNotFoundError as error:
            raise UserError(f"{error}, so its pictures cannot be placed. Run it again.") from None

    def locate(self, address: str) -> StoragePath:
        """A stored address. Where it was copied or moved along with OUT, it is the copy's."""
        stored = StoragePath.parse(address)
        if not stored.is_local:  # it names no server, so OUT's is assumed
            return StoragePath(stored.path, self.location.s3_options or "")
        state = self.folder.run_state()
        before = StoragePath.parse(state.location) if state and state.location else self.location
        if before == self.location or not (before.is_local and self.location.is_local):
            return stored
        beside = StoragePath.parse(self.location.path / os.path.relpath(stored.path, before.path))
        return beside if os.access(beside.path, os.F_OK) else stored

    @contextmanager
    def deriving(self) -> Iterator[Derived]:
        """Make files from this result. They are withdrawn if a run replaces it meanwhile."""
        try:
            yield self.folder.derived
        finally:
            if self.folder.manifest() != self.manifest or not self.folder.is_intact(self.manifest):
                self.folder.derived.withdraw_all()
                raise UserError(
                    f"A run replaced the result in {self.location} meanwhile. Try again."
                )

    def _open(self, file_name: str) -> BinaryIO:
        try:
            return (self.location / file_name).open()
        except FileNotFoundError:
            raise UserError(f"{self.location} has no {file_name}. Run it again.") from None

    @contextmanager
    def _keypoints(self) -> Iterator[KeypointTable]:
        with self._open(KEYPOINTS) as file:
            yield KeypointTable(file, str(self.location / KEYPOINTS))

    def _unfinished(self) -> UserError:
        return UserError(
            f"The files in {self.location} are not those of its {MANIFEST}. Let `scrubtrack run` "
            "finish, or run it again."
        )
