"""Appearance embeddings for the thesis's comparisons, made from the video as fusion goes along.

They could identify people, so they are never stored.
"""

from pathlib import Path

import numpy as np

from scrubtrack.results.camera_results import CameraResults
from scrubtrack.results.pictures import PictureReader
from scrubtrack.stages.task import WorkerContext
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.perception.appearance import FEATURES, Embedder, fetch_weights


class VideoAppearance:
    """Gives an embedding for each detection of a batch. Batches must come in order of time."""

    def __init__(self, results: CameraResults, models_folder: Path, context: WorkerContext) -> None:
        self._results = results
        self._pictures = PictureReader(results, context.threads)
        self._embedder = context.hold(
            Embedder, lambda: Embedder(fetch_weights(models_folder), context.threads)
        )

    def __call__(self, views: Views) -> Floats:
        timeline, boxes = self._results.recording.timeline, views.detections.box
        camera_frame = timeline.camera_frame[np.searchsorted(timeline.frame, views.frame)]
        embeddings = np.zeros((len(boxes), FEATURES), np.float32)
        for index, camera in np.argwhere(np.diff(views.bounds) > 0):
            if found := self._pictures.read(camera, camera_frame[index, camera]):
                picture, framing = found
                rows = slice(*views.bounds[index, camera : camera + 2])
                own = framing.boxes_in_picture(boxes[rows])
                embeddings[rows] = self._embedder.embed(picture.bgr, own)
        return embeddings
