"""Several rooms, which differ in size, colours, cameras and staff."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from scrubtrack_operators.model.settings import Section
from scrubtrack_operators.simulation.room import Faults, RoomSettings
from scrubtrack_operators.sources.text import validate

Form = Literal["video", "keypoints", "coco"]
FaultLevel = Literal["mvor", "mild"]

# Labelled pictures teach more the less alike they are.
USUAL_FPS: dict[Form, float] = {"video": 10, "keypoints": 25, "coco": 0.1}


class Hospital(Section):
    """An archive with one recording of each room. The rooms' seeds count up from `seed`.

    Attributes:
        procedure: whether the staff are a team with roles, who step out and return.
        faults: how bad the simulated detector is, where the form is keypoints.
        width_px: of the pictures, whose shape is 16:9.
        depth: whether the cameras measure depth too.
        changing_light: whether the lights go down now and then.
        light: the share of full light, before any such change.
        gowns: whether the staff wear hoods, gowns and lead aprons, and the patient a drape.
    """

    form: Form
    rooms: Annotated[int, Field(ge=1, le=10_000)]
    seed: int
    cameras: int
    lens_deg: float = 90
    staff: int
    duration_s: float
    fps: float
    skeleton: str
    width_px: Annotated[int, Field(ge=160, le=3840, multiple_of=32)]
    depth: bool = False
    changing_light: bool = False
    light: Annotated[float, Field(gt=0, le=1)] = 1
    gowns: bool = False
    procedure: bool = False
    faults: FaultLevel = "mild"

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        if self.form == "keypoints" and (self.depth or self.changing_light):
            raise ValueError("depth and changing light need pictures: ask for video or coco")
        if self.form == "keypoints" and (self.gowns or self.light < 1):
            raise ValueError("gowns and dim light need pictures: ask for video or coco")
        if self.form != "keypoints" and self.faults != "mild":
            raise ValueError("faults are those of a simulated detector: ask for keypoints")
        return self

    def room_settings(self) -> dict[str, RoomSettings]:
        """By the rooms' names."""
        shared = self.model_dump(
            include={"cameras", "lens_deg", "staff", "duration_s", "fps", "skeleton", "procedure"}
        )
        if self.faults == "mvor":
            shared["faults"] = Faults.like_mvor()
        rooms = {}
        for seed in range(self.seed, self.seed + self.rooms):
            length_m, width_m = (
                np.random.default_rng(abs(seed)).uniform((7, 5.5), (8.5, 6.5)).round(1)
            )
            sizes = {"length_m": length_m, "width_m": width_m}
            values = {"seed": seed, "equipment": True, **sizes, **shared}
            rooms[f"room{seed}"] = validate(RoomSettings, values, "The call")
        return rooms
