"""Hashes that tell whether work has been done before."""

import hashlib
import json
import os

from pydantic_core import to_jsonable_python

from scrubtrack.store.paths import StoragePath

_SAMPLE_BYTES = 2**18


def fingerprint(*values: object) -> str:
    """A short hash of anything that pydantic can write as JSON."""
    text = json.dumps(to_jsonable_python(values), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def digest(file: StoragePath, whole_up_to: int = 3 * _SAMPLE_BYTES) -> str:
    """The SHA-256 of a file of up to `whole_up_to` bytes, or of a larger one's size and samples.

    An archive is terabytes, so reading it all would make a rerun take hours. Encoding a video
    anew changes its start, middle and end, while copying it changes neither those nor its size.
    """
    with file.open() as data:
        size = data.seek(0, os.SEEK_END)
        if size <= whole_up_to:
            data.seek(0)
            return f"sha256:{hashlib.sha256(data.read()).hexdigest()}"
        sampled = hashlib.sha256(str(size).encode())
        for offset in (0, (size - _SAMPLE_BYTES) // 2, size - _SAMPLE_BYTES):
            data.seek(offset)
            sampled.update(data.read(_SAMPLE_BYTES))
        return f"sampled:{sampled.hexdigest()}"
