"""What a run says when it ends."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from scrubtrack.cli.display import console, duration, number, say, table

if TYPE_CHECKING:
    from scrubtrack.api.run import RunResult
    from scrubtrack.results.index import RecordingStatus
    from scrubtrack.store.manifest import Manifest

# A run of more recordings gets a row for each, in place of a table.
_IN_DETAIL = 4


def show_run(result: "RunResult") -> None:
    finished = [each for each in result.recordings if not each.reason]
    manifests = filter(None, (result.manifest(each.recording) for each in finished))
    remarks = defaultdict(list)
    for manifest in manifests:
        if len(finished) <= _IN_DETAIL and not manifest.is_2d:
            _show_recording(manifest)
        for remark in _remarks(manifest):
            remarks[remark].append(manifest.recording)
    if len(finished) > _IN_DETAIL:
        show_statuses(finished)
    for remark, names in remarks.items():
        say(f"{', '.join(names)}: {remark}")
    show_troubles(result.recordings)
    counts = f"{len(finished)} of {len(result.recordings)} recording(s) finished"
    if result.skipped:
        counts += f", of which {len(result.skipped)} needed no work"
    say(f"{counts}.")
    if finished:
        name = finished[0].recording if len(finished) == 1 else "<recording>"
        if all(each.state == "2d" for each in finished):
            say(f"The keypoints are in {result.out / name / 'keypoints.parquet'}")
            say(f"See them with: scrubtrack render {shlex.quote(str(result.out / name))}")
        else:
            say(f"The 3D tracks are in {result.out / name / 'poses3d.parquet'}")


def show_statuses(statuses: "Sequence[RecordingStatus]") -> None:
    heads = ("Recording", "State", "Quality", "Done", "Length", "People", "Coverage", "Matched")
    rows = (
        (
            each.recording,
            each.state,
            each.quality or "",
            number(each.progress, ".0%"),
            duration(each.duration_s),
            number(each.people),
            number(each.coverage, ".0%"),
            number(each.matched_share, ".0%"),
            _worst_camera(each),
        )
        for each in sorted(statuses, key=lambda each: each.rank)
    )
    console().print(table(None, (*heads, "Worst camera"), rows, left=(0, 1, 2, 8)), "")


def _worst_camera(status: "RecordingStatus") -> str:
    error_px = status.worst_error_px
    return "" if error_px is None else f"{status.worst_camera}, {error_px:.1f} px"


def show_troubles(statuses: "Sequence[RecordingStatus]") -> None:
    """Each reason once, however many recordings share it, as they do a broken calibration."""
    doubts, failures = defaultdict(list), defaultdict(list)
    for each in statuses:
        if each.reason:
            failures[each.reason].append(each.recording)
        elif each.quality_reasons:
            doubts[each.quality_reasons].append(each.recording)
    for reasons, names in doubts.items():
        say(f"{', '.join(names)} {'is' if len(names) == 1 else 'are'} doubtful: {reasons}")
    for reason, names in failures.items():
        console(stderr=True).print(f"{', '.join(names)} failed: {reason}", soft_wrap=True)


def _remarks(manifest: "Manifest") -> Iterator[str]:
    """What the survey found, and what did not reach the 3D tracks."""
    survey = manifest.survey
    yield from (each.message for each in survey.findings if each.message not in survey.doubts)
    for own in manifest.summary.cameras:
        if own.dropped:
            yield f"{own.dropped:,} picture(s) of {own.camera} fit no frame by its true clock."
        if own.masked:
            yield f"{own.masked:,} detection(s) of {own.camera} lie under its masks."
    if manifest.summary.outside:
        yield f"{manifest.summary.outside:,} pose(s) lie outside the room's bounds."


def _show_recording(manifest: "Manifest") -> None:
    summary = manifest.summary
    say(
        f"{manifest.recording}: {summary.people} {'person' if summary.people == 1 else 'people'}, "
        f"at most {summary.most_people} at once, "
        f"in {summary.frames:,} frames ({duration(summary.duration_s)})"
    )
    verdicts = {own.camera: own.verdict for own in manifest.survey.cameras}
    heads = ("Camera", "Coverage", "Reprojection error (px)", "At the person (mm)", "Survey")
    rows = (
        (
            own.camera,
            number(own.coverage, ".0%"),
            number(own.error_px, ".1f"),
            number(own.error_m, ".0f", 1000),
            verdicts.get(own.camera, ""),
        )
        for own in summary.cameras
    )
    console().print(table(None, heads, rows, left=(0, 4)), "")
