"""How a clip's pictures must be cut, stretched and turned to be those of its camera."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.settings import CameraInput
from scrubtrack_operators.sources.video.adjusted import Adjustment, Box
from scrubtrack_operators.sources.video.clip import Clip, Size, turned
from scrubtrack_operators.sources.video.file import Video
from scrubtrack_operators.sources.video.framing import scale_to

# Recorders' modes that store every other column, and don't say so: the size that each stands for.
_HALF_WIDTH_MODES = {
    (640, 720): (1280, 720),  # 720N
    (944, 1080): (1920, 1080),  # 1080N, or 1080p Lite
    (960, 1080): (1920, 1080),
    (960, 1088): (1920, 1088),
    (1280, 1440): (2560, 1440),  # 4M-N
    (1280, 1944): (2560, 1944),  # 5M-N
    (1296, 1944): (2592, 1944),
    (1920, 2160): (3840, 2160),  # 4K-N
}


@dataclass(frozen=True)
class Shaping:
    """What is known of one camera's pictures before its clips are looked at.

    Attributes:
        calibrated: the size in its calibration, if it has one.
        turns: the quarter turns anticlockwise that its calibration shows it to need.
    """

    camera: str
    settings: CameraInput
    calibrated: Size | None = None
    turns: int = 0

    def adjustment(self, clip: Clip, name: object, notes: list[str]) -> Adjustment:
        crop = self._crop(clip.size, name)
        cut = Adjustment(clip.size, crop, crop[2:], self._turns(notes))
        choices = list(self._sizes(clip, crop[2:]))
        size, note = next((each for each in choices if self._fits(each[0], clip, cut)), choices[0])
        notes += [note] if note else []
        return replace(cut, size=size)

    @property
    def _table(self) -> str:
        return f"[input.cameras.{self.camera}]"

    def _crop(self, size: Size, name: object) -> Box:
        left, top, width, height = crop = self.settings.crop or (0, 0, *size)
        if left + width > size[0] or top + height > size[1]:
            raise UserError(
                f"{name} is {size[0]}×{size[1]}, and the crop in {self._table} reaches beyond "
                "that. Give it as [left, top, width, height]."
            )
        return crop

    def _turns(self, notes: list[str]) -> int:
        if self.settings.turn is not None:
            return -self.settings.turn // 90 % 4
        if self.turns:
            how = "upside down" if self.turns == 2 else "on its side"
            notes.append(
                f"By the calibration, {self.camera} is mounted {how}, so its pictures are turned "
                f"upright to find people. If it is not, set turn = 0 in {self._table}."
            )
        return self.turns

    def _sizes(self, clip: Clip, size: Size) -> Iterator[tuple[Size, str | None]]:
        """What `size` may stand for, likeliest first, with a note where that is an assumption."""

        def stretched(pixel_aspect: float) -> Size:
            width, height = turned(size, clip.turns)
            return turned((round(width * pixel_aspect), height), clip.turns)

        if self.settings.pixel_aspect:
            yield stretched(self.settings.pixel_aspect), None
            return
        # A calibration that fits the stored pictures has allowed for the shape of their pixels.
        if self.calibrated:
            yield size, None
        if isinstance(clip, Video) and clip.pixel_aspect != 1 and 0.25 <= clip.pixel_aspect <= 4:
            yield stretched(clip.pixel_aspect), None
        if wide := _HALF_WIDTH_MODES.get(size, self.calibrated and stretched(2)):
            note = (
                f"{self.camera} is {size[0]}×{size[1]}, which is taken for a recorder's half-width "
                f"mode and widened. If it is not, set pixel_aspect = 1 in {self._table}."
            )
            yield wide, note
        yield size, None

    def _fits(self, size: Size, clip: Clip, cut: Adjustment) -> bool:
        """Whether the calibration has this shape, either upright or as it is stored."""
        calibrated = self.calibrated
        return calibrated is None or any(
            scale_to(turned(size, turns), calibrated) for turns in (cut.turns, clip.turns)
        )
