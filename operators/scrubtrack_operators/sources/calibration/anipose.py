"""The TOML of Anipose and Pose2Sim, which is ours too: a table for each camera, world to camera."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from scrubtrack_operators.sources.calibration.draft import Draft
from scrubtrack_operators.sources.calibration.node import Node

_KEYS = ("size", "matrix", "distortions", "rotation", "translation")
# Pose2Sim names a camera after its folder of checkerboard pictures, not after its video.
_POSE2SIM_FOLDER = re.compile(r"\A(?:int|ext)_(.+)_img\Z")


def recognises(document: Node) -> bool:
    return any(table.has_any("matrix", "distortions") for table in document.entries().values())


def read(document: Node) -> Iterator[Draft]:
    if "fisheye" in document:
        raise document["fisheye"].fault("belongs to no camera. Put it in each camera's table")
    for title, table in document.entries().items():
        if title != "metadata" and table.has_any(*_KEYS):
            yield read_table(table, _POSE2SIM_FOLDER.sub(r"\1", table.get("name", title).text()))


def read_table(table: Node, name: str) -> Draft:
    # Other tools add keys of their own, but passing over this one would change the lens unseen.
    for key, value in table.entries().items():
        if key != "fisheye" and get_close_matches(key.lower(), ["fisheye"], cutoff=0.8):
            raise value.fault("is not a known key. Spell it `fisheye`")
    return Draft(
        file=table.file,
        name=name,
        size=table["size"].array(2) if "size" in table else None,
        matrix=table["matrix"].array(3, 3),
        distortions=table["distortions"].vector(),
        rotation=table["rotation"].rotation(),
        translation=table["translation"].array(3),
        fisheye=table.get("fisheye", False).flag(),
    )
