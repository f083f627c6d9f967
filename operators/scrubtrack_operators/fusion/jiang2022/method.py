"""The thesis's chapter 3, from detections to tracked poses: match, triangulate, track."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scrubtrack_operators.fusion.jiang2022.affinity import Affinity
from scrubtrack_operators.fusion.jiang2022.identities import CameraIdentities
from scrubtrack_operators.fusion.jiang2022.matching import match
from scrubtrack_operators.fusion.jiang2022.rays import DetectionRays, detection_rays, require_spine
from scrubtrack_operators.fusion.jiang2022.settings import Jiang2022Settings
from scrubtrack_operators.fusion.jiang2022.tracking import PoseTracker
from scrubtrack_operators.fusion.jiang2022.triangulation import Triangulator, best_views
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK, Views
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.poses import NO_DETECTION, Poses
from scrubtrack_operators.model.scene import Scene
from scrubtrack_operators.model.skeleton import SPINE
from scrubtrack_operators.model.spool import Spool

# Matching takes the cube of this in time. It is forty people in full view of ten cameras.
MAX_DETECTIONS_A_FRAME = 400


class Jiang2022Method:
    """A fusion method that decides each frame from the past alone, and fills in nothing.

    `appearance` gives (N, D) unit embeddings of a batch's detections, with NaN for one that has
    none. It is called only if the settings need it.

    Between the steps, people are `members` (P, C): each person's row in the batch's detections for
    each camera, or `NO_DETECTION`.
    """

    def __init__(
        self,
        scene: Scene,
        settings: Jiang2022Settings,
        appearance: Callable[[Views], Floats] | None = None,
    ) -> None:
        require_spine(scene.skeleton)
        if settings.needs_appearance and appearance is None:
            raise UserError(
                f'matching = "{settings.matching}" needs the videos, and there are only keypoints. '
                'Run on the videos, or set matching = "geometry+tracking".'
            )
        self._scene = scene
        self._settings = settings
        self._appearance = appearance if settings.needs_appearance else None
        self._identities = CameraIdentities(len(scene.rig))
        self._affinity = Affinity(scene.rig, settings)
        self._triangulator = Triangulator(scene.rig)
        self._tracker = PoseTracker(len(scene.rig), settings)
        self._spool = Spool(Poses.empty(len(scene.skeleton.with_spine), len(scene.rig)))
        self._batches = 0

    def step(self, views: Views) -> None:
        """Take the next frames."""
        if not len(views):
            return
        seen = self._rays(views)
        members = np.concatenate(
            [self._match(views, frame_index, seen) for frame_index in range(len(views))]
        )
        poses = self._triangulate(views, seen, members)
        poses = self._track(views, poses, _by_camera(seen.track, members, NO_TRACK))
        if len(poses):
            self._spool.add(self._batches, poses)
            self._batches += 1

    def finish(self) -> Iterator[Poses]:
        """All poses in order, in batches, on the scene's skeleton with its spine."""
        return map(self._spool.get, range(self._batches))

    def _rays(self, views: Views) -> DetectionRays:
        detections = views.detections
        if self._settings.needs_identities:
            detections = replace(detections, track=self._identities.of(views))
        embedding = self._appearance(views) if self._appearance else np.empty((len(detections), 0))
        return detection_rays(detections, embedding, self._scene, self._settings.min_confidence)

    def _match(self, views: Views, frame_index: int, seen: DetectionRays) -> Ints:
        """Section 3.2.1: the `members` of those whom two or more cameras see at one frame."""
        rows = np.arange(views.bounds[frame_index, 0], views.bounds[frame_index, -1])
        if len(rows) > MAX_DETECTIONS_A_FRAME:
            raise UserError(
                f"Frame {views.frame[frame_index]} has {len(rows)} detections, and the method "
                f"jiang2022 takes {MAX_DETECTIONS_A_FRAME}. Use the default method, or a stricter "
                "detector."
            )
        here = seen[rows]
        person = match(self._affinity(here), here.camera, self._settings.min_affinity)
        members: Ints = np.full((len(rows), len(self._scene.rig)), NO_DETECTION)
        members[person, here.camera] = rows
        members = members[np.flatnonzero((members != NO_DETECTION).sum(axis=1) >= 2)]
        self._affinity.remember(_by_camera(seen.track, members, NO_TRACK))
        return members

    def _triangulate(self, views: Views, seen: DetectionRays, members: Ints) -> Poses:
        """Section 3.2.2: a pose for each of `members`, as yet without an identity."""
        joints = _by_camera(seen.joints, members, np.nan)
        used = np.isfinite(joints[..., 0])
        if self._settings.views == "top3":
            used = best_views(used, _by_camera(seen.quality, members, 0), count=3)
        joints[~used] = np.nan

        people, cameras, count = used.shape
        linear = self._settings.triangulation == "linear"
        solve = self._triangulator.linear if linear else self._triangulator.l2
        xyz = solve(joints.swapaxes(1, 2).reshape(-1, cameras, 2)).reshape(people, count, 3)
        used &= np.isfinite(xyz[:, None, :, 0])

        measured = used.sum(axis=1)
        confidence = np.where(used, _by_camera(seen.confidence, members, 0), 0).sum(axis=1)
        frame_index = views.frame_index[members.max(axis=1)]
        return Poses(
            frame=views.frame[frame_index],
            time_s=views.time_s[frame_index],
            person=np.zeros(people, np.int32),
            xyz=xyz.astype(np.float32),
            score=(confidence / np.maximum(measured, 1)).astype(np.float32),
            views=measured.astype(np.uint8),
            detection=_by_camera(views.number, members, NO_DETECTION).astype(np.int16),
        ).with_spine(self._scene.skeleton)

    def _track(self, views: Views, poses: Poses, tracks: Ints) -> Poses:
        """Section 3.3: those of `poses` that have some of a spine, with identities, in order."""
        spine = poses.xyz[:, self._scene.skeleton.with_spine.index(*SPINE)]
        located = np.flatnonzero(np.isfinite(spine).any(axis=(1, 2)))
        poses, spine, tracks = poses[located], spine[located], tracks[located]
        edges = [*np.searchsorted(poses.frame, views.frame), len(poses)]
        for time_s, (start, end) in zip(views.time_s, pairwise(edges), strict=True):
            poses.person[start:end] = self._tracker.update(
                time_s, spine[start:end], tracks[start:end]
            )
        return poses[np.lexsort((poses.person, poses.frame))]


def _by_camera(values: NDArray[Any], members: Ints, absent: float) -> NDArray[Any]:
    """`values` (N, ...) of the detections as (P, C, ...), and `absent` where there is none."""
    gathered = values[members]
    gathered[members == NO_DETECTION] = absent
    return gathered
