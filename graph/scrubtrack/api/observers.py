"""The part of `evaluate` that scores analyses against observers' sheets."""

from collections.abc import Sequence
from dataclasses import dataclass

from scrubtrack.api.analysing import analyse_all
from scrubtrack.results.finding import finished_folders
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.evaluation.observers.doors import DoorScores, score_doors
from scrubtrack_operators.evaluation.observers.head_counts import HeadCountScores, score_head_counts
from scrubtrack_operators.evaluation.observers.observed import ObservedRecording
from scrubtrack_operators.evaluation.observers.sheet import ObserverRows, ObserverSheet
from scrubtrack_operators.model.errors import UserError


@dataclass(frozen=True)
class ObserverScores:
    """Over all `recordings` that the sheets name. `head_counts` are of people, staff or both."""

    recordings: tuple[str, ...]
    doors: DoorScores | None
    head_counts: tuple[HeadCountScores, ...]


def score_observers(
    out: StoragePath,
    sheets: Sequence[ObserverSheet],
    within_s: float,
    complete: bool,
    notes: list[str],
) -> ObserverScores:
    """`out` is an OUT, or one recording's folder, to which a sheet that names none then belongs."""
    if len({sheet.is_of_doors for sheet in sheets}) < len(sheets):
        raise UserError(
            "Give one sheet of doors and one of head counts. Each may name many recordings."
        )
    doors, head_counts, names = None, [], set()
    for sheet in sheets:
        observed = _observed(out, sheet, notes)
        names |= {own.recording for own in observed}
        if sheet.is_of_doors:
            doors = score_doors(observed, within_s, complete)
        else:
            head_counts = [score_head_counts(observed, column) for column in sheet.counted]
    if doors and doors.unobserved:
        notes.append(
            f"Crossings outside the time that the sheet covers are not scored: {doors.unobserved}. "
            "If the observer watched all of it, pass --complete."
        )
    if unwatched := sum(scores.unwatched for scores in (doors, *head_counts) if scores):
        notes.append(f"What was noted at times without video is not scored: {unwatched}.")
    return ObserverScores(tuple(sorted(names)), doors, tuple(head_counts))


def _observed(out: StoragePath, sheet: ObserverSheet, notes: list[str]) -> list[ObservedRecording]:
    names = list(finished_folders(out))
    rows, others = (
        sheet.by_recording(names) if sheet.names_recordings else ({names[0]: list(sheet.rows)}, [])
    )
    if not rows:
        raise UserError(f"{sheet.name} names {others[0]}, but no recording such as {names[0]}.")
    if others:
        notes.append(f"The rows of {', '.join(others)} in {sheet.name} are not scored.")
    analysed, outcomes = analyse_all(out, list(rows))
    observed = []
    for name, own in rows.items():
        if name not in analysed:
            raise UserError(f"{name} can't be analysed: {outcomes[name].reason}")
        result, settings = analysed[name].result, analysed[name].inputs.study
        notes += [f"{name}: {note}" for note in outcomes[name].notes]
        events, timeline = (result.table(f"{table}.parquet") for table in ("events", "timeline"))
        noted = ObserverRows(own, result.clock)
        observed.append(ObservedRecording(name, noted, events, timeline, settings))
    return observed
