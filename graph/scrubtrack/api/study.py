"""`study`: all recordings of an OUT as one cohort's tables, figures and methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike

import pyarrow as pa

from scrubtrack.api.analysing import analyse_all
from scrubtrack.api.outcomes import Listener, Outcome
from scrubtrack.api.status import status
from scrubtrack.archive.selection import matches
from scrubtrack.results.index import RecordingStatus
from scrubtrack.results.study.folder import (
    PAGE,
    StudyFolder,
    csv_bytes,
    parquet_bytes,
    read_key,
    write_key,
)
from scrubtrack.results.study.named_files import opened, read_xray_logs
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack.version import VERSION
from scrubtrack_operators.analysis.study.case_sheet import read_case_sheet
from scrubtrack_operators.analysis.study.cohort import Cohort, CohortTables
from scrubtrack_operators.analysis.study.flow import CaseDecision, Exclusion, Flow, decide
from scrubtrack_operators.analysis.study.methods import methods_paragraph
from scrubtrack_operators.analysis.study.roster import Roster
from scrubtrack_operators.analysis.study.xray.assignment import FilmedCase
from scrubtrack_operators.analysis.study.xray.exposure import CohortBeams
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.visualization.study.figures import study_figures
from scrubtrack_operators.visualization.study.page import study_page


@dataclass(frozen=True)
class StudyResult:
    """What was written into `folder`, and what its user should know.

    Attributes:
        measures, summary: the tables of these names.
        flow: under the recordings' own names, also where the folder has pseudonyms.
        key: the file of the pseudonyms.
        outcomes: of bringing each recording's analysis up to date.
    """

    folder: StoragePath
    page: StoragePath
    measures: pa.Table
    summary: pa.Table
    methods: str
    flow: Flow
    key: StoragePath | None
    outcomes: tuple[Outcome, ...]
    notes: tuple[str, ...]


def study(
    out: Address,
    folder: Address,
    *,
    cases: Address | None = None,
    by: str | None = None,
    only: Sequence[str] = (),
    include_doubtful: bool = False,
    near_m: float = 1.0,
    xray: Address | Sequence[Address] = (),
    xray_point: str | None = None,
    xray_offset_s: float = 0,
    pseudonymise: bool = False,
    key: Address | None = None,
    keep: Sequence[str] = (),
    on_outcome: Listener | None = None,
) -> StudyResult:
    """Bring every analysis in `out` up to date, and write the study of them all into `folder`.

    Args:
        folder: new, empty, or an earlier study's, which is replaced.
        cases: a sheet with a `recording` column. Its other columns are added to the measures.
        by: the column whose values are the groups. "room" needs no sheet.
        only: patterns of the names of the recordings to consider.
        include_doubtful: whether to take doubtful recordings that nobody has accepted.
        near_m: a torso this close to a point is near it.
        xray: logs of irradiation events, as sheets or DICOM dose reports, or folders of them.
        xray_point: the point from which scatter comes, where a room has several.
        xray_offset_s: added to the logs' times, if their clock is behind the cameras'.
        pseudonymise: whether to replace recordings' names, and drop paths, dates and clock times.
        key: where the pseudonyms are kept. By default, beside `folder`.
        keep: columns of `cases` that stay as they are, though they look identifying.
        on_outcome: called as each recording's analysis ends.

    Raises:
        UserError: where the call or a file that it names is wrong, or no case is left.
    """
    if not 0 < near_m <= 100:
        raise UserError("--near is a distance in metres, above 0.")
    if (key or keep) and not pseudonymise:
        raise UserError("--key and --keep go with --pseudonymise.")
    root, target = StoragePath.parse(out), StudyFolder(StoragePath.parse(folder))
    statuses = status(root)
    roster = _roster(statuses, only, cases, by)
    logs = [xray] if isinstance(xray, str | PathLike | StoragePath) else xray
    events, notes = read_xray_logs([StoragePath.parse(each) for each in logs])
    key_file = target.key_file(StoragePath.parse(key) if key else None) if pseudonymise else None
    target.take(for_sharing=pseudonymise)

    analysed, outcomes = analyse_all(root, only, on_outcome)
    roster = replace(roster, decisions=_decide(roster, statuses, outcomes, include_doubtful))
    _require_cases(roster.flow)
    filmed = [
        FilmedCase(name, roster.rooms[name], own.result.clock, own.cameras)
        for name, own in analysed.items()
        if events
    ]
    beams = CohortBeams(events, filmed, xray_point, xray_offset_s)

    shown, cohort, pseudonyms = roster, Cohort(near_m), None
    if key_file:
        pseudonyms = read_key(key_file, [each.recording for each in statuses])
        shown, on_columns = roster.pseudonymised(pseudonyms, keep)
        cohort, notes = Cohort(near_m, pseudonyms.scrub), notes + on_columns
    own_names = {pseudonyms.of(name) if pseudonyms else name: name for name in roster.groups}

    provenance = []
    for case in shown.flow.cases:
        name = case.recording
        own = analysed[own_names[name]]
        tables = own.tables()
        beam = beams.of(own_names[name], tables) if events else None
        where = {"group": shown.groups[name], "room": shown.rooms[name]}
        cohort.add(name, tables, quality=case.quality, cameras=own.cameras, beam=beam, **where)
        provenance.append(own.provenance(tables, has_xray=bool(beam), name_files=not pseudonyms))

    found = cohort.finish()
    measures = found.measures(shown.sheet)
    methods = methods_paragraph(provenance, shown.flow, version=VERSION, by=shown.by, near_m=near_m)
    files = _files(found, measures, shown, methods, cohort)
    if key_file and pseudonyms:
        write_key(key_file, pseudonyms.key)
    target.replace(files)
    return StudyResult(
        folder=target.location,
        page=target.location / PAGE,
        measures=measures,
        summary=found.summary,
        methods=methods,
        flow=roster.flow,
        key=key_file,
        outcomes=tuple(outcomes.values()),
        notes=(*notes, *beams.notes),
    )


def _roster(
    statuses: Sequence[RecordingStatus], only: Sequence[str], cases: Address | None, by: str | None
) -> Roster:
    names = [each.recording for each in statuses]
    sheet = None
    if cases:
        with opened(StoragePath.parse(cases)) as file:
            sheet = read_case_sheet(*file, names)
    patterns = [only] if isinstance(only, str) else only or ["*"]
    return Roster.of((n for n in names if any(matches(n, own) for own in patterns)), sheet, by)


def _decide(
    roster: Roster,
    statuses: Sequence[RecordingStatus],
    outcomes: Mapping[str, Outcome],
    include_doubtful: bool,
) -> tuple[CaseDecision, ...]:
    def decision(run: RecordingStatus) -> CaseDecision:
        name, outcome = run.recording, outcomes.get(run.recording)
        if run.state == "failed":
            return CaseDecision(name, Exclusion.FAILED, detail=run.reason)
        if run.state == "unfinished" or outcome is None:
            return CaseDecision(name, Exclusion.UNFINISHED)
        if outcome.reason:
            return CaseDecision(name, Exclusion.NOT_ANALYSED, run.quality, detail=outcome.reason)
        return decide(
            name,
            quality=run.quality,
            doubts=run.quality_reasons,
            is_partial=run.state == "partial",
            watched_s=outcome.watched_s or 0,
            include=outcome.include,
            include_reason=outcome.include_reason,
            include_doubtful=include_doubtful,
        )

    by_name = {each.recording: each for each in statuses}
    return tuple(decision(by_name[name]) for name in roster.folders)


def _require_cases(flow: Flow) -> None:
    if not flow.cases:
        reasons = "; ".join(f"{reason}: {count}" for reason, count in flow.left_out.items())
        first = flow.decisions[0]
        raise UserError(
            f"No case is left for the study ({reasons}). "
            + (f"{first.recording}: {first.detail} " if first.detail else "")
            + "See `scrubtrack status`."
            + " --include-doubtful takes doubtful ones." * (Exclusion.DOUBTFUL in flow.left_out)
        )


def _files(
    found: CohortTables, measures: pa.Table, roster: Roster, methods: str, cohort: Cohort
) -> dict[str, bytes]:
    flow = roster.flow
    figures = study_figures(found, flow, roster.by, cohort.label)
    return {
        "measures.csv": csv_bytes(measures),
        "measures.parquet": parquet_bytes(measures),
        "summary.csv": csv_bytes(found.summary),
        "summary.parquet": parquet_bytes(found.summary),
        "flow.csv": csv_bytes(flow.table),
        "methods.txt": f"{methods}\n".encode(),
        **{f"{each.name}.svg": each.svg for each in figures},
        **{f"{each.name}.png": each.png for each in figures},
        PAGE: study_page(found, flow, roster.by, figures, methods).encode(),
    }
