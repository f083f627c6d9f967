"""The folder that `adapt` fills. Whatever is in it is whole, so a rerun carries on from there."""

import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from scrubtrack.store.layout import WORK
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.catalogue import ModelFiles, locate
from scrubtrack_operators.perception.presets import Role

PURPOSE, REPORT, SHEET = "adaptation.toml", "adaptation.json", "before-after.png"


@dataclass(frozen=True)
class ModelFolder:
    """One fine-tuned network."""

    root: StoragePath

    @property
    def progress(self) -> StoragePath:
        return self.root / "progress.pth"

    def exists(self) -> bool:
        return (self.root / "weights.pth").exists()

    def write(self, config: bytes, weights: bytes) -> None:
        (self.root / "config.py").write(config)
        (self.root / "weights.pth").write(weights)

    def files(self, role: Role) -> ModelFiles:
        return locate(f"{self.root / 'config.py'},{self.root / 'weights.pth'}", role, Path())


@dataclass(frozen=True)
class AdaptationFolder:
    """A round's models are trained out of sight, and moved to `round-N` once they prove better."""

    root: StoragePath

    @property
    def pictures(self) -> Path:
        return self._work / "pictures"

    @property
    def scratch(self) -> Path:
        return self._work / "scratch"

    @contextmanager
    def working(self) -> Iterator[None]:
        """Keep other processes out, and delete the pictures however the work ends."""
        self._work.mkdir(mode=0o750, exist_ok=True)
        try:
            lock = FileLock(self._work / "lock").acquire(blocking=False)
        except Timeout:
            raise UserError(f"Another adaptation is at work in {self.root}. Let it end.") from None
        with lock:
            try:
                self.delete_pictures()  # those of a process that was killed
                yield
            finally:
                self.delete_pictures()

    def delete_pictures(self) -> None:
        for folder in (self.pictures, self.scratch):
            _delete_tree(folder)

    def model(self, number: int, role: Role) -> ModelFolder:
        kept = self._kept(number)
        return ModelFolder((kept if kept.exists() else self._candidates(number)) / role)

    def keep_models(self, number: int) -> None:
        if not self._kept(number).exists():
            self._candidates(number).move_tree(self._kept(number))

    def delete_models(self, number: int) -> None:
        """Those that were kept stay, since results may name them."""
        _delete_tree(Path(self._candidates(number).path))

    def detections(self, number: int, excerpt: str) -> Detections | None:
        """What the models of a round found in an excerpt, if they have been run on it."""
        if not (file := self._detections(number, excerpt)).exists():
            return None
        return Detections(**np.load(io.BytesIO(file.read())))

    def save_detections(self, number: int, excerpt: str, found: Detections) -> None:
        np.savez(data := io.BytesIO(), **vars(found))
        self._detections(number, excerpt).write(data.getvalue())

    @property
    def _work(self) -> Path:
        return Path(self.root.path, WORK)

    def _kept(self, number: int) -> StoragePath:
        return self.root / f"round-{number}"

    def _candidates(self, number: int) -> StoragePath:
        return self.root / WORK / f"round-{number}"

    def _detections(self, number: int, excerpt: str) -> StoragePath:
        return self.root / WORK / "detections" / f"{number}-{excerpt}.npz"


def _delete_tree(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
