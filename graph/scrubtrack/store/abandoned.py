"""Clear away the staged files that jobs left when they were killed."""

import socket
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import psutil

from scrubtrack.store.paths import STAGED_SUFFIX, StoragePath

# Whether another machine's job still runs can't be asked. None leaves a file untouched this long.
_ABANDONED = timedelta(days=1)


def clear_abandoned(folder: StoragePath, *, below: bool = True) -> None:
    """In `folder` and, if `below`, in all of its folders. What can't be deleted is left."""
    with suppress(OSError):
        if below:
            files = [file for file, _ in folder.files_below()]
        else:
            files = [folder / name for name in folder.listing().files]
        for file in files:
            if file.name.startswith(".") and file.name.endswith(STAGED_SUFFIX) and _is_dead(file):
                file.delete()


def _is_dead(staged: StoragePath) -> bool:
    match staged.name.removesuffix(STAGED_SUFFIX).split("@"):
        case _, host, pid if host == socket.gethostname() and pid.isdigit():
            if not psutil.pid_exists(int(pid)):
                return True
    modified = staged.info().mtime
    return bool(modified and datetime.now(UTC) - modified > _ABANDONED)
