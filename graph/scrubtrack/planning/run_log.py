"""The driver's own writes to OUT: run states, what it remembers, and `recordings.parquet`."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from threading import Event, Thread

from scrubtrack.archive.settings import Settings
from scrubtrack.planning.floors import settle_floors
from scrubtrack.planning.naming import Selected, is_gone
from scrubtrack.planning.planner import Job
from scrubtrack.planning.safeguards import require_free
from scrubtrack.results.index import RecordingStatus, read_statuses, require_own_index, write_index
from scrubtrack.stages.result_task import ResultTask
from scrubtrack.store.abandoned import clear_abandoned
from scrubtrack.store.layout import HIDDEN, MANIFEST, REPORT
from scrubtrack.store.out import Store
from scrubtrack.store.paths import READERS, StoragePath
from scrubtrack_operators.model.errors import UserError

_INDEX_EVERY_S = 60


class RunLog:
    """OUT as one run finds it and keeps it.

    Attributes:
        reasons: why recordings failed in this run, even if OUT could not be told.
    """

    def __init__(self, out: StoragePath) -> None:
        self.store = Store(out)
        self.reasons: dict[str, str] = {}
        with self._reaching():
            if out.exists() and not out.is_folder():
                raise UserError(f"--out {out} is a file. Name a folder.")
            require_own_index(self.store)
            self.memory = self.store.memory()
            self.run_states = self.store.run_states()
        self._closing = Event()
        self._indexer = Thread(target=self._keep_index, daemon=True)

    def make_room(self, selected: Sequence[Selected]) -> None:
        """Refuse if a recording's folder is something else's, follow new names and drop old."""
        for found in (each.found for each in selected):
            require_free(self.store.folder(found.name), self.run_states.get(found.name), found)
        for each in selected:
            if each.earlier_name:
                with self._reaching():
                    self.store.discard(each.found.name)
                    self.store.rename(each.earlier_name, each.found.name)
                    self.run_states[each.found.name] = self.run_states.pop(each.earlier_name)
                    self._remember_roots(root for root in self.memory.roots if not is_gone(root))
        with self._reaching(needed=False):
            for name, state in list(self.run_states.items()):
                if state.reason and self._has_left(state.source) and self.store.discard(name):
                    del self.run_states[name]

    def open(self, jobs: Sequence[Job], root: StoragePath | None) -> None:
        """Check that OUT can be written, if `jobs` need that, and note the archive at `root`."""
        has_work = any(job.fusion for job in jobs)
        with self._reaching(needed=has_work or not self.store.exists()):
            self.store.root.make_private_folder()
            roots = self.store.memory().roots
            if has_work or not self.store.exists() or (root and str(root) not in roots):
                self._remember_roots((*roots, str(root)) if root else roots)

    def begin(self, jobs: Sequence[Job]) -> None:
        """Note what `jobs` are to do. An OUT that is up to date need not be writable."""
        self.reasons |= {job.name: job.reason for job in jobs if job.reason}
        has_work = any(job.fusion for job in jobs)
        changed = [job for job in jobs if job.run_state != self.run_states.get(job.name)]
        with self._reaching(needed=has_work):
            with ThreadPoolExecutor(READERS) as pool:
                list(pool.map(self._save_run_state, changed))
                folders = [self.store.root / name for name in (HIDDEN, *(job.name for job in jobs))]
                list(pool.map(clear_abandoned, folders))
            clear_abandoned(self.store.root, below=False)
            if has_work:  # its links are about to go dead
                self.store.derived.withdraw([REPORT])
        if has_work and not self._indexer.is_alive():
            self._indexer.start()

    def end(self, job: Job, reason: str | None, general: Settings) -> None:
        """Note that `job` is over. `general` are the settings at the archive's root."""
        if reason:
            self.reasons[job.name] = reason
        # A full disk fails recordings one by one. It must not take the driver with it.
        with suppress(OSError):
            # Also when all went well, since another job may have taken the folder meanwhile.
            self._save_run_state(job.failed(reason) if reason else job)
            if job.fusion and not reason:
                self._adopt_models(job.fusion, general)

    def settle_floors(self) -> set[str]:
        """The recordings that have not failed, but whose results lie on the wrong floor."""
        outdated: list[str] = []
        with self._reaching(needed=False):
            outdated = settle_floors(self.store)
        return set(outdated) - self.reasons.keys()

    def close(self) -> list[RecordingStatus]:
        """Every recording in OUT, with the reasons of this run's failures and of no others."""
        self._closing.set()
        if self._indexer.is_alive():
            self._indexer.join()
        if not self.store.exists():  # the call was refused before it wrote anything
            return []
        try:
            statuses = write_index(self.store)
        except OSError:
            # Failures say what is wrong with the disk, and a run without work needs none.
            if self._indexer.ident and not self.reasons:
                raise
            statuses = read_statuses(self.store)
        return [
            replace(
                each,
                state="failed",
                reason=self.reasons[each.recording],
                quality=None,
                quality_reasons=None,
            )
            if each.recording in self.reasons
            else replace(each, reason=None)
            for each in statuses
        ]

    def _has_left(self, source: str) -> bool:
        """Whether a recording is gone, and not just along with its whole archive."""
        roots = [root for root in self.memory.roots if source.startswith(f"{root}/")]
        return is_gone(source) and not (roots and all(map(is_gone, roots)))

    def _keep_index(self) -> None:
        """In a thread, because reading a large OUT takes long and the actors must not wait."""
        while True:
            with suppress(OSError, UserError):  # `close` reports what lasts
                write_index(self.store)
            if self._closing.wait(_INDEX_EVERY_S):
                return

    def _adopt_models(self, done: ResultTask, general: Settings) -> None:
        """Models that worked become OUT's if they are its first, or were named for the archive."""
        asked = (done.settings.detector, done.settings.pose)
        if (
            done.models not in (None, self.memory.models)
            and asked == (general.detector, general.pose)
            and (any(asked) or self.memory.models is None)
        ):
            self.memory = self.store.memory().model_copy(update={"models": done.models})
            self.store.remember(self.memory)

    def _remember_roots(self, roots: Iterable[str]) -> None:
        self.memory = self.store.memory().model_copy(update={"roots": tuple(dict.fromkeys(roots))})
        self.store.remember(self.memory)

    def _save_run_state(self, job: Job) -> None:
        folder = self.store.folder(job.name)
        if folder.has_work_folder() or not (folder.location / MANIFEST).exists():
            folder.save_run_state(job.run_state)

    @contextmanager
    def _reaching(self, needed: bool = True) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not needed:
                return
            raise UserError(
                f"{self.store.root} can't be written ({error.strerror or error}). Choose another "
                "--out, or mend that."
            ) from None
