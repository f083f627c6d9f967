"""Folders that a command fills, and in which it therefore must not find anybody else's files."""

from collections.abc import Mapping
from typing import Any

import tomli_w

from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.text import read_toml


def take_empty(folder: StoragePath) -> None:
    """Make `folder`, closed to other users, or refuse it if it holds more than hidden files."""
    if folder.exists() and not folder.is_folder():
        raise UserError(f"{folder} is a file. Name a new or empty folder.")
    listing = folder.listing()
    for name in (*listing.files, *listing.folders):
        if not name.startswith("."):
            raise UserError(f"{folder} already holds {name}. Name a new or empty folder.")
    folder.make_private_folder()


def reserve(marker: StoragePath, purpose: Mapping[str, Any]) -> None:
    """Take the empty folder of `marker` for `purpose`, or find it taken for the same."""
    folder = marker.parents[0]
    if not (folder.is_folder() and marker.exists()):
        take_empty(folder)
        marker.write(tomli_w.dumps(purpose).encode())
        return
    with marker.open() as file:
        earlier = read_toml(file, str(marker))
    for key, value in purpose.items():
        if earlier.get(key) != value:
            raise UserError(
                f"{folder} was made with {key} = {earlier.get(key)!r}, not {value!r}. Ask for the "
                "same to carry on there, or name another folder."
            )
