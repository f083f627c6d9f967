"""Find an archive's recordings, and the calibration and settings that apply to each."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from scrubtrack.archive.discovery import Contents, Unused, find_recordings
from scrubtrack.archive.settings import SETTINGS_FILE, Layer, Settings, combine
from scrubtrack.store.layout import KEYPOINTS
from scrubtrack.store.out import is_out
from scrubtrack.store.paths import Listing, StoragePath, walk
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.calibration.native import read_calibration
from scrubtrack_operators.sources.camera_names import CameraNames
from scrubtrack_operators.sources.settings import InputSettings

CALIBRATION_FILE = "calibration.toml"
# Where file servers and zip tools keep thumbnails, deleted files and snapshots.
_SYSTEM_FOLDERS = {"#recycle", "#snapshot", "$RECYCLE.BIN", "@eaDir", "__MACOSX"}


@dataclass(frozen=True)
class Calibration:
    """Without a `file`, the rig only stands in: its names and sizes are true, and nothing else."""

    file: StoragePath | None
    rig: Rig

    @property
    def is_given(self) -> bool:
        return self.file is not None


class Archive:
    """A tree of folders. Each file of settings or calibration is read once, when first needed.

    Attributes:
        unused: what `recordings` passed over outside the recordings' own folders.
    """

    def __init__(
        self, root: StoragePath, overrides: Sequence[Layer] = (), *, calibrated: bool = True
    ) -> None:
        """With `calibrated` false, its calibrations are ignored."""
        _require_folder(root)
        self.root = root
        self.unused: list[Unused] = []
        self.calibrated = calibrated
        self._recordings: list[StoragePath] = []
        self._overrides = tuple(overrides)
        self._listed: dict[StoragePath, Listing] = {}
        self._exists = cache(StoragePath.exists)
        self._layer = cache(lambda file: Layer.read(file, trusted=False))
        self._calibration = cache(_read_calibration)
        self._input_settings = cache(
            lambda files: combine([*map(self._layer, reversed(files)), *overrides]).input
        )

    def recordings(self) -> list[Contents]:
        """The folders that hold cameras or keypoints, in order. Earlier results are passed over."""
        self._listed, results = _list_tree(self.root)
        found, unused = find_recordings(self._listed, self._camera_names)
        self.unused, self._recordings = unused + results, [each.folder for each in found]
        # What can't be looked into may be a recording, and must not be passed over in silence.
        above = {each.folder for each in found}
        closed = [own for own in self._listed.values() if own.problem]
        found += [Contents(own, ()) for own in closed if above.isdisjoint(own.folder.parents)]
        if found:
            return found
        raise UserError(
            f"{self.root} holds no recording. A recording is a folder with {KEYPOINTS}, or with a "
            "video or a folder for each camera." + "".join(f" {each}" for each in self.unused[:3])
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

    def require_own_start(self, folder: StoragePath, settings: Settings) -> None:
        """A `started_at` from a room's settings would date all of its recordings alike."""
        for above in folder.parents if (started_at := settings.input.started_at) else ():
            file = above / SETTINGS_FILE
            is_set_there = above in self._listed and SETTINGS_FILE in self._listed[above].files
            if (
                is_set_there
                and combine([self._layer(file)]).input.started_at == started_at
                and sum(above in each.parents for each in self._recordings) > 1
            ):
                raise UserError(
                    f"started_at is set for all the recordings in {above}. Set it in a "
                    f"{SETTINGS_FILE} in each one's own folder."
                )

    def calibration(self, folder: StoragePath) -> Calibration | None:
        for file in self._nearest_first(folder, CALIBRATION_FILE) if self.calibrated else ():
            return self._calibration(file)
        return None

    def other_calibrations(self, folder: StoragePath) -> Iterator[StoragePath]:
        """What is called like a calibration, in the folder or above it, and is not read as one."""
        for above in (folder, *folder.parents) if self.calibrated else ():
            listing = self._listed.get(above)
            names = (*listing.files, *listing.folders) if listing else ()
            yield from (above / name for name in names if name.lower().startswith("calib"))

    def misnamed(self, folder: StoragePath) -> Iterator[tuple[StoragePath, str]]:
        """Files like `Scrubtrack.toml.txt` in the folder or above it, each with its right name."""
        for listing in filter(None, map(self._listed.get, (folder, *folder.parents))):
            for name in {SETTINGS_FILE, CALIBRATION_FILE}.difference(listing.files):
                like = re.compile(rf"{name.removesuffix('.toml')} ?(\.toml|\.txt)+", re.IGNORECASE)
                yield from (
                    (listing.folder / own, name) for own in filter(like.fullmatch, listing.files)
                )

    def _camera_names(self, folder: StoragePath) -> CameraNames:
        """A fault in these files is left for each recording to give as its reason."""
        settings, calibration = InputSettings(), None
        with suppress(UserError, OSError):
            settings = self._input_settings(tuple(self._nearest_first(folder, SETTINGS_FILE)))
        with suppress(UserError, OSError):
            calibration = self.calibration(folder)
        return CameraNames.of(
            calibration.rig.names if calibration else [*settings.cameras], settings
        )

    def _nearest_first(self, folder: StoragePath, name: str) -> Iterator[StoragePath]:
        for above in (folder, *folder.parents):
            listing = self._listed.get(above)
            if name in listing.files if listing else self._exists(above / name):
                yield above / name


def contents_of(folder: StoragePath, names: CameraNames) -> Contents | None:
    """One recording's files, under the names that a run gave its cameras."""
    found, _ = find_recordings(_list_tree(folder)[0], lambda _: names)
    return next((each for each in found if each.folder == folder), None)


def _list_tree(root: StoragePath) -> tuple[dict[StoragePath, Listing], list[Unused]]:
    """Every folder, each before its own. Those of earlier results are left out, and named."""
    listed, results = {}, []
    for listing, below in walk(root):
        if is_out(listing) and listing.folder != root:
            below.clear()
            results.append(Unused(listing.folder, "it holds the results of a run"))
        else:
            below[:] = [name for name in below if name not in _SYSTEM_FOLDERS]
            listed[listing.folder] = listing
    return listed, results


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
