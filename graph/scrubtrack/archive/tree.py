"""Find an archive's recordings, and the calibration and settings that apply to each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from scrubtrack.archive.discovery import Contents, find_recordings
from scrubtrack.archive.settings import SETTINGS_FILE, Layer, Settings, combine
from scrubtrack.store.layout import KEYPOINTS
from scrubtrack.store.out import is_out
from scrubtrack.store.paths import Listing, StoragePath, walk
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.calibration.native import read_calibration

CALIBRATION_FILE = "calibration.toml"
# Where file servers and zip tools keep thumbnails, deleted files and snapshots.
_SYSTEM_FOLDERS = {"#recycle", "#snapshot", "$RECYCLE.BIN", "@eaDir", "__MACOSX"}


@dataclass(frozen=True)
class Calibration:
    file: StoragePath
    rig: Rig


class Archive:
    """A tree of folders. Each file of settings or calibration is read once, when first needed."""

    def __init__(self, root: StoragePath, overrides: Sequence[Layer] = ()) -> None:
        _require_folder(root)
        self.root = root
        self._overrides = tuple(overrides)
        self._listed: dict[StoragePath, Listing] = {}
        self._exists = cache(StoragePath.exists)
        self._layer = cache(lambda file: Layer.read(file, trusted=False))
        self._calibration = cache(_read_calibration)

    def recordings(self) -> list[Contents]:
        """The folders that hold cameras or keypoints, in order. Earlier results are passed over."""
        for listing, below in walk(self.root):
            if is_out(listing) and listing.folder != self.root:
                below.clear()
            else:
                below[:] = [name for name in below if name not in _SYSTEM_FOLDERS]
                self._listed[listing.folder] = listing
        found = find_recordings(list(self._listed.values()), self._camera_names)
        # What can't be looked into may be a recording, and must not be passed over in silence.
        above = {each.folder for each in found}
        closed = [own for own in self._listed.values() if own.problem]
        found += [Contents(own, ()) for own in closed if above.isdisjoint(own.folder.parents)]
        if found:
            return found
        raise UserError(
            f"{self.root} holds no recording. A recording is a folder with {KEYPOINTS}, or with a "
            f"video or a folder for each camera, named as in {CALIBRATION_FILE}."
        )

    def require_readable(self, folder: StoragePath) -> None:
        for name in self._listed[folder].folders:
            if (folder / name) in self._listed:
                self.require_readable(folder / name)
        if problem := self._listed[folder].problem:
            raise UserError(problem)

    def settings(self, folder: StoragePath, remembered: Sequence[Layer] = ()) -> Settings:
        layers = [self._layer(file) for file in self._nearest_first(folder, SETTINGS_FILE)]
        return combine([*reversed(layers), *remembered, *self._overrides])

    def calibration(self, folder: StoragePath) -> Calibration:
        for file in self._nearest_first(folder, CALIBRATION_FILE):
            return self._calibration(file)
        raise UserError(f"There is no {CALIBRATION_FILE} in {folder} or in a folder above it.")

    def _camera_names(self, folder: StoragePath) -> tuple[str, ...]:
        try:
            return self.calibration(folder).rig.names
        except (UserError, OSError):  # which each recording then gives as its reason
            return ()

    def _nearest_first(self, folder: StoragePath, name: str) -> Iterator[StoragePath]:
        for above in (folder, *folder.parents):
            listing = self._listed.get(above)
            if name in listing.files if listing else self._exists(above / name):
                yield above / name


def _require_folder(root: StoragePath) -> None:
    try:
        if root.is_folder():
            return
        cause = "is a file. Name the folder that holds it" if root.exists() else "does not exist"
    except OSError as error:
        cause = f"can't be read: {error}"
    raise UserError(f"The archive {root} {cause}.")


def _read_calibration(file: StoragePath) -> Calibration:
    with file.open() as data:
        return Calibration(file, read_calibration(data, str(file)))
