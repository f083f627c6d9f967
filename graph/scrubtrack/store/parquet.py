"""How the tables of a result are encoded."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from scrubtrack.store.layout import FORMAT_VERSION
from scrubtrack.store.paths import StoragePath

VERSION_KEY = b"scrubtrack_format_version"


@contextmanager
def parquet_writer(staged: StoragePath, schema: pa.Schema) -> Iterator[pq.ParquetWriter]:
    # Coordinates don't repeat and nobody filters on them, so they get no dictionary or statistics.
    keys = [field.name for field in schema if field.type != pa.float32()]
    with (
        staged.create() as file,
        pq.ParquetWriter(
            file,
            schema.with_metadata({VERSION_KEY: str(FORMAT_VERSION)}),
            compression="zstd",
            use_dictionary=keys,
            write_statistics=keys,
        ) as writer,
    ):
        yield writer
