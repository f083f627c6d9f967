"""Appearance embeddings for the thesis's comparisons, made from the video as fusion goes along.

They could identify people, so they are never stored.
"""

from pathlib import Path

import numpy as np

from scrubtrack.inputs import VideoInput
from scrubtrack.work.footage import CameraResults
from scrubtrack.work.task import Bench
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.perception.appearance import FEATURES, Embedder, fetch_weights


class VideoAppearance:
    """Gives an embedding for each detection of a batch."""

    def __init__(
        self,
        source: VideoInput,
        results: CameraResults,
        cameras: tuple[str, ...],
        models_folder: Path,
        bench: Bench,
    ) -> None:
        self._videos = [source.videos.get(camera) for camera in cameras]
        self._results = results
        self._threads = bench.threads
        self._embedder = bench.hold(
            Embedder, lambda: Embedder(fetch_weights(models_folder), bench.threads)
        )

    def __call__(self, views: Views) -> Floats:
        timeline, boxes = self._results.recording.timeline, views.detections.box
        camera_frame = timeline.camera_frame[np.searchsorted(timeline.frame, views.frame)]
        embeddings = np.zeros((len(boxes), FEATURES), np.float32)
        for camera, own in enumerate(self._videos):
            first, stop = views.bounds[:, camera], views.bounds[:, camera + 1]
            slots = np.flatnonzero(stop > first)
            if own is None or not len(slots):
                continue
            clock = self._results.clocks[camera]
            times_s = clock.time_s[np.searchsorted(clock.frame, camera_frame[slots, camera])]
            pictures = own.video.pictures(times_s[0], threads=self._threads)
            for slot, wanted_s in zip(slots, times_s, strict=True):
                bgr = next(bgr for time_s, bgr in pictures if time_s >= wanted_s)
                rows = slice(first[slot], stop[slot])
                embeddings[rows] = self._embedder.embed(bgr, boxes[rows] / own.scale)
        return embeddings
