"""What a run says when it ends."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from scrubtrack.cli.display import console, duration, number, say, table

if TYPE_CHECKING:
    from scrubtrack.api.run import RunResult
    from scrubtrack.output.index import RecordingStatus
    from scrubtrack.output.manifest import Manifest

# A run of more recordings gets a row for each, in place of a table.
_IN_DETAIL = 4


def show_run(result: "RunResult") -> None:
    finished = [each for each in result.recordings if not each.reason]
    if len(finished) > _IN_DETAIL:
        show_statuses(finished)
    else:
        for manifest in filter(None, (result.manifest(each.recording) for each in finished)):
            _show_recording(manifest)
    show_failures(result.recordings)
    counts = f"{len(finished)} of {len(result.recordings)} recording(s) finished"
    if result.skipped:
        counts += f", of which {len(result.skipped)} needed no work"
    say(f"{counts}.")
    if finished:
        name = finished[0].recording if len(finished) == 1 else "<recording>"
        say(f"The 3D tracks are in {result.out / name / 'poses3d.parquet'}")


def show_statuses(statuses: "Sequence[RecordingStatus]") -> None:
    heads = ("Recording", "State", "Done", "Length", "People", "Coverage", "Worst camera", "Error")
    rows = (
        (
            each.recording,
            each.state,
            number(each.progress, ".0%"),
            duration(each.duration_s),
            number(each.people),
            number(each.coverage, ".0%"),
            each.worst_camera or "",
            f"{each.worst_error_px:.1f} px" if each.worst_error_px is not None else "",
        )
        for each in statuses
    )
    console().print(table(None, heads, rows, left=(0, 1, 6)), "")


def show_failures(statuses: "Sequence[RecordingStatus]") -> None:
    """Each reason once, however many recordings share it, as they do a broken calibration."""
    names = defaultdict(list)
    for each in statuses:
        if each.reason:
            names[each.reason].append(each.recording)
    for reason, (first, *others) in names.items():
        who = f"{first} and {len(others)} more" if others else first
        console(stderr=True).print(f"{who} failed: {reason}", soft_wrap=True)


def _show_recording(manifest: "Manifest") -> None:
    summary = manifest.summary
    say(
        f"{manifest.recording}: {summary.people} {'person' if summary.people == 1 else 'people'}, "
        f"at most {summary.most_people} at once, "
        f"in {summary.frames:,} frames ({duration(summary.duration_s)})"
    )
    heads = ("Camera", "Coverage", "Reprojection error (px)", "At the person (mm)")
    rows = (
        (
            own.camera,
            number(own.coverage, ".0%"),
            number(own.error_px, ".1f"),
            number(own.error_m, ".0f", 1000),
        )
        for own in summary.cameras
    )
    console().print(table(None, heads, rows), "")
