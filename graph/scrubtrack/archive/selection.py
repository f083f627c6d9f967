"""Which recordings a run takes up, under which names, and whether each is fit to be run."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial

from scrubtrack.archive.discovery import Contents
from scrubtrack.archive.inputs import Input, read_input
from scrubtrack.archive.settings import Settings
from scrubtrack.archive.suitability import depth_notes, require_suited
from scrubtrack.archive.tree import Archive, Calibration
from scrubtrack.store.folder import RunState
from scrubtrack.store.out import name_recording, real_path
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


def select(
    archive: Archive, only: Sequence[str], roots: Sequence[str], run_states: Mapping[str, RunState]
) -> list[Recording | InvalidRecording]:
    """The recordings whose names match a pattern in `only`, or all, with the names OUT knows."""
    known = {run_state.source: name for name, run_state in run_states.items()}
    linked = {real_path(source): name for source, name in known.items()}
    found: dict[str, Contents] = {}
    for contents in archive.recordings():
        folder = contents.folder
        name = known.get(str(folder)) or linked.get(real_path(str(folder)))
        name = name or name_recording(folder, archive.root, roots)
        if (first := found.setdefault(name, contents)) is not contents:
            raise UserError(
                f"{first.folder} and {folder} would both be called {name} in this OUT. "
                "Run one of them with another --out."
            )
    for pattern in only:
        if not any(matches(name, pattern) for name in found):
            example = next(iter(found))
            raise UserError(f"--only {pattern} matches no recording. Names are like {example}.")
    names = [n for n in sorted(found) if not only or any(matches(n, each) for each in only)]
    with ThreadPoolExecutor(READERS) as pool:
        inspected = list(pool.map(partial(_inspect, archive), names, map(found.get, names)))
    unclaimed = {name: run_state for name, run_state in run_states.items() if name not in found}
    return [
        each if each.name in run_states else _under_earlier_name(each, unclaimed)
        for each in inspected
    ]


def is_gone(run_state: RunState) -> bool:
    """Whether the folder that a result was made from is known to be no longer there."""
    return "://" not in run_state.source and not StoragePath.parse(run_state.source).exists()


def _under_earlier_name(
    found: Recording | InvalidRecording, unclaimed: dict[str, RunState]
) -> Recording | InvalidRecording:
    """A recording that was moved or renamed keeps its name, rather than being counted twice."""
    if isinstance(found, Recording):
        digests = found.source.digests
        for name, run_state in unclaimed.items():
            if run_state.inputs == digests and is_gone(run_state):
                del unclaimed[name]
                return replace(found, name=name)
    return found


def matches(name: str, pattern: str) -> bool:
    """Whether the name, or a folder that it lies in, is or matches `pattern`."""
    pattern = pattern.rstrip("/")
    literally = f"{name}/".startswith(f"{pattern}/")
    return literally or fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*")


def _inspect(archive: Archive, name: str, contents: Contents) -> Recording | InvalidRecording:
    folder = contents.folder
    try:
        archive.require_readable(folder)
        settings, calibration = archive.settings(folder), archive.calibration(folder)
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
