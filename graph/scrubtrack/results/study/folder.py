"""A study's folder, and the key to its pseudonyms, which lies outside it."""

import io
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from scrubtrack.results.study.named_files import opened
from scrubtrack.store.layout import FORMAT_VERSION
from scrubtrack.store.parquet import VERSION_KEY
from scrubtrack.store.paths import StoragePath, staging
from scrubtrack.store.receipts import Derived, Receipts
from scrubtrack.store.reserving import take_empty
from scrubtrack_operators.analysis.export.spreadsheet import write_csv
from scrubtrack_operators.analysis.study.pseudonyms import Pseudonyms
from scrubtrack_operators.model.errors import UserError

PAGE = "study.html"

_RECEIPTS = ".study"


@dataclass(frozen=True)
class StudyFolder:
    """Holds one study. A later one replaces all of it, so that no old figure stays beside new."""

    location: StoragePath

    def take(self, *, for_sharing: bool) -> None:
        """Refuse a folder that is neither empty nor a study's.

        One `for_sharing` may hold nothing but that study, since anything else could name a patient.
        """
        if not (self.location.is_folder() and (self.location / _RECEIPTS).exists()):
            take_empty(self.location)
        listing = self.location.listing()
        for name in (*listing.files, *listing.folders) if for_sharing else ():
            if not name.startswith(".") and not self._derived.holds(name):
                raise UserError(
                    f"{self.location / name} is not as scrubtrack wrote it, and may name a "
                    "recording. Move it away, or choose another --out."
                )

    def replace(self, files: Mapping[str, bytes]) -> None:
        self._derived.require_replaceable(*files)
        self._derived.withdraw(self.location.listing().files)
        for name, data in files.items():
            self._derived.write(name, data)

    def key_file(self, named: StoragePath | None) -> StoragePath:
        file = named or self.location.parents[0] / f"{self.location.name}-key.csv"
        if self.location.contains(file):
            raise UserError(f"The key {file} would be shared with the study. Keep it elsewhere.")
        return file

    @property
    def _derived(self) -> Derived:
        return Derived(self.location, Receipts(self.location / _RECEIPTS))


def read_key(file: StoragePath, recordings: Collection[str]) -> Pseudonyms:
    """The pseudonyms so far. A file that is no key is refused, and so never overwritten."""
    pseudonyms = Pseudonyms(recordings)
    if file.exists():
        with opened(file) as key:
            pseudonyms.read_key(*key)
    return pseudonyms


def write_key(file: StoragePath, key: pa.Table) -> None:
    with staging(file.parents[0]) as staged:
        with staged.create() as data:
            if staged.is_local:
                Path(staged.path).chmod(0o600)
            data.write(csv_bytes(key))
        staged.move(file)


def csv_bytes(table: pa.Table) -> bytes:
    data = io.BytesIO()
    write_csv(data, table.schema, table.to_batches())
    return data.getvalue()


def parquet_bytes(table: pa.Table) -> bytes:
    data = io.BytesIO()
    pq.write_table(table.replace_schema_metadata({VERSION_KEY: str(FORMAT_VERSION)}), data)
    return data.getvalue()
