"""Check each camera's depth: against where the others put its people, or else by their size."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from scrubtrack_operators.model.anatomy import joints_of, rigid_bones_of
from scrubtrack_operators.model.arrays import OMITTED, Floats
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.detections import Detections, Views
from scrubtrack_operators.model.poses import NO_DETECTION, Poses
from scrubtrack_operators.model.scene import Scene
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.survey.cameras.findings import Finding
from scrubtrack_operators.survey.check.wording import wrong_depth
from scrubtrack_operators.survey.floor import guess_floor
from scrubtrack_operators.survey.scene import Triangulate

_MIN_PEOPLE = 10
# Where fewer of a camera's people are paired, the pairs may be chance crossings of rays.
_MIN_PAIRED_SHARE = 0.4
_TOLERANCE, _MIN_AGREEING_SHARE = 0.08, 1 / 3
_HUMAN_SIZES = (0.65, 1.4)
_MIN_HUMANS, _MAX_GIANTS = 0.15, 2 / 3  # shares of the detections
_MIN_CONFIDENCE = 0.3


def check_depth(
    sample: Views, rig: Rig, skeleton: Skeleton, triangulate: Triangulate, *, applied: bool
) -> Iterator[Finding]:
    """A finding for each camera whose depth is not that of the people whom it shows."""
    if not sample.has_depth.any():
        return
    scene = Scene(rig, guess_floor(rig), skeleton)
    flat = replace(sample, detections=replace(sample.detections, depth_m=OMITTED))
    crossed = triangulate(flat, scene)
    for index, camera in enumerate(rig):
        own = sample.detections[sample.detections.camera == index]
        ratios = _ratios(sample, crossed, index, scene)
        if len(ratios) >= max(_MIN_PEOPLE, _MIN_PAIRED_SHARE * len(own)):
            if np.mean(np.abs(ratios - 1) < _TOLERANCE) < _MIN_AGREEING_SHARE:
                fault = f"{np.median(ratios):.2f} times as far as the other cameras do"
                yield wrong_depth(camera.name, f"puts people about {fault}", applied=applied)
        elif len(sizes := _sizes(own, camera, skeleton)) and not _is_human(sizes):
            fault = f"makes people {np.median(sizes):.2g} times an adult's size"
            yield wrong_depth(camera.name, fault, applied=applied)


def _ratios(sample: Views, crossed: Poses, index: int, scene: Scene) -> Floats:
    """For each person whom camera `index` shares with another, its depth over the triangulated."""
    crossed = crossed[crossed.detection[:, index] != NO_DETECTION]
    first = sample.bounds[sample.frame.searchsorted(crossed.frame), index]
    found = sample.detections[first + crossed.detection[:, index]]
    camera = scene.rig.cameras[index]
    true_m = (crossed.xyz - camera.centre) @ camera.rotation[2]
    measured_m = found.joint_depth_m + joints_of(scene.skeleton)["flesh_m"]
    return _row_medians(measured_m / true_m)


def _sizes(found: Detections, camera: Camera, skeleton: Skeleton) -> Floats:
    """Of each person with depth, against an average adult."""
    depth_m = np.where(found.confidence >= _MIN_CONFIDENCE, found.joint_depth_m, np.nan)
    xyz = np.dstack([camera.normalise(found.xy) * depth_m[..., None], depth_m])
    bones = rigid_bones_of(skeleton)
    length_m = np.linalg.norm(xyz[:, bones["a"]] - xyz[:, bones["b"]], axis=-1)
    return _row_medians(length_m / bones["length_m"])


def _is_human(sizes: Floats) -> bool:
    """Of some at least: a picture on a monitor may be seen more often than anybody real.

    Pictures and poor poses come out small, so among giants they would pass for the people.
    """
    is_small, is_giant = sizes <= _HUMAN_SIZES[0], sizes >= _HUMAN_SIZES[1]
    return bool(np.mean(~is_small & ~is_giant) > _MIN_HUMANS and is_giant.mean() < _MAX_GIANTS)


def _row_medians(values: Floats) -> Floats:
    """Of those rows of (N, K) `values` that have three numbers or more."""
    values = values[np.isfinite(values).sum(axis=1) >= 3]
    return np.asarray(np.nanmedian(values, axis=1)) if len(values) else np.empty(0)
