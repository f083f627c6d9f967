"""Pictures that go through the networks in one piece: a video file, or a folder of images."""

from collections.abc import Iterator
from typing import Protocol

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_PICTURE_SIDE_PX
from scrubtrack_operators.model.pictures import Picture

Size = tuple[int, int]


class Clip(Protocol):
    """Its times count from its first picture, and depend on nothing but the clip itself."""

    @property
    def size(self) -> Size:
        """The width and height of its upright pictures, in pixels."""

    @property
    def turns(self) -> int:
        """The quarter turns anticlockwise, 0 to 3, that set its stored pictures upright."""

    @property
    def fps(self) -> float:
        """The usual rate. Pictures are placed by their own times, not by this."""

    @property
    def duration_s(self) -> float:
        """How long it was when it was recorded."""

    @property
    def gaps_s(self) -> list[tuple[float, float]]:
        """The start and end of each stretch that is known, undecoded, to have no pictures."""

    def pictures(
        self, from_s: float = 0, until_s: float | None = None, threads: int = 1
    ) -> Iterator[tuple[float, Picture]]:
        """Each picture from `from_s` on and before `until_s`, with its time.

        Damaged pictures are left out, and the rest keep their times. Whatever `from_s` is, the
        pictures are those that a reading from the start would give.
        """


def turned(size: Size, turns: int) -> Size:
    return (size[1], size[0]) if turns % 2 else size


def require_within_limit(size: Size, name: object) -> None:
    if max(size) > MAX_PICTURE_SIDE_PX:
        raise UserError(
            f"{name} is {size[0]}×{size[1]}, and the limit is {MAX_PICTURE_SIDE_PX} pixels a side. "
            "Scale it down."
        )


def require_same_shape(size: Size, first: Size, name: object) -> None:
    """A clip's pictures may change in size, but a change of shape is a change of view."""
    if abs(size[0] * first[1] / (size[1] * first[0]) - 1) > 0.01:
        raise UserError(
            f"{name} is {size[0]}×{size[1]}, and the pictures before it are {first[0]}×{first[1]}, "
            "which is another shape. Split the recording there, and calibrate each part."
        )
