"""Files and folders, local or on S3, behind one small type."""

import os
import socket
import stat
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast
from urllib.parse import parse_qsl

from pyarrow import fs

from scrubtrack_operators.model.errors import UserError

STAGED_SUFFIX = ".staged"
_NOT_OTHERS = stat.S_IRWXU | stat.S_IRWXG
# Object stores answer slowly but many requests at once.
READERS = 16

_S3 = "s3://"
_S3_OPTIONS = {"endpoint_override", "region", "scheme"}


@dataclass(frozen=True, order=True)
class StoragePath:
    """An absolute path. It holds no credentials, so it can be printed, stored and sent.

    Attributes:
        path: on S3, it starts with the bucket.
        s3_options: the query of an `s3://` address; None for a local path.
    """

    path: PurePosixPath
    s3_options: str | None = None

    @classmethod
    def parse(cls, text: "Address") -> "StoragePath":
        """A local path or `s3://bucket/key`, which may end in `?endpoint_override=...`."""
        if isinstance(text, StoragePath):
            return text
        text = os.fspath(text)
        if "://" not in text:
            return cls(PurePosixPath(os.path.abspath(Path(text).expanduser())))  # noqa: PTH100
        path, _, options = text.removeprefix(_S3).partition("?")
        if not text.startswith(_S3) or not path.strip("/"):
            raise UserError("An address must be a local path or s3://bucket/folder.")
        bucket = path.partition("/")[0]
        if "@" in bucket or ":" in bucket or dict(parse_qsl(options)).keys() - _S3_OPTIONS:
            raise UserError(
                f"An S3 address takes only the options {', '.join(sorted(_S3_OPTIONS))}. Keys in "
                "it would end up in logs: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead."
            )
        return cls(PurePosixPath("/", path), options)

    def __str__(self) -> str:
        return str(self.path) if self.is_local else f"{_S3}{self._key}"

    def __truediv__(self, name: str) -> "StoragePath":
        return replace(self, path=self.path / name)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def is_local(self) -> bool:
        return self.s3_options is None

    @property
    def parents(self) -> list["StoragePath"]:
        """The folders above, nearest first, as far as the root or the bucket."""
        above = [replace(self, path=path) for path in self.path.parents]
        return above if self.is_local else above[:-1]

    def contains(self, other: "StoragePath") -> bool:
        """Whether `other` is this place or lies below it, by whatever links."""
        if self.is_local and other.is_local:
            return Path(other.path).resolve().is_relative_to(Path(self.path).resolve())
        return self.is_local == other.is_local and other.path.is_relative_to(self.path)

    def info(self) -> fs.FileInfo:
        return self._filesystem.get_file_info(self._key)

    def exists(self) -> bool:
        return bool(self.info().type != fs.FileType.NotFound)

    def is_folder(self) -> bool:
        return bool(self.info().type == fs.FileType.Directory)

    def listing(self) -> "Listing":
        """What is in this folder; nothing if it does not exist."""
        found = self._filesystem.get_file_info(fs.FileSelector(self._key, allow_not_found=True))
        files = dict(sorted((_name(entry), entry.size) for entry in found if entry.is_file))
        folders = sorted(_name(entry) for entry in found if entry.type == fs.FileType.Directory)
        newest_ns = max((entry.mtime_ns or 0 for entry in found), default=0)
        return Listing(self, tuple(files), tuple(folders), tuple(files.values()), newest_ns)

    def open(self) -> BinaryIO:
        """Open for reading and seeking."""
        return cast(BinaryIO, self._filesystem.open_input_file(self._key))

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()

    def write(self, data: bytes) -> None:
        """Write whole or not at all, making the folders above."""
        with staging(self.parents[0]) as staged:
            with staged.create() as file:
                file.write(data)
            staged.move(self)

    @contextmanager
    def create(self) -> Iterator[BinaryIO]:
        """Open for writing. A failed write leaves half a file, so this is for staged names only."""
        if not self.is_local:
            with self._filesystem.open_output_stream(self._key, compression=None) as upload:
                yield upload
            return
        Path(self.path).parent.mkdir(parents=True, exist_ok=True)
        with Path(self.path).open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())

    def move(self, target: "StoragePath") -> None:
        """Replace `target` with this file in one step."""
        if self.is_local:
            Path(self.path).replace(target.path)
        else:
            self._filesystem.move(self._key, target._key)

    def move_tree(self, target: "StoragePath") -> None:
        """Move this file or folder to `target`, which must not exist."""
        target.parents[0].make_folder()
        if self.is_local or not self.is_folder():
            self.move(target)
            return
        for file, _ in self.files_below():
            file.move(target / str(file.path.relative_to(self.path)))
        with suppress(FileNotFoundError):
            self._filesystem.delete_dir(self._key)

    def files_below(self) -> Iterator[tuple["StoragePath", fs.FileInfo]]:
        """Every file in this folder and those in it, hidden ones too."""
        selector = fs.FileSelector(self._key, allow_not_found=True, recursive=True)
        for entry in self._filesystem.get_file_info(selector):
            if entry.is_file:
                with suppress(UnicodeDecodeError):  # none of ours has such a name
                    yield replace(self, path=PurePosixPath("/", entry.path)), entry

    def make_private_folder(self) -> None:
        """Make this folder, unless it holds something, closed to all but its owner and group."""
        if self.is_local:
            folder = Path(self.path)
            folder.mkdir(_NOT_OTHERS, parents=True, exist_ok=True)
            if (mode := folder.stat().st_mode) & stat.S_IRWXO and not any(folder.iterdir()):
                with suppress(PermissionError):  # whoever owns it has chosen its rights
                    folder.chmod(mode & ~stat.S_IRWXO)

    def is_read_only(self) -> bool:
        """Whether it is there, and is known to be closed to writing."""
        return self.is_local and self.exists() and not os.access(self.path, os.W_OK)

    def delete_if_empty(self) -> None:
        listing = self.listing()
        if self.is_folder() and not (listing.files or listing.folders):
            self._filesystem.delete_dir(self._key)

    def make_folder(self) -> None:
        """Make this folder and those above it. S3 needs none."""
        if self.is_local:
            Path(self.path).mkdir(parents=True, exist_ok=True)

    def delete(self) -> None:
        """Delete this file, if it exists."""
        with suppress(FileNotFoundError):
            self._filesystem.delete_file(self._key)

    @property
    def _key(self) -> str:
        return str(self.path) if self.is_local else str(self.path).lstrip("/")

    @property
    def _filesystem(self) -> fs.FileSystem:
        if self.s3_options is None:
            return fs.LocalFileSystem()
        return _s3(self.path.parts[1], self.s3_options)


