"""Rows parked on disk, so that a second pass over a long recording costs no memory."""

import os
import tempfile
from collections import defaultdict
from typing import Generic, TypeVar

import numpy as np

from scrubtrack_operators.model.arrays import Rows

R = TypeVar("R", bound=Rows)


class Spool(Generic[R]):
    """Numbered bins of rows in a temporary file that has no name and ends with this object."""

    def __init__(self, empty: R) -> None:
        self._empty = empty
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed by __del__)
        self._offsets: dict[int, list[int]] = defaultdict(list)

    def __del__(self) -> None:
        self._file.close()

    def add(self, key: int, rows: R) -> None:
        """Append `rows` to the bin `key`."""
        self._offsets[key].append(self._file.seek(0, os.SEEK_END))
        for column in rows.columns():
            np.save(self._file, column)

    def get(self, key: int) -> R:
        """The rows of the bin `key` in the order they were added; none if it was never used."""
        parts = [self._read(offset) for offset in self._offsets.get(key, [])]
        return self._empty.concatenate(parts) if parts else self._empty

    def _read(self, offset: int) -> R:
        self._file.seek(offset)
        return type(self._empty)(*(np.load(self._file) for _ in self._empty.columns()))
