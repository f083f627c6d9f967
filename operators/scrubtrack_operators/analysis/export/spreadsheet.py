"""CSV that a spreadsheet opens without running anything in it."""

import codecs
from collections.abc import Iterable
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

_DECIMALS = 4
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def write_csv(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.Table]) -> None:
    """Nulls are empty cells, and text that reads like a formula gets an apostrophe in front."""
    names = _as_text(pa.array(schema.names)).to_pylist()
    safe = pa.schema(zip(names, schema.types, strict=True))
    file.write(codecs.BOM_UTF8)  # without which Excel garbles accents
    with csv.CSVWriter(file, safe) as writer:
        for batch in batches:
            writer.write(pa.table([_cells(column) for column in batch.columns], schema=safe))


def _cells(column: pa.Array) -> pa.Array:
    if pa.types.is_string(column.type):
        return _as_text(column)
    if pa.types.is_floating(column.type):
        return pc.round(column.cast(pa.float64()), _DECIMALS).cast(column.type)
    if pa.types.is_timestamp(column.type):  # Excel knows no fractions of a second here
        return column.cast(pa.timestamp("s"), safe=False)
    return column


def _as_text(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, _FORMULA, r"'\1")
