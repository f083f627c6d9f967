"""People triangulated in each frame on its own, which takes no knowledge of the floor."""

import numpy as np

from scrubtrack_operators.fusion.default.online.tracker import OnlineTracker
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.scene import Scene

# The floor is judged by adults, and is not yet there to rule out small bodies in the air.
_SETTINGS = FusionSettings(coast_s=0, solo_s=0, min_size=0.65)


def triangulate_stills(views: Views, scene: Scene) -> Poses:
    """Only the joints that two cameras, or one and its depth, measured. The survey asks for it."""
    rows = OnlineTracker(scene, _SETTINGS).step(views)
    xyz = np.where(rows.is_fixed[..., None], rows.xyz, np.nan)
    return Poses(
        frame=views.frame[rows.frame_index],
        time_s=views.time_s[rows.frame_index],
        person=rows.track,
        xyz=xyz @ scene.floor.axes + scene.floor.origin,
        score=rows.score,
        views=rows.views,
        detection=rows.detection,
    )
