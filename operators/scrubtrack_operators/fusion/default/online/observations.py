"""From `Views` to each frame's observations and rays.

A slow camera's last picture is used again at the frames between two of its own. Otherwise the
faster cameras alone would decide who is who there, and two cameras that never share a frame could
not triangulate.
"""

from typing import NamedTuple

import numpy as np

from scrubtrack_operators.fusion.default.online.ranging import MIN_RANGES, measure_ranges
from scrubtrack_operators.fusion.default.online.rays import Lenses, cast
from scrubtrack_operators.fusion.default.tracks import Frame, Observation, Parameters
from scrubtrack_operators.fusion.default.vectors import ZERO, moved, norm, put, vec
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.detections import Detections, Views
from scrubtrack_operators.model.kernel import Records, kernel, records
from scrubtrack_operators.model.poses import NO_DETECTION

_MAX_AGE_S = 0.19  # bridges a camera of 5 fps; in a longer time people change their stride
_UNFORESEEN_M_S = 0.3  # how fast a trunk joint may stray from the body's predicted motion


class ObservationBatch(NamedTuple):
    """`Views` for kernels. Frame f has the observations from `bounds[f]` to `bounds[f + 1]`.

    The last three are the columns of `Detections`, by `Observation.row`.
    """

    time_s: Floats
    bounds: Ints
    observations: Records
    xy: Floats
    confidence: Floats
    depth_m: Floats


class ObservationBatcher:
    """Keeps the end of each batch, since its pictures may be carried into the next."""

    def __init__(self) -> None:
        self._tail: Views | None = None

    def batch(self, views: Views) -> ObservationBatch:
        known = views if self._tail is None else _joined(self._tail, views)
        if len(known):
            self._tail = known[known.time_s >= known.time_s[-1] - _MAX_AGE_S]
        observations, bounds = _observations(known, len(known) - len(views))
        found = known.detections
        # Copies have one type whatever came, read-only or strided, so nothing is compiled twice.
        return ObservationBatch(
            time_s=np.array(views.time_s, np.float64),
            bounds=np.array(bounds, np.int64),
            observations=observations,
            xy=np.array(found.xy, np.float32, order="C"),
            confidence=np.array(found.confidence, np.float32, order="C"),
            depth_m=np.array(found.depth_m, np.float32, order="C"),
        )


@kernel
def cast_rays(batch: ObservationBatch, frame: Frame, lenses: Lenses, params: Parameters) -> None:
    """Fill in the rays of `frame`, and what its observations know of them."""
    for d, observation in enumerate(frame.observations):
        row, camera = observation.row, observation.camera
        total, observation.confidence = ZERO, 0.0
        for j, joint in enumerate(params.joints):
            ray, confidence = frame.rays[d, j], batch.confidence[row, j]
            x, y = batch.xy[row, j, 0], batch.xy[row, j, 1]
            ray.confidence = 0.0
            if confidence >= params.min_confidence and cast(ray, lenses, camera, x, y):
                ray.confidence = min(confidence, 1.0)
                total = moved(total, vec(ray.direction), ray.confidence)
                observation.confidence += ray.confidence
            noise_m = params.noise_m * joint.keypoint_sigma
            strayed_m = _UNFORESEEN_M_S * joint.agility * min(abs(observation.offset_s), _MAX_AGE_S)
            ray.weight = ray.confidence**2 / (noise_m**2 + strayed_m**2)
        put(observation.origin, vec(lenses.origin[camera]))
        put(observation.direction, moved(ZERO, total, 1 / norm(total)))
        if batch.depth_m.shape[1]:
            axis = vec(lenses.axis[camera])
            ranges = measure_ranges(frame.rays[d], batch.depth_m[row], axis, params)
            observation.is_ranged = ranges >= MIN_RANGES
            measured = 0
            for depth_m in batch.depth_m[row]:
                measured += depth_m > 0
            observation.has_depth = measured >= MIN_RANGES


def _observations(views: Views, first: int) -> tuple[Records, Ints]:
    """Those of the frames from `first` on, and each frame's bounds in them."""
    frame, camera = np.mgrid[: len(views), : views.has_picture.shape[1]]
    latest = np.maximum.accumulate(np.where(views.has_picture, frame, 0))
    is_recent = views.time_s[frame] - views.time_s[latest] <= _MAX_AGE_S
    source = np.where(is_recent, latest, frame)
    source, frame, camera = (each[first:].ravel() for each in (source, frame, camera))
    offset_s = views.time_s[source] - views.time_s[frame] + views.offset_s[source, camera]

    start = views.bounds[source, camera]
    counts = views.bounds[source, camera + 1] - start
    bounds = np.append(0, np.cumsum(counts))
    view = np.repeat(np.arange(len(counts)), counts)
    number = np.arange(len(view)) - bounds[view]
    observations = records(Observation, len(view))
    observations["row"] = start[view] + number
    observations["camera"], observations["offset_s"] = camera[view], offset_s[view]
    observations["label"] = views.detections.track[observations["row"]]
    observations["number"] = np.where((source == frame)[view], number, NO_DETECTION)
    return observations, bounds[:: views.has_picture.shape[1]]


def _joined(first: Views, second: Views) -> Views:
    return Views(
        np.concatenate([first.frame, second.frame]),
        np.concatenate([first.time_s, second.time_s]),
        np.concatenate([first.has_picture, second.has_picture]),
        Detections.concatenate([first.detections, second.detections]),
        offset_s=np.concatenate([first.offset_s, second.offset_s]),
    )
