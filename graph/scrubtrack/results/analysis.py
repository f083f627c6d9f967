"""A recording's analysis on disk: its tables, and `analysis.json`, which says what they are of."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
from pydantic import ConfigDict, Field

from scrubtrack.results.analysis_inputs import AnalysisInputs
from scrubtrack.results.result import Result
from scrubtrack.store.layout import ANALYSIS, ANALYSIS_TABLES, EXPORTS, REPORT, Document
from scrubtrack.store.parquet import parquet_writer
from scrubtrack.version import VERSION
from scrubtrack_operators.analysis.tables import analysis_tables
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.analysis.workflow import RATE_HZ, Workflow

_FILES = (ANALYSIS, *(f"{table}.parquet" for table in ANALYSIS_TABLES))
_COPIES = (REPORT, *(f"{EXPORTS}/{table}.csv" for table in ANALYSIS_TABLES))


class Analysis(Document):
    """Written last, and deleted first.

    Attributes:
        result: the `identity` of the result that was analysed.
        staff: the number of identities that count as staff.
        watched_s: the time for which at least two cameras had a picture, or one had depth.
        walked_m: by the staff; None where the frames are too far apart to tell.
        notes: the corrections that could not be applied.
    """

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    scrubtrack_version: str
    result: str
    inputs: dict[str, Any] = Field(alias="brief")
    people: int
    staff: int
    watched_s: float
    walked_m: float | None
    notes: tuple[str, ...]

    @classmethod
    def stored(cls, result: Result) -> "Analysis | None":
        """The analysis in the folder, if it is whole and is of the result that is there now."""
        if not all(map(result.folder.derived.holds, _FILES)):
            return None
        analysis = cls.load(result.location / ANALYSIS)
        return analysis if analysis and analysis.result == result.identity else None


@dataclass(frozen=True)
class Analyzer:
    """Analyses one result, reading its poses only if there is something to do."""

    result: Result
    inputs: AnalysisInputs

    @cached_property
    def workflow(self) -> Workflow:
        result, inputs = self.result, self.inputs
        batches = result.tracks(result.coverage.watched(RATE_HZ))
        tracks = Tracks.concatenate([Tracks.empty(), *batches])
        return Workflow.of(
            tracks, result.coverage, result.rig, result.floor, inputs.study, inputs.corrections
        )

    def update(self) -> Analysis:
        """Bring the tables up to date."""
        stored, inputs = Analysis.stored(self.result), self.inputs.model_dump(mode="json")
        if stored and (stored.scrubtrack_version, stored.inputs) == (VERSION, inputs):
            return stored
        with self.result.deriving() as derived:
            derived.require_replaceable(*_FILES)
            tables, analysis = analysis_tables(self.workflow, self.inputs.phases), self._summary()
            derived.withdraw((*_FILES, *_COPIES))
            for name in ANALYSIS_TABLES:
                recording = pa.repeat(self.result.name, len(tables[name]))
                table = tables[name].add_column(0, "recording", recording)
                with (
                    derived.stage(f"{name}.parquet") as staged,
                    parquet_writer(staged, table.schema) as writer,
                ):
                    writer.write(table)
            derived.write(ANALYSIS, analysis.encode())
        return analysis

    def _summary(self) -> Analysis:
        workflow = self.workflow
        return Analysis(
            scrubtrack_version=VERSION,
            result=self.result.identity,
            inputs=self.inputs.model_dump(mode="json"),
            people=len(workflow.people),
            staff=len(workflow.staff),
            watched_s=workflow.watched.span_s.sum(),
            walked_m=workflow.walked_m,
            notes=workflow.corrected.notes,
        )
