"""What one frame of a video shows."""

from collections.abc import Sequence
from dataclasses import dataclass

from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Bools, Pixels
from scrubtrack_operators.model.detections import Detections


@dataclass(frozen=True, eq=False)
class ReplayFrame:
    """One frame of a result.

    Attributes:
        has_picture: (C,) whether each camera had one when the result was made.
        pictures: for each camera its upright BGR pixels, or None where there are none to show.
        people: on `BODY`.
        one_suffices: whether one picture is enough, as it is with depth.
    """

    time_s: float
    has_picture: Bools
    pictures: Sequence[Pixels | None]
    detections: Detections
    people: Tracks
    one_suffices: bool = False

    @property
    def is_watched(self) -> bool:
        return self.one_suffices or int(self.has_picture.sum()) > 1
