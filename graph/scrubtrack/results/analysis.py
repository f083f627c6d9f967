"""A recording's analysis on disk: its tables, and `analysis.json`, which says what they are of."""

from contextlib import suppress
from functools import cached_property

import pyarrow as pa
from pydantic import ConfigDict, Field

from scrubtrack.results.analysis_inputs import AnalysisInputReader, AnalysisInputs
from scrubtrack.results.analysis_memory import AnalysisMemory
from scrubtrack.results.drawings import FloorFrames, drawings
from scrubtrack.results.result import Result
from scrubtrack.results.study_settings import settings_of_run
from scrubtrack.results.typed_files import levels_in_out
from scrubtrack.store.layout import (
    ANALYSIS,
    ANALYSIS_TABLES,
    FORMAT_VERSION,
    REPORT,
    WORK,
    Document,
)
from scrubtrack.store.parquet import parquet_writer
from scrubtrack.version import VERSION
from scrubtrack_operators.analysis.anchors import NO_CHANGE, Anchor, anchor_of, frame_change
from scrubtrack_operators.analysis.angles import USUAL_JOINT_ERROR_M
from scrubtrack_operators.analysis.corrections import Corrections, correct
from scrubtrack_operators.analysis.settings import Door, StudySettings
from scrubtrack_operators.analysis.tables import analysis_tables
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.analysis.workflow import RATE_HZ, Workflow
from scrubtrack_operators.model.errors import UserError

_FILES = (ANALYSIS, *(f"{table}.parquet" for table in ANALYSIS_TABLES))


class Analysis(Document):
    """Written last, and deleted first.

    Attributes:
        result: the `identity` of the result that was analysed.
        people, staff: as corrected. Stills give the most at once.
        watched_s: the time for which there were pictures enough to find people.
        walked_m: by the staff; None where the frames are too far apart to tell.
        notes: what was typed and could not be applied, and why measures are null.
    """

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    scrubtrack_version: str
    result: str
    inputs: AnalysisInputs = Field(alias="brief")
    people: int
    staff: int
    watched_s: float
    walked_m: float | None
    notes: tuple[str, ...]
    proposed_doors: dict[str, Door] = Field(default_factory=dict)
    memory: AnalysisMemory | None = None

    @classmethod
    def stored(cls, result: Result) -> "Analysis | None":
        """The analysis in the folder, if it is whole and is of the result that is there now."""
        derived = result.folder.derived
        on_trust = not derived.holds(ANALYSIS) and result.folder.has_lost_receipts()

        def is_there(name: str) -> bool:
            return (result.location / name).exists() if on_trust else derived.holds(name)

        analysis = cls.load(result.location / ANALYSIS) if is_there(ANALYSIS) else None
        if analysis is None or analysis.result != result.identity:
            return None
        return analysis if all(is_there(f"{name}.parquet") for name in analysis.tables) else None

    @property
    def tables(self) -> tuple[str, ...]:
        return tuple(name for name in ANALYSIS_TABLES if name != "positions" or self.memory)

    @property
    def include(self) -> bool | None:
        return self.inputs.corrections.study.include

    @property
    def include_reason(self) -> str | None:
        return self.inputs.corrections.study.reason

    def is_of(self, inputs: AnalysisInputs) -> bool:
        """Whether it rests on the same settings, corrections and phases."""
        made, wanted = (own.model_dump() for own in (self.inputs, inputs))
        settings = wanted["study"]["analysis"]
        if self.format_version == 1 and settings["joint_error_m"] is None:
            settings["joint_error_m"] = USUAL_JOINT_ERROR_M
        return made == wanted


