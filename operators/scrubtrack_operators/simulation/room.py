"""What can be chosen about a simulated room, and its floor plan.

The origin is on the floor below the middle of the table, x runs along the table, and z is up.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from scrubtrack_operators.model.settings import Section
from scrubtrack_operators.simulation.equipment import EQUIPMENT, REACH_M, TABLE
from scrubtrack_operators.simulation.shapes import Box, Tube

_Share = Annotated[float, Field(ge=0, le=1)]
_Level = Annotated[float, Field(ge=0)]


class Faults(Section):
    """What is wrong with the keypoints. Shares are of time: faults come in spells, not singly.

    Attributes:
        noise_m: a well-seen shoulder's error along each image axis, at the person's distance.
            Most of it drifts slowly, so smoothing can't remove it. Other joints fare worse.
        view_bias_m: the part of that error which depends on the side from which a person is seen,
            and so lasts for as long as they face one way.
        blocked_people: share of the time that equipment hides a person from a camera.
        blocked_legs: share of the time that it hides their knees and ankles.
        missed_people: share of the time that a person in plain view is not detected.
        missed_joints: share of the time that a joint in plain view is not found.
        guessed_joints: share of the joints behind a body that are reported anyway, badly.
        side_swaps: share of the time that left and right are exchanged.
        borrowed_arms: share of the time that someone with a neighbour in reach gets their arm.
        duplicates: share of the time that a person gets a second, partial detection.
        coat: share of the time that a camera takes the coat on the hook for a person.
        monitor: share of the time that a camera detects the person shown on the wall monitor.
        track_breaks_per_s: how often a 2D identity ends though its person stays in view.
        track_jumps_per_s: how often two people who overlap in a picture exchange identities.
        calibration_deg: the typical turn of a camera about each axis since it was calibrated.
            Errors of position and focal length grow with it.
    """

    noise_m: _Level = 0.025
    view_bias_m: _Level = 0
    blocked_people: _Share = 0
    blocked_legs: _Share = 0
    missed_people: _Share = 0.08
    missed_joints: _Share = 0.05
    guessed_joints: _Share = 0.6
    side_swaps: _Share = 0.04
    borrowed_arms: _Share = 0.1
    duplicates: _Share = 0.02
    coat: _Share = 0.3
    monitor: _Share = 0.3
    track_breaks_per_s: _Level = 0.02
    track_jumps_per_s: _Level = 0.2
    calibration_deg: _Level = 0.2

    @classmethod
    def like_mvor(cls) -> "Faults":
        """At least as bad as OpenPose in MVOR's real interventions. The defaults are milder."""
        return cls(noise_m=0.027, view_bias_m=0.015, blocked_people=0.25, blocked_legs=0.5)

    @classmethod
    def none(cls, **but: float) -> "Faults":
        """A perfect detector and calibration, `but` for some faults. Hidden joints stay hidden."""
        return cls(**dict.fromkeys(cls.model_fields, 0.0) | but)


class RoomSettings(Section):
    """One simulated recording. Equal settings give equal recordings.

    Attributes:
        lens_deg: how wide the cameras see, give or take 10°.
        off_centre_px: how far their principal points are from the middle, along each axis.
        staff: the most who are in the room at once; in a `procedure`, how many there are in all.
        procedure: whether the staff are a team with roles and stations, who step out and return.
        build_spread: how much people's sizes differ, against a random sample of adults.
        turnover: whether staff without roles use the door. A third then arrive in the first
            seconds, and whoever leaves is replaced by somebody new. Otherwise all stay throughout.
        patient: whether somebody lies still on the table.
        drape: from where down the patient is covered. A drape from the chest hides the hips.
        lifelike_coat: whether the coat on the hook is detected as confidently as a person.
        equipment: whether a C-arm, a trolley and a bank of monitors stand round the table.
        tracks: whether detections carry 2D identities.
    """

    seed: Annotated[int, Field(ge=0)] = 0
    cameras: Annotated[int, Field(ge=1, le=16)] = 5
    lens_deg: Annotated[float, Field(ge=40, le=100)] = 90
    off_centre_px: _Level = 8
    staff: Annotated[int, Field(ge=0, le=20)] = 5
    duration_s: Annotated[float, Field(gt=0, le=86_400)] = 20
    fps: Annotated[float, Field(gt=0, le=240)] = 25
    procedure: bool = False
    build_spread: Annotated[float, Field(ge=0, le=2)] = 1
    turnover: bool = True
    patient: bool = True
    drape: Literal["hips", "chest"] = "hips"
    lifelike_coat: bool = False
    equipment: bool = False
    length_m: Annotated[float, Field(ge=6, le=20)] = 8
    width_m: Annotated[float, Field(ge=5, le=20)] = 6
    skeleton: Literal["coco17", "upper_body9"] = "coco17"
    tracks: bool = True
    faults: Faults = Faults()


@dataclass(frozen=True)
class Room:
    """The floor plan. A place on the floor is a complex number, x + iy in metres.

    Attributes:
        table: solid down to the floor, as its drapes and lead skirt make it.
    """

    length_m: float
    width_m: float
    height_m: float = 3.0
    table: Box = TABLE
    equipped: bool = False

    @property
    def obstacles(self) -> tuple[Box | Tube, ...]:
        """What hides people from the cameras."""
        return (self.table, *(EQUIPMENT if self.equipped else ()))

    @property
    def table_corner(self) -> complex:
        """A corner of the rectangle round the table and its equipment, which staff keep out of."""
        return complex(REACH_M if self.equipped else self.table.high[0], self.table.high[1])

    @property
    def corner(self) -> complex:
        """The corner of the room in which x and y are largest."""
        return complex(self.length_m, self.width_m) / 2

    @property
    def door(self) -> complex:
        """Where people appear and vanish, just inside the wall at -x."""
        return -self.corner + complex(0.3, 1.2)

    @property
    def hook(self) -> complex:
        """Where the coat hangs, on the wall at +x."""
        return complex(self.corner.real - 0.1, -1.0)

    @property
    def monitor(self) -> complex:
        """The middle of the screen on the wall at +y."""
        return complex(0.8, self.corner.imag - 0.05)
