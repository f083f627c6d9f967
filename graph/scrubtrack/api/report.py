"""`report`: a page for each recording, and an index of them all."""

from collections.abc import Sequence
from dataclasses import dataclass

from scrubtrack.api.outcomes import Listener, Outcome, for_each_analysed
from scrubtrack.results.analysis import Analysis, Analyzer
from scrubtrack.results.finding import finished_in
from scrubtrack.results.index import write_index
from scrubtrack.results.page_content import index_entries, index_link, page_content
from scrubtrack.store.layout import REPORT
from scrubtrack.store.out import Store
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack_operators.visualization.report.index import index_page
from scrubtrack_operators.visualization.report.recording import recording_page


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
            page = recording_page(page_content(analyzer, notes), index_link(result.name))
            derived.write(REPORT, page.encode())
    return [result.location / REPORT]


def _write_index(store: Store, outcomes: Sequence[Outcome]) -> StoragePath:
    def look_up(analyzer: Analyzer) -> tuple[Analysis | None, bool]:
        stored = analyzer.stored
        return stored, stored is not None and analyzer.result.folder.derived.holds(REPORT)

    write_index(store)  # so that neither list names a recording whose folder was deleted
    failures = {each.recording: each.reason for each in outcomes if each.reason}
    # Whatever outdates the index withdraws it, so one that can't be renewed may stand.
    if failures or not (store.root.is_read_only() and store.derived.holds(REPORT)):
        page = index_page(store.root.name, index_entries(store, look_up, failures))
        store.derived.write(REPORT, page.encode())
    return store.root / REPORT
