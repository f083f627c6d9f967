"""Video files, through PyAV."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from typing import Self

import av
import numpy as np

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.sources.file import File
from scrubtrack_operators.sources.times import wall_time
from scrubtrack_operators.sources.video.clip import Size, require_same_shape, turned
from scrubtrack_operators.sources.video.containers import stated_start
from scrubtrack_operators.sources.video.decoder import Decoder, UnreadableVideoError
from scrubtrack_operators.sources.video.picture import VideoPicture

# Stamps that step back by less are a recorder's jitter, and by more a clock that was reset.
_JITTER_S = 1.0
# A recording that was cut between two key frames shows its first picture within this many.
_FIRST_PACKETS = 600


def is_video(file: File) -> bool:
    """Whether its content is moving pictures, whatever its name."""
    with suppress(UserError), Decoder.open(file) as decoder:
        return len(list(islice(decoder.frames(_FIRST_PACKETS), 2))) == 2
    return False


@dataclass(frozen=True)
class Video:
    """A `Clip` in a video file, as its header and its first picture describe it.

    Attributes:
        intact_s: how much of `duration_s` is still there, as far as the header shows.
        first_stamp_s: the time of the first picture by the file's own clock.
        counts_from_zero: whether that clock's zero is the start of the recording.
        has_stamps: false for a bare stream, whose pictures are taken to be evenly spaced.
        pixel_aspect: the width of a stored pixel over its height.
        stated_start: when it began by its metadata, which other evidence must bear out.
        stamped_start: when it began by the recorder's stamps, if those show the wall clock.
    """

    file: File
    size: Size
    turns: int
    fps: float
    duration_s: float
    intact_s: float
    first_stamp_s: float
    counts_from_zero: bool
    has_stamps: bool = True
    pixel_aspect: float = 1.0
    stated_start: datetime | None = None
    stamped_start: datetime | None = None

    @classmethod
    def probe(cls, file: File) -> Self:
        # Planning an archive opens thousands of files, and for most one packet is enough.
        with suppress(UnreadableVideoError), Decoder.open(file, header_only=True) as decoder:
            for first in decoder.frames(packets=1):
                return cls._described(file, decoder, *first)
        with Decoder.open(file) as decoder:
            for first in decoder.frames():
                return cls._described(file, decoder, *first)
        raise UnreadableVideoError(f"{file} holds no picture that can be decoded. Copy it again.")

    @classmethod
    def _described(
        cls, file: File, decoder: Decoder, first_stamp: int, first: av.VideoFrame
    ) -> Self:
        turns, stamps = round(first.rotation / 90) % 4, decoder.kind.stamps
        first_stamp_s = decoder.seconds(first_stamp)
        duration_s = decoder.duration_s(first_stamp_s)
        return cls(
            file=file,
            size=turned((first.width, first.height), turns),
            turns=turns,
            fps=decoder.fps,
            duration_s=duration_s,
            intact_s=duration_s * decoder.intact_share(),
            first_stamp_s=first_stamp_s,
            counts_from_zero=stamps == "start",
            has_stamps=stamps != "none",
            pixel_aspect=decoder.pixel_aspect,
            stated_start=stated_start(decoder.tags, duration_s),
            stamped_start=wall_time(first_stamp_s) if stamps == "wall clock" else None,
        )

    @property
    def gaps_s(self) -> list[tuple[float, float]]:
        return [(self.intact_s, self.duration_s)] if self.intact_s < self.duration_s else []

    def pictures(
        self, from_s: float = 0, until_s: float | None = None, threads: int = 1
    ) -> Iterator[tuple[float, Picture]]:
        last_s = -np.inf
        for time_s, frame in self._frames(from_s, threads):
            if time_s < last_s - _JITTER_S:
                raise UserError(
                    f"The stamps in {self.file} jump back by {last_s - time_s:.1f} s at "
                    f"{last_s:.1f} s. Split it there into segments named by their start times."
                )
            if until_s is not None and time_s >= until_s:
                return
            if time_s > last_s:
                last_s = time_s
                if time_s >= from_s:
                    yield time_s, self._upright(frame, time_s)

    def _open(self, threads: int) -> AbstractContextManager[Decoder]:
        return Decoder.open(self.file, threads)

    def _upright(self, frame: av.VideoFrame, time_s: float) -> Picture:
        size = turned(self.size, self.turns)
        require_same_shape((frame.width, frame.height), size, f"{self.file} at {time_s:.1f} s")
        return VideoPicture(frame, size, self.turns)

    def _frames(self, from_s: float, threads: int) -> Iterator[tuple[float, av.VideoFrame]]:
        """Decode from a key frame at or before `from_s`."""
        # Containers without a good index land after the time asked for, so step back until not.
        target_s, back_s = from_s, 1.0
        while True:
            with self._open(threads) as decoder:
                frames = decoder.frames()
                if (landed := next(frames, None)) is None:
                    return
                origin, _ = landed
                if target_s > 0:
                    frames = decoder.frames_near(origin + int(target_s / decoder.seconds(1)))
                    landed = next(frames, None)
                    if landed is None or decoder.seconds(landed[0] - origin) > from_s:
                        target_s, back_s = from_s - back_s, back_s * 4
                        continue
                for stamp, frame in chain([landed], frames):
                    yield decoder.seconds(stamp - origin), frame
                return
