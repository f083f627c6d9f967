"""A result's summary, gathered while its poses stream past."""

import numpy as np

from scrubtrack.output.manifest import CameraQuality, Summary
from scrubtrack_operators.evaluation.reprojection import camera_errors
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.scene import Scene
from scrubtrack_operators.model.timeline import Timeline


class Tally:
    """Counts people at every frame, and measures errors at the frames of `sample`."""

    def __init__(self, timeline: Timeline, sample: Views, scene: Scene) -> None:
        self._timeline = timeline
        self._sample = sample
        self._scene = scene
        self._sampled = [Poses.empty(len(scene.skeleton.with_spine), len(scene.rig))]
        self._people: set[int] = set()
        self._present = np.zeros(len(timeline), np.int32)

    def add(self, poses: Poses) -> None:
        self._people.update(np.unique(poses.person).tolist())
        np.add.at(self._present, np.searchsorted(self._timeline.frame, poses.frame), 1)
        self._sampled.append(poses[np.isin(poses.frame, self._sample.frame)])

    def summary(self) -> Summary:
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
                    camera=own.camera, coverage=share, error_px=own.error_px, error_m=own.error_m
                )
                for own, share in zip(errors, coverage, strict=True)
            ],
        )
