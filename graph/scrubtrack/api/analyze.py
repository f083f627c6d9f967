"""`analyze`: tracks to tables of who was where, and those tables as Arrow."""

from collections.abc import Sequence
from typing import get_args

import pyarrow as pa
import pyarrow.parquet as pq

from scrubtrack.api.outcomes import Listener, Outcome, for_each_analysed
from scrubtrack.results.analysis import Analysis, Analyzer, labelled
from scrubtrack.results.analysis_inputs import AnalysisInputReader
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
    drawn_on: str | None = None,
    forget: bool = False,
    on_outcome: Listener | None = None,
) -> list[Outcome]:
    """Write each finished recording's tables beside its poses, redoing only what changed.

    A recording that fails does so alone, and its reason is in its outcome. The doubtful come first.

    Args:
        out: the `out` of a run, or one recording's folder in it.
        only: patterns of the names of the recordings to analyse.
        config: a file of settings, which overrides the archive's. It is remembered.
        phases: a sheet of `phase`, `start_s`, `end_s` and `recording`. It is remembered.
        drawn_on: the recording whose floor plan the zones fit, where a calibration leaves doubt.
        forget: whether to drop the `config` and `phases` of earlier calls.
        on_outcome: called as each recording ends.

    Raises:
        UserError: where the call as a whole is wrong.
    """

    def tables(analyzer: Analyzer, notes: Sequence[str]) -> list[StoragePath]:
        files = (analyzer.result.location / f"{name}.parquet" for name in ANALYSIS_TABLES)
        return [file for file in files if file.exists()]

    return for_each_analysed(
        StoragePath.parse(out),
        tables,
        only=only,
        config=config,
        phases=phases,
        drawn_on=drawn_on,
        forget=forget,
        on_outcome=on_outcome,
    )


def read_table(
    out: Address, name: TableName, *, only: Sequence[str] = (), columns: Sequence[str] = ()
) -> pa.Table:
    """One table of all finished recordings, or of `only` some, with `recording` and `quality`.

    A column that only some recordings have, such as one room's zone, is null for the others.
    Doubtful recordings come first.
    90 minutes of poses take about 300 MB, so name the `columns` that you need.

    Raises:
        UserError: if a recording has no up-to-date analysis, or none has a column.
    """
    if name not in get_args(TableName):
        raise UserError(f"There is no table {name!r}. Choose from {get_args(TableName)}.")
    results = [*map(Result.open, finished_folders(StoragePath.parse(out), only).values())]
    reader = AnalysisInputReader()
    for result in results if name in ANALYSIS_TABLES else ():
        _require_current(result, name, reader)
    results.sort(key=lambda result: result.quality.name)
    tables = [_read(result, name, columns) for result in results]
    table = pa.concat_tables(tables, promote_options="default")
    if missing := set(columns) - set(table.column_names):
        raise UserError(f"The table {name} has no column {min(missing)!r}.")
    return table


def _require_current(result: Result, table: str, reader: AnalysisInputReader) -> None:
    analysis = Analysis.stored(result)
    if analysis is None or table not in analysis.tables:
        cause = "has no analysis of its result"
    elif not analysis.is_of(reader.read(result)[0]):
        cause = "was analysed with other settings, corrections or phases than it has now"
    else:
        return
    raise UserError(f"{result.location} {cause}. Run `scrubtrack analyze`.")


def _read(result: Result, name: str, columns: Sequence[str]) -> pa.Table:
    file = result.location / f"{name}.parquet"
    if not file.exists():
        raise UserError(f"{result.location} has no {file.name}. Run it again.")
    with file.open() as data:
        parquet = pq.ParquetFile(data)
        stored = parquet.schema_arrow.names
        table = labelled(parquet.read([own for own in columns or stored if own in stored]), result)
    return table.drop_columns("quality") if columns and "quality" not in columns else table
