"""OpenMMLab models as ONNX files in the user's cache. Once one is there, torch is not loaded."""

import logging
import os
from pathlib import Path

import platformdirs
from filelock import FileLock

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.presets import Role

# Raised when `conversion` writes something else for the same model.
_REVISION = 1

_log = logging.getLogger(__name__)


def exported(files: ModelFiles, role: Role) -> ModelFiles | None:
    """The export, which one of a node's actors makes for all. None if there can't be one."""
    folder = platformdirs.user_cache_path("scrubtrack") / "exports"
    file = folder / f"{role}-{files.digest()[:20]}-{_REVISION}.onnx"
    try:
        if not file.exists():
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(file.with_suffix(".lock")):
                if not file.exists():
                    _write(file, files, role)
    except (UserError, OSError, RuntimeError) as error:  # torch's exporter raises the last
        _log.info("%s runs on torch, as it could not be exported: %s", files.name, error)
        return None
    return ModelFiles(files.name, "onnx", file)


def _write(file: Path, files: ModelFiles, role: Role) -> None:
    from scrubtrack_operators.perception.conversion import convert

    data, staged = convert(files, role).onnx, file.with_suffix(".partial")
    with staged.open("wb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    staged.replace(file)
