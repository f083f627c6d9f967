"""Video files, through PyAV. Times count from a file's first picture."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

import av
from av.container import InputContainer

from scrubtrack_operators.model.arrays import Pixels
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.file import File

VIDEO_SUFFIXES = frozenset(
    {".avi", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".mts", ".ts", ".webm", ".wmv"}
)
# A file's content picks the demuxer, and some, such as playlists, would open other addresses.
_PLAIN_CONTAINERS = {"format_whitelist": "asf,avi,matroska,mov,mpeg,mpegts"}


@dataclass(frozen=True)
class Video:
    """What a video's header and first picture say.

    Attributes:
        size: width and height in pixels.
        fps: the usual rate. Pictures are placed by their own stamps, not by this.
    """

    file: File
    size: tuple[int, int]
    fps: float
    duration_s: float

    @classmethod
    def probe(cls, file: File) -> "Video":
        with _opened(file) as (container, stream):
            first = next(_decode(container, stream), None)
            if first is None:
                raise UserError(f"{file} holds no picture that can be decoded. Copy it again.")
            fps = float(stream.average_rate or stream.guessed_rate or 25)
            if stream.duration and stream.time_base:
                duration_s = float(stream.duration * stream.time_base)
            else:
                duration_s = (container.duration or 0) / av.time_base
            return cls(file, (first.width, first.height), fps, duration_s)

    def pictures(
        self, from_s: float = 0, until_s: float | None = None, threads: int = 1
    ) -> Iterator[tuple[float, Pixels]]:
        """The time and the BGR pixels of each picture from `from_s` on, and before `until_s`.

        Damaged pictures are left out. The rest keep their times.
        """
        last_s = -1.0
        for time_s, frame in self._frames(from_s, threads):
            if until_s is not None and time_s >= until_s:
                return
            if time_s > last_s:
                last_s = time_s
                if time_s >= from_s:
                    width, height = self.size
                    bgr = frame.reformat(width, height, "bgr24", threads=threads).to_ndarray()
                    yield time_s, cast(Pixels, bgr)

    def _frames(self, from_s: float, threads: int) -> Iterator[tuple[float, av.VideoFrame]]:
        """Decode from a key frame at or before `from_s`."""
        # Containers without a good index land after the time asked for, so step back until not.
        target_s, back_s = from_s, 1.0
        while True:
            with _opened(self.file) as (container, stream):
                stream.thread_count = threads
                frames = _decode(container, stream)
                frame = next(frames)
                origin, tick_s = cast(int, frame.pts), cast(float, stream.time_base)
                if target_s > 0:
                    container.seek(origin + int(target_s / tick_s), stream=stream)
                    frames = _decode(container, stream)
                    landed = next(frames, None)
                    if landed is None or (cast(int, landed.pts) - origin) * tick_s > from_s:
                        target_s, back_s = from_s - back_s, back_s * 4
                        continue
                    frame = landed
                yield float((cast(int, frame.pts) - origin) * tick_s), frame
                for frame in frames:
                    yield float((cast(int, frame.pts) - origin) * tick_s), frame
                return


@contextmanager
def _opened(file: File) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        with (
            file.open() as data,
            av.open(data, "r", options=_PLAIN_CONTAINERS, metadata_errors="replace") as container,
        ):
            if not container.streams.video:
                raise UserError(f"{file} holds no video.")
            yield container, container.streams.video[0]
    except (av.FFmpegError, PermissionError) as error:
        raise UserError(
            f"{file} can't be read as video ({error.strerror}). Check that it plays and that it "
            "was copied whole."
        ) from None


def _decode(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    for packet in container.demux(stream):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            continue
        yield from (frame for frame in frames if frame.pts is not None and not frame.is_corrupt)
