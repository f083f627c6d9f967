"""Which networks a recording gets. They change only when someone asks."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import platformdirs

from scrubtrack.archive.settings import Settings, is_data
from scrubtrack.archive.suitability import needs_of
from scrubtrack.store.manifest import Model, Models
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.catalogue import (
    DEMO_MODELS,
    NAMED_MODELS,
    ModelFiles,
    is_parts_model,
    locate,
)
from scrubtrack_operators.perception.presets import Role, default_models


def models_folder(named: str | os.PathLike[str] | None = None) -> Path:
    """Where published models are kept: the folder named, $SCRUBTRACK_MODELS or the cache."""
    folder = named or os.environ.get("SCRUBTRACK_MODELS")
    return Path(folder or platformdirs.user_cache_path("scrubtrack") / "models").absolute()


def for_new_video(remembered: Models | None) -> Models | None:
    """OUT's models, unless they know only the simulator: those run when they are named."""
    names = {remembered.detector.name, remembered.pose.name} if remembered else set()
    return remembered if names.isdisjoint(DEMO_MODELS.values()) else None


class ModelChooser:
    """Takes the models that are asked for, else those used before, else the device's defaults.

    Args:
        has_gpu: called only if it comes to the defaults, since it needs the cluster.
    """

    def __init__(self, folder: Path, has_gpu: Callable[[], bool]) -> None:
        self.folder = folder
        self._has_gpu = has_gpu
        self.identify = cache(self._identify)

    def require(self, settings: Settings) -> None:
        """Refuse models that are named but not there."""
        if settings.detector is not None:
            self.identify(settings.detector, "detector")
        if settings.pose is not None:
            self.identify(settings.pose, "pose")

    def choose(self, settings: Settings, earlier: Models | None) -> Models:
        """A parts model is its own detector, unless one is named, or was for a parts model."""
        pose = self._choose("pose", settings.pose, earlier.pose if earlier else None)
        by_parts, detector = is_parts_model(pose.name), None
        if earlier and not is_parts_model(earlier.detector.name):
            detector = (
                earlier.detector if is_parts_model(earlier.pose.name) or not by_parts else None
            )
        if by_parts and settings.detector is None and detector is None:
            return Models(detector=pose, pose=pose)
        return Models(detector=self._choose("detector", settings.detector, detector), pose=pose)

    def files(self, settings: Settings, models: Models) -> tuple[ModelFiles, ModelFiles]:
        """The files to load. Only a recording with camera work left needs them."""
        if models.detector == models.pose:
            return (parts := self._files("pose", settings.pose, models.pose)), parts
        return (
            self._files("detector", settings.detector, models.detector),
            self._files("pose", settings.pose, models.pose),
        )

    def _choose(self, role: Role, asked: str | None, earlier: Model | None) -> Model:
        if asked is None and earlier:
            return earlier
        if asked is None:
            detector, pose = default_models(self._has_gpu())
            asked = detector if role == "detector" else pose
        return self.identify(asked, role)

    def _identify(self, name: str, role: Role) -> Model:
        files = locate(name, role, self.folder)
        if files.backend == "parts":
            needs_of(files.name)
        return Model(name=files.name, digest=files.digest())

    def _files(self, role: Role, asked: str | None, model: Model) -> ModelFiles:
        if asked is None and model.name not in NAMED_MODELS:
            remembered = f"This OUT was made with the {role} {model.name}"
            if not is_data(model.name):
                raise UserError(f"{remembered}. Its config is a program, so name it with --{role}.")
            if not Path(model.name).exists() or self.identify(model.name, role) != model:
                raise UserError(
                    f"{remembered}, which has changed or gone since. Restore it, or name the one "
                    f"to use with --{role}."
                )
        return locate(model.name, role, self.folder)
