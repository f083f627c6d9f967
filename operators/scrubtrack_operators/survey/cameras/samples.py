"""The survey's sample: the people whom each camera saw at some moments, as rays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints, Rows
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.model.detections import Detections, Views
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.model.timeline import Timeline
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.survey.cameras.corrections import Correction
from scrubtrack_operators.survey.room.masks import Masks

MOMENTS = 120
MIN_JOINTS = 4

_MIN_STEP_S = 0.2  # a network repeats its errors, so nearer moments tell nothing new
_BURST, _BURST_STEP_S = 3, 4.0  # moments that lie together are read from disk together
_SKIPPING = 0.1  # of the steps from one picture to the next
_MAX_NUDGE_S = 0.5
_MIN_CONFIDENCE = 0.3
_MAX_PEOPLE = 16
_MAX_JOINTS = 17
_PLACE_RAD = np.radians(3)
_BODY = ("nose", "head", "torso", "stomach", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")


@dataclass(frozen=True, eq=False)
class SampledRays(Rows):
    """One row for each person whom one camera saw at each moment.

    Attributes:
        moment: (N,) increasing index into the times that were asked for.
        rays: (N, J, 3) float32 unit vectors along the camera's axes; NaN where not well seen.
        weight: (N,) up to 1. Whoever stays in one place, as a patient or a coat does, weighs
            about 1 in all, so a sum of weights counts places.
    """

    moment: Ints
    rays: Floats
    weight: Floats


class Sampler:
    """Reads any few moments of a recording, without what lies under `masks`.

    Attributes:
        skeleton: the joints of the people, which leave out the face, fingers and toes.
        frame_s: the usual time between two frames.
        is_slow: (C,) which cameras skip many of the frames.
    """

    def __init__(self, recording: AlignedRecording, masks: Masks) -> None:
        self._recording, self._masks = recording, masks
        names = recording.skeleton.joints
        body = tuple(name for name in names if name.rpartition("_")[2] in _BODY)
        self.skeleton = Skeleton((body if len(body) >= MIN_JOINTS else names)[:_MAX_JOINTS])
        self._joints = recording.skeleton.index(*self.skeleton.joints)
        self.frame_s = usual_step_s(recording.timeline.time_s)
        steps = (np.diff(np.flatnonzero(own)) for own in recording.timeline.has_picture.T)
        self.is_slow = np.array([np.sum(own > 1) > _SKIPPING * len(own) for own in steps])

    @property
    def timeline(self) -> Timeline:
        return self._recording.timeline

    def moments(self, count: int = MOMENTS) -> Floats:
        """The times of up to `count` frames, spread over those that two cameras have."""
        time_s = self.timeline.time_s[self.timeline.has_picture.sum(axis=1) > 1]
        step = max(len(time_s) / count, round(_MIN_STEP_S / self.frame_s), 1)
        burst, place = np.divmod(np.arange(int(len(time_s) / step + 0.5)), _BURST)
        near = min(step, max(_BURST_STEP_S / self.frame_s, 1))
        indices = (_BURST * burst + 1) * step + (place - 1) * near + (step - 1) / 2
        chosen_s: Floats = time_s[np.minimum(indices.astype(np.int64), len(time_s) - 1)]
        return chosen_s

    def nudged(self, corrections: Sequence[Correction], time_s: Floats) -> Floats:
        """`time_s`, each moved a little to where the slow cameras have pictures.

        Evenly spaced moments might all fall between them.
        """
        slow = np.flatnonzero(self.is_slow).tolist()
        if not slow:
            return time_s
        frames_s, has_picture = self.timeline.time_s, self.timeline.has_picture
        reach = int(min(usual_step_s(time_s) / 2, _MAX_NUDGE_S) / self.frame_s)
        nearest_first = sorted(range(-reach, reach + 1), key=abs)
        indices = nearest_frame(frames_s, time_s, np.inf)[:, None] + nearest_first
        options_s = frames_s[np.clip(indices, 0, len(frames_s) - 1)]
        votes = np.zeros(indices.shape)
        for place, index in enumerate(slow):
            stamped_s = (options_s - corrections[index].lag.at(options_s)).ravel()
            own = nearest_frame(frames_s, stamped_s, self.frame_s).reshape(indices.shape)
            # Cameras that are out of phase take turns to have their way.
            say = np.where(np.arange(len(time_s)) % len(slow) == place, len(slow), 1)
            votes += say[:, None] * ((own >= 0) & has_picture[own, index])
        return np.sort(options_s[np.arange(len(time_s)), votes.argmax(axis=1)])

    def read(self, corrections: Sequence[Correction], time_s: Floats) -> tuple[SampledRays, ...]:
        """What each camera saw at `time_s`, by its corrected clock."""
        wanted = [
            nearest_frame(self.timeline.time_s, time_s - each.lag.at(time_s), self.frame_s)
            for each in corrections
        ]
        indices = np.unique(wanted)
        indices = indices[indices >= 0]
        views = self._masks.apply(self._recording.select(indices))
        return tuple(
            self._people_at(
                views, index, each.camera, np.where(own < 0, -1, indices.searchsorted(own))
            )
            for index, (each, own) in enumerate(zip(corrections, wanted, strict=True))
        )

    def _people_at(self, views: Views, index: int, camera: Camera, indices: Ints) -> SampledRays:
        """One camera's people at `indices` of `views`, which may repeat, or be -1 for nowhere."""
        own = np.flatnonzero(views.detections.camera == index)
        own = own[np.isin(views.frame_index[own], indices)]
        xy = self._well_seen(views.detections[own])
        joints = np.isfinite(xy[..., 0]).sum(axis=1)
        order = np.lexsort((-joints, views.frame_index[own]))
        frame_index = views.frame_index[own][order]
        rank = np.arange(len(frame_index)) - frame_index.searchsorted(frame_index)
        kept = (joints[order] >= MIN_JOINTS) & (rank < _MAX_PEOPLE)
        unturned = replace(camera, rotation=np.eye(3))
        rays = unturned.rays(xy[order[kept]]).astype(np.float32)
        moment, row = pair_up(indices, frame_index[kept])
        stay = _stay(rays) * min(1, MOMENTS / max(len(np.unique(indices)), 1))
        return SampledRays(moment, rays[row], 1 / np.maximum(stay[row], 1))

    def _well_seen(self, found: Detections) -> Floats:
        sure = found.confidence[:, self._joints, None] >= _MIN_CONFIDENCE
        return np.where(sure, found.xy[:, self._joints], np.nan)


