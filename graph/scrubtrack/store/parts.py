"""The camera stage's results: raw keypoints in immutable parts, each of which is a checkpoint."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from scrubtrack.store.layout import FORMAT_VERSION, require_known_version
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.arrays import OMITTED
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.model.timeline import Clock

_NAME = re.compile(r"(\d{9})-(\d{9})(-last)?\.npz")


@dataclass(frozen=True)
class CameraCheckpoint:
    """A part, but for its detections.

    Attributes:
        tracker: the state after the last of these pictures.
        cpu_s: what these pictures cost.
    """

    clock: Clock
    skeleton: Skeleton
    tracker: bytes
    cpu_s: float


@dataclass(frozen=True)
class Part:
    """Pictures `start` to `stop` of a clip, and whether they end it."""

    file: StoragePath
    start: int
    stop: int
    last: bool

    def checkpoint(self) -> CameraCheckpoint:
        with self._arrays() as arrays:
            frame = arrays["picture_frame"]
            searched = arrays.get("picture_searched", np.ones(len(frame), bool))
            has_depth = arrays.get("picture_has_depth", OMITTED)
            return CameraCheckpoint(
                Clock(frame, arrays["picture_time_s"], searched, has_depth),
                Skeleton(tuple(arrays["joints"].tolist())),
                arrays["tracker"].tobytes(),
                float(arrays["cpu_s"]),
            )

    def detections(self) -> Detections:
        with self._arrays() as arrays:
            return Detections(*(arrays.get(field.name, OMITTED) for field in fields(Detections)))

    @contextmanager
    def _arrays(self) -> Iterator[Any]:
        try:
            with self.file.open() as data, np.lib.npyio.NpzFile(data) as arrays:
                require_known_version(int(arrays["format_version"]), self.file)
                yield arrays
        except zipfile.BadZipFile:
            self.file.delete()
            raise UserError(f"{self.file} was damaged. Run again to remake it.") from None


@dataclass(frozen=True)
class Parts:
    """The parts of one clip under one choice of models and settings."""

    folder: StoragePath

    def chain(self) -> list[Part]:
        """The longest run of parts from the first picture on. Two jobs may have left several."""
        names = filter(None, map(_NAME.fullmatch, self.folder.listing().files))
        parts = [Part(self.folder / m[0], int(m[1]), int(m[2]), bool(m[3])) for m in names]
        reaching: dict[int, list[Part]] = {0: []}
        for part in sorted(parts, key=lambda part: (part.start, part.stop)):
            if part.start in reaching:
                chain = [*reaching[part.start], part]
                if part.last:
                    return chain
                reaching.setdefault(part.stop, chain)
        return reaching[max(reaching)]

    def add(
        self, start: int, checkpoint: CameraCheckpoint, detections: Detections, last: bool
    ) -> None:
        arrays = {field.name: getattr(detections, field.name) for field in fields(Detections)}
        data = io.BytesIO()
        np.savez(
            data,
            format_version=FORMAT_VERSION,
            picture_frame=checkpoint.clock.frame,
            picture_time_s=checkpoint.clock.time_s,
            picture_searched=checkpoint.clock.has_picture,
            picture_has_depth=checkpoint.clock.has_depth,
            joints=checkpoint.skeleton.joints,
            tracker=np.frombuffer(checkpoint.tracker, np.uint8),
            cpu_s=checkpoint.cpu_s,
            **arrays,
        )
        name = f"{start:09}-{start + len(checkpoint.clock):09}{'-last' if last else ''}.npz"
        (self.folder / name).write(data.getvalue())
