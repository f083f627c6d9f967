"""A folder of images as a clip. Only the first intact one is opened before the camera stage."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import ExifTags, Image

from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.pictures import Bitmap, Picture
from scrubtrack_operators.sources.file import File, Folder
from scrubtrack_operators.sources.names import counter, start_times
from scrubtrack_operators.sources.settings import ASSUMED_FPS
from scrubtrack_operators.sources.video.clip import (
    Size,
    require_same_shape,
    require_within_limit,
    turned,
)

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
# A file's content picks the decoder, and that for PostScript would start another program.
_FORMATS = ("BMP", "JPEG", "PNG", "TIFF", "WEBP")
_TURNS_BY_EXIF = {8: 1, 3: 2, 6: 3}
_MOST_TRIED = 10
_DAMAGE = (OSError, SyntaxError, ValueError, Image.DecompressionBombError)


@dataclass(frozen=True, eq=False)
class Images:
    """A `Clip` with one file for each picture.

    Attributes:
        time_s: (P,) from the times in the names, or else from their numbers at `ASSUMED_FPS`.
        first_s: the first picture's time or number, in the same seconds.
        dated: whether the names hold times.
    """

    folder: Folder
    names: tuple[str, ...]
    time_s: Floats
    first_s: float
    dated: bool
    size: Size
    turns: int

    @classmethod
    def probe(cls, folder: Folder, names: Sequence[str]) -> Self:
        """The images with these `names`, which are in natural order."""
        time_s = start_times(names)
        if dated := bool(np.isfinite(time_s).all() and len(np.unique(time_s)) == len(names)):
            # In natural order, 15.4 s comes before 15.12 s.
            names, time_s = [names[index] for index in time_s.argsort()], np.sort(time_s)
            first_s, time_s = time_s[0], np.round(time_s - time_s[0], 6)
        else:
            numbers = counter(names)
            if numbers is None:
                numbers = np.arange(len(names))
            first_s, time_s = numbers[0] / ASSUMED_FPS, (numbers - numbers[0]) / ASSUMED_FPS
        first = next(filter(None, (load_image(folder / n) for n in names[:_MOST_TRIED])), None)
        if first is None:
            raise UserError(
                f"{folder / names[0]} can't be read as an image, nor can those after it. Copy "
                "them again."
            )
        turns = _TURNS_BY_EXIF.get(first.getexif().get(ExifTags.Base.Orientation, 1), 0)
        size = turned(first.size, turns)
        return cls(folder, tuple(names), time_s, float(first_s), dated, size, turns)

    @property
    def fps(self) -> float:
        return float(1 / np.median(np.diff(self.time_s))) if len(self.names) > 1 else ASSUMED_FPS

    @property
    def duration_s(self) -> float:
        return float(self.time_s[-1]) + 1 / self.fps

    @property
    def gaps_s(self) -> list[tuple[float, float]]:
        period_s = 1 / self.fps
        before = np.flatnonzero(np.diff(self.time_s) > 1.5 * period_s)
        return [(float(self.time_s[i]) + period_s, float(self.time_s[i + 1])) for i in before]

    def pictures(
        self, from_s: float = 0, until_s: float | None = None, threads: int = 1
    ) -> Iterator[tuple[float, Picture]]:
        stored = turned(self.size, self.turns)
        for time_s, file in self.files(from_s, until_s):
            if image := load_image(file):
                require_same_shape(image.size, stored, file)
                yield time_s, Bitmap(_upright_bgr(image, stored, self.turns))

    def files(self, from_s: float, until_s: float | None) -> Iterator[tuple[float, File]]:
        """Each file from `from_s` on and before `until_s`, with its time."""
        span_s = (from_s, np.inf if until_s is None else until_s)
        for index in range(*np.searchsorted(self.time_s, span_s)):
            yield float(self.time_s[index]), self.folder / self.names[index]


def load_image(file: File) -> Image.Image | None:
    """The image as it is stored; None if it is damaged. A fault of the storage is raised."""
    with file.open() as data:
        encoded = io.BytesIO(data.read())
    try:
        image = Image.open(encoded, formats=_FORMATS)
        require_within_limit(image.size, file)
        image.load()
    except _DAMAGE:
        return None
    return image


def _upright_bgr(image: Image.Image, size: Size, turns: int) -> Pixels:
    if image.mode.startswith("I;16"):  # which Pillow would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    rgb = np.asarray(image.convert("RGB").resize(size))
    return np.rot90(rgb[..., ::-1], turns).copy()