def usual_step_s(time_s: Floats) -> float:
    return float(np.median(np.diff(time_s))) if len(time_s) > 1 else 1.0


def nearest_frame(frames_s: Floats, time_s: Floats, frame_s: float) -> Ints:
    """The position in `frames_s` that is nearest to each time; -1 if over half a frame away."""
    if not len(frames_s):
        return np.full(len(time_s), -1)
    frame_index = np.searchsorted((frames_s[1:] + frames_s[:-1]) / 2, time_s)
    return np.where(np.abs(frames_s[frame_index] - time_s) < 0.6 * frame_s, frame_index, -1)


def pair_up(keys: Ints, ordered: Ints) -> tuple[Ints, Ints]:
    """The indices of every pair of equal values, one in `keys` and one in `ordered`."""
    start = ordered.searchsorted(keys)
    count = ordered.searchsorted(keys, "right") - start
    left = np.repeat(np.arange(len(keys)), count)
    return left, np.arange(len(left)) + (start - np.cumsum(count) + count)[left]


def _stay(rays: Floats) -> Floats:
    """(N,) how many of the rows have their joints where this one has, on average."""
    row, joint = np.nonzero(np.isfinite(rays[..., 0]))
    x, y = ((rays[row, joint, :2].T + 1) / _PLACE_RAD).astype(np.int64)
    side = int(2 / _PLACE_RAD) + 1
    cell = (joint * side + x) * side + y
    return np.bincount(row, np.bincount(cell)[cell], len(rays)) / np.bincount(row, None, len(rays))
