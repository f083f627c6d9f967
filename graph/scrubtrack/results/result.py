"""Finished recordings, as the commands that work from results find and read them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from scrubtrack.store.fingerprint import fingerprint
from scrubtrack.store.folder import ResultFolder
from scrubtrack.store.layout import CALIBRATION, FRAMES, MANIFEST, POSES, WORK
from scrubtrack.store.manifest import Manifest
from scrubtrack.store.out import Store
from scrubtrack.store.paths import StoragePath
from scrubtrack.store.receipts import Derived
from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.analysis.tracks import BODY, Tracks, read_tracks
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.model.timeline import WHOLE
from scrubtrack_operators.sources.calibration.native import read_calibration


@dataclass(frozen=True)
class Result:
    """A recording's result. Its files are read when they are first needed."""

    folder: ResultFolder
    manifest: Manifest

    @classmethod
    def open(cls, folder: ResultFolder) -> "Result":
        manifest = folder.manifest()
        if manifest is None or not folder.is_intact(manifest):
            raise UserError(
                f"The files in {folder.location} are not those of its {MANIFEST}. Let `scrubtrack "
                "run` finish, or run it again."
            )
        return cls(folder, manifest)

    @property
    def name(self) -> str:
        return self.manifest.recording

    @property
    def location(self) -> StoragePath:
        return self.folder.location

    @property
    def identity(self) -> str:
        """Changes whenever the result does."""
        return fingerprint(self.manifest.files, self.manifest.floor)

    @property
    def caveats(self) -> list[str]:
        """What makes its totals unfit to set beside those of other recordings."""
        window, findings = self.manifest.window, self.manifest.survey.findings
        caveats = [each.message for each in findings if each.kind == "discord"]
        if window != WHOLE:
            end = "its end" if window.end_s is None else f"{window.end_s:g} s"
            caveats.append(f"Only the part from {window.start_s or 0:g} s to {end} was run.")
        return caveats

    @cached_property
    def source(self) -> StoragePath:
        """The recording's folder in the archive, where the latest run found it."""
        return self.locate((self.folder.run_state() or self.manifest).source)

    @cached_property
    def floor(self) -> Floor:
        return self.manifest.floor.plane()

    @cached_property
    def rig(self) -> Rig:
        with (self.location / CALIBRATION).open() as file:
            return read_calibration(file, str(self.location / CALIBRATION))

    @cached_property
    def coverage(self) -> Coverage:
        with (self.location / FRAMES).open() as file:
            depth = self.manifest.settings.get("method", "default") == "default"
            return Coverage.read(file, len(self.rig), depth)

    def locate(self, address: str) -> StoragePath:
        """A stored address. It names no S3 server, so OUT's is assumed."""
        location = StoragePath.parse(address)
        return (
            location
            if location.is_local
            else StoragePath(location.path, self.location.s3_options or "")
        )

    def tracks(self, frames: Coverage, skeleton: Skeleton = BODY) -> Iterator[Tracks]:
        with (self.location / POSES).open() as file:
            yield from read_tracks(file, frames, self.floor, skeleton)

    @contextmanager
    def deriving(self) -> Iterator[Derived]:
        """Make files from this result. They are withdrawn if a run replaces it meanwhile."""
        try:
            yield self.folder.derived
        finally:
            if self.folder.manifest() != self.manifest or not self.folder.is_intact(self.manifest):
                self.folder.derived.withdraw_all()
                raise UserError(
                    f"A run replaced the result in {self.location} meanwhile. Try again."
                )


def finished_folders(out: StoragePath, only: Sequence[str] = ()) -> dict[str, ResultFolder]:
    """By name, the recordings with a result, in OUT or in one recording's folder.

    Each of `only` is a name, a folder of them, or a pattern such as `lab1/*`.
    """
    store = Store(out)
    if store.exists():
        folders = finished_in(store)
    elif out.is_folder() and (out / WORK).exists() and (own := ResultFolder(out).manifest()):
        folders = {own.recording: ResultFolder(out)}
    else:
        raise UserError(f"{out} is not the --out of a run, nor a recording's folder in it.")
    if not folders:
        raise UserError(f"{out} holds no finished recording. See `scrubtrack status`.")
    patterns = [only] if isinstance(only, str) else only
    for pattern in patterns:
        if not any(_matches(name, pattern) for name in folders):
            raise UserError(
                f"{pattern} matches no finished recording. Names are like {next(iter(folders))}."
            )
    return {
        name: folder
        for name, folder in folders.items()
        if not patterns or any(_matches(name, pattern) for pattern in patterns)
    }


def finished_in(store: Store) -> dict[str, ResultFolder]:
    folders = {name: store.folder(name) for name in store.run_states()}
    return {name: own for name, own in folders.items() if (own.location / MANIFEST).exists()}


def _matches(name: str, pattern: str) -> bool:
    folder = f"{pattern.rstrip('/')}/"
    return f"{name}/".startswith(folder) or fnmatchcase(f"{name}/", f"{folder}*")
