"""`report`: a page for each recording, and an index of them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from scrubtrack.api.outcomes import Listener, Outcome, for_each_analysed
from scrubtrack.api.status import status
from scrubtrack.results.analysis import Analyzer
from scrubtrack.results.finding import finished_in
from scrubtrack.results.index import RecordingStatus, write_index
from scrubtrack.store.layout import HIDDEN, REPORT
from scrubtrack.store.out import Store
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack.store.receipts import Derived, Receipts
from scrubtrack_operators.visualization.report.figures import CameraScore
from scrubtrack_operators.visualization.report.pages import Entry, index_page, recording_page


@dataclass(frozen=True)
class Report:
    """`index` is None where one recording's folder was named instead of OUT."""

    index: StoragePath | None
    recordings: tuple[Outcome, ...]


def report(
    out: Address,
    *,
    only: Sequence[str] = (),
    config: Address | None = None,
    phases: Address | None = None,
    on_outcome: Listener | None = None,
) -> Report:
    """Do what `analyze` does, then write `report.html` in each recording's folder and in `out`."""
    store = Store(StoragePath.parse(out))
    if store.exists() and not only and not finished_in(store):
        return Report(_write_index(store, ()), ())  # the last may have just been deleted
    outcomes = for_each_analysed(
        store.root, _write_page, only=only, config=config, phases=phases, on_outcome=on_outcome
    )
    return Report(_write_index(store, outcomes) if store.exists() else None, tuple(outcomes))


def _write_page(analyzer: Analyzer, notes: Sequence[str]) -> list[StoragePath]:
    result = analyzer.result
    # A new analysis withdraws the page, so one that is still there is up to date.
    if not result.folder.derived.holds(REPORT):
        with result.deriving() as derived:
            derived.require_replaceable(REPORT)
            findings = (each.message for each in result.manifest.survey.findings)
            page = recording_page(
                result.name,
                analyzer.workflow,
                result.rig,
                result.floor,
                scores=[
                    CameraScore(own.camera, own.coverage, own.error_px, own.error_m)
                    for own in result.manifest.summary.cameras
                ],
                phases=analyzer.workflow.phases,
                notes=list(dict.fromkeys([*result.manifest.notes, *findings, *notes])),
                index_link="../" * (result.name.count("/") + 1) + REPORT,
            )
            derived.write(REPORT, page.encode())
    return [result.location / REPORT]


def _write_index(store: Store, outcomes: Sequence[Outcome]) -> StoragePath:
    write_index(store)  # so that neither list names a recording whose folder was deleted
    reasons = {outcome.recording: outcome.reason for outcome in outcomes}
    entries = [_entry(store, each, reasons.get(each.recording)) for each in status(store.root)]
    derived = Derived(store.root, Receipts(store.root / HIDDEN))
    derived.write(REPORT, index_page(store.root.name, entries).encode())
    return store.root / REPORT


def _entry(store: Store, own: RecordingStatus, reason: str | None) -> Entry:
    has_page = not reason and (store.root / own.recording / REPORT).exists()
    return Entry(
        recording=own.recording,
        link=f"./{quote(own.recording)}/{REPORT}" if has_page else None,
        state=own.state,
        duration_s=own.duration_s,
        people=own.people,
        coverage=own.coverage,
        worst_camera=own.worst_camera,
        worst_error_m=own.worst_error_m,
        remarks=tuple(filter(None, (own.reason, reason))),
    )
