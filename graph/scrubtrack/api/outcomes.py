"""Do one thing to each finished recording, so that one that fails does so alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scrubtrack.results.analysis import Analyzer
from scrubtrack.results.analysis_inputs import AnalysisInputReader
from scrubtrack.results.finding import finished_folders
from scrubtrack.results.result import Result
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack_operators.analysis.quality import QualityName
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.sheets import match_recording


@dataclass(frozen=True)
class Outcome:
    """What came of one recording.

    Attributes:
        files: what was asked for, whether it was written now or was up to date.
        notes: what was assumed or passed over.
        reason: why it failed, if it did. The measures are then None.
        quality, quality_reasons: "good" or "doubtful", and why it is in doubt.
        include, include_reason: whether the user took it into their study, if they said.
    """

    recording: str
    people: int | None = None
    staff: int | None = None
    watched_s: float | None = None
    walked_m: float | None = None
    files: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    reason: str | None = None
    quality: QualityName | None = None
    quality_reasons: str | None = None
    include: bool | None = None
    include_reason: str | None = None


Listener = Callable[[Outcome], object]
Maker = Callable[[Analyzer, Sequence[str]], Sequence[StoragePath]]


def for_each_analysed(
    out: StoragePath,
    make: Maker,
    *,
    only: Sequence[str] = (),
    config: Address | None = None,
    phases: Address | None = None,
    drawn_on: str | None = None,
    forget: bool = False,
    on_outcome: Listener | None = None,
) -> list[Outcome]:
    """Bring each analysis up to date, then `make` files from it and from its notes."""
    folders = finished_folders(out, only)
    reader = AnalysisInputReader(
        *(StoragePath.parse(file) if file else None for file in (config, phases)),
        drawn_on=_named(out, drawn_on) if drawn_on else None,
        forget=forget,
    )
    outcomes = []
    for name, folder in folders.items():
        try:
            outcome = _outcome(name, Result.open(folder), reader, make)
        except (UserError, OSError) as error:
            outcome = Outcome(name, reason=str(error))
        outcomes.append(outcome)
        if on_outcome:
            on_outcome(outcome)
    return doubtful_first(outcomes)


def doubtful_first(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The doubtful before the others, each in the order that they were in."""
    return sorted(outcomes, key=lambda each: each.quality != "doubtful")


def _named(out: StoragePath, recording: str) -> Result:
    folders = finished_folders(out)
    if (name := match_recording(recording, folders)) is None:
        raise UserError(f"--drawn-on takes one recording's name, such as {next(iter(folders))}.")
    return Result(folders[name])


def _outcome(name: str, result: Result, reader: AnalysisInputReader, make: Maker) -> Outcome:
    inputs, notes = reader.read(result)
    analyzer = Analyzer(result, inputs)
    analysis = analyzer.update()
    notes = [*result.caveats, *notes, *analysis.notes]
    return Outcome(
        name,
        analysis.people,
        analysis.staff,
        analysis.watched_s,
        analysis.walked_m,
        files=tuple(map(str, make(analyzer, notes))),
        notes=(*notes, *reader.unmatched_rows),
        quality=result.quality.name,
        quality_reasons=result.quality.text,
        include=analysis.include,
        include_reason=analysis.include_reason,
    )
