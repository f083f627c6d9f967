"""MMPose's JSON, from its demo scripts or its inferencer, for a video or for one picture."""

from dataclasses import replace
from typing import Any

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.file import File
from scrubtrack_operators.sources.keypoints.formats.people import People, read_json
from scrubtrack_operators.sources.keypoints.layouts import LAYOUTS


def recognises(head: bytes) -> bool:
    marks = (b'"keypoint_id2name"', b'"keypoint_scores"', b'"instance_info"')
    return any(mark in head for mark in marks) or (b'"frame_id"' in head and b'"instances"' in head)


def read(file: File) -> People:
    document = read_json(file)
    is_demo = isinstance(document, dict)
    entries = document["instance_info"] if is_demo else document
    if entries and "instances" in entries[0]:
        pictures = {int(each["frame_id"]): each["instances"] for each in entries}
    else:
        pictures = {0: entries}
    first = int(is_demo and min(pictures) > 0)  # the demo scripts count from 1
    people = People.of(
        [
            (frame - first, person.get("track_id"), _points(person, file))
            for frame, instances in pictures.items()
            for person in instances
        ]
    )
    names = document.get("meta_info", {}).get("keypoint_id2name", {}) if is_demo else {}
    # The known layouts are surer than their names here, in which Human3.6M's ankle is a foot.
    is_known = len(names) in (0, *(layout.points for layout in LAYOUTS.values()))
    return replace(
        people,
        names=None if is_known else tuple(names[str(index)] for index in range(len(names))),
        pictures=np.array(sorted(pictures)) - first,
    )


def _points(person: dict[str, Any], file: File) -> Floats:
    xy = np.array(person["keypoints"], np.float32)
    if xy.shape[1] != 2:
        raise UserError(f"{file} holds 3D poses. Give the 2D keypoints that they were lifted from.")
    return np.column_stack([xy, person["keypoint_scores"]])
