"""Join a recording's files to its calibration's cameras, and describe what each camera has."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from scrubtrack.archive.contents import CameraFiles
from scrubtrack.archive.tree import Calibration
from scrubtrack.store.fingerprint import digest, fingerprint
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_CAMERAS
from scrubtrack_operators.sources.camera_names import CameraNames, own_names, owner_by_bare_name
from scrubtrack_operators.sources.names import named_alike, without_times
from scrubtrack_operators.sources.settings import InputSettings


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


def span_s(cameras: Sequence[CameraSummary]) -> tuple[float, float]:
    """From the earliest start to the latest end."""
    start_s = min((camera.start_s for camera in cameras), default=0)
    return start_s, max((camera.end_s for camera in cameras), default=0)


@dataclass(frozen=True)
class ExpectedCameras:
    """The cameras that a recording's files are joined to.

    Attributes:
        calibration: None where the files' own names are all that names them.
    """

    names: CameraNames
    calibration: Calibration | None

    @classmethod
    def of(
        cls, files: Sequence[CameraFiles], calibration: Calibration | None, settings: InputSettings
    ) -> Self:
        if calibration:
            return cls(CameraNames.of(calibration.rig.names, settings), calibration)
        named = CameraNames.of([*settings.cameras], settings)
        owned = [name for each in files for name in named.owners(each.label)]
        labels = [each.label for each in files if not named.owners(each.label)]
        return cls(CameraNames.of(sorted({*owned, *own_names(labels)}), settings), None)

    @property
    def rig(self) -> Rig | None:
        return self.calibration.rig if self.calibration else None

    def require(self, cameras: Iterable[str], where: object) -> None:
        for name in sorted(set(cameras) - set(self.names.names)) if self.calibration else ():
            raise self._not_calibrated(f"{where} has the camera {name!r}")

    def assign(
        self, candidates: Sequence[CameraFiles], settings: InputSettings, notes: list[str]
    ) -> dict[str, CameraFiles]:
        """Each camera's files. Those that are no camera's are noted."""
        claims: dict[str, list[CameraFiles]] = defaultdict(list)
        unmatched = []
        for files in candidates:
            owners = self.names.owners(files.label)
            if len(owners) > 1 and not all(settings.of(camera).crop for camera in owners):
                raise UserError(
                    f"By the settings, {files.location} is both {owners[0]} and {owners[1]}. Give "
                    "each its own `files`, or each its `crop` if the video is a mosaic."
                )
            for camera in owners:
                claims[camera].append(files)
            unmatched += [] if owners else [files]
        # While a camera is missing, an unmatched file may be that camera under another name.
        if unmatched and self.rig and len(claims) < len(self.rig):
            missing = next(name for name in self.rig.names if name not in claims)
            label = without_times(unmatched[0].label) or unmatched[0].label
            raise self._not_calibrated(
                f"{unmatched[0].location} would be the camera {label!r}",
                f' If it is {missing}, you can set files = "{label}" in [input.cameras.{missing}].',
            )
        notes += [f"{f.location.name} is no calibrated camera, and is not used." for f in unmatched]
        return {camera: _joined(camera, own, notes) for camera, own in sorted(claims.items())}

    def _not_calibrated(self, finding: str, more: str = "") -> UserError:
        assert self.calibration
        return UserError(
            f"{finding}, but {self.calibration.file} has only {', '.join(self.names.names)}. "
            f"Rename it, take it out, or add that camera to the calibration.{more}"
        )


def stand_in_rig(sizes: Mapping[str, tuple[int, int]], where: object) -> Rig:
    """For cameras that have no calibration."""
    if not 0 < len(sizes) <= MAX_CAMERAS:
        raise UserError(
            f"{where} has no calibration and {len(sizes)} cameras, and from 1 to {MAX_CAMERAS} are "
            "taken. Give each recording a folder of its own, and each camera one for its segments."
        )
    return Rig(tuple(Camera.uncalibrated(name, size) for name, size in sorted(sizes.items())))


def _joined(camera: str, claims: Sequence[CameraFiles], notes: list[str]) -> CameraFiles:
    """Lone videos of one camera are its segments, unless one bears its very name."""
    exact = [files for files in claims if owner_by_bare_name(files.label, [camera])]
    first, *others = exact or claims
    notes += [
        f"{files.location.name} is not used, since {first.location.name} is {camera}."
        for files in claims
        if exact and files not in exact
    ]
    labels = {files.label for files in (first, *others)}
    are_segments = all(files.is_lone and files.kind == "video" for files in (first, *others))
    if others and (exact or not are_segments or len(labels) <= len(others)):
        raise UserError(
            f"{first.location} and {others[0].location.name} are both camera {camera}. Keep one."
        )
    sizes = {name: size for files in (first, *others) for name, size in files.sizes.items()}
    return replace(first, sizes=sizes)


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
