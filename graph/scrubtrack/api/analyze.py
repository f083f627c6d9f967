"""`analyze`: tracks to tables of who was where, and those tables as Arrow."""

from collections.abc import Sequence
from typing import get_args

import pyarrow as pa
import pyarrow.parquet as pq

from scrubtrack.api.outcomes import Listener, Outcome, for_each_analysed
from scrubtrack.results.analysis import Analysis, Analyzer
from scrubtrack.results.finding import finished_folders
from scrubtrack.results.result import Result
from scrubtrack.store.layout import ANALYSIS_TABLES, TableName
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack_operators.model.errors import UserError


def analyze(
    out: Address,
    *,
    only: Sequence[str] = (),
    config: Address | None = None,
    phases: Address | None = None,
    on_outcome: Listener | None = None,
) -> list[Outcome]:
    """Write each finished recording's tables beside its poses, redoing only what changed.

    A recording that fails does so alone, and its reason is in its outcome.

    Args:
        out: the `out` of a run, or one recording's folder in it.
        only: patterns of the names of the recordings to analyse.
        config: a file of settings, which overrides the archive's. It is remembered.
        phases: a CSV file of `phase`, `start_s`, `end_s` and `recording`. It is remembered.
        on_outcome: called as each recording ends.

    Raises:
        UserError: where the call as a whole is wrong.
    """

    def tables(analyzer: Analyzer, notes: Sequence[str]) -> list[StoragePath]:
        return [analyzer.result.location / f"{name}.parquet" for name in ANALYSIS_TABLES]

    return for_each_analysed(
        StoragePath.parse(out),
        tables,
        only=only,
        config=config,
        phases=phases,
        on_outcome=on_outcome,
    )


def read_table(
    out: Address, name: TableName, *, only: Sequence[str] = (), columns: Sequence[str] = ()
) -> pa.Table:
    """One table of all finished recordings, or of `only` some, with a `recording` column.

    A column that only some recordings have, such as one room's zone, is null for the others.
    90 minutes of poses take about 300 MB, so name the `columns` that you need.

    Raises:
        UserError: if a recording has no analysis of its present result, or none has a column.
    """
    if name not in get_args(TableName):
        raise UserError(f"There is no table {name!r}. Choose from {get_args(TableName)}.")
    results = map(Result.open, finished_folders(StoragePath.parse(out), only).values())
    tables = [_read(result, name, columns) for result in results]
    table = pa.concat_tables(tables, promote_options="default")
    if missing := set(columns) - set(table.column_names):
        raise UserError(f"The table {name} has no column {min(missing)!r}.")
    return table


def _read(result: Result, name: str, columns: Sequence[str]) -> pa.Table:
    if name in ANALYSIS_TABLES and Analysis.stored(result) is None:
        raise UserError(
            f"{result.location} has no analysis of its result. Run `scrubtrack analyze`."
        )
    with (result.location / f"{name}.parquet").open() as file:
        parquet = pq.ParquetFile(file)
        stored = parquet.schema_arrow.names
        wanted = [each for each in columns or stored if each in stored and each != "recording"]
        recording = pa.repeat(result.name, parquet.metadata.num_rows)
        return parquet.read(wanted).add_column(0, "recording", recording)
