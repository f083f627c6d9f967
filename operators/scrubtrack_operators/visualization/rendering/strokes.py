"""Lines, skeletons and captions on a picture. Points that are NaN are left out."""

from collections.abc import Iterable, Mapping

import cv2
import numpy as np

from scrubtrack_operators.analysis.tracks import BODY, Tracks
from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.visualization.drawing import bones, colour

Bgr = tuple[int, ...]

BACKGROUND = (36, 27, 20)
LINE = (80, 62, 48)
MUTED = (181, 160, 143)
WHITE = (245, 237, 230)

_BONES = bones(BODY)
_HEAD = BODY.joints.index("head")
# OpenCV takes whole numbers, of which this many bits are a pixel's fraction.
_SHIFT = 4
_FAR_PX = 10_000


def line(picture: Pixels, points: Floats, bgr: Bgr, width: int = 1, closed: bool = False) -> None:
    if (np.abs(points) < _FAR_PX).all():
        fixed = np.round(points * 2**_SHIFT).astype(np.int32)
        cv2.polylines(picture, [fixed], closed, bgr, width, cv2.LINE_AA, _SHIFT)


def limbs(picture: Pixels, joints: Floats, pairs: Iterable[tuple[int, int]], bgr: Bgr) -> None:
    for pair in pairs:
        line(picture, joints[list(pair)], bgr)


def caption(picture: Pixels, text: str, at: Floats | tuple[int, int], bgr: Bgr = WHITE) -> None:
    if not (np.abs(at) < _FAR_PX).all():
        return
    x, y, font = int(at[0]), int(at[1]), cv2.FONT_HERSHEY_SIMPLEX
    (width, height), _ = cv2.getTextSize(text, font, 0.5, 1)
    cv2.rectangle(picture, (x - 3, y - height - 3), (x + width + 3, y + 5), BACKGROUND, cv2.FILLED)
    cv2.putText(picture, text, (x, y), font, 0.5, bgr, 1, cv2.LINE_AA)


def people(picture: Pixels, tracks: Tracks, pixels: Floats, labels: Mapping[int, str]) -> None:
    """Draw `tracks`, whose joints lie at `pixels` (N, J, 2). Limbs that were filled in are thin."""
    for person, joints, measured in zip(tracks.person, pixels, tracks.measured, strict=True):
        bgr = tuple(bytes.fromhex(colour(person).removeprefix("#")))[::-1]
        for pair in map(list, _BONES):
            line(picture, joints[pair], bgr, 3 if measured[pair].all() else 1)
        line(picture, joints[[_HEAD, _HEAD]], bgr, 11 if measured[_HEAD] else 5)
        if np.isfinite(joints).any():
            top = joints[np.nanargmin(joints[:, 1])]
            caption(picture, labels.get(person, str(person)), top - (4, 16), bgr)
