"""What a study asks of the tracks. Places are in metres, in the manifest's floor frame."""

import math
import unicodedata
from typing import Annotated, Self

import shapely
from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from scrubtrack_operators.model.settings import Section

_LARGEST_ROOM_M = 100


def _name(text: str) -> str:
    if not text.strip():
        raise ValueError("a name is empty")
    if len(text) > 100 or any(unicodedata.category(c) == "Cc" for c in text):
        raise ValueError(f"the name {text[:100]!r} must be one line of at most 100 characters")
    return unicodedata.normalize("NFC", text.strip())


Name = Annotated[str, AfterValidator(_name)]
Metres = Annotated[float, Field(strict=True)]
Spot = tuple[Metres, Metres]


def _or_table(key: str) -> BeforeValidator:
    """Also take the value as a table of this one key, which can be appended to any TOML file."""
    return BeforeValidator(
        lambda value: value[key] if isinstance(value, dict) and value.keys() == {key} else value
    )


Corners = Annotated[tuple[Spot, ...], Field(min_length=3, max_length=1000), _or_table("corners")]
Point = Annotated[tuple[Metres, Metres, Metres], _or_table("at")]
Names = Annotated[
    tuple[Name, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class Door(Section):
    """A line on the floor.

    Attributes:
        posts: its two ends.
        inside: any spot on the room's side of it. By default, the middle of the cameras.
    """

    posts: tuple[Spot, Spot]
    inside: Spot | None = None


class AnalysisSettings(Section):
    """Thresholds of the analysis.

    Attributes:
        min_walk_m: how far a movement must lead to count as a walk. Raising it ignores more
            jitter and swaying, and then steps along the table.
        margin_m: how far past a zone's edge or a door somebody must be to have crossed it.
            Raising it ignores more hovering, and misses those who only step in.
        min_visit_s: shorter stays in a zone are not visits.
        door_reach_m: somebody who appears or vanishes this near a door is taken to have used it.
            0 counts only those who were seen on both sides.
        passage_gap_s: crossings of a door that follow each other this closely are one passage.
        joint_error_m: a joint's error along each axis, in place of the result's own estimates.
        not_staff: the roles that head counts leave out.
        operators: the roles whose work at the table is an inferred phase.
    """

    min_walk_m: float = Field(0.3, ge=0, le=2)
    margin_m: float = Field(0.1, ge=0, le=1)
    min_visit_s: float = Field(1.0, ge=0)
    door_reach_m: float = Field(1.5, ge=0, le=5)
    passage_gap_s: float = Field(5.0, ge=0)
    joint_error_m: float | None = Field(None, ge=0, le=0.5)
    not_staff: Names = ("patient",)
    operators: Names = ("operator", "cardiologist", "radiologist", "surgeon")


class StudySettings(Section):
    """The tables of `scrubtrack.toml` that the analysis reads, and on which no run depends.

    Attributes:
        zones: each the corners of a polygon, in order. Zones may overlap.
        points: x, y and height.
        roles: the zones in which each role works.
    """

    zones: dict[Name, Corners] = Field(default_factory=dict, max_length=100)
    doors: dict[Name, Door] = Field(default_factory=dict, max_length=100)
    points: dict[Name, Point] = Field(default_factory=dict, max_length=100)
    roles: dict[Name, Names] = Field(default_factory=dict, max_length=100)
    analysis: AnalysisSettings = AnalysisSettings()

    @field_validator("zones")
    @classmethod
    def _are_polygons(cls, zones: dict[str, tuple[Spot, ...]]) -> dict[str, tuple[Spot, ...]]:
        spellings: dict[str, str] = {}
        for name, corners in zones.items():
            # Each becomes a column, and SQL does not tell columns apart by case.
            if (twin := spellings.setdefault(name.casefold(), name)) != name:
                raise ValueError(f"the zones {twin!r} and {name!r} differ only in case. Rename one")
            polygon = shapely.Polygon(corners)
            if not polygon.is_valid:
                raise ValueError(
                    f"the zone {name!r} crosses itself or has no area. List its corners in order "
                    "around it"
                )
            if math.dist(polygon.bounds[:2], polygon.bounds[2:]) > _LARGEST_ROOM_M:
                raise ValueError(f"the zone {name!r} is larger than a room. Give it in metres")
        return zones

    @model_validator(mode="after")
    def _are_in_metres(self) -> Self:
        for name, door in self.doors.items():
            if not 0.1 <= math.dist(*door.posts) <= 30:
                raise ValueError(f"the posts of the door {name!r} must be 0.1 to 30 metres apart")
        for name, (_, _, height_m) in self.points.items():
            if abs(height_m) > 10:
                raise ValueError(f"the point {name!r} is {height_m:g} m high. Give it in metres")
        return self

    @property
    def names(self) -> set[str]:
        """Everything that is drawn, as messages call it."""
        drawn = {"zone": [*self.zones], "door": [*self.doors], "point": [*self.points]}
        return {f"the {kind} {name!r}" for kind, names in drawn.items() for name in names}
