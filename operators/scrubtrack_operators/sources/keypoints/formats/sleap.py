"""SLEAP's `.slp` and `.analysis.h5` files, through sleap-io."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.file import File
from scrubtrack_operators.sources.keypoints.formats.people import People, needing_extra


def recognises(head: bytes) -> bool:
    return head.startswith(b"\x89HDF") and (b"videos_json" in head or b"node_names" in head)


def read(file: File) -> People:
    labels = _load(file)
    if len(labels.videos) > 1:
        raise UserError(f"{file} is of {len(labels.videos)} videos. Export one for each camera.")
    tracks = {track: index for index, track in enumerate(labels.tracks)}
    people = People.of(
        [
            (picture.frame_idx, tracks.get(person.track), _points(person))
            for picture in labels.labeled_frames
            # A prediction that somebody has corrected is kept beside the correction.
            for person in (*picture.user_instances, *picture.unused_predictions)
            or picture.instances
        ]
    )
    return replace(people, names=tuple(labels.skeleton.node_names))


def _load(file: File) -> Any:
    """The video that the file names is never opened."""
    with needing_extra(file):
        import sleap_io

    with TemporaryDirectory() as folder:
        copy = Path(folder) / "labels"
        with file.open() as data, copy.open("wb") as target:
            shutil.copyfileobj(data, target)
        if file.name.lower().endswith(".slp"):
            return sleap_io.load_slp(str(copy), open_videos=False)
        return sleap_io.load_analysis_h5(str(copy), sleap_io.Video("", open_backend=False))


def _points(person: Any) -> Any:
    has_scores = "score" in person.points.dtype.names
    scores = person.points["score"] if has_scores else np.ones(len(person.points))
    return np.column_stack([person.numpy(), scores])
