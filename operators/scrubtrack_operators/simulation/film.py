"""Pictures to H.264, as a hospital's recorder stores them."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av

from scrubtrack_operators.model.arrays import Pixels

# One thread, so that equal pictures give equal files.
_ENCODER = {"crf": "20", "preset": "veryfast", "threads": "1", "g": "50"}


def write_video(file: Path, pictures: Iterable[Pixels], fps: float) -> None:
    """`pictures` are BGR, of one size, and even in width and height."""
    with av.open(str(file), "w") as container:
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), _ENCODER)
        for number, bgr in enumerate(pictures):
            if number == 0:
                stream.height, stream.width = bgr.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(bgr, "bgr24")))
        container.mux(stream.encode(None))
