"""The tables that users get: each schema, and the way from arrays to it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from scrubtrack_operators.model.arrays import Bools, Ints
from scrubtrack_operators.model.detections import NO_TRACK, Views
from scrubtrack_operators.model.poses import NO_DETECTION, Poses
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.model.timeline import Timeline

BOX_COLUMNS = ("box_x1", "box_y1", "box_x2", "box_y2")

_CAMERA = pa.field("camera", pa.string())
_FRAME = pa.field("frame", pa.int64())
_TIME = pa.field("time_s", pa.float64())
_PERSON = pa.field("person", pa.int32())
_DETECTION = pa.field("detection", pa.int16())

MATCHES_SCHEMA = pa.schema([_FRAME, _PERSON, _CAMERA, _DETECTION])


def depth_columns(skeleton: Skeleton) -> list[str]:
    return [f"{joint}_depth_m" for joint in skeleton.joints]


def frames_schema(depth: bool = False) -> pa.Schema:
    fields = [_CAMERA, _FRAME, _TIME, ("has_picture", pa.bool_()), ("camera_frame", pa.int64())]
    return pa.schema([*fields, ("has_depth", pa.bool_())] if depth else fields)


def keypoints_schema(skeleton: Skeleton, depth: bool = False) -> pa.Schema:
    fields = [_CAMERA, _FRAME, _TIME, _DETECTION, ("score", pa.float32()), ("track", pa.int64())]
    fields += [(name, pa.float32()) for name in BOX_COLUMNS]
    for joint in skeleton.joints:
        fields += [(f"{joint}_{part}", pa.float32()) for part in ("x", "y", "score")]
    if depth:
        fields += [(name, pa.float32()) for name in depth_columns(skeleton)]
    return pa.schema(fields)


def poses_schema(skeleton: Skeleton) -> pa.Schema:
    fields = [("recording", pa.string()), _FRAME, _TIME, _PERSON]
    for joint in skeleton.joints:
        fields += [(f"{joint}_{part}", pa.float32()) for part in ("x", "y", "z", "score")]
        fields.append((f"{joint}_views", pa.uint8()))
    fields += [(f"{joint}_sigma_m", pa.float32()) for joint in skeleton.joints]
    return pa.schema(fields)


def keypoints_table(
    views: Views, cameras: Sequence[str], skeleton: Skeleton, depth: bool = False
) -> pa.Table:
    found = views.detections
    columns = [
        _names(cameras, found.camera),
        found.frame,
        views.time_s[views.frame_index],
        views.number,
        _nullable(found.score, np.isnan(found.score)),
        _nullable(found.track, found.track == NO_TRACK),
        *(_nullable(edge, np.isnan(edge)) for edge in found.box.T),
    ]
    for (x, y), confidence in zip(found.xy.transpose(1, 2, 0), found.confidence.T, strict=True):
        columns += [_nullable(values, np.isnan(x)) for values in (x, y, confidence)]
    if depth:
        depth_m = np.where(np.isnan(found.xy[..., 0]), np.nan, found.joint_depth_m)
        columns += [_nullable(values, np.isnan(values)) for values in depth_m.T]
    return pa.table(columns, schema=keypoints_schema(skeleton, depth))


def poses_table(poses: Poses, recording: str, skeleton: Skeleton) -> pa.Table:
    columns = [pa.repeat(recording, len(poses)), poses.frame, poses.time_s, poses.person]
    joints = zip(poses.xyz.transpose(1, 2, 0), poses.score.T, poses.views.T, strict=True)
    for (x, y, z), score, views in joints:
        columns += [_nullable(values, np.isnan(x)) for values in (x, y, z, score, views)]
    columns += [_nullable(sigma_m, np.isnan(sigma_m)) for sigma_m in poses.sigma_m.T]
    return pa.table(columns, schema=poses_schema(skeleton))


def matches_table(poses: Poses, cameras: Sequence[str]) -> pa.Table:
    row, camera = np.nonzero(poses.detection != NO_DETECTION)
    detection = poses.detection[row, camera]
    columns = [poses.frame[row], poses.person[row], _names(cameras, camera), detection]
    return pa.table(columns, schema=MATCHES_SCHEMA)


def frames_table(timeline: Timeline, cameras: Sequence[str], depth: bool = False) -> pa.Table:
    frame_index, camera = np.indices(timeline.known.shape).reshape(2, -1)
    has_picture = timeline.has_picture.ravel()
    columns = [
        _names(cameras, camera),
        timeline.frame[frame_index],
        timeline.time_s[frame_index],
        _nullable(has_picture, ~timeline.known.ravel()),
        _nullable(timeline.camera_frame.ravel(), ~has_picture),
    ]
    if depth:
        columns.append(timeline.has_depth.ravel())
    return pa.table(columns, schema=frames_schema(depth))


def _names(names: Sequence[str], index: Ints) -> pa.Array:
    return pa.array(names, pa.string()).take(index)


def _nullable(values: NDArray[Any], missing: Bools) -> pa.Array:
    return pa.array(np.ascontiguousarray(values), mask=missing if missing.any() else None)
