"""One camera's keypoints in another tool's files: one for the video, or one for each picture."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from scrubtrack_operators.model.arrays import Ints
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_FRAMES
from scrubtrack_operators.sources.file import File, Folder
from scrubtrack_operators.sources.keypoints.formats.people import People
from scrubtrack_operators.sources.keypoints.formats.table import OPENPOSE, KeypointFormat, format_of
from scrubtrack_operators.sources.names import counter

_BATCH_FILES = 512
# Object stores answer slowly but many requests at once.
_READERS = 16
_SAMPLED_FILES, _SAMPLED_AT_ONCE, _ENOUGH_PEOPLE = 256, 16, 64
_IF_DAMAGED = "If it is damaged, delete it, and it will count as a missing picture."


class KeypointFiles(Protocol):
    """It holds no keypoints itself, so it is cheap to send to a worker."""

    @property
    def format(self) -> KeypointFormat: ...

    @property
    def frame(self) -> Ints:
        """(P,) the numbers of the pictures that were looked at, increasing."""

    def people(self, frames: Ints) -> Iterator[People]:
        """Batches of those at `frames`. In one batch, all have as many points."""


@dataclass(frozen=True, eq=False)
class WholeFile:
    file: File
    format: KeypointFormat
    frame: Ints

    @classmethod
    def probe(cls, file: File) -> tuple[Self, People]:
        """The file, and its people."""
        if (format_ := format_of(file)) is None:
            raise UserError(f"{file} holds no keypoints in a known format.")
        people = format_.read(file)
        frame = np.unique(people.frame if people.pictures is None else people.pictures)
        if not len(frame):
            raise UserError(f"{file} holds no picture's keypoints. Take it out.")
        _require_countable(frame, file)
        if people.pictures is None:  # a picture with nobody in it then has no entry
            frame = np.arange(frame[0], frame[-1] + 1, stride(frame))
        return cls(file, format_, frame), people

    def people(self, frames: Ints) -> Iterator[People]:
        yield self.format.read(self.file).at(frames)


@dataclass(frozen=True, eq=False)
class FileSequence:
    """Files that are numbered by their frames."""

    folder: Folder
    names: tuple[str, ...]
    format: KeypointFormat
    frame: Ints

    @classmethod
    def probe(cls, folder: Folder, names: Sequence[str]) -> tuple[Self, People]:
        """The files with these `names`, in natural order, and the people in a few of them."""
        if (frame := counter(names)) is None:
            raise UserError(
                f"The names of the JSON files in {folder} must differ in one number, that of the "
                "frame. If they are of several videos, give each a recording of its own."
            )
        _require_countable(frame, folder)
        files = cls(folder, tuple(names), format_of(folder / names[0]) or OPENPOSE, frame)
        tried = np.random.default_rng(0).permutation(frame)[:_SAMPLED_FILES]
        sample = list[People]()
        for start in range(0, len(tried), _SAMPLED_AT_ONCE):
            sample += files.people(tried[start : start + _SAMPLED_AT_ONCE])
            if sum(map(len, sample)) >= _ENOUGH_PEOPLE:
                break
        return files, files._joined(sample)

    def people(self, frames: Ints) -> Iterator[People]:
        rows = np.flatnonzero(np.isin(self.frame, frames))
        with ThreadPoolExecutor(_READERS) as pool:
            for start in range(0, len(rows), _BATCH_FILES):
                yield self._joined(list(pool.map(self._read, rows[start : start + _BATCH_FILES])))

    def _read(self, row: int) -> People:
        people = self.format.read(self.folder / self.names[row], _IF_DAMAGED)
        return replace(people, frame=np.full(len(people), self.frame[row]))

    def _joined(self, parts: Sequence[People]) -> People:
        if not (parts := [part for part in parts if len(part)]):
            return People.of([])
        if len(counts := sorted({part.points.shape[1] for part in parts})) > 1:
            raise UserError(
                f"{self.folder} has people of {counts[0]} points and of {counts[1]}. Keep one "
                "model's files in each folder."
            )
        frame, track, points = zip(*((p.frame, p.track, p.points) for p in parts), strict=True)
        return People(
            np.concatenate(frame), np.concatenate(track), np.concatenate(points), parts[0].names
        )


def stride(frame: Ints) -> int:
    """Numbers that all step by five are every fifth picture, not four that are lost."""
    return int(np.gcd.reduce(np.diff(frame))) or 1


def _require_countable(frame: Ints, where: object) -> None:
    if frame[0] < 0 or frame[-1] - frame[0] >= MAX_FRAMES:
        raise UserError(f"The numbers in {where} span more than {MAX_FRAMES:,} frames.")