Address = str | os.PathLike[str] | StoragePath


@dataclass(frozen=True)
class Listing:
    """The names in one folder, sorted, the bytes of each file, and when the last was written.

    Attributes:
        problem: why `walk` could not look inside.
    """

    folder: StoragePath
    files: tuple[str, ...]
    folders: tuple[str, ...]
    sizes: tuple[int, ...] = ()
    modified_ns: int = 0
    problem: str | None = None


@contextmanager
def staging(folder: StoragePath) -> Iterator[StoragePath]:
    """A fresh name in `folder` that no glob of results matches. What stays under it is deleted."""
    staged = folder / f".{uuid.uuid4().hex}@{socket.gethostname()}@{os.getpid()}{STAGED_SUFFIX}"
    try:
        yield staged
    finally:
        with suppress(OSError):
            staged.delete()


def walk(root: StoragePath) -> Iterator[tuple[Listing, list[str]]]:
    """Each folder from `root` down, level by level, leaving out hidden ones and looping links.

    With each listing comes the list of its folders that will be entered, for the caller to prune.
    """
    level = [root]
    with ThreadPoolExecutor(READERS) as pool:
        while level:
            listings, level = pool.map(_readable_listing, level), []
            for listing in listings:
                names = [name for name in listing.folders if not name.startswith(".")]
                yield listing, names
                below = (listing.folder / name for name in names)
                level += [folder for folder in below if not _loops(folder)]


def _readable_listing(folder: StoragePath) -> Listing:
    try:
        if "\N{REPLACEMENT CHARACTER}" in folder.name and not folder.exists():
            return Listing(folder, (), (), problem=f"The name of {folder} is not UTF-8. Rename it.")
        return folder.listing()
    except PermissionError:
        problem = f"{folder} can't be read. Give this user permission to."
        return Listing(folder, (), (), problem=None if folder.name == "lost+found" else problem)


def _name(entry: fs.FileInfo) -> str:
    try:
        return str(entry.base_name)
    except UnicodeDecodeError as error:  # such a name can be shown, but not opened
        return error.object.decode(errors="replace")


def _loops(folder: StoragePath) -> bool:
    linked = folder.is_local and Path(folder.path).is_symlink()
    return linked and any(folder.contains(above) for above in folder.parents)


@cache
def _s3(bucket: str, options: str) -> fs.FileSystem:
    # A client that finds no keys or region would otherwise ask a cloud's metadata address.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    try:
        return fs.FileSystem.from_uri(f"{_S3}{bucket}?{options}")[0]
    except (OSError, ValueError) as error:
        raise UserError(
            f"{_S3}{bucket} can't be reached: {error}. For your own server, set AWS_ENDPOINT_URL."
        ) from None
