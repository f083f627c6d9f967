"""What a recording's folder holds, checked against its calibration from the headers alone."""

import unicodedata
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass

from scrubtrack.archive import Calibration, videos_in
from scrubtrack.fingerprint import digest
from scrubtrack.output.layout import FRAMES, KEYPOINTS
from scrubtrack.storage import Listing, Place
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.sources.aligned import AlignedRecording
from scrubtrack_operators.sources.framing import scale_to_calibration
from scrubtrack_operators.sources.keypoints import KeypointTable, ViewTable, align_keypoints
from scrubtrack_operators.sources.video import Video

# Unlike a video, a table can change in one place alone, so it is hashed whole up to this size.
_WHOLE_TABLE_BYTES = 2**26


@dataclass(frozen=True)
class CameraVideo:
    """A camera's video. `scale` is the calibration's pixels to one of the video's."""

    video: Video
    scale: float
    digest: str


@dataclass(frozen=True)
class VideoInput:
    """The videos of a recording, by camera."""

    videos: Mapping[str, CameraVideo]

    @property
    def cameras(self) -> tuple[str, ...]:
        return tuple(self.videos)

    @property
    def digests(self) -> dict[str, str]:
        return {own.video.file.name: own.digest for own in self.videos.values()}


@dataclass(frozen=True)
class KeypointInput:
    """A recording's 2D results.

    Attributes:
        modified: when the tables were written, for those too large to hash whole.
    """

    keypoints: Place
    frames: Place | None
    cameras: tuple[str, ...]
    frame_count: int
    digests: dict[str, str]
    modified: tuple[int, ...]

    def read(self, cameras: tuple[str, ...], window: Window) -> AlignedRecording:
        with ExitStack() as stack:
            return align_keypoints(*_tables(stack, self.keypoints, self.frames), cameras, window)


Input = VideoInput | KeypointInput


def read_input(listing: Listing, calibration: Calibration) -> Input:
    """The recording in a folder. Keypoints, where there are some, take the place of video."""
    if KEYPOINTS in listing.files:
        return _keypoint_input(listing, calibration)
    files = _by_camera(videos_in(listing), calibration)
    _require_two(files.keys(), listing.folder, calibration)
    videos = {}
    for camera, file in sorted(files.items()):
        video = Video.probe(file)
        scale = scale_to_calibration(video.size, calibration.rig[camera], str(file))
        videos[camera] = CameraVideo(video, scale, digest(file))
    return VideoInput(videos)


def _keypoint_input(listing: Listing, calibration: Calibration) -> KeypointInput:
    keypoints = listing.folder / KEYPOINTS
    frames = listing.folder / FRAMES if FRAMES in listing.files else None
    cameras: set[str] = set()
    frame_count = 0
    with ExitStack() as stack:
        for table in filter(None, _tables(stack, keypoints, frames)):
            names, count = table.contents()
            for name in sorted(names - set(calibration.rig.names)):
                raise _not_calibrated(f"{table.name} has the camera {name!r}", calibration)
            cameras, frame_count = cameras | names, max(frame_count, count)
    if cameras:  # a table with no rows is an empty room, whichever cameras saw it
        _require_two(cameras, keypoints, calibration)
    files = [keypoints, frames] if frames else [keypoints]
    large = [info for file in files if (info := file.info()).size > _WHOLE_TABLE_BYTES]
    return KeypointInput(
        keypoints,
        frames,
        tuple(sorted(cameras)) or calibration.rig.names,
        frame_count,
        {file.name: digest(file, _WHOLE_TABLE_BYTES) for file in files},
        tuple(info.mtime_ns for info in large),
    )


def _tables(
    stack: ExitStack, keypoints: Place, frames: Place | None
) -> tuple[KeypointTable, ViewTable | None]:
    return (
        KeypointTable(stack.enter_context(keypoints.open()), str(keypoints)),
        ViewTable(stack.enter_context(frames.open()), str(frames)) if frames else None,
    )


def _by_camera(files: list[Place], calibration: Calibration) -> dict[str, Place]:
    """Join files to cameras by name, however their file system spells case and accents."""
    found: dict[str, Place] = {}
    for file in files:
        stem, names = file.path.stem, calibration.rig.names
        alike = [stem] if stem in names else [n for n in names if _folded(n) == _folded(stem)]
        if len(alike) != 1:
            raise _not_calibrated(f"{file} would be the camera {stem!r}", calibration)
        if (first := found.setdefault(alike[0], file)) != file:
            raise UserError(f"{first} and {file.name} are both camera {alike[0]}. Keep one.")
    return found


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _not_calibrated(finding: str, calibration: Calibration) -> UserError:
    return UserError(
        f"{finding}, but {calibration.file} has only {', '.join(calibration.rig.names)}. "
        "Rename it, take it out, or add that camera to the calibration."
    )


def _require_two(cameras: Collection[str], where: Place, calibration: Calibration) -> None:
    if len(cameras) < 2:
        missing = [name for name in calibration.rig.names if name not in cameras]
        raise UserError(
            f"{where} has only the camera {', '.join(cameras)}, and 3D takes at least two. "
            f"Missing: {', '.join(missing)}."
        )
