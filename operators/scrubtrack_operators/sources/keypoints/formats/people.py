"""What a format's reader makes of a file."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.file import File


@dataclass(frozen=True, eq=False)
class People:
    """A row for each person in each picture, with the tool's own points.

    Attributes:
        frame, track: (N,).
        points: (N, P, 3) x and y in pixels, and a score.
        names: of the points, if the file says.
        pictures: the frames that were looked at, if the file lists those with nobody too.
    """

    frame: Ints
    track: Ints
    points: Floats
    names: tuple[str, ...] | None = None
    pictures: Ints | None = None

    @classmethod
    def of(cls, rows: Sequence[tuple[int, int | None, Any]]) -> Self:
        """From the frame, the track if any, and the points, flat or in threes, of each person."""
        frame = np.array([row[0] for row in rows], np.int64)
        track = np.array([NO_TRACK if row[1] is None else row[1] for row in rows], np.int64)
        points = np.array([row[2] for row in rows], np.float32)
        return cls(frame, track, points.reshape(len(rows), -1 if rows else 0, 3))

    def __len__(self) -> int:
        return len(self.frame)

    def at(self, frames: Ints) -> Self:
        rows = np.isin(self.frame, frames)
        return replace(
            self, frame=self.frame[rows], track=self.track[rows], points=self.points[rows]
        )


def read_json(file: File) -> Any:
    with file.open() as data:
        return json.loads(data.read())


@contextmanager
def needing_extra(file: File) -> Iterator[None]:
    """Around the import of a library that only some users install."""
    try:
        yield
    except ImportError as error:
        raise UserError(
            f"Reading {file} takes {error.name}. Run: pip install 'scrubtrack[formats]'"
        ) from None
