"""Changes to the files that users type, which can be taken back."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from scrubtrack.store.paths import StoragePath, staging
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.review.merging import merge


@dataclass(frozen=True)
class Change:
    """One file's content before and after an edit. None is no file."""

    description: str
    file: StoragePath
    before: bytes | None
    after: bytes | None

    def reversed(self) -> "Change":
        return replace(self, before=self.after, after=self.before)

    def apply(self) -> None:
        """Write the file whole, keeping whatever else was changed in it since `before`."""
        content, now = self.after, read_if_there(self.file)
        if now != self.before:
            content = merge(self.before or b"", self.after or b"", now or b"")
            if content is None:
                raise UserError(
                    f"The same lines of {self.file} were changed since, and would be lost. Edit "
                    "that file yourself."
                )
        if content is None:
            self.file.delete()
        else:
            _replace(self.file, content)

    @contextmanager
    def on_trial(self) -> Iterator[None]:
        """Apply it, and take it back if the block fails."""
        self.apply()
        try:
            yield
        except BaseException:
            self.reversed().apply()
            raise


@dataclass
class UndoHistory:
    """One recording's changes since the server started, latest last."""

    done: list[Change] = field(default_factory=list)
    undone: list[Change] = field(default_factory=list)


def latest(changes: Sequence[Change]) -> str | None:
    return changes[-1].description if changes else None


def read_if_there(file: StoragePath) -> bytes | None:
    try:
        return file.read()
    except FileNotFoundError:
        return None


def _replace(file: StoragePath, content: bytes) -> None:
    """In one step, and with the same permissions."""
    with staging(file.parents[0]) as staged:
        with staged.create() as new:
            new.write(content)
        if file.is_local and file.exists():
            shutil.copymode(file.path, staged.path)
        staged.move(file)
