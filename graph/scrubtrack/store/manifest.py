"""`manifest.json`: how a result was made and what it holds."""

from datetime import datetime
from typing import Any

import numpy as np

from scrubtrack.store.layout import Document, Record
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


class Manifest(Document):
    """Written last, so the files that it lists are whole.

    Attributes:
        fingerprint: of everything that the result depends on.
        inputs, files: the hashes of the recording's files and of the result's.
        models: None where the input was keypoints.
        survey: what was found of the calibration and the clocks, and what was done about it.
        notes: what the run had to say about this recording.
    """

    scrubtrack_version: str
    recording: str
    source: str
    finished: datetime
    fingerprint: str
    window: Window
    settings: dict[str, Any]
    inputs: dict[str, str]
    models: Models | None
    joints: tuple[str, ...]
    floor: FloorFrame
    survey: SurveyReport = SurveyReport()
    summary: Summary
    notes: tuple[str, ...]
    cpu_s: dict[str, float]
    files: dict[str, str]
