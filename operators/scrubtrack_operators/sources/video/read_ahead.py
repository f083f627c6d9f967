"""Reading a video in large ranges, since each read of an object store is a request."""

import io
import os
from concurrent.futures import Future, ThreadPoolExecutor
from typing import BinaryIO

FIRST_BYTES = 2**18
_MOST_BYTES = 2**23
_GROWTH = 2


class ReadAhead(io.RawIOBase):
    """While reading goes straight on, ranges grow, and the next is fetched in the background.
    After a jump they are small again, so a header costs little. `file` is left open."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, file.seek(0, os.SEEK_END)
        self._fetcher = ThreadPoolExecutor(1)  # the one user of `file`
        self._position = self._start = 0
        self._data = b""
        self._next: Future[bytes] | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        self._position = max(0, origin + offset)
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        """Up to `size` bytes. It stops at the end of a range."""
        if size is None or size < 0:
            return self.readall()
        if self._position >= self._size:
            return b""
        if not self._start <= self._position < self._start + len(self._data):
            self._move_on()
        offset = self._position - self._start
        data = self._data[offset : offset + size]
        self._position += len(data)
        return data

    def close(self) -> None:
        self._fetcher.shutdown(cancel_futures=True)
        super().close()

    def _move_on(self) -> None:
        end, coming, self._next = self._start + len(self._data), self._next, None
        if not (self._data and end <= self._position < end + self._next_bytes):
            self._data, self._start = (
                self._fetch(self._position, FIRST_BYTES).result(),
                self._position,
            )
            return
        self._data, self._start = (coming or self._fetch(end, self._next_bytes)).result(), end
        if len(self._data) > _GROWTH * FIRST_BYTES:
            self._next = self._fetch(end + len(self._data), self._next_bytes)

    @property
    def _next_bytes(self) -> int:
        return min(_GROWTH * len(self._data), _MOST_BYTES)

    def _fetch(self, start: int, length: int) -> Future[bytes]:
        def fetch() -> bytes:
            self._file.seek(start)
            return self._file.read(length)

        return self._fetcher.submit(fetch)
