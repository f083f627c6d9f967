"""Find the results in an OUT."""

from collections.abc import Sequence

from scrubtrack.archive.selection import matches
from scrubtrack.store.folder import ResultFolder
from scrubtrack.store.layout import MANIFEST, POSES
from scrubtrack.store.out import Store
from scrubtrack.store.paths import StoragePath, walk
from scrubtrack_operators.model.errors import UserError


def finished_folders(out: StoragePath, only: Sequence[str] = ()) -> dict[str, ResultFolder]:
    """By name, the recordings with a result, in OUT or in one recording's folder.

    Each of `only` is a name, a folder of them, or a pattern such as `lab1/*`.
    """
    store = Store(out)
    if store.exists():
        folders = finished_in(store)
    elif out.is_folder() and (own := ResultFolder(out).manifest()):
        folders = {own.recording: ResultFolder(out)}
    else:
        raise UserError(f"{out} is not the --out of a run, nor a recording's folder in it.")
    if not folders:
        raise UserError(f"{out} holds no finished recording. See `scrubtrack status`.")
    patterns = [only] if isinstance(only, str) else only
    for pattern in patterns:
        if not any(matches(name, pattern) for name in folders):
            raise UserError(
                f"{pattern} matches no finished recording. Names are like {next(iter(folders))}."
            )
    return {
        name: folder
        for name, folder in folders.items()
        if not patterns or any(matches(name, pattern) for pattern in patterns)
    }


def one_folder(out: StoragePath, recording: str | None) -> ResultFolder:
    """That of the recording with this name, or of the only one."""
    folders = finished_folders(out, [recording] if recording else [])
    if recording in folders:
        return folders[recording]
    if len(folders) > 1:
        names = ", ".join(list(folders)[:10]) + (", ..." if len(folders) > 10 else "")
        raise UserError(f"Name one of the recordings in {out}: {names}")
    return next(iter(folders.values()))


def finished_in(store: Store) -> dict[str, ResultFolder]:
    folders = {name: store.folder(name) for name in store.run_states()}
    return {name: own for name, own in folders.items() if (own.location / MANIFEST).exists()}


def find_result(out: StoragePath, recording: str | None = None) -> StoragePath:
    """The folder of one finished recording. `out` may be that folder, or hold only that one."""
    if recording is None and (out / POSES).exists():
        return out
    results = {
        str(listing.folder.path.relative_to(out.path)): listing.folder
        for listing, _ in (walk(out) if out.is_folder() else ())
        if POSES in listing.files
    }
    if not results:
        raise UserError(f"{out} holds no finished recording. Name the --out of a run.")
    if recording is None and len(results) == 1:
        [recording] = results
    if recording not in results:
        names = ", ".join(sorted(results)[:10]) + (", ..." if len(results) > 10 else "")
        raise UserError(f"Choose one of the recordings in {out} with --recording: {names}")
    return results[recording]
