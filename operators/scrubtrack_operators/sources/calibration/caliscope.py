"""Caliscope's TOML: Anipose's keys, in `[cameras.N]` or, in the older `config.toml`, `[cam_N]`."""

from collections.abc import Iterator

from scrubtrack_operators.sources.calibration.anipose import read_table
from scrubtrack_operators.sources.calibration.draft import Draft, Omission
from scrubtrack_operators.sources.calibration.node import Node


def recognises(document: Node) -> bool:
    tables = _tables(document)
    return bool(tables) and not any("name" in table for table in tables)


def read(document: Node) -> Iterator[Draft | Omission]:
    for table in _tables(document):
        # As Caliscope names its videos, then and now.
        name = (
            f"port_{table['port'].text()}" if "port" in table else f"cam_{table['cam_id'].text()}"
        )
        if table.get("ignore", False).flag():
            yield Omission(name, "the file says `ignore = true`")
        elif all(table.get(key).value in (None, "null") for key in ("rotation", "translation")):
            yield Omission(name, "the file gives no position")
        else:
            yield read_table(table, name)


def _tables(document: Node) -> list[Node]:
    tables = (document.get("cameras").entries() or document.entries()).values()
    return [t for t in tables if t.has_any("cam_id", "port") and t.has_any("size", "matrix")]
