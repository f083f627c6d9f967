"""`manifest.json`: how a result was made and what it holds."""

from datetime import datetime
from typing import Any

import numpy as np

from scrubtrack.store.layout import POSES, Document, Record
from scrubtrack_operators.analysis.quality import Quality, judge
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.model.summary import Summary
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.survey.cameras.findings import SurveyReport

Vector = tuple[float, float, float]


class Model(Record):
    """A network, as `--detector` or `--pose` would name it, and the hash of its files."""

    name: str
    digest: str


class Models(Record):
    """A parts model that finds people itself is both."""

    detector: Model
    pose: Model


class FloorFrame(Document):
    """The frame in which zones are drawn: a point p lies at `axes @ (p - origin_m)`, with z up."""

    up: Vector
    origin_m: Vector
    axes: tuple[Vector, Vector, Vector]
    measured: bool

    @classmethod
    def of(cls, floor: Floor) -> "FloorFrame":
        return cls(
            up=floor.up.tolist(),
            origin_m=floor.origin.tolist(),
            axes=floor.axes.tolist(),
            measured=floor.measured,
        )

    def plane(self) -> Floor:
        return Floor(np.array(self.up), float(np.dot(self.up, self.origin_m)), self.measured)


class OwnFloor(Record):
    """The floor as one recording showed it.

    Attributes:
        room: the same for all recordings of one calibration, which share a floor.
        middle_m: a point in that room, at which floors are compared.
        sound: whether the evidence is good enough to set the room's floor.
    """

    room: str
    floor: FloorFrame
    middle_m: Vector
    sound: bool

    def agrees_with(self, other: FloorFrame, slack: float = 1) -> bool:
        return self.floor.plane().is_like(other.plane(), np.array(self.middle_m), slack)


class GivenSettings(Record):
    """What calls asked for beyond the archive's own files.

    Attributes:
        config: the settings in `config_file` when it was last read.
        options: those of flags and of Python's `settings`, which override them.
        scope: how the names of all recordings of that call begin; None if it took only some.
    """

    config_file: str | None = None
    config: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies defaults)
    options: dict[str, Any] = {}  # noqa: RUF012
    scope: str | None = None


class Manifest(Document):
    """Written last, so the files that it lists are whole.

    Attributes:
        fingerprint: of everything that the result depends on.
        inputs, files: the hashes of the recording's files and of the result's.
        models: None where the input was keypoints.
        given: None in format 1.
        floor: the room's, or else the recording's own.
        own_floor: None in format 1, and where the rig was solved anew.
        survey: what was found of the calibration and the clocks, and what was done about it.
        notes: what the run had to say about this recording.
        started_at: the moment of time 0, with its offset from UTC if that is known.
        clocks_changed: whether summer time began or ended meanwhile, in a zone that is not set.
        picture_sizes: by camera, where the result is 2D and so has no calibration.
    """

    scrubtrack_version: str
    recording: str
    source: str
    finished: datetime
    fingerprint: str
    window: Window
    started_at: datetime | None = None
    clocks_changed: bool = False
    settings: dict[str, Any]
    given: GivenSettings | None = None
    inputs: dict[str, str]
    models: Models | None
    joints: tuple[str, ...]
    floor: FloorFrame
    own_floor: OwnFloor | None = None
    survey: SurveyReport = SurveyReport()
    summary: Summary
    notes: tuple[str, ...]
    cpu_s: dict[str, float]
    files: dict[str, str]
    picture_sizes: dict[str, tuple[int, int]] | None = None

    @property
    def is_2d(self) -> bool:
        return POSES not in self.files

    @property
    def quality(self) -> Quality:
        own = self.own_floor
        # A floor that is only rougher than the room's, as from a few stills, is no reason to doubt.
        agrees = not (own and own.sound) or own.agrees_with(self.floor, slack=2)
        return judge(self.summary, self.survey, floor_agrees=agrees)
