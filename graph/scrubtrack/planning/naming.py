"""Which folder of OUT each recording gets, so that none is counted twice."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from scrubtrack.archive.discovery import Contents
from scrubtrack.archive.selection import InvalidRecording, Recording, inspect, matching
from scrubtrack.archive.tree import Archive
from scrubtrack.store.folder import RunState
from scrubtrack.store.out import name_recording, real_path
from scrubtrack.store.paths import READERS, StoragePath
from scrubtrack_operators.model.errors import UserError


def select_for_out(
    archive: Archive, only: Sequence[str], roots: Sequence[str], run_states: Mapping[str, RunState]
) -> list[Recording | InvalidRecording]:
    """The recordings whose names match a pattern in `only`, or all, with the names OUT knows."""
    found = _by_name(archive, roots, run_states)
    with ThreadPoolExecutor(READERS) as pool:
        inspected = list(pool.map(lambda n: inspect(archive, n, found[n]), matching(found, only)))
    vacant = {name: state for name, state in run_states.items() if name not in found}
    return [each if each.name in run_states else _reclaim(each, vacant) for each in inspected]


def is_gone(run_state: RunState) -> bool:
    """Whether the folder that a result was made from is known to be no longer there."""
    return "://" not in run_state.source and not StoragePath.parse(run_state.source).exists()


def _by_name(
    archive: Archive, roots: Sequence[str], run_states: Mapping[str, RunState]
) -> dict[str, Contents]:
    known = {state.source: name for name, state in run_states.items()}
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
    return found


def _reclaim(
    found: Recording | InvalidRecording, vacant: dict[str, RunState]
) -> Recording | InvalidRecording:
    """A recording that was moved or renamed keeps its name, rather than being counted twice."""
    if isinstance(found, Recording):
        for name, state in vacant.items():
            if state.inputs == found.source.digests and is_gone(state):
                del vacant[name]
                return replace(found, name=name)
    return found
