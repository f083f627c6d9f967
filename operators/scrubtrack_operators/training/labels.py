"""Pictures with the people in them labelled."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Pixels, Rows
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.model.depth import at_size, in_metres
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.skeleton import Skeleton

DEPTH_SUFFIX = ".depth.png"

_BOX_MARGIN_M = 0.12
_SAME_RAY_COSINE = 0.999


@dataclass(frozen=True, eq=False)
class LabelledPeople(Rows):
    """The people in one picture.

    Attributes:
        box: (N, 4) x1, y1, x2, y2 in pixels.
        xy: (N, J, 2) pixels; NaN for a joint without a label.
        visible: (N, J) false for a joint that is hidden, though it may have a label.
        crowd: (N,) whether the box holds a group whose members have no labels. Training
            ignores such a region: it is neither somebody nor background.
    """

    box: Floats
    xy: Floats
    visible: Bools
    crowd: Bools

    @classmethod
    def boxed(cls, box: Floats) -> "LabelledPeople":
        """People of whom only the (N, 4) boxes are known."""
        count = len(box)
        return cls(box, np.zeros((count, 0, 2)), np.zeros((count, 0), bool), np.zeros(count, bool))

    @classmethod
    def detected(cls, found: Detections) -> "LabelledPeople":
        """One picture's detections, as the networks gave them."""
        xy = found.xy.astype(float)
        return cls(found.box.astype(float), xy, np.isfinite(xy[..., 0]), np.zeros(len(xy), bool))

    @classmethod
    def projected(cls, xyz: Floats, visible: Bools, camera: Camera) -> "LabelledPeople":
        """Those of (N, J, 3) poses who have a joint in the picture. A box includes hidden parts."""
        xy = camera.project(xyz)
        inside = np.asarray(((xy >= 0) & (xy <= np.subtract(camera.size, 1))).all(axis=-1))
        # A lens's polynomial can fold points from far outside its view back into the picture.
        ray = xyz - camera.centre
        distance_m = np.linalg.norm(ray, axis=-1)
        cosine = (camera.rays(np.where(inside[..., None], xy, np.nan)) * ray).sum(-1) / distance_m
        xy[inside & (cosine < _SAME_RAY_COSINE)] = np.nan
        inside &= cosine >= _SAME_RAY_COSINE

        margin_px = (_BOX_MARGIN_M * camera.matrix[0, 0] / distance_m)[..., None]
        corners = np.fmin.reduce(xy - margin_px, axis=1), np.fmax.reduce(xy + margin_px, axis=1)
        box = np.hstack(corners).clip(0, np.tile(camera.size, 2))
        xy[~inside] = np.nan
        everybody = cls(box, xy, visible & inside, np.zeros(len(xy), bool))
        return everybody[np.flatnonzero(inside.any(axis=1))]

    def with_joints(self, joints: Ints) -> "LabelledPeople":
        """The same people and boxes, with only these of their joints."""
        return replace(self, xy=self.xy[:, joints], visible=self.visible[:, joints])

    @property
    def labelled(self) -> Bools:
        """(N, J) which joints have a label."""
        return np.isfinite(self.xy[..., 0])


@dataclass(frozen=True, eq=False)
class LabelledPicture:
    """A picture's file, its width and height, the recording that it is from, and its labels.

    Attributes:
        depth_file: a 16-bit PNG of the same view in millimetres, if there is one.
        joint_weight: (N, J) how much each label counts in training a pose model; unset, 1.
    """

    file: Path
    size: tuple[int, int]
    recording: str
    people: LabelledPeople
    depth_file: Path | None = None
    joint_weight: Floats | None = None

    @property
    def weights(self) -> Floats:
        """(N, J) float32, `joint_weight` where a joint has a label and else 0."""
        weight = 1 if self.joint_weight is None else self.joint_weight
        return np.where(self.people.labelled, weight, 0).astype(np.float32)

    def read(self) -> Pixels:
        """(H, W, 3) BGR."""
        return _decoded(self.file, cv2.IMREAD_COLOR)

    def read_depth(self) -> Floats | None:
        """(H, W) float32 metres, of the picture's size, with 0 for holes; None if it has none."""
        if self.depth_file is None:
            return None
        return at_size(in_metres(_decoded(self.depth_file, cv2.IMREAD_ANYDEPTH)), self.size)


def _decoded(file: Path, flags: int) -> NDArray[Any]:
    pixels = cv2.imdecode(np.fromfile(file, np.uint8), flags)
    if pixels is None:
        raise UserError(f"{file} is damaged. Copy it again, or remove it from the labels.")
    return np.asarray(pixels)


@dataclass(frozen=True, eq=False)
class LabelSet:
    """Labelled pictures. `skeleton` has no joints where the labels are boxes alone.

    Attributes:
        model_labelled: whether a file says that a model made its labels and nobody checked them.
    """

    skeleton: Skeleton
    pictures: tuple[LabelledPicture, ...]
    model_labelled: bool = False

    def __str__(self) -> str:
        return f"{len(self.pictures):,} pictures of {len(self.recordings)} recording(s)"

    @property
    def recordings(self) -> list[str]:
        return sorted({picture.recording for picture in self.pictures})

    def split(self, share: float) -> tuple["LabelSet", "LabelSet"]:
        """The pictures to train on, and those of about `share` of the recordings to validate on.

        Frames of one recording are so alike that a split by frame would flatter the model. The
        choice follows the recordings' names, so it changes little as more are labelled.
        """
        names = sorted(self.recordings, key=lambda name: hashlib.sha256(name.encode()).digest())
        if len(names) < 2:
            raise UserError(
                f"All the pictures are of one recording, {names[0]!r}, so none is left to validate "
                "on. Label a second one, and put each recording's pictures in a folder of its own "
                'or give each image a "recording".'
            )
        held_out = set(names[: min(max(round(share * len(names)), 1), len(names) - 1)])
        return self._of(set(names) - held_out), self._of(held_out)

    def digest(self) -> str:
        """A hash of the labels and of the pictures' names, wherever they lie."""
        digest = hashlib.sha256(repr(self.skeleton).encode())
        for picture in self.pictures:
            digest.update(repr((picture.recording, picture.file.name)).encode())
            for column in picture.people.columns():
                digest.update(column.tobytes())
            if picture.joint_weight is not None:
                digest.update(picture.joint_weight.tobytes())
        return digest.hexdigest()

    def _of(self, recordings: set[str]) -> "LabelSet":
        return replace(self, pictures=tuple(p for p in self.pictures if p.recording in recordings))
