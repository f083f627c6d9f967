"""AlphaPose's `alphapose-results.json`: COCO's list of results, with an entry for each person."""

import re
from typing import Any

from scrubtrack_operators.sources.file import File
from scrubtrack_operators.sources.keypoints.formats.people import People, read_json


def recognises(head: bytes) -> bool:
    return head.lstrip().startswith(b"[") and b'"image_id"' in head and b'"keypoints"' in head


def read(file: File) -> People:
    return People.of([(_frame(each), _track(each), each["keypoints"]) for each in read_json(file)])


def _frame(entry: dict[str, Any]) -> int:
    """A video's pictures are called 0.jpg, 1.jpg and so on."""
    return int(re.findall(r"\d+", str(entry["image_id"]).rsplit(".", 1)[0])[-1])


def _track(entry: dict[str, Any]) -> int | None:
    """Without a tracker, `idx` is a list of a zero."""
    return int(entry["idx"]) if isinstance(entry.get("idx"), int | float) else None
