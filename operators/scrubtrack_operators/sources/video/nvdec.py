"""Decoding on an NVIDIA GPU's own video engines, with the CPU's decoder behind it."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np
from av.codec.hwaccel import HWAccel

from scrubtrack_operators.model.arrays import Pixels
from scrubtrack_operators.model.pictures import Picture, Yuv
from scrubtrack_operators.sources.video.clip import Size
from scrubtrack_operators.sources.video.decoder import Decoder, UnreadableVideoError
from scrubtrack_operators.sources.video.file import Video

# Enough to meet each kind of picture: key frames, and those predicted from one side and from both.
_CHECKED_PICTURES = 12
# H.264 and H.265 define every pixel. Older codecs leave the rounding to the decoder.
_MOST_LEVELS_OFF = 3
# PyAV raises the last two where FFmpeg has no such device, or none for this codec.
_FAILURES = (UnreadableVideoError, RuntimeError, ValueError)


@dataclass(frozen=True)
class NvdecVideo:
    """A `Clip` with the pictures of `video`. The CPU decodes them unless NVDEC gives the same
    first pictures, and takes over wherever NVDEC fails. `note` hears of either."""

    video: Video
    note: Callable[[str], None]

    @property
    def size(self) -> Size:
        return self.video.size

    @property
    def turns(self) -> int:
        return self.video.turns

    @property
    def fps(self) -> float:
        return self.video.fps

    @property
    def duration_s(self) -> float:
        return self.video.duration_s

    @property
    def gaps_s(self) -> list[tuple[float, float]]:
        return self.video.gaps_s

    def pictures(
        self, from_s: float = 0, until_s: float | None = None, threads: int = 1
    ) -> Iterator[tuple[float, Picture]]:
        on_gpu = _OnGpu(**vars(self.video))
        try:
            if not _begin_alike(on_gpu, self.video):
                raise ValueError("its first pictures differ from the CPU's, or are not 8-bit 4:2:0")
            for time_s, picture in on_gpu.pictures(from_s, until_s):
                yield time_s, picture
                from_s = math.nextafter(time_s, math.inf)
        except _FAILURES as error:
            cause = getattr(error.__context__, "strerror", None) or error
            self.note(f"The CPU decodes from {from_s:.1f} s on, since NVDEC can't: {cause}.")
            yield from self.video.pictures(from_s, until_s, threads)


class _OnGpu(Video):
    def _open(self, threads: int) -> AbstractContextManager[Decoder]:
        return Decoder.open(self.file, hwaccel=HWAccel("cuda", allow_software_fallback=False))


def _begin_alike(one: Video, other: Video) -> bool:
    firsts = (islice(video.pictures(), _CHECKED_PICTURES) for video in (one, other))
    return all(
        own and theirs and own[0] == theirs[0] and _are_alike(own[1].yuv, theirs[1].yuv)
        for own, theirs in zip_longest(*firsts)
    )


def _are_alike(one: Yuv | None, other: Yuv | None) -> bool:
    if not (one and other and one.planes.shape == other.planes.shape):
        return False
    same_colours = (one.red, one.blue, one.full_range) == (other.red, other.blue, other.full_range)
    levels_off = np.abs(_planar(one).astype(np.int16) - _planar(other)).max()
    return same_colours and bool(levels_off <= _MOST_LEVELS_OFF)


def _planar(yuv: Yuv) -> Pixels:
    luma, chroma = np.split(yuv.planes.ravel(), [yuv.planes.size * 2 // 3])
    return np.concatenate([luma, chroma.reshape(-1, 2).T.ravel() if yuv.interleaved else chroma])
