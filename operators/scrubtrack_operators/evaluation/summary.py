"""A result's summary, gathered while its poses stream past."""

from dataclasses import replace

import numpy as np

from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.evaluation.averages import median
from scrubtrack_operators.evaluation.pairing import distance
from scrubtrack_operators.evaluation.reprojection import camera_errors
from scrubtrack_operators.evaluation.track_ends import TrackEnds
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.poses import NO_DETECTION, Poses
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.model.summary import CameraQuality, Summary
from scrubtrack_operators.model.timeline import is_all_there_is, is_watched
from scrubtrack_operators.survey.survey import Surveyed

# A detection is confident if this many of its joints score this much: a head and two arms.
_CONFIDENT_JOINTS, _CONFIDENT_SCORE = 7, 0.5
# Fewer confident detections than this say nothing of how well the cameras agree.
_FEWEST_DETECTIONS = 20
# Pictures this close leave no gap, so that a slow camera doesn't count as a missing one.
_LONGEST_STEP_S = 2.5


class SummaryCounter:
    """Counts people at every frame, and measures the rest at the frames of the survey's sample."""

    def __init__(self, surveyed: Surveyed) -> None:
        self._timeline = timeline = surveyed.recording.timeline
        self._scene = scene = surveyed.scene
        self._sample = surveyed.sample
        self._dropped = surveyed.recording.dropped
        self._masked = np.zeros(len(scene.rig), np.int64)
        self._sampled = [Poses.empty(len(scene.skeleton.with_spine), len(scene.rig))]
        self._people: set[int] = set()
        self._present = np.zeros(len(timeline), np.int32)
        self._ends = TrackEnds(scene.floor)
        # A table of keypoints says nothing of the views in which nobody was found.
        has_picture = timeline.has_picture | ~timeline.known
        suffices = timeline.has_depth | is_all_there_is(timeline.has_picture, timeline.known)
        self._frames = Coverage.of(timeline.frame, timeline.time_s, has_picture, suffices)

    def add_masked(self, counts: Ints) -> None:
        self._masked += counts

    def add(self, poses: Poses) -> None:
        frame_index = np.searchsorted(self._timeline.frame, poses.frame)
        self._people.update(np.unique(poses.person).tolist())
        np.add.at(self._present, frame_index, 1)
        self._ends.add(poses, frame_index)
        self._sampled.append(poses[np.isin(poses.frame, self._sample.frame)])

    def summary(self, outside: int) -> Summary:
        frames, sampled = self._frames, Poses.concatenate(self._sampled)
        time_s, watched = frames.time_s, is_watched(frames.has_picture, frames.suffices)
        is_video = bool(len(frames) and frames.shows_movement.mean() > 0.5)
        most_people = int(self._present.max(initial=0))
        matched, confirmed = _matched_shares(self._sample, sampled)
        pictures = Summary.of_pictures(self._timeline, self._scene.rig.names)
        return replace(
            pictures,
            people=len(self._people) if is_video else most_people,
            most_people=most_people,
            cameras=self._cameras(pictures, sampled, is_video),
            outside=outside,
            unwatched_share=_missing_share(time_s, watched, is_video),
            matched_share=matched,
            confirmed_share=confirmed,
            stray_ends=self._ends.count_stray(frames.stretch, watched, sampled),
            tracked_s=float(self._present @ frames.span_s) if is_video else None,
            has_depth=bool(self._timeline.has_depth.any()),
            trunk_m=_trunk_m(sampled, self._scene.skeleton.with_spine),
        )

    def _cameras(
        self, pictures: Summary, sampled: Poses, is_video: bool
    ) -> tuple[CameraQuality, ...]:
        errors = camera_errors(self._sample, sampled, self._scene.rig, self._scene.skeleton)
        frames = self._frames
        return tuple(
            replace(
                pictures.cameras[index],
                error_px=own.error_px,
                error_m=own.error_m,
                masked=int(self._masked[index]),
                dropped=int(self._dropped[index]),
                missing_share=_missing_share(frames.time_s, frames.has_picture[:, index], is_video),
            )
            for index, own in enumerate(errors)
        )


def _missing_share(time_s: Floats, has_picture: Bools, is_video: bool) -> float:
    """The share of a video's time, or of some stills, that has no picture."""
    if not (is_video and has_picture.any()):
        return 1 - float(has_picture.mean()) if len(time_s) else 1.0
    own_s, length_s = time_s[has_picture], float(np.ptp(time_s))
    steps_s = np.diff(own_s, prepend=time_s[0], append=time_s[-1])
    return float(steps_s[steps_s > min(_LONGEST_STEP_S, length_s / 4)].sum() / length_s)


def _matched_shares(views: Views, poses: Poses) -> tuple[float | None, float | None]:
    """Of the confident detections, those in any pose, and those in a pose of several cameras."""
    found = views.detections
    joints = min(_CONFIDENT_JOINTS, found.confidence.shape[1])
    confident = (found.confidence >= _CONFIDENT_SCORE).sum(axis=1) >= joints
    if confident.sum() < _FEWEST_DETECTIONS:
        return None, None
    used = poses.detection != NO_DETECTION
    pose, camera = np.nonzero(used)
    first = views.bounds[np.searchsorted(views.frame, poses.frame[pose]), camera]
    cameras = np.zeros(len(found), np.int64)
    cameras[first + poses.detection[pose, camera]] = used.sum(axis=1)[pose]
    return float(np.mean(cameras[confident] > 0)), float(np.mean(cameras[confident] > 1))


def _trunk_m(poses: Poses, skeleton: Skeleton) -> float | None:
    """Only joints that were triangulated count: one view's depth comes from an assumed size."""
    if "torso" not in skeleton or "stomach" not in skeleton:
        return None
    ends = skeleton.index("torso", "stomach")
    xyz = poses.xyz[(poses.views[:, ends] > 1).all(axis=1)][:, ends]
    return median(distance(xyz[:, 0], xyz[:, 1]))
