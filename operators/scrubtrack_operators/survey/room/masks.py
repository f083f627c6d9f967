"""Parts of a camera's picture that show nobody real: a window, a mirror, a monitor."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from scrubtrack_operators.model.arrays import Bools
from scrubtrack_operators.model.detections import Detections, Views
from scrubtrack_operators.survey.room.settings import RoomLimits


class Masks:
    """The masks of `limits`, for a rig with these `cameras`."""

    def __init__(self, limits: RoomLimits, cameras: Sequence[str]) -> None:
        self._areas = {
            cameras.index(camera): shapely.union_all([shapely.Polygon(each) for each in polygons])
            for camera, polygons in limits.masks.items()
        }
        shapely.prepare(list(self._areas.values()))

    def hide(self, found: Detections) -> Bools:
        """(N,) which detections lie mostly under a mask, by the confidence of their joints."""
        hidden = np.zeros(len(found), bool)
        for camera, area in self._areas.items():
            own = found.camera == camera
            xy, confidence = found.xy[own], found.confidence[own]
            inside = shapely.contains_xy(area, xy[..., 0], xy[..., 1])
            hidden[own] = (confidence * inside).sum(axis=1) > confidence.sum(axis=1) / 2
        return hidden

    def apply(self, views: Views) -> Views:
        return blank(views, self.hide(views.detections))


def blank(views: Views, hidden: Bools) -> Views:
    """`views` with no joints in the `hidden` detections. They stay, so none changes its number."""
    if not hidden.any():
        return views
    found = views.detections
    xy, confidence = found.xy.copy(), found.confidence.copy()
    xy[hidden], confidence[hidden] = np.nan, 0
    return replace(views, detections=replace(found, xy=xy, confidence=confidence))
