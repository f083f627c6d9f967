"""From results on disk to what the pages show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from urllib.parse import quote

from scrubtrack.results.analysis import Analysis, Analyzer
from scrubtrack.results.analysis_inputs import AnalysisInputReader
from scrubtrack.results.index import RecordingStatus, read_statuses
from scrubtrack.results.result import Result
from scrubtrack.store.layout import REPORT
from scrubtrack.store.out import Store
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.visualization.report.content import PageContent
from scrubtrack_operators.visualization.report.index import IndexEntry, camera_mark, rates

_NO_RESULT = {
    "unfinished": "Its latest run is not finished.",
    "2d": "It was run with --only-2d, and has no poses. `scrubtrack render` shows what was found.",
}

# Gives a recording's analysis if that is current, and whether the recording has a page.
Lookup = Callable[[Analyzer], tuple[Analysis | None, bool]]


def page_content(analyzer: Analyzer, notes: Sequence[str]) -> PageContent:
    result = analyzer.result
    notes = [*result.manifest.notes, *_camera_faults(result), *notes]
    return PageContent(
        name=result.name,
        rig=result.rig,
        floor=result.floor,
        cameras=result.manifest.summary.cameras,
        survey=result.manifest.survey,
        quality=result.quality,
        tracks=analyzer.tracks,
        corrections=analyzer.inputs.corrections,
        workflow=analyzer.workflow,
        tables=analyzer.tables,
        notes=[note for note in dict.fromkeys(notes) if note not in result.quality.reasons],
    )


def index_link(recording: str) -> str:
    """From a recording's page to the index."""
    return "../" * (recording.count("/") + 1) + REPORT


def index_entries(store: Store, look_up: Lookup, failures: Mapping[str, str]) -> list[IndexEntry]:
    """A row for each recording in OUT. `failures` say why some got no page just now."""
    reader, entries = AnalysisInputReader(), []
    for status in sorted(read_statuses(store), key=lambda status: status.rank):
        name = status.recording
        if status.quality is None:
            remark = status.reason or _NO_RESULT.get(status.state, "")
            entries.append(IndexEntry(name, None, status.state, (remark,)))
            continue
        try:
            if name in failures:
                raise UserError(failures[name])
            result = Result.open(store.folder(name))
            entries.append(_entry(status, Analyzer(result, reader.read(result)[0]), look_up))
        except (UserError, OSError) as error:
            remarks = filter(None, (f"Its report failed: {error}", status.quality_reasons))
            entries.append(IndexEntry(name, None, "failed", tuple(remarks)))
    return entries


def _entry(status: RecordingStatus, analyzer: Analyzer, look_up: Lookup) -> IndexEntry:
    result, decision = analyzer.result, analyzer.inputs.corrections.study
    analysis, has_page = look_up(analyzer)
    remarks = [*result.caveats, *_camera_faults(result), decision.reason]
    if analysis is None:
        remarks.append("Its analysis is missing or out of date. Run `scrubtrack report`.")
    entry = IndexEntry(
        recording=status.recording,
        link=f"./{quote(status.recording)}/{REPORT}" if has_page else None,
        mark=result.quality.name,
        remarks=tuple(dict.fromkeys(filter(None, remarks))),
        cameras=camera_mark(result.manifest.survey),
        include=decision.include,
        coverage=status.coverage,
        worst_error_m=status.worst_error_m,
    )
    if analysis is None:
        return entry
    timeline = result.table("timeline.parquet", columns=["staff"])
    events = result.table("events.parquet") if analyzer.inputs.study.doors else None
    measures = rates(analysis.watched_s, analysis.walked_m, timeline, events)
    return replace(entry, watched_s=analysis.watched_s, people=analysis.people, **measures)


def _camera_faults(result: Result) -> list[str]:
    return [each.message for each in result.manifest.survey.findings if each.kind != "unchecked"]
