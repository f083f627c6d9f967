"""Find the files that users type, also under the names that editors and Windows give them."""

from collections.abc import Callable
from difflib import SequenceMatcher
from functools import cache
from typing import BinaryIO, NamedTuple, TypeVar

from scrubtrack.results.result import Result
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.errors import UserError

T = TypeVar("T")

_ENDINGS = {"csv": {"csv", "tsv", "txt", "xlsx"}, "toml": {"toml", "txt"}}
_UNREAD_ENDINGS = {"xls", "xlsm", "ods", "numbers", "rtf", "docx", "yaml", "yml", "ini", "tml"}
_NEARLY = 0.85


class Level(NamedTuple):
    """A folder at or above a recording.

    Attributes:
        scope: what the names of all the recordings below it begin with, as "lab1/".
        is_own: whether it is the recording's own folder.
        is_inside: whether it is part of the archive or of OUT, and not above them.
    """

    folder: StoragePath
    scope: str
    is_own: bool
    is_inside: bool


def levels_in_archive(result: Result) -> list[Level]:
    """From the recording's folder upwards."""
    return _levels(result.source, result.name)


def levels_in_out(result: Result) -> list[Level]:
    """From the result's folder up to OUT. One that was copied out of there has only its own."""
    levels = [level for level in _levels(result.location, result.name) if level.is_inside]
    return levels if levels[-1].folder / result.name == result.location else levels[:1]


class TypedFiles:
    """Lists each folder once."""

    def __init__(self) -> None:
        self._files = cache(_files)

    def find(self, level: Level, name: str, notes: list[str]) -> StoragePath | None:
        """The file `name`, or the only one like `Phases.xlsx`. Others like it are noted."""
        folder = level.folder
        if not level.is_inside:
            return folder / name if is_there(folder / name) else None
        stem, ending = name.split(".")
        meant, similar = [], []
        for file in self._files(folder):
            if file.startswith("~$"):  # Excel's, while the workbook is open
                continue
            own, *endings = file.casefold().split(".")
            if own.strip() == stem and set(endings) <= _ENDINGS[ending]:
                meant.append(file)
            elif endings and endings[-1] in _ENDINGS[ending] | _UNREAD_ENDINGS:
                is_like = own.startswith(stem) or SequenceMatcher(a=own, b=stem).ratio() > _NEARLY
                similar += [file] * is_like
        if name not in meant and len(meant) > 1:
            raise UserError(f"{folder} has both {meant[0]} and {meant[1]}. Keep one.")
        used = name if name in meant else next(iter(meant), None)
        for file in meant + similar:
            if file != used:
                instead = f"{used} is" if used else f"name it {name} if it should be"
                notes.append(f"{folder / file} is not read: {instead}.")
        return folder / used if used else None

    def holds_any(self, folder: StoragePath, paths: list[str]) -> bool:
        """Whether `folder` has a file at one of these paths below it."""
        files = self._files(folder)
        return any(path in files or is_there(folder / path) for path in paths[:20])


def own_files(result: Result, name: str) -> tuple[StoragePath | None, StoragePath | None]:
    """The recording's own file `name`, however it is spelt: in OUT, and in the archive."""
    files = TypedFiles()
    in_out, in_archive = levels_in_out(result)[0], levels_in_archive(result)[0]
    return files.find(in_out, name, []), files.find(in_archive, name, [])


def read_file(file: StoragePath, parse: Callable[[BinaryIO, str], T]) -> T:
    try:
        with file.open() as data:
            return parse(data, str(file))
    except OSError as error:
        raise UserError(f"{file} can't be read: {error}") from None


def is_there(location: StoragePath) -> bool:
    try:
        return location.exists()
    except (OSError, UserError):  # no permission, or no way to the server
        return False


def _files(folder: StoragePath) -> tuple[str, ...]:
    try:
        return folder.listing().files
    except (OSError, UserError):
        return ()


def _levels(folder: StoragePath, name: str) -> list[Level]:
    parts = name.split("/")
    return [
        Level(
            own,
            "".join(f"{part}/" for part in parts[: max(len(parts) - up, 0)]),
            not up,
            up <= len(parts),
        )
        for up, own in enumerate([folder, *folder.parents])
    ]
