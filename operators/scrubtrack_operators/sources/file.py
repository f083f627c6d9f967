"""All that a reader needs to know of where a file lies."""

from typing import BinaryIO, Protocol


class File(Protocol):
    """A file on any storage. `str` of it is what messages call it."""

    @property
    def name(self) -> str:
        """The last part of its path."""

    def open(self) -> BinaryIO:
        """Open for reading and seeking."""


class Folder(Protocol):
    """A folder on any storage. `str` of it is what messages call it."""

    def __truediv__(self, name: str, /) -> File:
        """The file at this path below it."""
