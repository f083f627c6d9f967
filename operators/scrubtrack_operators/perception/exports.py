"""OpenMMLab models as ONNX files in the user's cache. Once one is there, torch is not loaded."""

import logging
from pathlib import Path

import platformdirs
from filelock import FileLock

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.downloads import sha256
from scrubtrack_operators.perception.presets import Role

# Raised when `conversion` writes something else for the same model.
_REVISION = 1

# A larger network is a transformer, which torch runs as fast.
_MOST_BYTES = 1.5e9

_log = logging.getLogger(__name__)


def exported(files: ModelFiles, role: Role) -> ModelFiles | None:
    """The export, which one of a node's actors makes for all. None if there can't be one."""
    folder = _folder()
    try:
        if files.weights.stat().st_size > _MOST_BYTES:
            return None
        stem = _stem(files, role)
        if not (file := _intact(folder, stem)):
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / f"{stem}.lock"):
                file = _intact(folder, stem) or _write(folder, stem, files, role)
    except Exception as error:  # Tracing a user's network can raise anything.
        _log.info("%s runs on torch, as it could not be exported: %s", files.name, error)
        return None
    return ModelFiles(files.name, "onnx", file)


def cached_export(files: ModelFiles, role: Role) -> Path | None:
    """The export, if this user has run that very model on this machine's CPU."""
    return _intact(_folder(), _stem(files, role))


def _folder() -> Path:
    return platformdirs.user_cache_path("scrubtrack") / "exports"


def _stem(files: ModelFiles, role: Role) -> str:
    return f"{role}-{files.digest()[:20]}-{_REVISION}"


def _name(stem: str, file: Path) -> str:
    """It ends in the file's own hash, since damaged weights would load and answer wrongly."""
    return f"{stem}-{sha256(file)[:16]}.onnx"


def _intact(folder: Path, stem: str) -> Path | None:
    return next((f for f in folder.glob(f"{stem}-*.onnx") if f.name == _name(stem, f)), None)


def _write(folder: Path, stem: str, files: ModelFiles, role: Role) -> Path:
    from scrubtrack_operators.perception.conversion import convert

    data, staged = convert(files, role).onnx, folder / f"{stem}.partial"
    if _stem(files, role) != stem:  # as when a training writes its next epoch
        raise UserError("its files changed meanwhile")
    staged.write_bytes(data)
    return staged.replace(folder / _name(stem, staged))
