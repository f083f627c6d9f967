"""Faults of a simulated camera since it was calibrated: a knock, a zoom, a wrong clock."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.timeline import NO_PICTURE, WHOLE, Window
from scrubtrack_operators.simulation.recording import SimulatedRecording
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording

_Vector = tuple[float, float, float]


@dataclass(frozen=True)
class CameraFault:
    """What is wrong with one camera.

    Attributes:
        turn_deg: a rotation vector along the camera's own axes: tilt, pan and roll.
        shift_m: along the world's axes.
        zoom: the factor by which its focal length grew.
        window: when those three hold.
        lag_s, drift: what the camera stamps t happened at `t + lag_s + drift * t`.
    """

    camera: int
    turn_deg: _Vector = (0, 0, 0)
    shift_m: _Vector = (0, 0, 0)
    zoom: float = 1
    window: Window = WHOLE
    lag_s: float = 0
    drift: float = 0

    @property
    def changes_view(self) -> bool:
        return any(self.turn_deg) or any(self.shift_m) or self.zoom != 1

    def apply(self, camera: Camera) -> Camera:
        rotation = Rotation.from_rotvec(self.turn_deg, degrees=True).as_matrix() @ camera.rotation
        return replace(
            camera,
            matrix=camera.matrix * [self.zoom, self.zoom, 1],
            rotation=rotation,
            translation=-rotation @ (camera.centre + self.shift_m),
        )


def record(simulated: SimulatedRecording, *faults: CameraFault) -> AlignedRecording:
    """What the cameras would have recorded, with at most one of `faults` each. Held in memory."""
    timeline, found = simulated.timeline, simulated.views.detections
    camera_frame = timeline.camera_frame.copy()
    parts = [found[~np.isin(found.camera, [each.camera for each in faults])]]
    for fault in faults:
        own = _seen(simulated, fault)
        true_s = timeline.time_s * (1 + fault.drift) + fault.lag_s
        shown = np.rint(true_s * simulated.settings.fps).astype(np.int64)
        camera_frame[~np.isin(shown, timeline.frame), fault.camera] = NO_PICTURE
        frame, row = np.nonzero(shown[:, None] == own.frame)
        parts.append(replace(own[row], frame=timeline.frame[frame]))
    return AlignedRecording(replace(timeline, camera_frame=camera_frame), simulated.skeleton, parts)


def _seen(simulated: SimulatedRecording, fault: CameraFault) -> Detections:
    """The camera's detections, by the true clock."""
    found = simulated.views.detections
    own = found[found.camera == fault.camera]
    if not fault.changes_view:
        return own
    rig = Rig((fault.apply(simulated.true_rig.cameras[fault.camera]),))
    alone = replace(simulated.timeline, camera_frame=simulated.timeline.camera_frame[:, :1])
    # Another seed, or its detector would make the same errors as the first camera's.
    seed = simulated.settings.seed + 1000 * (1 + fault.camera)
    settings = simulated.settings.model_copy(update={"seed": seed})
    again = replace(simulated, settings=settings, true_rig=rig, rig=rig, timeline=alone)
    after = again.views.detections
    after = replace(after, camera=after.camera + fault.camera)
    during = fault.window.holds(simulated.timeline.time_s)
    return Detections.concatenate([own[~during[own.frame]], after[during[after.frame]]])
