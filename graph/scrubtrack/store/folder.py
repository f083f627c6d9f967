"""One recording's folder in OUT."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

from scrubtrack.store.fingerprint import digest
from scrubtrack.store.layout import MANIFEST, RESULT_FILES, WORK, Document, Record
from scrubtrack.store.manifest import GivenSettings, Manifest, Models
from scrubtrack.store.parts import Parts
from scrubtrack.store.paths import StoragePath, staging
from scrubtrack.store.receipts import Derived, Receipts
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import WHOLE, Window

_AS_IN_MANIFEST = ("source", "given", "inputs", "models", "fingerprint")


class CameraWork(Record):
    """Which parts hold a camera's keypoints, and about how many pictures they will come to."""

    key: str
    frames: int


class RunState(Document):
    """Whose folder this is, and what the latest run wanted in it.

    Attributes:
        location: where this folder was at that run, which tells a copy from the original.
        fingerprint: of the result that was asked for.
        reason: why that run failed, if it did.
    """

    source: str
    location: str | None = None
    given: GivenSettings | None = None
    inputs: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    models: Models | None = None
    cameras: tuple[CameraWork, ...] = ()
    fingerprint: str | None = None
    reason: str | None = None

    @classmethod
    def after(cls, manifest: Manifest) -> "RunState":
        """That of a run which ended with `manifest`."""
        return cls(**{name: getattr(manifest, name) for name in _AS_IN_MANIFEST})

    def asked_for(self, manifest: Manifest) -> bool:
        """Whether the result of `manifest` is what the latest run was to make."""
        return not self.reason and self.fingerprint == manifest.fingerprint


@dataclass(frozen=True)
class ResultFolder:
    """Holds a recording's result, its checkpoints and its run state: all that is known of it.

    Attributes:
        name: its path in OUT, where it was reached from there.
    """

    location: StoragePath
    name: str | None = field(default=None, compare=False)

    def run_state(self) -> RunState | None:
        """A copy that was made without hidden folders has the state of its result."""
        if state := RunState.load(self._state_file):
            return state
        with suppress(UserError):  # then the manifest is somebody else's
            return RunState.after(manifest) if (manifest := self.manifest()) else None
        return None

    def has_work_folder(self) -> bool:
        return self._work.exists()

    def has_lost_receipts(self) -> bool:
        """Whether the result here came without its hidden folder, whatever was added since."""
        manifest = self.location / MANIFEST
        return manifest.exists() and not self._receipts.has(digest(manifest))

    def save_run_state(self, run_state: RunState) -> None:
        run_state.save(self._state_file)

    def discard_if_bare(self) -> bool:
        """Delete the run state, and say so, if the folder holds nothing else."""
        if [file for file, _ in self.location.files_below()] != [self._state_file]:
            return False
        self._state_file.delete()
        self._work.delete_if_empty()
        return True

    def require_own(self, manifest: Manifest) -> None:
        """Refuse a result whose tables bear another name, since it may then count twice."""
        if self.name not in (None, manifest.recording):
            raise UserError(
                f"{self.location} holds the result of {manifest.recording}. If it is a copy, move "
                "it out of OUT. If it was renamed, run it again."
            )

    def manifest(self) -> Manifest | None:
        return Manifest.load(self.location / MANIFEST)

    def parts(self, key: str) -> Parts:
        return Parts(self._work / "cameras" / key)

    def is_intact(self, manifest: Manifest) -> bool:
        """Whether the files here are the ones that `manifest` was written for."""
        try:
            return all(
                digest(self.location / name) == hashed for name, hashed in manifest.files.items()
            )
        except FileNotFoundError:
            return False

    def outranks(self, window: Window, is_2d: bool) -> bool:
        """Whether the result here is whole, or in 3D, and the one described would not be."""
        if (standing := self.manifest()) is None:
            return False
        if standing.is_2d != is_2d:
            return is_2d
        return standing.window == WHOLE and window != WHOLE

    def require_replaceable(self) -> None:
        """Refuse if a result would take the place of a file that scrubtrack did not write."""
        listing = self.location.listing()
        for name in RESULT_FILES:
            file = self.location / name
            if name in listing.folders or (
                name in listing.files and not self._receipts.has(digest(file))
            ):
                raise UserError(
                    f"{file} is not as scrubtrack wrote it, and a run would overwrite it. Move it "
                    "away, or choose another --out."
                )

    @contextmanager
    def stage(self, names: Sequence[str]) -> Iterator[Mapping[str, StoragePath]]:
        """A temporary name for each of these files of a result."""
        folder = self._receipts.staging_folder()
        with ExitStack() as stack:
            yield {name: stack.enter_context(staging(folder)) for name in names}

    def publish(self, staged: Mapping[str, StoragePath], manifest: Manifest) -> None:
        """Put the `staged` files in the earlier result's place, and `manifest` last."""
        self.require_replaceable()
        if self.outranks(manifest.window, manifest.is_2d):
            raise UserError(f"{self.location} holds a fuller result, which is kept.")
        with staged[MANIFEST].create() as file:
            file.write(manifest.encode())
        for hashed in (*manifest.files.values(), digest(staged[MANIFEST])):
            self._receipts.give(hashed)
        self.derived.withdraw_all()
        for name in sorted(staged, key=MANIFEST.__eq__):
            staged[name].move(self.location / name)
        # There is no lock to go stale. Of two jobs that publish at once, the last to move a file
        # looks after both have, and if it finds a mixture it fuses again.
        standing = self.manifest()
        if standing is None or not self.is_intact(standing):
            raise OSError(f"Another job wrote to {self.location} at the same time")

    @property
    def derived(self) -> Derived:
        return Derived(self.location, self._receipts)

    @property
    def _work(self) -> StoragePath:
        return self.location / WORK

    @property
    def _state_file(self) -> StoragePath:
        return self._work / "claim.json"

    @property
    def _receipts(self) -> Receipts:
        return Receipts(self._work)
