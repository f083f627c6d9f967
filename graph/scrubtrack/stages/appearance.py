"""Appearance embeddings for the thesis's comparisons, made from the video as fusion goes along.

They could identify people, so they are never stored.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from scrubtrack.archive.inputs.video import CameraClip
from scrubtrack.results.camera_results import CameraResults
from scrubtrack.stages.task import WorkerContext
from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.perception.appearance import FEATURES, Embedder, fetch_weights


class VideoAppearance:
    """Gives an embedding for each detection of a batch. Batches must come in order of time."""

    def __init__(self, results: CameraResults, models_folder: Path, context: WorkerContext) -> None:
        self._results = results
        self._threads = context.threads
        self._playing: dict[str, tuple[CameraClip, Iterator[tuple[float, Picture]]]] = {}
        self._embedder = context.hold(
            Embedder, lambda: Embedder(fetch_weights(models_folder), context.threads)
        )

    def __call__(self, views: Views) -> Floats:
        timeline, boxes = self._results.recording.timeline, views.detections.box
        camera_frame = timeline.camera_frame[np.searchsorted(timeline.frame, views.frame)]
        embeddings = np.zeros((len(boxes), FEATURES), np.float32)
        for slot, camera in np.argwhere(np.diff(views.bounds) > 0):
            source, time_s = self._results.find(camera, camera_frame[slot, camera])
            rows = slice(*views.bounds[slot, camera : camera + 2])
            picture = self._picture(source, time_s)
            embeddings[rows] = self._embedder.embed(
                picture, source.framing.boxes_in_picture(boxes[rows])
            )
        return embeddings

    def _picture(self, source: CameraClip, wanted_s: float) -> Pixels:
        playing, pictures = self._playing.get(source.camera, (None, iter(())))
        if playing is not source:
            pictures = source.clip.pictures(wanted_s, threads=self._threads)
            self._playing[source.camera] = source, pictures
        return next(each.bgr for time_s, each in pictures if time_s >= wanted_s)
