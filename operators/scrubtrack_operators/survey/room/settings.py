"""The limits of a room."""

from collections.abc import Sequence
from typing import Annotated

import shapely
from pydantic import AfterValidator, Field

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.settings import Section

_Corners = tuple[tuple[float, float], ...]


def _simple(corners: _Corners) -> _Corners:
    if not shapely.Polygon(corners).is_valid:
        shown = ", ".join(f"[{x:g}, {y:g}]" for x, y in corners[:4])
        raise ValueError(
            f"the polygon in [room] that begins {shown} crosses itself or has no area. List its "
            "corners in order round its edge"
        )
    return corners


Polygon = Annotated[_Corners, Field(min_length=3, max_length=1000), AfterValidator(_simple)]


class RoomLimits(Section):
    """Where people can be.

    Attributes:
        bounds_m: the room's outline in the floor frame. Whoever is outside is not reported.
        masks: by camera, polygons in the calibration's pixels. Detections inside are not used.
    """

    bounds_m: Polygon | None = None
    masks: dict[str, tuple[Polygon, ...]] = Field(default_factory=dict)

    def require_cameras(self, cameras: Sequence[str], calibration: str) -> None:
        """Refuse a mask for a camera that is not among those of the file `calibration`."""
        if unknown := sorted(self.masks.keys() - set(cameras)):
            raise UserError(
                f"[room.masks] in the settings names the camera {unknown[0]!r}, but {calibration} "
                f"has only {', '.join(cameras)}. Rename the mask, or move it to the "
                "scrubtrack.toml of its own room."
            )
