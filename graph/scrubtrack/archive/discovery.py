"""Tell recordings from cameras' folders, and both from whatever else lies in an archive."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from scrubtrack.store.layout import KEYPOINTS
from scrubtrack.store.paths import Listing, StoragePath
from scrubtrack_operators.sources.names import depth_label
from scrubtrack_operators.sources.video.file import VIDEO_SUFFIXES
from scrubtrack_operators.sources.video.images import IMAGE_SUFFIXES

Kind = Literal["video", "openpose", "images"]

# A camera's folder is of the first kind that it holds: recorders put thumbnails beside video,
# OpenPose its drawings beside its results, and labelling tools JSON beside images.
_KINDS: tuple[tuple[Kind, tuple[str, ...]], ...] = (
    ("video", tuple(VIDEO_SUFFIXES)),
    ("openpose", ("_keypoints.json",)),
    ("images", tuple(IMAGE_SUFFIXES)),
    ("openpose", tuple(f"{digit}.json" for digit in range(10))),
)
# So that a recording is still found, and refused by name, when its calibration lacks a camera.
_LIKE_A_CAMERA = re.compile(r"(cam|camera|ch|channel|view)[-_ ]?\d+(_json)?", re.IGNORECASE)


@dataclass(frozen=True)
class CameraFiles:
    """A video file or a folder that may be a camera's.

    Attributes:
        label: the camera that its name stands for.
        folder: where `sizes` lie: `location` itself, or the folder of a lone video.
        sizes: the bytes of each of its files, by path.
        modified_ns: when the newest file in its folders was written.
    """

    location: StoragePath
    label: str
    kind: Kind
    folder: StoragePath
    sizes: Mapping[str, int]
    modified_ns: int = 0


@dataclass(frozen=True)
class Contents:
    """What a recording's folder holds."""

    listing: Listing
    cameras: tuple[CameraFiles, ...]

    @property
    def folder(self) -> StoragePath:
        return self.listing.folder


def find_recordings(
    listings: Sequence[Listing], cameras_at: Callable[[StoragePath], Sequence[str]]
) -> list[Contents]:
    """The recordings among `listings`, which hold every folder of a tree, each before its own.

    Args:
        cameras_at: the names in the calibration that applies to a folder.
    """
    tree = {listing.folder: listing for listing in listings}
    found: dict[StoragePath, Contents] = {}
    # A folder that is or holds a recording is no camera's, even if room 1 has a camera called 1.
    taken: set[StoragePath] = set()
    for listing in reversed(listings):
        folder, videos = listing.folder, list(_lone_videos(listing))
        inner = (tree.get(folder / name) for name in listing.folders)
        free = [own for own in inner if own and own.folder not in taken]
        if not (videos or free or KEYPOINTS in listing.files):
            continue
        names = cameras_at(folder)
        folders = [
            files
            for own in free
            if _may_be_a_cameras(own.folder.name, names)
            if (files := _camera_folder(own, tree))
        ]
        named = [video for video in videos if owner(video.label, names)]
        if folders or len(named) > 1 or KEYPOINTS in listing.files:
            taken.update((folder, *folder.parents))
        for below in (below for files in folders for below in _subtree(files.location, tree)):
            found.pop(below.folder, None)
        if videos or folders or KEYPOINTS in listing.files:
            found[folder] = Contents(listing, (*videos, *folders))
    return [found[folder] for folder in sorted(found)]


def camera_named(label: str, names: Sequence[str]) -> str | None:
    """The one of `names` that `label` means, whatever its case, separators and Unicode form."""
    if label in names:
        return label
    # Pose2Sim calls the folder of cam01's keypoints cam01_json.
    meant = (_folded(label), _folded(label.removesuffix("_json")))
    alike = [name for name in names if _folded(name) in meant]
    return alike[0] if len(alike) == 1 else None


def is_depth(label: str, names: Sequence[str]) -> bool:
    """Whether `label` is like `cam1.depth`, and is not itself the name of a camera."""
    return depth_label(label) is not None and camera_named(label, names) is None


def owner(label: str, names: Sequence[str]) -> str | None:
    """The one of `names` whose colour, keypoints or depth is called `label`."""
    return camera_named(label, names) or camera_named(depth_label(label) or label, names)


def _may_be_a_cameras(label: str, names: Sequence[str]) -> bool:
    return bool(owner(label, names) or _LIKE_A_CAMERA.fullmatch(depth_label(label) or label))


def _folded(name: str) -> str:
    return re.sub("[-_ ]", "", unicodedata.normalize("NFC", name).casefold())


def _lone_videos(listing: Listing) -> Iterator[CameraFiles]:
    for name, size in _files_ending(listing, tuple(VIDEO_SUFFIXES)):
        file = listing.folder / name
        yield CameraFiles(file, file.path.stem, "video", listing.folder, {name: size})


def _camera_folder(top: Listing, tree: Mapping[StoragePath, Listing]) -> CameraFiles | None:
    listings = list(_subtree(top.folder, tree))
    for kind, endings in _KINDS:
        sizes: dict[str, int] = {}
        # Recorders sort their segments into a folder for each day or hour.
        for listing in listings if kind == "video" else [top]:
            parts = listing.folder.path.relative_to(top.folder.path).parts
            sizes |= {"/".join((*parts, n)): size for n, size in _files_ending(listing, endings)}
        if sizes:
            return CameraFiles(
                top.folder, top.folder.name, kind, top.folder, sizes, top.modified_ns
            )
    return None


def _subtree(folder: StoragePath, tree: Mapping[StoragePath, Listing]) -> Iterator[Listing]:
    if listing := tree.get(folder):
        yield listing
        for name in listing.folders:
            yield from _subtree(folder / name, tree)


def _files_ending(listing: Listing, endings: tuple[str, ...]) -> Iterator[tuple[str, int]]:
    """Names and sizes, without the hidden twins that macOS leaves on shared drives."""
    for name, size in zip(listing.files, listing.sizes, strict=True):
        if name.lower().endswith(endings) and not name.startswith("."):
            yield name, size
