"""Join a recording's files to its calibration's cameras, and describe what each camera has."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from scrubtrack.archive.discovery import CameraFiles, owner
from scrubtrack.archive.tree import Calibration
from scrubtrack.store.fingerprint import digest, fingerprint
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.names import named_alike


@dataclass(frozen=True)
class CameraSummary:
    """What the headers say of one camera. Times are the recording's.

    Attributes:
        kind: video, images, depth, openpose or keypoints. Depth is a camera with no colour.
        size: the width and height of its first upright picture.
        gaps_s: the start and end of each stretch that is known to have no pictures.
        has_depth: whether it measures depth.
        depth_size: the width and height of its depth pictures.
    """

    camera: str
    kind: str
    files: int
    start_s: float
    end_s: float
    fps: float | None = None
    size: tuple[int, int] | None = None
    gaps_s: tuple[tuple[float, float], ...] = ()
    has_depth: bool = False
    depth_size: tuple[int, int] | None = None


def by_camera(
    candidates: Sequence[CameraFiles], calibration: Calibration
) -> tuple[dict[str, CameraFiles], list[str]]:
    """Each camera's files, and notes on those that are no camera's."""
    found: dict[str, CameraFiles] = {}
    unmatched = []
    for files in candidates:
        if (camera := owner(files.label, calibration.rig.names)) is None:
            unmatched.append(files)
        elif (first := found.setdefault(camera, files)) is not files:
            raise UserError(
                f"{first.location} and {files.location.name} are both camera {camera}. Keep one."
            )
    # While a camera is missing, an unmatched file may be that camera under a wrong name.
    if unmatched and len(found) < len(calibration.rig):
        finding = f"{unmatched[0].location} would be the camera {unmatched[0].label!r}"
        raise _not_calibrated(finding, calibration)
    notes = [
        f"{files.location.name} is no calibrated camera, and is not used." for files in unmatched
    ]
    return dict(sorted(found.items())), notes


def sequence(files: CameraFiles) -> tuple[list[str], list[str]]:
    """The names that make up a folder's run of pictures, in order, and notes on the rest."""
    written = [name for name, size in files.sizes.items() if size]
    if not written:
        raise UserError(f"The files in {files.location} are all empty. Copy them again.")
    names = named_alike(written)
    rest = sorted(files.sizes.keys() - names)
    if 2 * len(names) <= len(written):
        raise UserError(
            f"The files in {files.location} are not one sequence: {names[0]} and {rest[0]} differ "
            "in more than their numbers. Keep one sequence in each folder."
        )
    note = f"{len(rest):,} file(s) in {files.location.name} are empty or not named like the others"
    return names, [f"{note}, such as {rest[0]}, and are not used."] if rest else []


def sequence_digest(files: CameraFiles, names: Sequence[str]) -> str:
    """A hash of every name and size, and of the first, middle and last file's content."""
    samples = [digest(files.folder / names[index]) for index in (0, len(names) // 2, -1)]
    return f"listed:{fingerprint(names, [files.sizes[name] for name in names], samples)}"


def require_calibrated(cameras: Iterable[str], where: object, calibration: Calibration) -> None:
    for name in sorted(set(cameras) - set(calibration.rig.names)):
        raise _not_calibrated(f"{where} has the camera {name!r}", calibration)


def require_two(cameras: Collection[str], where: StoragePath, calibration: Calibration) -> None:
    """For a recording in which no camera has depth."""
    if len(cameras) < 2:
        missing = [name for name in calibration.rig.names if name not in cameras]
        remedy = f"Missing: {', '.join(missing)}." if missing else "Calibrate a second."
        has = f"only the camera {', '.join(cameras)}" if cameras else "no camera but for depth"
        raise UserError(f"{where} has {has}, and without depth 3D takes at least two. {remedy}")


def _not_calibrated(finding: str, calibration: Calibration) -> UserError:
    return UserError(
        f"{finding}, but {calibration.file} has only {', '.join(calibration.rig.names)}. "
        "Rename it, take it out, or add that camera to the calibration."
    )
