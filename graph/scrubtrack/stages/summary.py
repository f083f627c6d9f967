"""A result's summary, gathered while its poses stream past."""

from typing import TYPE_CHECKING

import numpy as np

from scrubtrack.store.manifest import CameraQuality, Summary
from scrubtrack_operators.evaluation.reprojection import camera_errors
from scrubtrack_operators.model.arrays import Ints
from scrubtrack_operators.model.poses import Poses

if TYPE_CHECKING:
    from scrubtrack.stages.survey import Surveyed


class SummaryCounter:
    """Counts people at every frame, and measures errors at the frames of the survey's sample."""

    def __init__(self, surveyed: "Surveyed") -> None:
        self._timeline = timeline = surveyed.recording.timeline
        self._scene = scene = surveyed.scene
        self._sample = surveyed.sample
        self._dropped = surveyed.recording.dropped
        self._masked = np.zeros(len(scene.rig), np.int64)
        self._sampled = [Poses.empty(len(scene.skeleton.with_spine), len(scene.rig))]
        self._people: set[int] = set()
        self._present = np.zeros(len(timeline), np.int32)

    def add_masked(self, counts: Ints) -> None:
        self._masked += counts

    def add(self, poses: Poses) -> None:
        self._people.update(np.unique(poses.person).tolist())
        np.add.at(self._present, np.searchsorted(self._timeline.frame, poses.frame), 1)
        self._sampled.append(poses[np.isin(poses.frame, self._sample.frame)])

    def summary(self, outside: int) -> Summary:
        time_s = self._timeline.time_s
        sampled = Poses.concatenate(self._sampled)
        errors = camera_errors(self._sample, sampled, self._scene.rig, self._scene.skeleton)
        coverage = self._timeline.has_picture.sum(axis=0) / max(len(time_s), 1)
        return Summary(
            frames=len(time_s),
            duration_s=np.ptp(time_s) + np.median(np.diff(time_s)) if len(time_s) > 1 else 0,
            people=len(self._people),
            most_people=self._present.max(initial=0),
            cameras=[
                CameraQuality(
                    camera=own.camera,
                    coverage=coverage[index],
                    error_px=own.error_px,
                    error_m=own.error_m,
                    masked=self._masked[index],
                    dropped=self._dropped[index],
                )
                for index, own in enumerate(errors)
            ],
            outside=outside,
        )
