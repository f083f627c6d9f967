"""`calibration convert`: another tool's calibration, written as ours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from scrubtrack.archive.tree import CALIBRATION_FILE
from scrubtrack.store.paths import Address, StoragePath, walk
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_CAMERAS
from scrubtrack_operators.sources.calibration.assembly import Choices, assemble
from scrubtrack_operators.sources.calibration.documents import SUFFIXES, read_document
from scrubtrack_operators.sources.calibration.native import calibration_text
from scrubtrack_operators.sources.calibration.node import Node

# Two files a camera, and as many again that are something else.
_MAX_FILES = 4 * MAX_CAMERAS


@dataclass(frozen=True)
class Conversion:
    """What was written.

    Attributes:
        format: the name of the format that was read.
        notes: what was left out, and what to check.
    """

    file: StoragePath
    format: str
    rig: Rig
    notes: tuple[str, ...]


def convert_calibration(
    source: Address,
    out: Address = CALIBRATION_FILE,
    *,
    size: tuple[int, int] | None = None,
    cameras: Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    prefix: str = "",
    undistorted: bool | None = None,
) -> Conversion:
    """Write the calibration in the file or folder `source` as ours. No file is overwritten.

    Args:
        out: a `.toml` file, or the folder to put `calibration.toml` in.
        size: width and height in pixels, for files that state none.
        cameras: the names or patterns, such as `hd_*`, to keep. Default: all.
        rename: new names by old. A camera's name must be that of its video.
        prefix: goes before every name that `rename` leaves.
        undistorted: whether the videos are undistorted already. Files that describe both kinds
            of picture need it.
    """
    source, file = StoragePath.parse(source), free_file(StoragePath.parse(out))
    if not source.exists():
        raise UserError(f"{source} does not exist. Name a calibration's file or folder.")
    documents, unread = _read_folder(source) if source.is_folder() else ([_read(source)], [])
    try:
        choices = Choices(size, cameras, rename or {}, prefix, undistorted)
        reading = assemble(documents, str(source), choices)
    except UserError as error:
        raise UserError("\n".join((str(error), *unread))) from None
    file.write(calibration_text(reading.rig).encode())
    return Conversion(file, reading.format, reading.rig, (*reading.notes, *unread))


def free_file(out: StoragePath) -> StoragePath:
    is_file = out.path.suffix.lower() == ".toml" or out.exists()
    file = out if is_file and not out.is_folder() else out / CALIBRATION_FILE
    if file.exists():
        raise UserError(f"{file} exists already. Move it away, or choose another --out.")
    return file


def _read_folder(folder: StoragePath) -> tuple[list[Node], list[str]]:
    """The files that parse, and a sentence on each that doesn't: it may or may not be needed."""
    documents, unread = [], []
    for file in _candidates(folder):
        try:
            documents.append(_read(file))
        except UserError as error:
            unread.append(f"Passed over a file: {error}")
    return documents, unread


def _candidates(folder: StoragePath) -> list[StoragePath]:
    """The files that may be calibrations, in `folder` and the folders directly in it."""
    files: list[StoragePath] = []
    for listing, below in walk(folder):
        if listing.folder != folder:
            below.clear()
        names = (name for name in listing.files if not name.startswith("."))
        files += [listing.folder / name for name in names if name.lower().endswith(SUFFIXES)]
        if len(files) > _MAX_FILES:
            raise UserError(
                f"{folder} holds over {_MAX_FILES} files that might be calibrations. Name the "
                "calibration's own file or folder."
            )
    return files


def _read(file: StoragePath) -> Node:
    with file.open() as data:
        return read_document(data, str(file))
