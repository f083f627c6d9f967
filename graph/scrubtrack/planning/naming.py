"""Which folder of OUT each recording gets, so that none is counted twice."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from scrubtrack.archive.discovery import Contents
from scrubtrack.archive.selection import InvalidRecording, Recording, inspect, matching
from scrubtrack.archive.tree import Archive
from scrubtrack.planning.remembering import Remembered, SettingsMemory
from scrubtrack.store.folder import RunState
from scrubtrack.store.out import name_recording, real_path
from scrubtrack.store.paths import READERS, StoragePath
from scrubtrack_operators.model.errors import UserError


@dataclass(frozen=True)
class Selected:
    """A recording that a run takes up.

    Attributes:
        earlier_name: what OUT calls it now, if its folder in the archive has been renamed since.
    """

    found: Recording | InvalidRecording
    remembered: Remembered = field(default_factory=Remembered)
    earlier_name: str | None = None


def select_for_out(
    archive: Archive,
    only: Sequence[str],
    roots: Sequence[str],
    run_states: Mapping[str, RunState],
    memory: SettingsMemory,
    *,
    only_2d: bool = False,
) -> list[Selected]:
    """The recordings whose names match a pattern in `only`, or all, with the names OUT knows."""
    contents = _by_name(archive, roots, run_states)

    def select(name: str, known_as: str) -> Selected:
        folder = contents[name].folder
        try:
            remembered = memory.recall(known_as, folder)
        except (UserError, OSError) as error:
            return Selected(InvalidRecording(known_as, folder, str(error)))
        found = inspect(archive, known_as, contents[name], remembered.layers, only_2d=only_2d)
        return Selected(found, remembered)

    names = matching(contents, only)
    with ThreadPoolExecutor(READERS) as pool:
        selected = dict(zip(names, pool.map(select, names, names), strict=True))
    vacant = {name: state for name, state in run_states.items() if name not in contents}
    # One that could never be read may, now that it can, turn out to be an earlier one.
    for name in (name for name in names if name not in run_states or not run_states[name].inputs):
        if earlier := _moved_from(selected[name].found, vacant):
            del vacant[earlier]
            selected[name] = own = select(name, earlier)
            # A name that its path no longer has may be what the user wanted rid of.
            if not str(own.found.folder).endswith(f"/{earlier}"):
                remembered = own.remembered.renamed(name)
                selected[name] = Selected(replace(own.found, name=name), remembered, earlier)
    return list(selected.values())


def is_gone(address: str) -> bool:
    """Whether a folder that was stored is known to be no longer there."""
    return "://" not in address and not StoragePath.parse(address).exists()


def _by_name(
    archive: Archive, roots: Sequence[str], run_states: Mapping[str, RunState]
) -> dict[str, Contents]:
    # Of a folder in OUT and its copy, the one that is named like the recording comes last and wins.
    in_order = sorted(run_states, key=lambda name: run_states[name].source.endswith(f"/{name}"))
    known = {run_states[name].source: name for name in in_order}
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


def _moved_from(found: Recording | InvalidRecording, vacant: Mapping[str, RunState]) -> str | None:
    """The name of the result that was made mostly from these files, in a folder that is gone.

    The files may have been renamed too.
    """
    now = set(found.source.digests.values()) if isinstance(found, Recording) else set()
    for name, state in vacant.items():
        before = set(state.inputs.values())
        if 2 * len(before & now) > len(before) and is_gone(state.source):
            return name
    return None
