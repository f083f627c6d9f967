"""A sheet of obscured pictures, each with what the old networks found and what the new ones did."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Pixels
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.training.labels import LabelledPeople
from scrubtrack_operators.visualization.drawing import bones
from scrubtrack_operators.visualization.rendering import strokes
from scrubtrack_operators.visualization.rendering.obscuring import blurred

_TILE_PX = 640
_FOUND = (90, 230, 120)


@dataclass(frozen=True, eq=False)
class BeforeAndAfter:
    """A picture as it was taken, and the people in its pixels."""

    bgr: Pixels
    before: LabelledPeople
    after: LabelledPeople


def sheet_png(views: Sequence[BeforeAndAfter], skeleton: Skeleton, *, is_kept: bool) -> bytes:
    """A row for each of `views`. It names no recording, since names may identify patients."""
    after = "After" if is_kept else "After (not better, so not kept)"
    rows = [
        np.hstack(
            [_tile(v.bgr, v.before, skeleton, "Before"), _tile(v.bgr, v.after, skeleton, after)]
        )
        for v in views
    ]
    return cv2.imencode(".png", np.vstack(rows))[1].tobytes()


def _tile(bgr: Pixels, people: LabelledPeople, skeleton: Skeleton, title: str) -> Pixels:
    scale = _TILE_PX / max(bgr.shape)
    small = cv2.resize(bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    tile = np.full((small.shape[0] + 4, _TILE_PX + 4, 3), strokes.BACKGROUND, np.uint8)
    picture = blurred(np.asarray(small))
    for (left, top, right, bottom), joints in zip(
        people.box * scale, people.xy * scale, strict=True
    ):
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        strokes.line(picture, corners, _FOUND, closed=True)
        strokes.limbs(picture, joints, bones(skeleton), strokes.WHITE)
    strokes.caption(picture, f"{title}: {len(people)} found", (8, 20))
    tile[2:-2, 2 : 2 + picture.shape[1]] = picture
    return tile
