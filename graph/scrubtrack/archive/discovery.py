"""Tell recordings from cameras' folders, and both from whatever else lies in an archive."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from scrubtrack.archive.contents import (
    LARGE_BYTES,
    CameraFiles,
    Tree,
    camera_folder,
    lone_files,
    sequence_folder,
    subtree,
    visible_files,
)
from scrubtrack.store.layout import FRAMES, KEYPOINTS, TRUTH_FILES
from scrubtrack.store.paths import Listing, StoragePath
from scrubtrack_operators.sources.camera_names import CameraNames, is_like_a_camera, own_name
from scrubtrack_operators.sources.names import named_alike
from scrubtrack_operators.sources.video.containers import SIDECAR_SUFFIXES, VIDEO_SUFFIXES


@dataclass(frozen=True)
class Unused:
    """A folder or a large file that is part of no recording. `reason` is a clause."""

    location: StoragePath
    reason: str

    def __str__(self) -> str:
        return f"{self.location} is not used: {self.reason}."


@dataclass(frozen=True)
class Contents:
    """What a recording's folder holds."""

    listing: Listing
    cameras: tuple[CameraFiles, ...]
    unused: tuple[Unused, ...] = ()

    @property
    def folder(self) -> StoragePath:
        return self.listing.folder


def find_recordings(
    tree: Tree, cameras_at: Callable[[StoragePath], CameraNames]
) -> tuple[list[Contents], list[Unused]]:
    """The recordings in a tree whose folders each come before their own, and what lies between.

    Args:
        cameras_at: the names in the calibration, or else the settings, that apply to a folder.
    """
    found: dict[StoragePath, list[CameraFiles]] = {}
    # A folder that is or holds a recording is no camera's, even if room 1 has a camera called 1.
    taken: set[StoragePath] = set()
    for folder, listing in reversed(list(tree.items())):
        names, has_table = cameras_at(folder), KEYPOINTS in listing.files
        lone = list(lone_files(listing, names))
        inner = (tree.get(folder / name) for name in listing.folders)
        free = [own for own in inner if own and own.folder not in taken]
        named = (camera_folder(own, tree) for own in free if names.may_own(own.folder.name))
        folders = list(filter(None, named))
        if not (folders or lone or names.names or has_table or folder in taken):
            folders = _sequences_named_alike([own for own in free if own.folder not in found])
        owners = {name for files in lone for name in _claimed_by(files, names)}
        if folders or len(owners) > 1 or has_table:
            taken.update((folder, *folder.parents))
        for below in (below for files in folders for below in subtree(files.location, tree)):
            found.pop(below.folder, None)
        if lone or folders or has_table:
            found[folder] = [*lone, *folders]
    holding = {above for folder in found for above in (folder, *folder.parents)}
    unused = {
        folder: tuple(_unused(listing, found.get(folder, ()), holding, tree))
        for folder, listing in tree.items()
        if folder in holding or not folder.parents or folder.parents[0] not in tree
    }
    recordings = [Contents(tree[f], tuple(found[f]), unused.pop(f)) for f in sorted(found)]
    return recordings, [each for own in unused.values() for each in own]


def _claimed_by(files: CameraFiles, names: CameraNames) -> list[str]:
    """The cameras that a lone file is of. Two such make a recording of their folder."""
    if names.names or not is_like_a_camera(files.label):
        return names.owners(files.label)
    return [own_name(files.label)]


def _sequences_named_alike(listings: Sequence[Listing]) -> list[CameraFiles]:
    """With no calibration to name them, folders such as hd00 and hd01 are cameras."""
    sequences = {each.folder.name: own for each in listings if (own := sequence_folder(each))}
    alike = named_alike(list(sequences)) if sequences else []
    return [sequences[name] for name in alike] if len(alike) > 1 else []


def _unused(
    listing: Listing, cameras: Sequence[CameraFiles], holding: set[StoragePath], tree: Tree
) -> Iterator[Unused]:
    """What lies directly in a recording's folder, or in one above recordings, to no purpose."""
    used = {files.location.name for files in cameras} | {KEYPOINTS, FRAMES, *TRUTH_FILES}
    for name in listing.folders:
        if name not in used and (inner := listing.folder / name) in tree and inner not in holding:
            yield Unused(inner, _why_not_folder(inner, tree))
    for name, size in visible_files(listing):
        if name not in used and (size >= LARGE_BYTES or name.lower().endswith(VIDEO_SUFFIXES)):
            yield Unused(listing.folder / name, _why_not_file(name))
    for files in cameras:
        for own in [] if files.is_lone else subtree(files.location, tree):
            below = own.folder.path.relative_to(files.location.path)
            for name, size in visible_files(own):
                if size >= LARGE_BYTES and str(below / name) not in files.sizes:
                    yield Unused(
                        own.folder / name, f"it is not one of the camera's {files.kind} files"
                    )


def _why_not_folder(folder: StoragePath, tree: Tree) -> str:
    listings = list(subtree(folder, tree))
    if not any(listing.files for listing in listings):
        return "it is empty"
    if any(map(sequence_folder, listings)):
        return "its images or JSON files are not in a folder that is named after a camera"
    return "it holds no video, images or keypoints"


def _why_not_file(name: str) -> str:
    if name.lower().endswith(SIDECAR_SUFFIXES):
        return "it is a preview, a backup or an unfinished copy"
    if name.lower().endswith(VIDEO_SUFFIXES):
        return "the video of the same name beside it is"
    return "it is neither video that FFmpeg reads nor a camera's keypoints"
