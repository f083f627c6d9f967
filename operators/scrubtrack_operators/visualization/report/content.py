"""What a recording's page is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from scrubtrack_operators.analysis.corrections import Corrections
from scrubtrack_operators.analysis.quality import Quality
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.analysis.workflow import Workflow
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.model.summary import CameraQuality
from scrubtrack_operators.review.finding import PersonFinder
from scrubtrack_operators.survey.cameras.findings import SurveyReport


@dataclass(frozen=True, eq=False)
class PageContent:
    """One recording's result and its analysis.

    Attributes:
        tracks: before any correction.
        tables: the analysis's, by name.
        notes: what was assumed or passed over.
    """

    name: str
    rig: Rig
    floor: Floor
    cameras: Sequence[CameraQuality]
    survey: SurveyReport
    quality: Quality
    tracks: Tracks
    corrections: Corrections
    workflow: Workflow
    tables: Mapping[str, pa.Table]
    notes: Sequence[str]

    @cached_property
    def finder(self) -> PersonFinder:
        return PersonFinder(self.tracks, self.workflow.corrected.identities)


@dataclass(frozen=True)
class ReviewContent:
    """What a page has besides when it is served for review.

    Attributes:
        result: tells the result on show from one that a run has put in its place.
        room: the recordings that share a zone, in words.
        scope: "room" or "recording", whichever a new zone is saved for at first.
        exposure: how the pictures are obscured; None where there are none.
        visits: `visits.parquet`, if the result has one.
        undo, redo: what each would take back or do again.
    """

    result: str
    room: str
    scope: str
    exposure: str | None
    visits: pa.Table | None
    undo: str | None
    redo: str | None
