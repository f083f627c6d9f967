"""Choose the frames to show, and encode them."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import BinaryIO

import av
import cv2
import numpy as np

from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.model.arrays import Pixels
from scrubtrack_operators.visualization.rendering.frame import ReplayFrame
from scrubtrack_operators.visualization.rendering.mosaic import Mosaic

_MAX_FPS = 31


def thin_for_playback(frames: Coverage) -> tuple[Coverage, float]:
    """The frames to show, and the rate at which they play in real time."""
    fps = 1 / float(np.median(frames.span_s))
    stride = math.ceil(fps / _MAX_FPS)
    return frames[::stride], fps / stride


def shown_at(frames: Coverage, time_s: float) -> int | None:
    """The index of the frame that is on show at a time, if one is."""
    # A page knows times to the hundredth of a second.
    index = int(np.searchsorted(frames.time_s, time_s + 0.01)) - 1
    return index if index >= 0 and time_s < frames.time_s[index] + frames.span_s[index] else None


def jpeg(picture: Pixels) -> bytes:
    return cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes()


def write_video(file: BinaryIO, mosaic: Mosaic, frames: Iterable[ReplayFrame], fps: float) -> None:
    """H.264 in MP4, which needs a `file` that can seek."""
    with av.open(file, "w", format="mp4") as container:
        rate = Fraction(fps).limit_denominator(1001)
        options = {"crf": "23", "preset": "veryfast"}
        stream = container.add_stream("libx264", rate=rate, options=options)
        (stream.width, stream.height), stream.pix_fmt = mosaic.size, "yuv420p"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(mosaic.draw(frame), "bgr24")))
        container.mux(stream.encode())
