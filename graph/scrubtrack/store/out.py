"""OUT as a whole: what it remembers, and the names that it gives to recordings."""

import os
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from scrubtrack.store.fingerprint import fingerprint
from scrubtrack.store.folder import ResultFolder, RunState
from scrubtrack.store.layout import HIDDEN, MANIFEST, RECORDINGS, WORK, Document
from scrubtrack.store.manifest import FloorFrame, Models
from scrubtrack.store.paths import READERS, Listing, StoragePath, walk
from scrubtrack.store.receipts import Derived, Receipts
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
        return self._memory_file.exists() or (self.root / RECORDINGS).exists()

    def folder(self, name: str) -> ResultFolder:
        return ResultFolder(self.root / name, name)

    def run_states(self) -> dict[str, RunState]:
        """Every recording that a run has taken up, by name."""
        names = []
        for listing, below in walk(self.root):
            if listing.folder == self.root:
                continue
            if is_out(listing):
                below.clear()
            elif WORK in listing.folders or MANIFEST in listing.files:
                names.append(str(listing.folder.path.relative_to(self.root.path)))
        names.sort()
        with ThreadPoolExecutor(READERS) as pool:
            run_states = pool.map(lambda name: self.folder(name).run_state(), names)
            return {
                name: run_state
                for name, run_state in zip(names, run_states, strict=True)
                if run_state
            }

    def rename(self, name: str, new_name: str) -> None:
        """Move a recording's folder, but for the other recordings in it, and leave no trace."""
        old, new = self.root / name, self.root / new_name
        listing = old.listing()
        nested = {inner.partition("/")[0] for inner in Store(old).run_states()}
        if nested or new.exists():
            # The run state goes last, so that a crash leaves the rest to be found again.
            for entry in sorted({*listing.files, *listing.folders} - nested, key=WORK.__eq__):
                (old / entry).move_tree(new / entry)
        else:
            old.move_tree(new)
        self._delete_empty(name)

    def discard(self, name: str) -> bool:
        """Forget a recording, and say so, if OUT has nothing of it but its run state."""
        if is_bare := self.folder(name).discard_if_bare():
            self._delete_empty(name)
        return is_bare

    def _delete_empty(self, name: str) -> None:
        own = self.root / name
        for folder in (own, *own.parents)[: name.count("/") + 1]:
            folder.delete_if_empty()

    def floor(self, room: str) -> FloorFrame | None:
        """The one floor of all recordings with the calibration that `room_of` calls `room`."""
        return FloorFrame.load(self._floor_file(room))

    def set_floor(self, room: str, floor: FloorFrame | None) -> None:
        if floor:
            floor.save(self._floor_file(room))
        else:
            self._floor_file(room).delete()

    @property
    def derived(self) -> Derived:
        """The files at the top that were made from all results."""
        return Derived(self.root, Receipts(self.root / HIDDEN))

    def _floor_file(self, room: str) -> StoragePath:
        return self.root / HIDDEN / "floors" / f"{room}.json"

    @property
    def _memory_file(self) -> StoragePath:
        return self.root / HIDDEN / "memory.json"


def is_out(listing: Listing) -> bool:
    """Whether a folder is the top of an OUT, or of a copy that lacks its hidden folders."""
    return HIDDEN in listing.folders or RECORDINGS in listing.files


def room_of(rig: Rig) -> str:
    return fingerprint(calibration_text(rig))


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
