"""Which recordings a command takes up, and whether each is fit to be run."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase

from scrubtrack.archive.discovery import Contents
from scrubtrack.archive.inputs import Input, read_input
from scrubtrack.archive.settings import Layer, Settings
from scrubtrack.archive.suitability import depth_notes, require_suited
from scrubtrack.archive.tree import Archive, Calibration
from scrubtrack.store.out import name_recording
from scrubtrack.store.paths import READERS, StoragePath
from scrubtrack_operators.model.errors import UserError


@dataclass(frozen=True)
class Recording:
    """A recording whose headers, calibration and settings are in order."""

    name: str
    folder: StoragePath
    calibration: Calibration
    settings: Settings
    source: Input
    notes: tuple[str, ...]


@dataclass(frozen=True)
class InvalidRecording:
    """A recording that can't be run."""

    name: str
    folder: StoragePath
    reason: str


def select(archive: Archive, only: Sequence[str] = ()) -> list[Recording | InvalidRecording]:
    """The recordings whose names match a pattern in `only`, or all."""
    found = {name_recording(each.folder, archive.root, ()): each for each in archive.recordings()}
    with ThreadPoolExecutor(READERS) as pool:
        return list(pool.map(lambda n: inspect(archive, n, found[n]), matching(found, only)))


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
    archive: Archive, name: str, contents: Contents, remembered: Sequence[Layer] = ()
) -> Recording | InvalidRecording:
    """Read the headers. `remembered` are settings that earlier calls gave this recording."""
    folder = contents.folder
    try:
        archive.require_readable(folder)
        settings, calibration = archive.settings(folder, remembered), archive.calibration(folder)
        settings.room.require_cameras(calibration.rig.names, str(calibration.file))
        source = read_input(contents, calibration, settings.input)
        require_suited(source, settings, folder)
        run_wide = archive.settings(archive.root).cluster
    except (UserError, OSError) as error:
        return InvalidRecording(name, folder, str(error))
    if settings.cluster != run_wide:
        reason = f"[cluster] holds for a whole run, so it can't be set below {archive.root}."
        return InvalidRecording(name, folder, reason)
    notes = [*source.notes, *depth_notes(source, settings)]
    if missing := [camera for camera in calibration.rig.names if camera not in source.cameras]:
        notes.append(f"There is nothing from {', '.join(missing)}; the other cameras are used.")
    return Recording(name, folder, calibration, settings, source, tuple(notes))
