"""People in 2D: what the cameras saw, and the frame-aligned batches that fusion takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from scrubtrack_operators.model.arrays import OMITTED, Bools, Floats, Ints, Rows
from scrubtrack_operators.model.timeline import or_on_time, within

NO_TRACK = -1


@dataclass(frozen=True, eq=False)
class Detections(Rows):
    """One row for each person in each picture.

    Attributes:
        camera: (N,) int32 index into the rig; 0 while a camera is processed on its own.
        frame: (N,) int64.
        score: (N,) float32, the detector's confidence; NaN if unknown.
        track: (N,) int64 identity within that camera, or `NO_TRACK`.
        box: (N, 4) float32 x1, y1, x2, y2 in pixels; NaN if unknown.
        xy: (N, J, 2) float32 pixels, with the lens's distortion; NaN for a joint not found.
        confidence: (N, J) float32; 0 for a joint not found.
        depth_m: (N, J) float32, along the camera's axis to the surface that shows at the joint;
            NaN if not measured. Where no camera measures depth it is (N, 0), and costs nothing.
    """

    camera: Ints
    frame: Ints
    score: Floats
    track: Ints
    box: Floats
    xy: Floats
    confidence: Floats
    depth_m: Floats = OMITTED

    def __post_init__(self) -> None:
        if self.depth_m is OMITTED or not self.depth_m.shape[1]:
            object.__setattr__(self, "depth_m", np.empty((len(self.camera), 0), np.float32))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if any(part.depth_m.shape[1] for part in parts):
            parts = [replace(part, depth_m=part.joint_depth_m) for part in parts]
        return super().concatenate(parts)

    @property
    def joint_depth_m(self) -> Floats:
        """`depth_m`, as (N, J) even if there is none."""
        if self.depth_m.shape[1]:
            return self.depth_m
        return np.full(self.confidence.shape, np.nan, np.float32)

    @classmethod
    def empty(cls, joints: int) -> "Detections":
        return cls(
            camera=np.empty(0, np.int32),
            frame=np.empty(0, np.int64),
            score=np.empty(0, np.float32),
            track=np.empty(0, np.int64),
            box=np.empty((0, 4), np.float32),
            xy=np.empty((0, joints, 2), np.float32),
            confidence=np.empty((0, joints), np.float32),
        )


@dataclass(frozen=True, eq=False)
class Views:
    """What every camera saw at some frames. A view is one camera at one frame.

    Attributes:
        frame: (F,) int64, increasing, though not always by one.
        time_s: (F,) float64, increasing, by steps that may be uneven and minutes long.
        has_picture: (F, C). Only where it holds does a view with no detections mean nobody there.
        detections: sorted by frame, then by camera.
        has_depth: (F, C) which of the pictures had depth.
        offset_s: (F, C) float32, each picture's own time, less the frame's.
    """

    frame: Ints
    time_s: Floats
    has_picture: Bools
    detections: Detections
    has_depth: Bools = OMITTED
    offset_s: Floats = OMITTED

    def __post_init__(self) -> None:
        object.__setattr__(self, "offset_s", or_on_time(self.has_picture, self.offset_s))
        object.__setattr__(self, "has_depth", within(self.has_picture, self.has_depth))

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, frame_indices: slice | Ints | Bools) -> "Views":
        """The views of some of the frames, which `frame_indices` must keep in order."""
        frame = self.frame[frame_indices]
        detections = self.detections[np.isin(self.detections.frame, frame)]
        has_picture, has_depth = self.has_picture[frame_indices], self.has_depth[frame_indices]
        time_s, offset_s = self.time_s[frame_indices], self.offset_s[frame_indices]
        return Views(frame, time_s, has_picture, detections, has_depth, offset_s)

    @cached_property
    def frame_index(self) -> Ints:
        """(N,) each detection's position in `frame`."""
        return np.searchsorted(self.frame, self.detections.frame)

    @cached_property
    def bounds(self) -> Ints:
        """(F, C + 1): view (f, c) has the detections from `bounds[f, c]` to `bounds[f, c + 1]`."""
        frames, cameras = self.has_picture.shape
        view = self.frame_index * cameras + self.detections.camera
        edges = np.arange(frames)[:, None] * cameras + np.arange(cameras + 1)
        return np.asarray(np.searchsorted(view, edges))

    @property
    def number(self) -> Ints:
        """(N,) each detection's position within its view, by which 3D poses refer to it."""
        first = self.bounds[self.frame_index, self.detections.camera]
        return np.asarray(np.arange(len(first)) - first)
