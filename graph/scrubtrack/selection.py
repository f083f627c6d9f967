"""Which recordings a run takes up, under which names, and whether each is fit to be run."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial

from scrubtrack.archive import Archive, Calibration
from scrubtrack.discovery import Contents
from scrubtrack.inputs import Input, read_input
from scrubtrack.output.result import Claim
from scrubtrack.output.store import name_recording, real_path
from scrubtrack.settings import Settings
from scrubtrack.storage import READERS, Place
from scrubtrack.suitability import depth_notes, require_suited
from scrubtrack_operators.model.errors import UserError


@dataclass(frozen=True)
class Recording:
    """A recording whose headers, calibration and settings are in order."""

    name: str
    folder: Place
    calibration: Calibration
    settings: Settings
    source: Input
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Unfit:
    """A recording that can't be run."""

    name: str
    folder: Place
    reason: str


def select(
    archive: Archive, only: Sequence[str], roots: Sequence[str], claims: Mapping[str, Claim]
) -> list[Recording | Unfit]:
    """The recordings whose names match a pattern in `only`, or all, with the names OUT knows."""
    known = {claim.source: name for name, claim in claims.items()}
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
        if not any(_matches(name, pattern) for name in found):
            example = next(iter(found))
            raise UserError(f"--only {pattern} matches no recording. Names are like {example}.")
    names = [n for n in sorted(found) if not only or any(_matches(n, each) for each in only)]
    with ThreadPoolExecutor(READERS) as pool:
        inspected = list(pool.map(partial(_inspect, archive), names, map(found.get, names)))
    vacant = {name: claim for name, claim in claims.items() if name not in found}
    return [each if each.name in claims else _reclaim(each, vacant) for each in inspected]


def is_gone(claim: Claim) -> bool:
    """Whether the folder that a result was made from is known to be no longer there."""
    return "://" not in claim.source and not Place.parse(claim.source).exists()


def _reclaim(found: Recording | Unfit, vacant: dict[str, Claim]) -> Recording | Unfit:
    """A recording that was moved or renamed keeps its name, rather than being counted twice."""
    if isinstance(found, Recording):
        digests = found.source.digests
        for name, claim in vacant.items():
            if claim.inputs == digests and is_gone(claim):
                del vacant[name]
                return replace(found, name=name)
    return found


def _matches(name: str, pattern: str) -> bool:
    """Whether the name, or a folder that it lies in, is or matches `pattern`."""
    pattern = pattern.rstrip("/")
    literally = f"{name}/".startswith(f"{pattern}/")
    return literally or fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*")


def _inspect(archive: Archive, name: str, contents: Contents) -> Recording | Unfit:
    folder = contents.folder
    try:
        archive.require_readable(folder)
        settings, calibration = archive.settings(folder), archive.calibration(folder)
        settings.room.require_cameras(calibration.rig.names, str(calibration.file))
        source = read_input(contents, calibration, settings.input)
        require_suited(source, settings, folder)
        run_wide = archive.settings(archive.root).cluster
    except (UserError, OSError) as error:
        return Unfit(name, folder, str(error))
    if settings.cluster != run_wide:
        reason = f"[cluster] holds for a whole run, so it can't be set below {archive.root}."
        return Unfit(name, folder, reason)
    notes = [*source.notes, *depth_notes(source, settings)]
    if missing := [camera for camera in calibration.rig.names if camera not in source.cameras]:
        notes.append(f"There is nothing from {', '.join(missing)}; the other cameras are used.")
    return Recording(name, folder, calibration, settings, source, tuple(notes))
