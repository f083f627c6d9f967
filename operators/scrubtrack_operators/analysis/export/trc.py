"""TRC marker files, which OpenSim reads: one person, in metres, with y up."""

import re
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.analysis.tracks import Tracks

_HEADINGS = (
    *("DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units"),
    *("OrigDataRate", "OrigDataStartFrame", "OrigNumFrames"),
)


def write_trc(
    file: BinaryIO,
    name: str,
    tracks: Tracks,
    coverage: Coverage,
    joints: Sequence[str],
    *,
    filled: bool,
) -> None:
    """Write every frame from one person's first to their last.

    The format can't mark a joint as filled in, so such a joint is NaN unless `filled`.
    """
    first = tracks.frame_index[0]
    frames = coverage[first : tracks.frame_index[-1] + 1]
    x, y, z = np.where(tracks.measured[..., None] | filled, tracks.xyz, np.nan).transpose(2, 0, 1)
    markers = np.full((len(frames), 3 * len(joints)), np.nan)
    markers[tracks.frame_index - first] = np.stack([x, z, -y], axis=-1).reshape(len(tracks), -1)

    rate, count = f"{1 / np.median(frames.span_s):.6g}", len(frames)
    header = (
        ("PathFileType", 4, "(X/Y/Z)", name),
        _HEADINGS,
        (rate, rate, count, len(joints), "m", rate, 1, count),
        ("Frame#", "Time", *(cell for marker in _markers(joints) for cell in (marker, "", ""))),
        ("", "", *(f"{axis}{n}" for n in range(1, len(joints) + 1) for axis in "XYZ")),
        (),
    )
    file.write("".join("\t".join(map(str, line)) + "\n" for line in header).encode())
    form = "\t".join(["%d", "%.6f", *["%.4f"] * markers.shape[1]]) + "\n"
    for number, (time_s, row) in enumerate(zip(frames.time_s, markers, strict=True), 1):
        file.write((form % (number, time_s, *row.tolist())).replace("nan", "NaN").encode())


def _markers(joints: Sequence[str]) -> list[str]:
    """Distinct names with nothing that ends a cell or begins a formula."""
    names: list[str] = []
    for joint in joints:
        name = re.sub(r"\W", "_", joint) or "_"
        while name in names:
            name += "_"
        names.append(name)
    return names
