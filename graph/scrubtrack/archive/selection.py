"""Which recordings a command takes up, and whether each is fit to be run."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase

from scrubtrack.archive.discovery import Contents
from scrubtrack.archive.inputs import Input, read_input
from scrubtrack.archive.inputs.cameras import CameraSummary
from scrubtrack.archive.settings import Layer, Settings
from scrubtrack.archive.suitability import depth_notes, require_enough_cameras, require_suited
from scrubtrack.archive.tree import CALIBRATION_FILE, Archive, Calibration
from scrubtrack.store.out import name_recording
from scrubtrack.store.paths import READERS, StoragePath
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.times import WallClock

_MOST_UNUSED = 20


@dataclass(frozen=True)
class Recording:
    """A recording whose headers, calibration and settings are in order."""

    name: str
    folder: StoragePath
    calibration: Calibration
    settings: Settings
    source: Input
    notes: tuple[str, ...]

    @property
    def clock(self) -> WallClock:
        return self.source.clock


@dataclass(frozen=True)
class InvalidRecording:
    """A recording that can't be run. `cameras` are known if its headers could be read."""

    name: str
    folder: StoragePath
    reason: str
    cameras: tuple[CameraSummary, ...] = ()


def select(
    archive: Archive, only: Sequence[str] = (), *, only_2d: bool = False
) -> list[Recording | InvalidRecording]:
    """The recordings whose names match a pattern in `only`, or all."""
    found = {name_recording(each.folder, archive.root, ()): each for each in archive.recordings()}
    names = matching(found, only)
    with ThreadPoolExecutor(READERS) as pool:
        return list(pool.map(lambda n: inspect(archive, n, found[n], only_2d=only_2d), names))


def matching(names: Collection[str], only: Sequence[str]) -> list[str]:
    """Those of `names` that match a pattern in `only`, or all, in order."""
    patterns = [only] if isinstance(only, str) else only
    for pattern in patterns:
        if not any(matches(name, pattern) for name in names):
            example = next(iter(names))
            raise UserError(f"--only {pattern} matches no recording. Names are like {example}.")
    return [n for n in sorted(names) if not patterns or any(matches(n, p) for p in patterns)]


def matches(name: str, pattern: str) -> bool:
    """Whether the name, or a folder that it lies in, is or matches `pattern`."""
    pattern = pattern.rstrip("/")
    literally = f"{name}/".startswith(f"{pattern}/")
    return literally or fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*")


def inspect(
    archive: Archive,
    name: str,
    contents: Contents,
    remembered: Sequence[Layer] = (),
    *,
    only_2d: bool = False,
) -> Recording | InvalidRecording:
    """Read the headers. `remembered` are settings that earlier calls gave this recording."""
    folder, source = contents.folder, None
    try:
        archive.require_readable(folder)
        settings, given = archive.settings(folder, remembered), archive.calibration(folder)
        source = read_input(contents, given, settings.input)
        calibration = given or Calibration(None, source.rig)
        settings.room.require_cameras(source.rig.names, str(calibration.file or folder))
        if not only_2d:
            require_enough_cameras(source, settings, folder)
        if not (given or only_2d) and len(source.cameras) < 2:
            raise UserError(
                f"There is no {CALIBRATION_FILE} in {folder} or in a folder above it, and people "
                "can't calibrate one camera alone. Add one, or a second camera, or use --only-2d."
            )
        require_suited(source, settings, folder)
        if settings.cluster != archive.settings(archive.root).cluster:
            raise UserError(
                f"[cluster] holds for a whole run, so it can't be set below {archive.root}."
            )
        archive.require_own_start(folder, settings)
        notes = [*source.notes, *depth_notes(source, settings), *_unused_notes(contents)]
        notes += [
            f"A run does not read {file}. Name it {meant} if it should."
            for file, meant in sorted(archive.misnamed(folder), key=str)
        ]
        notes += [] if given else _uncalibrated_notes(archive, folder, settings, source)
    except (UserError, OSError) as error:
        reason = " ".join([str(error), *_unused_notes(contents)]) if source else str(error)
        return InvalidRecording(name, folder, reason, source.summaries if source else ())
    if missing := [camera for camera in source.rig.names if camera not in source.cameras]:
        notes.append(f"There is nothing from {', '.join(missing)}; the other cameras are used.")
    return Recording(name, folder, calibration, settings, source, tuple(notes))


def _unused_notes(contents: Contents) -> Iterator[str]:
    for each in contents.unused[:_MOST_UNUSED]:
        yield f"{each.location.path.relative_to(contents.folder.path)} is not used: {each.reason}."
    if (more := len(contents.unused) - _MOST_UNUSED) > 0:
        yield f"{more:,} more large files or folders are not used."


def _uncalibrated_notes(
    archive: Archive, folder: StoragePath, settings: Settings, source: Input
) -> Iterator[str]:
    for file in archive.other_calibrations(folder):
        if file.name.lower().startswith(CALIBRATION_FILE):
            raise UserError(f"{file} must be called {CALIBRATION_FILE}, exactly. Rename it.")
        yield (
            f"{file.name} is not used. If it is this room's calibration, make a {CALIBRATION_FILE} "
            "of it with `scrubtrack calibration convert`."
        )
    for camera in sorted(settings.input.cameras.keys() - set(source.cameras)):
        yield f"The settings name the camera {camera}, and no file is called so."
