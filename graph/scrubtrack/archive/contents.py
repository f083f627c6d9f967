"""What in one folder may be a camera's files, by their names and, failing that, their content."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from scrubtrack.store.paths import Listing, StoragePath
from scrubtrack_operators.sources.camera_names import CameraNames
from scrubtrack_operators.sources.keypoints.formats.table import (
    KEYPOINT_SUFFIXES,
    OPENPOSE,
    format_of,
    video_label,
)
from scrubtrack_operators.sources.video.containers import (
    COMMON_SUFFIXES,
    SIDECAR_SUFFIXES,
    VIDEO_SUFFIXES,
)
from scrubtrack_operators.sources.video.file import is_video
from scrubtrack_operators.sources.video.images import IMAGE_SUFFIXES

Kind = Literal["video", "images", "keypoint file", "keypoint sequence"]
Tree = Mapping[StoragePath, Listing]

LARGE_BYTES = 2**20
# Files with these suffixes are opened in search of video only if they bear a camera's name.
_NOT_VIDEO = (*IMAGE_SUFFIXES, ".json", ".npy", ".parquet", ".pdf", ".zip")
# After this many files with one suffix that are not video, the rest are taken to be none either.
_MOST_TRIED = 3
# More files than this in one folder are a sequence, with a file for each picture.
_MOST_FILES = 40
# A camera's folder is of the first kind that it holds: recorders put thumbnails beside video,
# OpenPose its drawings beside its results, and labelling tools JSON beside images.
_SEQUENCES: tuple[tuple[Kind, tuple[str, ...]], ...] = (
    ("keypoint sequence", ("_keypoints.json",)),
    ("images", tuple(IMAGE_SUFFIXES)),
    ("keypoint sequence", tuple(f"{digit}.json" for digit in range(10))),
)


@dataclass(frozen=True)
class CameraFiles:
    """A file or a folder that may be a camera's.

    Attributes:
        label: the camera that its name stands for.
        folder: where `sizes` lie: `location` itself, or the folder of a lone file.
        sizes: the bytes of each of its files, by path.
        modified_ns: when the newest file in its folders was written.
    """

    location: StoragePath
    label: str
    kind: Kind
    folder: StoragePath
    sizes: Mapping[str, int]
    modified_ns: int = 0

    @property
    def holds_keypoints(self) -> bool:
        return self.kind.startswith("keypoint")

    @property
    def is_lone(self) -> bool:
        """Whether it lies directly in the recording's folder."""
        return self.location != self.folder


def lone_files(listing: Listing, names: CameraNames) -> Iterator[CameraFiles]:
    for name, size in _videos(listing, names.may_own).items():
        yield CameraFiles(listing.folder / name, _stem(name), "video", listing.folder, {name: size})
    # Without a calibration, any names may be cameras', if there are several.
    whole = _keypoint_files(listing, names.may_own if names.names else bool)
    for name, size in whole.items():
        if names.may_own(label := video_label(_stem(name))) or len(whole) > 1:
            yield CameraFiles(
                listing.folder / name, label, "keypoint file", listing.folder, {name: size}
            )


def camera_folder(top: Listing, tree: Tree) -> CameraFiles | None:
    """What the folder holds, if it is a camera's."""
    # Recorders sort their segments into a folder for each day or hour.
    videos = {
        str(listing.folder.path.relative_to(top.folder.path) / name): size
        for listing in subtree(top.folder, tree)
        for name, size in _videos(listing, lambda _: False, smallest_bytes=1).items()
    }
    if videos:
        return CameraFiles(
            top.folder, top.folder.name, "video", top.folder, videos, top.modified_ns
        )
    sequence = sequence_folder(top)
    # A lone results_cam1.json ends in a number, and is no sequence.
    if not (sequence and len(sequence.sizes) > 1) and (whole := _keypoint_files(top, bool)):
        return CameraFiles(top.folder, top.folder.name, "keypoint file", top.folder, whole)
    return sequence


def sequence_folder(top: Listing) -> CameraFiles | None:
    """What the folder holds, if that is a file for each picture."""
    for kind, endings in _SEQUENCES:
        if sizes := {n: size for n, size in visible_files(top) if n.lower().endswith(endings)}:
            return CameraFiles(
                top.folder, top.folder.name, kind, top.folder, sizes, top.modified_ns
            )
    return None


def subtree(folder: StoragePath, tree: Tree) -> Iterator[Listing]:
    if listing := tree.get(folder):
        yield listing
        for name in listing.folders:
            yield from subtree(folder / name, tree)


def visible_files(listing: Listing) -> Iterator[tuple[str, int]]:
    """Names and sizes, without the hidden twins that macOS leaves on shared drives."""
    pairs = zip(listing.files, listing.sizes, strict=True)
    return ((name, size) for name, size in pairs if not name.startswith("."))


def _videos(
    listing: Listing, is_a_cameras: Callable[[str], bool], smallest_bytes: int = LARGE_BYTES
) -> dict[str, int]:
    """The bytes of each video. Of an original and its converted copy, only the copy counts."""
    files = dict(visible_files(listing))
    videos = {name: size for name, size in files.items() if name.lower().endswith(COMMON_SUFFIXES)}
    copies, misses = {_stem(name) for name in videos}, Counter[str]()
    for name, size in files.items():
        lower = name.lower()
        if lower.endswith(_NOT_VIDEO) and len(files) > _MOST_FILES:
            continue
        if (stem := _stem(name)) in copies or lower.endswith(SIDECAR_SUFFIXES):
            continue
        suffix = lower.removeprefix(stem.lower())
        is_likely = size >= smallest_bytes and not lower.endswith(_NOT_VIDEO)
        if lower.endswith(VIDEO_SUFFIXES):
            videos[name] = size
        elif is_a_cameras(stem) or (is_likely and misses[suffix] < _MOST_TRIED):
            if is_video(listing.folder / name):
                videos[name] = size
            else:
                misses[suffix] += 1
    return videos


def _keypoint_files(listing: Listing, is_a_cameras: Callable[[str], bool]) -> dict[str, int]:
    """The bytes of each file that holds a whole video's keypoints, in its first format alone."""
    files = {n: size for n, size in visible_files(listing) if n.lower().endswith(KEYPOINT_SUFFIXES)}
    by_stem = dict[str, str]()
    for name in sorted(files, key=_in_order_of_formats) if len(files) <= _MOST_FILES else ():
        if _stem(name) not in by_stem and is_a_cameras(video_label(_stem(name))):
            with suppress(PermissionError):
                if format_of(listing.folder / name) not in (None, OPENPOSE):
                    by_stem[_stem(name)] = name
    return {name: files[name] for name in sorted(by_stem.values())}


def _in_order_of_formats(name: str) -> int:
    return KEYPOINT_SUFFIXES.index(name[name.rindex(".") :].lower())


def _stem(name: str) -> str:
    return PurePosixPath(name).stem
