"""Choose a video's frames, and encode them."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import BinaryIO

import av
import numpy as np

from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.visualization.rendering.frame import ReplayFrame
from scrubtrack_operators.visualization.rendering.mosaic import Mosaic

_MAX_FPS = 31


def thin_for_playback(frames: Coverage) -> tuple[Coverage, float]:
    """The frames to show, and the rate at which they play in real time."""
    fps = 1 / float(np.median(frames.span_s))
    stride = math.ceil(fps / _MAX_FPS)
    return frames[::stride], fps / stride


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
