"""An open video file, as stamped frames."""

import os
import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any, Self, TypeAlias

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.file import File
from scrubtrack_operators.sources.settings import ASSUMED_FPS
from scrubtrack_operators.sources.video.clip import require_within_limit
from scrubtrack_operators.sources.video.containers import CONTAINERS
from scrubtrack_operators.sources.video.read_ahead import FIRST_BYTES, ReadAhead

_PLAIN_CONTAINERS = {"format_whitelist": ",".join(CONTAINERS)}
# AVI tells the time by counting chunks, so without its index a lost one would shift the rest.
_AVI_BY_INDEX = {"fflags": "+sortdts"}
# An MP4's header says all that FFmpeg would otherwise decode several pictures to learn.
_HEADER_ALONE = {"format_whitelist": "mov", "probesize": "32", "skip_frame": "all"}
_ROUGH = {"skip_loop_filter": "all", "skip_idct": "all"}
_ABOUT_ZERO_S = 0.2
_DURATION_TAG = re.compile(r"(\d{1,4}):(\d\d):(\d\d(?:\.\d+)?)")

Stamped = tuple[int, av.VideoFrame]
Packet: TypeAlias = "av.Packet[Any]"


class UnreadableVideoError(UserError):
    """A file from which no picture can be had."""


class Decoder:
    """An open file. Stamps are whole ticks of its clock, so they are the same on every reading."""

    def __init__(self, file: File, file_bytes: int, container: InputContainer) -> None:
        streams = [
            stream
            for stream in container.streams.video
            if stream.codec_context and not stream.disposition & stream.disposition.attached_pic
        ]
        if not streams:
            raise UnreadableVideoError(f"{file} holds no video in a known codec.")
        self._file_bytes = file_bytes
        self._container, self._stream = container, streams[0]
        self._format = container.format.name.partition(",")[0]
        self.kind = CONTAINERS[self._format]
        self._is_bare, self._packets_read = self.kind.stamps == "none", 0
        # FFmpeg's average for a bare stream is a default, whatever the stream itself states.
        rate = self._stream.codec_context.framerate if self._is_bare else self._stream.average_rate
        self.fps = float(rate or self._stream.guessed_rate or ASSUMED_FPS)
        self.pixel_aspect = float(self._stream.sample_aspect_ratio or 1)
        self.tags = self._stream.metadata | container.metadata
        require_within_limit((self._stream.width, self._stream.height), file)

    @classmethod
    @contextmanager
    def open(
        cls,
        file: File,
        threads: int = 1,
        *,
        header_only: bool = False,
        hwaccel: HWAccel | None = None,
    ) -> Iterator[Self]:
        """`header_only` is quick, takes MP4 and QuickTime alone, and gives rough pixels."""
        try:
            with file.open() as stored, ReadAhead(stored) as data:
                file_bytes = data.seek(0, os.SEEK_END)
                data.seek(0)
                with av.open(
                    data,
                    "r",
                    options=_HEADER_ALONE if header_only else _PLAIN_CONTAINERS | _AVI_BY_INDEX,
                    metadata_errors="replace",
                    buffer_size=FIRST_BYTES,
                    hwaccel=hwaccel,
                ) as container:
                    decoder = cls(file, file_bytes, container)
                    decoder._stream.thread_count = threads
                    decoder._stream.codec_context.options = dict(_ROUGH if header_only else {})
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
        if self._is_bare:
            deque(self._packets(), 0)
            return self._packets_read / self.fps
        if self._format == "avi" and self._stream.frames:  # its duration shrinks with the file
            return self.seconds(self._stream.frames)
        if self._format != "matroska" and self._stream.duration:
            return self.seconds(self._stream.duration)
        # Matroska's writers count the length from 0 or from the first stamp, and a recorder that
        # lost power never wrote it.
        if (stated_s := self._stated_s()) and first_stamp_s < _ABOUT_ZERO_S:
            return stated_s - first_stamp_s
        with suppress(av.FFmpegError):
            self._container.seek(2**62, stream=self._stream)
        last = max((packet.pts or 0 for packet in self._packets()), default=0)
        return max(self.seconds(last) - first_stamp_s, 0) + 1 / self.fps

    def intact_share(self) -> float:
        """The share of the pictures in the header's index that lie within the file."""
        index = self._stream.index_entries
        if self._format != "mov" or not len(index):
            return 1.0
        held = bisect_right(index, self._file_bytes, key=lambda entry: entry.pos + entry.size)
        return held / len(index)

    def frames_near(self, stamp: int) -> Iterator[Stamped]:
        """The frames from the key frame on which a seek lands; none if it fails."""
        if not self.kind.can_seek:
            yield from self._stamped(self._packets_from_key_frame(stamp), intact=False)
            return
        try:
            self._container.seek(stamp, stream=self._stream)
        except av.FFmpegError:
            return
        yield from self._stamped(self._packets(), intact=False)

    def frames(self, packets: int | None = None) -> Iterator[Stamped]:
        """The frames of the next `packets`, or of all, in the order of showing."""
        return self._stamped(islice(self._packets(), packets), intact=True)

    @property
    def _frame_ticks(self) -> int:
        return round(1 / self.fps / self.seconds(1))

    def _stamped(self, packets: Iterator[Packet], *, intact: bool) -> Iterator[Stamped]:
        """`intact` says if the first can be trusted. After damage none can, until a key frame."""
        stamp, step = None, self._frame_ticks
        for frame in self._decoded(packets):
            intact = (intact or frame.key_frame) and not frame.is_corrupt
            own_stamp = frame.dts if self.kind.in_decoding_order else frame.pts
            # MPEG program streams stamp only some pictures, and the last few have no packet.
            if own_stamp is not None:
                stamp = own_stamp
            else:
                stamp = frame.pts if stamp is None else stamp + step
            if intact and stamp is not None:
                yield stamp, frame

    def _stated_s(self) -> float:
        """The header's length of the pictures, or 0. The file's own includes sound that runs on."""
        if len(self._container.streams) == 1:
            return (self._container.duration or 0) / av.time_base
        tag = _DURATION_TAG.fullmatch(self._stream.metadata.get("DURATION", ""))
        return 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3]) if tag else 0

    def _decoded(self, packets: Iterator[Packet]) -> Iterator[av.VideoFrame]:
        """Where a packet fails, go on from the next key frame."""
        codec, failed = self._stream.codec_context, False
        for packet in chain(packets, [None]):
            if failed and not (packet and packet.is_keyframe):
                continue
            try:
                frames, failed = codec.decode(packet), False
            except av.FFmpegError:
                if codec.is_hwaccel:  # The fault may be the GPU's, and not the file's.
                    raise
                codec.flush_buffers()
                frames, failed = [], True
            yield from frames

    def _packets(self) -> Iterator[Packet]:
        with suppress(av.InvalidDataError, av.EOFError):  # where a file was cut short
            for packet in filter(lambda each: each.size, self._container.demux(self._stream)):
                if self._is_bare:
                    packet.pts = packet.dts = self._packets_read * self._frame_ticks
                self._packets_read += 1
                yield packet

    def _packets_from_key_frame(self, stamp: int) -> Iterator[Packet]:
        """In place of a seek, read on, undecoded, to the last key frame before `stamp`."""
        packets, group = self._packets(), list[Packet]()
        self._stream.codec_context.flush_buffers()
        for packet in packets:
            is_past = (packet.pts or 0) > stamp
            if packet.is_keyframe and not is_past:
                group = [packet]
            elif group:
                group.append(packet)
            if is_past:
                break
        return chain(group, packets if group else ())
