"""Find an archive's recordings, and the calibration and settings that apply to each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from scrubtrack.output.layout import HIDDEN, KEYPOINTS
from scrubtrack.settings import SETTINGS_FILE, Layer, Settings, combine
from scrubtrack.storage import Listing, Place, walk
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.calibration import read_calibration
from scrubtrack_operators.sources.video import VIDEO_SUFFIXES

CALIBRATION_FILE = "calibration.toml"


@dataclass(frozen=True)
class Calibration:
    file: Place
    rig: Rig


class Archive:
    """A tree of folders. Each file of settings or calibration is read once, when first needed."""

    def __init__(self, root: Place, overrides: Sequence[Layer] = ()) -> None:
        if not root.is_folder():
            cause = (
                "is a file. Name the folder that holds it" if root.exists() else "does not exist"
            )
            raise UserError(f"The archive {root} {cause}.")
        self.root = root
        self._overrides = tuple(overrides)
        self._exists = cache(Place.exists)
        self._layer = cache(lambda file: Layer.read(file, trusted=False))
        self._calibration = cache(_read_calibration)

    def recordings(self) -> list[Listing]:
        """The folders that hold video or keypoints, in order. Earlier results are passed over."""
        found = []
        for listing, below in walk(self.root):
            if HIDDEN in listing.folders and listing.folder != self.root:
                below.clear()
            elif KEYPOINTS in listing.files or videos_in(listing):
                found.append(listing)
        if not found:
            raise UserError(
                f"{self.root} holds no recording. A recording is a folder with one video for each "
                f"camera, or with {KEYPOINTS}."
            )
        return sorted(found, key=lambda listing: listing.folder)

    def settings(self, folder: Place) -> Settings:
        layers = [self._layer(file) for file in self._nearest_first(folder, SETTINGS_FILE)]
        return combine([*reversed(layers), *self._overrides])

    def calibration(self, folder: Place) -> Calibration:
        for file in self._nearest_first(folder, CALIBRATION_FILE):
            return self._calibration(file)
        raise UserError(f"There is no {CALIBRATION_FILE} in {folder} or in a folder above it.")

    def _nearest_first(self, folder: Place, name: str) -> Iterator[Place]:
        return filter(self._exists, (above / name for above in (folder, *folder.parents)))


def videos_in(listing: Listing) -> list[Place]:
    """The videos in a folder, without the hidden twins that macOS leaves on shared drives."""
    files = (listing.folder / name for name in listing.files if not name.startswith("."))
    return [file for file in files if file.path.suffix.lower() in VIDEO_SUFFIXES]


def _read_calibration(file: Place) -> Calibration:
    with file.open() as data:
        return Calibration(file, read_calibration(data, str(file)))
