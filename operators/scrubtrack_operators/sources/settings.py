"""What a recording's files don't say about themselves."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from scrubtrack_operators.model.limits import MAX_PICTURE_SIDE_PX
from scrubtrack_operators.model.settings import Section
from scrubtrack_operators.sources.times import parse_time

ASSUMED_FPS = 25.0

Rate = Annotated[float, Field(ge=0.001, le=1000)]
Side = Annotated[int, Field(ge=16, le=MAX_PICTURE_SIDE_PX)]
Corner = Annotated[int, Field(ge=0)]


class CameraInput(Section):
    """How one camera's files are read.

    Attributes:
        files: what the recorder calls it, such as ch1, or a pattern such as "*_ch1_*".
        offset_s: added to the camera's times. It is positive for a camera that started late.
        fps: the pictures that it really took in a second, whatever its files say.
        depth_fps: the same for the depth beside its colour.
        calibrated_upright: whether a camera with a rotation tag was calibrated on its pictures
            as a player shows them, or as they are stored. Unset, the calibration tells.
        crop: its tile in a mosaic, as left, top, width and height in pixels.
        pixel_aspect: the width of a stored pixel over its height, whatever its files say.
        turn: the degrees clockwise that stand its pictures upright. Unset, the calibration tells.
        size: the width and height of its pictures, for keypoints that have no calibration.
    """

    files: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    offset_s: float = Field(default=0.0, ge=-1e10, le=1e10)
    fps: Rate | None = None
    depth_fps: Rate | None = None
    calibrated_upright: bool | None = None
    crop: tuple[Corner, Corner, Side, Side] | None = None
    pixel_aspect: Annotated[float, Field(ge=0.25, le=4)] | None = None
    turn: Literal[-90, 0, 90, 180, 270] | None = None
    size: tuple[Side, Side] | None = None


class InputSettings(Section):
    """How a recording's files are read.

    Attributes:
        fps: the rate of numbered images and OpenPose files, which have no times of their own.
        depth: whether depth is read, where there is some.
        started_at: what the clock showed at time 0, in place of what the files say.
        timezone: that of the times in file names and in users' logs, such as Europe/Berlin.
        layout: the order of the points in keypoint files that don't name them.
        time_unit: that of `time_s` in a table of keypoints, if it is known.
        size: that of every camera that sets none.
        cameras: by their names in the calibration.
    """

    fps: Rate | None = None
    depth: bool = True
    started_at: datetime | None = None
    timezone: str | None = None
    layout: str | None = None
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    size: tuple[Side, Side] | None = None
    cameras: dict[str, CameraInput] = Field(default_factory=dict)

    @field_validator("started_at", mode="before")
    @classmethod
    def _has_date_and_time(cls, value: object) -> datetime | None:
        if value is None:
            return None
        with suppress(ValueError):
            typed = parse_time(str(value))
            if len(typed.dates) == 1 and typed.time_of_day is not None:
                return datetime.combine(typed.dates[0], typed.time_of_day)
        raise ValueError("`started_at` takes a date and a time, year first: 2024-04-12 08:30:15")

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError(
                f"`timezone` is {name!r:.60}, and takes a name such as Europe/Berlin or "
                "America/New_York"
            ) from None

    def of(self, camera: str) -> CameraInput:
        return self.cameras.get(camera, CameraInput())

    def numbered_fps(self, camera: str) -> float | None:
        """The rate of this camera's numbered files, if it is set."""
        return self.of(camera).fps or self.fps
