"""OUT as a whole: what it remembers, and the names that it gives to recordings."""

import os
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from scrubtrack.store.fingerprint import fingerprint
from scrubtrack.store.folder import ResultFolder, RunState
from scrubtrack.store.layout import HIDDEN, WORK, Document
from scrubtrack.store.manifest import FloorFrame, Models
from scrubtrack.store.paths import READERS, StoragePath, walk
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.sources.calibration.native import calibration_text


class StoreState(Document):
    """What earlier runs on this OUT settled.

    Attributes:
        identity: tells this OUT from a folder with the same path on another machine.
        roots: the archives that were run, oldest first.
        models: the latest, which new recordings get unless others are asked for.
    """

    identity: str
    roots: tuple[str, ...] = ()
    models: Models | None = None


@dataclass(frozen=True)
class Store:
    root: StoragePath

    def memory(self) -> StoreState:
        return StoreState.load(self._memory_file) or StoreState(identity=uuid.uuid4().hex)

    def remember(self, memory: StoreState) -> None:
        memory.save(self._memory_file)

    def exists(self) -> bool:
        return self._memory_file.exists()

    def folder(self, name: str) -> ResultFolder:
        return ResultFolder(self.root / name)

    def run_states(self) -> dict[str, RunState]:
        """Every recording that a run has taken up, by name."""
        names = []
        for listing, below in walk(self.root):
            if HIDDEN in listing.folders and listing.folder != self.root:
                below.clear()
            elif WORK in listing.folders and listing.folder != self.root:
                names.append(str(listing.folder.path.relative_to(self.root.path)))
        names.sort()
        with ThreadPoolExecutor(READERS) as pool:
            run_states = pool.map(lambda name: self.folder(name).run_state(), names)
            return {
                name: run_state
                for name, run_state in zip(names, run_states, strict=True)
                if run_state
            }

    def floor_file(self, rig: Rig) -> StoragePath:
        """Where the one `FloorFrame` of all recordings with this calibration is kept."""
        return self.root / HIDDEN / "floors" / f"{fingerprint(calibration_text(rig))}.json"

    def offer_floor(self, rig: Rig, floor: FloorFrame) -> None:
        """The first floor that is measured stands, since users draw their zones on it."""
        if floor.measured and not self.floor_file(rig).exists():
            floor.save(self.floor_file(rig))

    @property
    def _memory_file(self) -> StoragePath:
        return self.root / HIDDEN / "memory.json"


def name_recording(folder: StoragePath, archive: StoragePath, roots: Iterable[str]) -> str:
    """A recording's path below the first archive that held it, or else its folder's name."""
    for root in (*roots, str(archive)):
        for spelling in (str, real_path):
            path, above = spelling(str(folder)), f"{spelling(root).rstrip('/')}/"
            if path.startswith(above):
                return path.removeprefix(above)
    return folder.name


def real_path(address: str) -> str:
    """With links followed, so that one folder is known under all of its paths."""
    return address if "://" in address else os.path.realpath(address)
