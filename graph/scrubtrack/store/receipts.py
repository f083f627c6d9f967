"""How scrubtrack tells the files that it wrote, and may replace, from everybody else's."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from scrubtrack.store.abandoned import clear_abandoned
from scrubtrack.store.fingerprint import digest, fingerprint
from scrubtrack.store.layout import EXPORTS, RESULT_FILES, VIDEO_SUFFIX
from scrubtrack.store.paths import StoragePath, staging
from scrubtrack_operators.model.errors import UserError

# Users edit these files, and an edit can leave the size and the sampled parts as they were.
_WHOLE_BYTES = 2**26


@dataclass(frozen=True)
class Receipts:
    """Empty files in the hidden folder `work`, each of which says that scrubtrack wrote a file."""

    work: StoragePath

    def give(self, hashed: str) -> None:
        self._receipt(hashed).write(b"")

    def has(self, hashed: str) -> bool:
        return self._receipt(hashed).exists()

    def staging_folder(self) -> StoragePath:
        """Where files wait for their receipts, cleared of what dead jobs left."""
        folder = self.work / "staged"
        clear_abandoned(folder)
        return folder

    def _receipt(self, hashed: str) -> StoragePath:
        return self.work / "written" / fingerprint(hashed)


@dataclass(frozen=True)
class Derived:
    """The files in `location` that were made from results: tables, reports, videos and exports.

    Their receipts are for a name as well as a hash, so a copy under another name is the user's.
    """

    location: StoragePath
    receipts: Receipts

    def holds(self, name: str) -> bool:
        """Whether the file of this name is there, as scrubtrack wrote it."""
        file = self.location / name
        return bool(file.info().is_file) and self.receipts.has(_signature(name, file))

    def require_replaceable(self, *names: str) -> None:
        for name in names:
            if (self.location / name).exists() and not self.holds(name):
                raise UserError(
                    f"{self.location / name} is not as scrubtrack wrote it, and would be "
                    "overwritten. Move it away."
                )

    @contextmanager
    def stage(self, name: str) -> Iterator[StoragePath]:
        """A temporary place for a file, which takes the `name` if all goes well."""
        self.require_replaceable(name)
        if self.location.is_read_only():
            raise UserError(f"{self.location} can only be read. Copy it, and work on the copy.")
        with staging(self.receipts.staging_folder()) as staged:
            yield staged
            self.require_replaceable(name)
            self.receipts.give(_signature(name, staged))
            (self.location / name).parents[0].make_folder()
            staged.move(self.location / name)

    def write(self, name: str, data: bytes) -> None:
        with self.stage(name) as staged, staged.create() as file:
            file.write(data)

    def withdraw(self, names: Iterable[str]) -> None:
        """Delete those of `names` that are as scrubtrack wrote them."""
        for name in names:
            with suppress(PermissionError):  # somebody else's, then
                if self.holds(name):
                    (self.location / name).delete()

    def withdraw_all(self, *, keep_videos: bool = False) -> None:
        """Delete all but videos, which can take hours to make, and are only renamed."""
        listing = self.location.listing()
        videos = [name for name in listing.files if name.endswith(VIDEO_SUFFIX)]
        for name in () if keep_videos else videos:
            with suppress(PermissionError):
                self._set_aside(name)
        self.withdraw(name for name in listing.files if name not in (*RESULT_FILES, *videos))
        if EXPORTS in listing.folders:
            self.withdraw(f"{EXPORTS}/{name}" for name in (self.location / EXPORTS).listing().files)

    def _set_aside(self, name: str) -> None:
        """The new name has no receipt, so from here on the file is the user's."""
        if self.holds(name):
            mark = fingerprint(_signature(name, self.location / name))[:8]
            aside = self.location / f"outdated-{mark}-{name}"
            if not aside.exists():
                (self.location / name).move(aside)
            self.withdraw([name])


def _signature(name: str, file: StoragePath) -> str:
    return f"{name} {digest(file, _WHOLE_BYTES)}"
