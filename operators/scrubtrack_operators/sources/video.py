"""Video files, through PyAV."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from typing import Self, cast

import av
import numpy as np
from av.container import InputContainer

from scrubtrack_operators.model.arrays import Pixels
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.clip import Size, require_same_shape, require_within_limit, turned
from scrubtrack_operators.sources.file import File

VIDEO_SUFFIXES = frozenset(
    ".asf .avi .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ts .webm .wmv".split()  # noqa: SIM905
)
# A file's content picks the demuxer, and some, such as playlists, would open other addresses.
_PLAIN_CONTAINERS = {"format_whitelist": "asf,avi,matroska,mov,mpeg,mpegts"}
# These stamp pictures in the order of decoding, and FFmpeg's guess at the order of showing fails.
_STAMPED_AS_DECODED = ("asf", "avi")
# These carry a free-running clock, whose zero means nothing.
_FREE_RUNNING = ("mpeg", "mpegts")
# Each read is a request to an object store.
_READ_BYTES = 2**18
# Stamps that step back by less are a recorder's jitter, and by more a clock that was reset.
_JITTER_S = 1.0


class UnreadableVideoError(UserError):
    """A file from which no picture can be had."""


@dataclass(frozen=True)
class Video:
    """A `Clip` in a video file, as its header and its first picture describe it.

    Attributes:
        intact_s: how much of `duration_s` is still there, as far as the header shows.
        first_stamp_s: the time of the first picture by the file's own clock.
        counts_from_zero: whether that clock's zero is the start of the recording.
    """

    file: File
    size: Size
    turns: int
    fps: float
    duration_s: float
    intact_s: float
    first_stamp_s: float
    counts_from_zero: bool

    @classmethod
    def probe(cls, file: File) -> Self:
        with _Decoder.open(file) as decoder:
            first_stamp, frame = decoder.first()
            turns = round(frame.rotation / 90) % 4
            first_stamp_s = decoder.seconds(first_stamp)
            duration_s = decoder.duration_s(first_stamp_s)
            return cls(
                file=file,
                size=turned((frame.width, frame.height), turns),
                turns=turns,
                fps=decoder.fps,
                duration_s=duration_s,
                intact_s=duration_s * decoder.intact_share(),
                first_stamp_s=first_stamp_s,
                counts_from_zero=decoder.format not in _FREE_RUNNING,
            )

    @property
    def gaps_s(self) -> list[tuple[float, float]]:
        return [(self.intact_s, self.duration_s)] if self.intact_s < self.duration_s else []

    def pictures(
        self, from_s: float = 0, until_s: float | None = None, threads: int = 1
    ) -> Iterator[tuple[float, Pixels]]:
        last_s = -_JITTER_S / 2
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
                    yield time_s, self._upright(frame, time_s, threads)

    def _upright(self, frame: av.VideoFrame, time_s: float, threads: int) -> Pixels:
        size = turned(self.size, self.turns)
        require_same_shape((frame.width, frame.height), size, f"{self.file} at {time_s:.1f} s")
        bgr = frame.reformat(*size, "bgr24", threads=threads).to_ndarray()
        return cast(Pixels, np.rot90(bgr, self.turns).copy() if self.turns else bgr)

    def _frames(self, from_s: float, threads: int) -> Iterator[tuple[float, av.VideoFrame]]:
        """Decode from a key frame at or before `from_s`."""
        # Containers without a good index land after the time asked for, so step back until not.
        target_s, back_s = from_s, 1.0
        while True:
            with _Decoder.open(self.file, threads) as decoder:
                frames = decoder.frames()
                origin, _ = landed = decoder.first(frames)
                if target_s > 0:
                    frames = decoder.frames_near(origin + int(target_s / decoder.seconds(1)))
                    sought = next(frames, None)
                    if sought is None or decoder.seconds(sought[0] - origin) > from_s:
                        target_s, back_s = from_s - back_s, back_s * 4
                        continue
                    landed = sought
                for stamp, frame in chain([landed], frames):
                    yield decoder.seconds(stamp - origin), frame
                return


_Stamped = tuple[int, av.VideoFrame]


class _Decoder:
    """An open file. Stamps are whole ticks of its clock, so they are the same on every reading."""

    def __init__(self, file: File, file_bytes: int, container: InputContainer) -> None:
        streams = [
            stream
            for stream in container.streams.video
            if stream.codec_context and not stream.disposition & stream.disposition.attached_pic
        ]
        if not streams:
            raise UnreadableVideoError(f"{file} holds no video in a known codec.")
        self._file, self._file_bytes = file, file_bytes
        self._container, self._stream = container, streams[0]
        self.format = container.format.name.partition(",")[0]
        self.fps = float(self._stream.average_rate or self._stream.guessed_rate or 25)
        require_within_limit((self._stream.width, self._stream.height), file)

    @classmethod
    @contextmanager
    def open(cls, file: File, threads: int = 1) -> Iterator[Self]:
        try:
            with file.open() as data:
                file_bytes = data.seek(0, os.SEEK_END)
                data.seek(0)
                with av.open(
                    data,
                    "r",
                    options=_PLAIN_CONTAINERS,
                    metadata_errors="replace",
                    buffer_size=_READ_BYTES,
                ) as container:
                    decoder = cls(file, file_bytes, container)
                    decoder._stream.thread_count = threads
                    yield decoder
        except av.FFmpegError as error:
            raise UnreadableVideoError(
                f"{file} can't be read as video ({error.strerror}). Check that it plays and that "
                "it was copied whole."
            ) from None
        except PermissionError:
            raise UserError(f"{file} can't be read. Give this user permission to.") from None

    def seconds(self, ticks: int) -> float:
        return float(ticks * (self._stream.time_base or 0))

    def duration_s(self, first_stamp_s: float) -> float:
        if self.format == "avi" and self._stream.frames:  # its duration shrinks with the file
            return self.seconds(self._stream.frames)
        if self.format == "matroska" and self._container.duration and not self._stream.duration:
            return self._container.duration / av.time_base - first_stamp_s
        if self.format != "matroska" and self._stream.duration:
            return self.seconds(self._stream.duration)
        # A recorder that lost power never came back to write the length into the header.
        last = max((packet.pts or 0 for packet in self._packets()), default=0)
        return max(self.seconds(last) - first_stamp_s, 0) + 1 / self.fps

    def intact_share(self) -> float:
        """The share of the pictures in the header's index that lie within the file."""
        index = self._stream.index_entries
        if self.format != "mov" or not len(index):
            return 1.0
        held = bisect_right(index, self._file_bytes, key=lambda entry: entry.pos + entry.size)
        return held / len(index)

    def first(self, frames: Iterator[_Stamped] | None = None) -> _Stamped:
        for stamped in frames or self.frames():
            return stamped
        raise UnreadableVideoError(
            f"{self._file} holds no picture that can be decoded. Copy it again."
        )

    def frames_near(self, stamp: int) -> Iterator[_Stamped]:
        """The frames from the key frame on which a seek lands; none if it fails."""
        try:
            self._container.seek(stamp, stream=self._stream)
        except av.FFmpegError:
            return
        yield from self.frames(sound=False)

    def frames(self, *, sound: bool = True) -> Iterator[_Stamped]:
        """In the order of showing. After damage they are smears, until a key frame."""
        stamp, step = None, round(1 / self.fps / self.seconds(1))
        for frame in self._decoded():
            sound = (sound or frame.key_frame) and not frame.is_corrupt
            own_stamp = frame.dts if self.format in _STAMPED_AS_DECODED else frame.pts
            # MPEG program streams stamp only some pictures, and the last few have no packet.
            if own_stamp is not None:
                stamp = own_stamp
            else:
                stamp = frame.pts if stamp is None else stamp + step
            if sound and stamp is not None:
                yield stamp, frame

    def _decoded(self) -> Iterator[av.VideoFrame]:
        """Where a packet fails, go on from the next key frame."""
        codec, failed = self._stream.codec_context, False
        for packet in chain(self._packets(), [None]):
            if failed and not (packet and packet.is_keyframe):
                continue
            try:
                frames, failed = codec.decode(packet), False
            except av.FFmpegError:
                codec.flush_buffers()
                frames, failed = [], True
            yield from frames

    def _packets(self) -> Iterator[av.Packet]:
        with suppress(av.InvalidDataError, av.EOFError):  # where a file was cut short
            yield from (packet for packet in self._container.demux(self._stream) if packet.size)
