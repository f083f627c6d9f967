"""A camera's depth as a clip: 16-bit images or lossless video, in millimetres."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import cast

import av
import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.depth import DepthPicture, Millimetres, at_size, in_metres
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.file import File
from scrubtrack_operators.sources.video.clip import Size, require_same_shape, turned
from scrubtrack_operators.sources.video.file import Video
from scrubtrack_operators.sources.video.images import Images, load_image
from scrubtrack_operators.sources.video.picture import VideoPicture

# No lossy codec in common use decodes to these.
_WHOLE_16_BITS = ("gray16le", "gray16be")
# In a room most things are further than the first, and nearer than the second.
_NEAR_M, _FAR_M = 0.9, 12.0
_FEWEST_PIXELS = 100
# Where in a clip its units are judged, and how many pictures are tried at each place.
_PLACES, _TRIES = (0.5, 0.75, 0.25, 0), 3
_FORMS = "Store it in millimetres, as 16-bit PNG or as FFV1 video in gray16le."


@dataclass(frozen=True)
class DepthClip:
    """A `Clip` whose pictures have depth and no colour."""

    stored: Video | Images

    @property
    def size(self) -> Size:
        return self.stored.size

    @property
    def turns(self) -> int:
        return self.stored.turns

    @property
    def fps(self) -> float:
        return self.stored.fps

    @property
    def duration_s(self) -> float:
        return self.stored.duration_s

    @property
    def gaps_s(self) -> list[tuple[float, float]]:
        return self.stored.gaps_s

    def pictures(
        self, from_s: float = 0, until_s: float | None = None, threads: int = 1
    ) -> Iterator[tuple[float, DepthPicture]]:
        pictures = self.unread(from_s, until_s, threads)
        return ((time_s, each) for time_s, each in pictures if each.depth_m is not None)

    def unread(
        self, from_s: float, until_s: float | None, threads: int
    ) -> Iterator[tuple[float, DepthPicture]]:
        """`pictures`, but each is read only when looked at, and may prove damaged or blank."""
        if isinstance(self.stored, Images):
            for time_s, file in self.stored.files(from_s, until_s):
                yield time_s, DepthPicture(partial(self._read_image, file))
            return
        for time_s, picture in self.stored.pictures(from_s, until_s, threads):
            frame = cast(VideoPicture, picture).frame
            yield time_s, DepthPicture(partial(self._read_frame, frame, self.stored.file))

    def sample_m(self) -> Floats | None:
        """The measured values of one picture; None if those that were tried have next to none.

        The middle is tried first, since a sensor's first pictures are often blank.
        """
        for share in _PLACES:
            for _, picture in islice(self.unread(share * self.duration_s, None, 1), _TRIES):
                depth_m = picture.depth_m
                if depth_m is not None and np.count_nonzero(depth_m) >= _FEWEST_PIXELS:
                    return np.asarray(depth_m[depth_m > 0])
        return None

    def _read_image(self, file: File) -> Floats | None:
        if (image := load_image(file)) is None:
            return None
        if not image.mode.startswith("I;16"):
            raise UserError(
                f"{file} is a {image.format} picture of mode {image.mode}, not of 16-bit grey, so "
                f"it holds no depth that can be used. {_FORMS}"
            )
        require_same_shape(image.size, turned(self.size, self.turns), file)
        return self._upright(np.asarray(image))

    def _read_frame(self, frame: av.VideoFrame, file: File) -> Floats | None:
        if frame.format.name not in _WHOLE_16_BITS:
            raise UserError(
                f"{file} is {frame.format.name} video, not lossless 16-bit grey, so its depth is "
                f"rounded and smeared across edges. {_FORMS}"
            )
        return self._upright(cast(Millimetres, frame.to_ndarray()))

    def _upright(self, depth_mm: Millimetres) -> Floats | None:
        """None if it is all holes, as that shows a blind sensor and not an empty room."""
        depth_m = in_metres(depth_mm)
        return at_size(np.rot90(depth_m, self.turns), self.size) if depth_m.any() else None


def require_millimetres(measured_m: Floats, name: object) -> None:
    """Refuse a picture's values, read as millimetres, if no room could give them."""
    middle_m, far_m = np.quantile(measured_m, (0.5, 0.9))
    levels = np.unique(np.rint(1000 * measured_m).astype(np.int64))
    if len(levels) > 2 and np.gcd.reduce(levels) in (255, 256, 257):
        raise UserError(f"{name} is an 8-bit picture that was stretched to 16 bits. {_FORMS}")
    if far_m < _NEAR_M or middle_m > _FAR_M:
        coarser = "metres" if far_m < _NEAR_M / 50 else "centimetres"
        likely = coarser if far_m < _NEAR_M else "fractions of a millimetre"
        raise UserError(
            f"{name} is not in millimetres: its middle value would be {middle_m:.3g} m, so it may "
            f"be in {likely}. {_FORMS}"
        )
