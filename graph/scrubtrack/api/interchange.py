"""`export --csv` and `--trc`: results for spreadsheets and for OpenSim."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from scrubtrack.api.outcomes import Listener, Outcome, for_each_analysed
from scrubtrack.results.analysis import Analyzer, labelled
from scrubtrack.results.result import Result
from scrubtrack.store.layout import EXPORTS, TableName
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack.store.receipts import Derived
from scrubtrack_operators.analysis.export.spreadsheet import write_csv
from scrubtrack_operators.analysis.export.trc import write_trc
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.model.spool import Spool

_BATCH_ROWS = 2**14


def export_csv(
    out: Address,
    tables: Sequence[str] = (),
    *,
    only: Sequence[str] = (),
    on_outcome: Listener | None = None,
) -> list[Outcome]:
    """Copy `tables`, or else the analysis and the poses, to `export/` in each recording's folder.

    The analysis is brought up to date first.
    """
    if unknown := set(tables) - set(get_args(TableName)):
        raise UserError(
            f"There is no table {min(unknown)!r}. Choose from {', '.join(get_args(TableName))}."
        )

    def make(analyzer: Analyzer, notes: Sequence[str]) -> list[StoragePath]:
        with analyzer.result.deriving() as derived:
            names = tables or (*analyzer.update().tables, "poses3d")
            return [_copy_to_csv(analyzer.result, name, derived) for name in names]

    return for_each_analysed(StoragePath.parse(out), make, only=only, on_outcome=on_outcome)


def export_trc(
    out: Address,
    *,
    filled: bool = False,
    only: Sequence[str] = (),
    on_outcome: Listener | None = None,
) -> list[Outcome]:
    """Write `export/person-N.trc` for each person, after corrections, in the floor frame.

    Args:
        filled: whether to include joints that were filled in. TRC can't tell them from the rest.
    """

    def make(analyzer: Analyzer, notes: Sequence[str]) -> list[StoragePath]:
        with analyzer.result.deriving() as derived:
            return _write_trcs(analyzer, derived, filled)

    return for_each_analysed(StoragePath.parse(out), make, only=only, on_outcome=on_outcome)


def _copy_to_csv(result: Result, table: str, derived: Derived) -> StoragePath:
    name = f"{EXPORTS}/{table}.csv"
    with (
        (result.location / f"{table}.parquet").open() as source,
        derived.stage(name) as staged,
        staged.create() as file,
    ):
        parquet = pq.ParquetFile(source, buffer_size=2**18, pre_buffer=False)
        batches = (pa.table(batch) for batch in parquet.iter_batches(_BATCH_ROWS))
        schema = labelled(parquet.schema_arrow.empty_table(), result).schema
        write_csv(file, schema, (labelled(batch, result) for batch in batches))
    return result.location / name


def _write_trcs(analyzer: Analyzer, derived: Derived, filled: bool) -> list[StoragePath]:
    result, identities = analyzer.result, analyzer.workflow.corrected.identities
    skeleton = Skeleton(result.manifest.joints)
    spool, people = Spool(Tracks.empty(len(skeleton))), set()
    for batch in result.tracks(result.coverage, skeleton):
        for person, own in identities.apply(batch).by_person():
            spool.add(person, own)
            people.add(person)

    names = {person: f"{EXPORTS}/person-{person}.trc" for person in sorted(people)}
    derived.require_replaceable(*names.values())
    mark = " (doubtful)" if result.quality.reasons else ""
    for person, name in names.items():
        own = spool.get(person)
        own = own[np.unique(own.frame_index, return_index=True)[1]]
        with derived.stage(name) as staged, staged.create() as file:
            title = (result.location / name).name + mark
            write_trc(file, title, own, result.coverage, skeleton.joints, filled=filled)
    return [result.location / name for name in names.values()]
