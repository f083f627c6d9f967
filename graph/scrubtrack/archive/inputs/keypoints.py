"""A recording whose people were already found, whatever files they come in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from scrubtrack.archive.inputs.cameras import CameraSummary, stand_in_rig
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.sources.keypoints.size import bounding_sizes
from scrubtrack_operators.sources.settings import InputSettings
from scrubtrack_operators.sources.times import WallClock
from scrubtrack_operators.sources.video.clip import Size


@dataclass(frozen=True)
class KeypointInput:
    """A recording's 2D results.

    Attributes:
        read: gives them in batches, for the cameras of a rig and a window of time.
        rig: the calibration's, or one that stands in for it.
        modified: when the files were written, for those too large or too many to hash whole.
    """

    read: Callable[[tuple[str, ...], Window], AlignedRecording]
    rig: Rig
    clock: WallClock
    cameras: tuple[str, ...]
    summaries: tuple[CameraSummary, ...]
    frame_count: int
    digests: dict[str, str]
    modified: tuple[int, ...]
    notes: tuple[str, ...]


def rig_of_keypoints(
    samples: Mapping[str, Detections],
    filmed: Mapping[str, Size],
    settings: InputSettings,
    where: StoragePath,
    notes: list[str],
) -> Rig:
    """For keypoints that have no calibration. `filmed` are the sizes of the videos beside them."""
    if not samples:
        raise UserError(f"{where} holds no keypoints, and has no calibration.")
    stated = {name: settings.of(name).size or settings.size or filmed.get(name) for name in samples}
    sizes = {name: size for name, size in stated.items() if size}
    if unsized := {name: own for name, own in samples.items() if name not in sizes}:
        sizes |= bounding_sizes(unsized)
        assumed = dict.fromkeys("{}×{}".format(*sizes[name]) for name in unsized)
        notes.append(
            f"By the keypoints' reach, the pictures are taken to be {' and '.join(assumed)}. "
            "A wrong size makes the calibration worse: set size = [width, height] in [input]."
        )
    return stand_in_rig(sizes, where)


def false_tracks_note(cameras: list[str]) -> list[str]:
    note = "are not used, since they don't each follow one person."
    return [f"The tracks of {', '.join(cameras)} {note}"] if cameras else []