class Analyzer:
    """Analyses one result, reading its poses only if there is something to do.

    Args:
        tracks: those of an earlier analyzer of the same result.
    """

    def __init__(
        self, result: Result, inputs: AnalysisInputs, tracks: Tracks | None = None
    ) -> None:
        self.result, self.inputs, self._tracks = result, inputs, tracks

    @cached_property
    def tracks(self) -> Tracks:
        return _read_tracks(self.result) if self._tracks is None else self._tracks

    @cached_property
    def workflow(self) -> Workflow:
        result, inputs = self.result, self.inputs
        return Workflow.of(
            self.tracks,
            result.coverage,
            result.rig,
            result.floor,
            inputs.study,
            inputs.corrections,
            inputs.phases,
            inputs.memory.targets,
        )

    @cached_property
    def tables(self) -> dict[str, pa.Table]:
        """As they are written."""
        tables = analysis_tables(self.workflow, self.result.clock)
        return {name: labelled(table, self.result) for name, table in tables.items()}

    @property
    def stored(self) -> Analysis | None:
        """The analysis in the folder, if it is of this result and these inputs."""
        stored = Analysis.stored(self.result)
        return stored if stored and stored.is_of(self.inputs) else None

    def update(self) -> Analysis:
        """Bring the tables up to date, and withdraw whatever was made from earlier ones."""
        result, stored = self.result, Analysis.stored(self.result)
        is_current = stored is not None and stored.is_of(self.inputs)
        is_latest = stored and (stored.format_version, stored.scrubtrack_version) == _LATEST
        if stored and is_current and (is_latest or self._why_not_writable()):
            self.inputs.memory.keep(result.folder)
            return stored
        if cause := self._why_not_writable():
            raise UserError(f"Its analysis is out of date, and {cause}.")
        with result.deriving() as derived:
            derived.require_replaceable(*_FILES)
            tables, analysis = self.tables, self._summary()
            derived.withdraw(_FILES)
            derived.withdraw_all(keep_videos=is_current or not stored)
            if not levels_in_out(result)[-1].is_own:
                result.store.derived.withdraw([REPORT])
            (analysis.memory or self.inputs.memory).keep(result.folder)
            for name, table in tables.items():
                with (
                    derived.stage(f"{name}.parquet") as staged,
                    parquet_writer(staged, table.schema) as writer,
                ):
                    writer.write(table)
            derived.write(ANALYSIS, analysis.encode())
        return analysis

    def _why_not_writable(self) -> str | None:
        location = self.result.location
        if location.is_read_only():
            return f"{location} can only be read"
        if Analysis.stored(self.result) and not self.result.folder.derived.holds(ANALYSIS):
            return (
                f"without {location / WORK} its files can't be told from yours. Copy that folder "
                f"too, or delete {', '.join(_FILES)}"
            )
        return None

    def _summary(self) -> Analysis:
        workflow = self.workflow
        people = self.tables["people"]
        reasons = people.filter(people["staff"])["null_reason"].drop_null().unique().to_pylist()
        causes = dict.fromkeys(own.split(": ")[1] for each in reasons for own in each.split("; "))
        return Analysis(
            scrubtrack_version=VERSION,
            result=self.result.identity,
            inputs=self.inputs,
            people=workflow.people_count,
            staff=workflow.staff_count,
            watched_s=workflow.seconds.watched_s.sum(),
            walked_m=workflow.walked_m,
            notes=(
                *workflow.notes,
                *(f"Some of the staff's measures are null: {own}." for own in causes),
            ),
            proposed_doors=workflow.proposed_doors,
            memory=self.inputs.memory.changed(targets=workflow.corrected.targets),
        )


_LATEST = FORMAT_VERSION, VERSION


def labelled(table: pa.Table, result: Result) -> pa.Table:
    """`table` with the recording's name in front and its quality last."""
    for column in {"recording", "quality"}.intersection(table.column_names):
        table = table.drop_columns(column)
    name, quality = (pa.repeat(own, len(table)) for own in (result.name, result.quality.name))
    return table.add_column(0, "recording", name).append_column("quality", quality)


def pin_inputs(result: Result, successor: Anchor) -> None:
    """Note what the user's drawings and corrections mean on a result that is about to go.

    An analysis notes that too, but they may have been typed since the last one.

    Args:
        successor: the floor frame of the result that takes its place.
    """
    with suppress(UserError, OSError):  # it is damaged, or `analyze` will name the faulty file
        memory, own = AnalysisMemory.of(result.folder), anchor_of(result.rig, result.floor)
        if frame_change(own, successor) is not NO_CHANGE:
            frames, anchors = FloorFrames(result.store), dict(memory.anchors)
            for tables in (settings_of_run(result), memory.archive.settings, memory.config):
                for drawing in drawings(StudySettings(**tables)):
                    if drawing.key not in anchors:
                        anchors[drawing.key] = frames.known_anchor(drawing, own) or own
            (memory := memory.changed(anchors=anchors)).keep(result.folder)
        if (corrections := AnalysisInputReader().corrections(result)) != Corrections():
            watched = result.coverage.watched(RATE_HZ)
            corrected = correct(_read_tracks(result), corrections, watched, own, memory.targets)
            memory.changed(targets=corrected.targets).keep(result.folder)


def _read_tracks(result: Result) -> Tracks:
    return Tracks.concatenate([Tracks.empty(), *result.tracks(result.coverage.watched(RATE_HZ))])
