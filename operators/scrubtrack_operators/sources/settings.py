"""What a recording's files don't say about themselves."""

from typing import Annotated

from pydantic import Field

from scrubtrack_operators.model.settings import Section

ASSUMED_FPS = 25.0

Rate = Annotated[float, Field(ge=0.001, le=1000)]


class CameraInput(Section):
    """How one camera's files are read.

    Attributes:
        offset_s: added to the camera's times. It is positive for a camera that started late.
        fps: the pictures that it really took in a second, whatever its files say.
        depth_fps: the same for the depth beside its colour.
        calibrated_upright: whether a camera with a rotation tag was calibrated on its pictures
            as a player shows them, or as they are stored. Unset, the calibration tells.
    """

    offset_s: float = Field(default=0.0, ge=-1e10, le=1e10)
    fps: Rate | None = None
    depth_fps: Rate | None = None
    calibrated_upright: bool | None = None


class InputSettings(Section):
    """How a recording's files are read.

    Attributes:
        fps: the rate of numbered images and OpenPose files, which have no times of their own.
        depth: whether depth is read, where there is some.
        cameras: by their names in the calibration.
    """

    fps: Rate | None = None
    depth: bool = True
    cameras: dict[str, CameraInput] = Field(default_factory=dict)

    def of(self, camera: str) -> CameraInput:
        return self.cameras.get(camera, CameraInput())

    def numbered_fps(self, camera: str) -> float | None:
        """The rate of this camera's numbered files, if it is set."""
        return self.of(camera).fps or self.fps
