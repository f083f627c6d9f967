"""The embedded Ray's folder. Its logs may name recordings, so it goes when the run does."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from filelock import FileLock

_PREFIX, _LOCK = "st-", "scrubtrack.lock"
# Ray puts its sockets below the folder, and the path of a socket has room for 107 bytes.
_LONGEST_PARENT = 28


@contextmanager
def session_folder() -> Iterator[Path]:
    """A private folder, which a later run clears away if this one is killed."""
    parent = Path(os.environ.get("RAY_TMPDIR") or gettempdir())
    if len(os.fsencode(parent)) > _LONGEST_PARENT:
        parent = Path("/tmp")
    parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(parent)
    with (
        TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, _LOCK)),
    ):
        yield Path(folder)


def _clear_abandoned(parent: Path) -> None:
    """Those in which a Ray has started, and whose lock nobody holds."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is in use, or another user's
            if (folder / _LOCK).exists() and any(folder.glob("session_*")):
                with FileLock(folder / _LOCK, timeout=0):
                    shutil.rmtree(folder)
