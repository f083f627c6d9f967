"""The driver's own writes to OUT: claims, what it remembers, and `recordings.parquet`."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from threading import Event, Thread

from scrubtrack.archive.settings import Settings
from scrubtrack.planning.planner import Job
from scrubtrack.results.index import RecordingStatus, read_statuses, require_own_index, write_index
from scrubtrack.stages.fusion import FusionTask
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

    def open(self, root: StoragePath | None) -> None:
        """Make sure that OUT can be written, and remember the archive at `root`."""
        with self._reaching():
            memory = self.store.memory()
            roots = dict.fromkeys((*memory.roots, str(root)) if root else memory.roots)
            self.memory = memory.model_copy(update={"roots": tuple(roots)})
            self.store.remember(self.memory)

    def run_state(self, jobs: Sequence[Job]) -> None:
        self.reasons |= {job.name: job.run_state.reason for job in jobs if job.run_state.reason}
        changed = [job for job in jobs if job.run_state != self.run_states.get(job.name)]
        with self._reaching(), ThreadPoolExecutor(READERS) as pool:
            list(pool.map(self._save_run_state, changed))
        if any(job.fusion for job in jobs):
            self._indexer.start()

    def end(self, job: Job, reason: str | None, general: Settings) -> None:
        """Note that `job` is over. `general` are the settings at the archive's root."""
        if reason:
            self.reasons[job.name] = reason
        # A full disk fails recordings one by one. It must not take the driver with it.
        with suppress(OSError):
            # Also when all went well, since another job may have claimed the folder meanwhile.
            self._save_run_state(job.failed(reason) if reason else job)
            if job.fusion and not reason:
                self._adopt_models(job.fusion, general)

    def close(self) -> list[RecordingStatus]:
        """Every recording in OUT, with the reasons of this run's failures and of no others."""
        self._closing.set()
        if self._indexer.is_alive():
            self._indexer.join()
        try:
            statuses = write_index(self.store)
        except OSError:
            if not self.reasons:  # else they say what is wrong with the disk
                raise
            statuses = read_statuses(self.store)
        return [
            replace(each, state="failed", reason=self.reasons[each.recording])
            if each.recording in self.reasons
            else replace(each, reason=None)
            for each in statuses
        ]

    def _keep_index(self) -> None:
        """In a thread, because reading a large OUT takes long and the actors must not wait."""
        while True:
            with suppress(OSError, UserError):  # `close` reports what lasts
                write_index(self.store)
            if self._closing.wait(_INDEX_EVERY_S):
                return

    def _adopt_models(self, done: FusionTask, general: Settings) -> None:
        """Models that worked become OUT's if they are its first, or were named for the archive."""
        asked = (done.settings.detector, done.settings.pose)
        if (
            done.models not in (None, self.memory.models)
            and asked == (general.detector, general.pose)
            and (any(asked) or self.memory.models is None)
        ):
            self.memory = self.store.memory().model_copy(update={"models": done.models})
            self.store.remember(self.memory)

    def _save_run_state(self, job: Job) -> None:
        self.store.folder(job.name).save_run_state(job.run_state)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(
                f"{self.store.root} can't be written ({error.strerror or error}). Choose another "
                "--out, or mend that."
            ) from None
