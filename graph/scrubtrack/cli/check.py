"""`scrubtrack check`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from scrubtrack.cli.display import NOTHING, console, duration, print_json, say, table
from scrubtrack.cli.options import Json

if TYPE_CHECKING:
    from scrubtrack.api.check import RecordingCheck
    from scrubtrack.archive.inputs.cameras import CameraSummary

_HEADS = ("Recording", "State", "Cameras", "Input", "Size", "Rate (fps)", "Length", "Gaps", "Start")


def check(
    archive: Annotated[str, typer.Argument(help="A folder of recordings, one recording, or s3://")],
    config: Annotated[
        str | None, typer.Option(metavar="FILE", help="Settings that override the archive's.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Only these recordings, as 'lab1/case-04*'."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List an archive's recordings and what is wrong with them, before any GPU time."""
    from scrubtrack.api.check import check as check_archive

    checks = check_archive(archive, config=config, only=only or ())
    fit = sum(each.problem is None for each in checks)
    if as_json:
        print_json(checks)
        for unused in checks.unused:
            console(stderr=True).print(str(unused), soft_wrap=True)
    else:
        console().print(table(None, _HEADS, map(_row, checks), left=range(5)), "")
        for unused in checks.unused:
            say(str(unused))
        _show_findings(checks)
        say(f"{fit} of {len(checks)} recording(s) can be run.")
    raise typer.Exit(0 if fit == len(checks) else 1)


def _row(each: "RecordingCheck") -> tuple[str, ...]:
    cameras = each.cameras
    gaps_s = [end_s - start_s for own in cameras for start_s, end_s in own.gaps_s]
    return (
        each.recording,
        "unfit" if each.problem else "fit",
        _distinct([own.camera for own in cameras]),
        _distinct([_kind(own) for own in cameras]),
        _distinct([f"{own.size[0]}×{own.size[1]}" for own in cameras if own.size]),
        _distinct([f"{own.fps:.4g}" for own in cameras if own.fps]),
        duration(each.duration_s),
        f"{len(gaps_s)} ({sum(gaps_s):,.1f} s)" if gaps_s else NOTHING,
        f"{each.started_at:%Y-%m-%d %H:%M:%S}" if each.started_at else NOTHING,
    )


def _kind(camera: "CameraSummary") -> str:
    return f"{camera.kind} + depth" if camera.has_depth and camera.kind != "depth" else camera.kind


def _distinct(words: Sequence[str]) -> str:
    return ", ".join(dict.fromkeys(words)) or NOTHING


def _show_findings(checks: "Sequence[RecordingCheck]") -> None:
    """Notes, then problems: each once, however many recordings share it."""
    notes, problems = defaultdict(list), defaultdict(list)
    for each in checks:
        for note in each.notes:
            notes[note].append(each.recording)
        if each.problem:
            problems[each.problem].append(each.recording)
    for findings, verdict in ((notes, ""), (problems, " can't be run")):
        for finding, (first, *others) in findings.items():
            say(f"{first}{f' and {len(others)} more' if others else ''}{verdict}: {finding}")
