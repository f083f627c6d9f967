"""The table of keypoint formats, and which of them a file is in."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.file import File
from scrubtrack_operators.sources.keypoints.formats import (
    alphapose,
    deeplabcut,
    mmpose,
    openpose,
    sleap,
)
from scrubtrack_operators.sources.keypoints.formats.people import People

_HEAD_BYTES = 2**16
# What tools put around the name of the video.
_DECORATION = re.compile(
    r"^(results_|labels\.v\d+\.\d+_)|(DLC_.*|(\.\w{3})?\.(predictions|analysis).*)$"
)


@dataclass(frozen=True)
class KeypointFormat:
    """A way to store one camera's keypoints.

    Attributes:
        recognises: whether a file that starts with these bytes is in this format.
    """

    tool: str
    suffixes: tuple[str, ...]
    recognises: Callable[[bytes], bool]
    parse: Callable[[File], People]

    def read(self, file: File, remedy: str = "Export it again.") -> People:
        try:
            return self.parse(file)
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            ArithmeticError,
            OSError,
            RecursionError,
        ) as error:
            if getattr(error, "errno", None):  # the disk's fault rather than the file's
                raise
            cause = f"it lacks {error}" if isinstance(error, KeyError) else f"{error!s:.200}"
            raise UserError(f"{file} is not as {self.tool} writes it ({cause}). {remedy}") from None


OPENPOSE = KeypointFormat("OpenPose", (".json",), openpose.recognises, openpose.read)
# A file is in the first format that recognises it.
FORMATS = (
    KeypointFormat("MMPose", (".json",), mmpose.recognises, mmpose.read),
    KeypointFormat("AlphaPose", (".json",), alphapose.recognises, alphapose.read),
    KeypointFormat("DeepLabCut", (".csv",), deeplabcut.recognises_csv, deeplabcut.read_csv),
    KeypointFormat("DeepLabCut", (".h5",), deeplabcut.recognises_hdf5, deeplabcut.read_hdf5),
    KeypointFormat("SLEAP", (".slp", ".h5"), sleap.recognises, sleap.read),
    OPENPOSE,
)
KEYPOINT_SUFFIXES = tuple(dict.fromkeys(suffix for each in FORMATS for suffix in each.suffixes))


def format_of(file: File) -> KeypointFormat | None:
    with file.open() as data:
        head = data.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    fitting = (each for each in FORMATS if file.name.lower().endswith(each.suffixes))
    return next((each for each in fitting if each.recognises(head)), None)


def video_label(stem: str) -> str:
    """`cam1` of `cam1DLC_resnet50_…`, `results_cam1` or `cam1.mp4.predictions`."""
    return _DECORATION.sub("", stem)
