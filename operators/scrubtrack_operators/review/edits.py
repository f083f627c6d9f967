"""The edits that a page can ask for. They name people as the files do, never by number."""

from typing import Annotated, Any, Literal

from pydantic import Field

from scrubtrack_operators.analysis.corrections import PersonAt
from scrubtrack_operators.analysis.phases import Phase
from scrubtrack_operators.analysis.settings import Name, Spot
from scrubtrack_operators.model.settings import Section

ShapeTable = Literal["zones", "doors", "points"]


class Draw(Section):
    """Add a zone, a door or a point, or put it in the place of the one that it `replaces`.

    Attributes:
        places: its corners, its posts, or the spot below it.
    """

    action: Literal["draw"] = "draw"
    table: ShapeTable
    name: Name
    replaces: Name | None = None
    places: tuple[Spot, ...] = Field(min_length=1)
    inside: Spot | None = None
    height_m: float = 0


class Erase(Section):
    action: Literal["erase"] = "erase"
    table: ShapeTable
    name: Name


class GiveRole(Section):
    """An empty `role` takes back the one that was given."""

    action: Literal["role"] = "role"
    person: PersonAt
    role: Literal[""] | Name


class SplitOrDrop(Section):
    action: Literal["split", "drop"]
    person: PersonAt


class MergePeople(Section):
    action: Literal["merge"] = "merge"
    people: tuple[PersonAt, PersonAt]


class Revoke(Section):
    """Remove a correction. It is named by its values, since others may have edited the file."""

    action: Literal["revoke"] = "revoke"
    table: Literal["split", "merge", "drop", "role"]
    entry: dict[str, Any]


class Decide(Section):
    """Accept the recording for the study, or exclude it."""

    action: Literal["decide"] = "decide"
    include: bool
    reason: str = Field("", max_length=1000)


class MarkPhase(Section):
    """`start` and `end` are as they were typed."""

    action: Literal["phase"] = "phase"
    phase: Name
    start: str
    end: str
    replaces: Phase | None = None


class UnmarkPhase(Section):
    action: Literal["unmark"] = "unmark"
    phase: Phase


class KeepPhases(Section):
    """Take the inferred phases as the user's own."""

    action: Literal["keep_phases"] = "keep_phases"


class Step(Section):
    action: Literal["undo", "redo"]


RoomEdit = Draw | Erase
PeopleEdit = GiveRole | SplitOrDrop | MergePeople | Revoke | Decide
PhaseEdit = MarkPhase | UnmarkPhase | KeepPhases
Edit = Annotated[RoomEdit | PeopleEdit | PhaseEdit | Step, Field(discriminator="action")]
