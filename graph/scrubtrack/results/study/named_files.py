"""The files that a study's user names: the sheet of cases, and the logs of irradiation."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

from scrubtrack.store.paths import StoragePath, walk
from scrubtrack_operators.analysis.study.xray.dose_report import is_dicom, read_dose_report
from scrubtrack_operators.analysis.study.xray.log import (
    Irradiation,
    NotAnIrradiationLog,
    read_log_sheet,
)
from scrubtrack_operators.model.errors import UserError

# DICOM files often have no suffix, or a name that is a dotted number.
_LOG_SUFFIXES = ("csv", "tsv", "xlsx", "dcm", "ima", "")


@contextmanager
def opened(location: StoragePath) -> Iterator[tuple[BinaryIO, str]]:
    """The file, and its name for messages."""
    try:
        if not location.info().is_file:
            raise UserError(f"{location} is not a file. Check the path.")
        file = location.open()
    except PermissionError:
        raise UserError(f"{location} can't be read. Give this user permission to.") from None
    with file:
        yield file, str(location)


def read_xray_logs(named: Sequence[StoragePath]) -> tuple[dict[str, list[Irradiation]], list[str]]:
    """By path, each of the files and each log below the folders, and notes on other files there."""
    logs, notes = {}, []
    for location in named:
        if not location.is_folder():
            logs[str(location)] = _read_log(location)
            continue
        for listing, _ in walk(location):
            for name in filter(_may_be_a_log, listing.files):
                try:
                    logs[str(listing.folder / name)] = _read_log(listing.folder / name)
                except NotAnIrradiationLog as error:
                    notes.append(f"Passed over as a log of irradiation: {error}")
    if named and not any(logs.values()):
        raise UserError(" ".join([f"{named[0]} holds no irradiation event.", *notes[:1]]))
    return logs, notes


def _may_be_a_log(name: str) -> bool:
    suffix = name.lower().rpartition(".")[2] if "." in name else ""
    return not name.startswith((".", "~$")) and (suffix in _LOG_SUFFIXES or suffix.isdigit())


def _read_log(location: StoragePath) -> list[Irradiation]:
    with opened(location) as (file, name):
        return (read_dose_report if is_dicom(file) else read_log_sheet)(file, name)
