"""Harder versions of the pictures, since a network learns nothing from what it labelled itself.

Everything here draws from numpy's global generator, as `TrainingTask.sample` does.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch

from scrubtrack_operators.model.arrays import OMITTED, Pixels
from scrubtrack_operators.perception.imaging import PADDING_GREY
from scrubtrack_operators.training.detector import DetectorTask
from scrubtrack_operators.training.labels import LabelledPicture
from scrubtrack_operators.training.pose import PoseTask
from scrubtrack_operators.training.task import Example, Sample

_RELIT_SHARE, _BLURRED_SHARE, _RECOLOURED_SHARE, _COVERED_SHARE = 0.7, 0.2, 0.3, 0.3
# Turned on their side, the staff stand in for a patient whom no camera finds.
_TURNED_SHARE = 0.15
_MOST_ZOOM = 1.4
# Somebody of whose box less stays in the picture is ignored.
_LEAST_KEPT_SHARE = 0.5
_CENTRE_CELLS = 1.5


class AugmentedDetectorTask(DetectorTask):
    def sample(self, example: Example) -> Sample:
        picture, rows = example
        if len(taught := np.flatnonzero(~picture.people.crowd)):
            zoom = np.random.uniform(1, _MOST_ZOOM)
            picture = _warped(picture, np.random.choice(taught), _random_turn_deg(), zoom)
        sample = super().sample((picture, rows))
        bgr = _relit(np.ascontiguousarray(sample["inputs"].permute(1, 2, 0)))
        return sample | {"inputs": torch.from_numpy(bgr).permute(2, 0, 1)}

    def never_ignored(self, boxes: torch.Tensor, stride: int) -> torch.Tensor:
        """Only the middle of each, since unlabelled people often stand right beside."""
        centres, reach_px = (boxes[:, :2] + boxes[:, 2:]) / 2, _CENTRE_CELLS * stride
        return torch.hstack([centres - reach_px, centres + reach_px])


class AugmentedPoseTask(PoseTask):
    def sample(self, example: Example) -> Sample:
        picture, rows = example
        if turn_deg := _random_turn_deg():
            picture = _warped(picture, rows.start, turn_deg, 1)
        sample = super().sample((picture, rows))
        return sample | {"bgr": _relit(_partly_covered(sample["bgr"]))}


@dataclass(frozen=True, eq=False)
class _InMemory(LabelledPicture):
    bgr: Pixels = OMITTED

    def read(self) -> Pixels:
        return self.bgr


def _random_turn_deg() -> float:
    return float(np.random.choice((-90, 90))) if np.random.random() < _TURNED_SHARE else 0


def _warped(picture: LabelledPicture, row: int, turn_deg: float, zoom: float) -> LabelledPicture:
    """Zoomed and given quarter turns about the person in `row`."""
    people, size = picture.people, picture.size
    centre = (people.box[row, :2] + people.box[row, 2:]) / 2
    matrix = cv2.getRotationMatrix2D(centre.tolist(), turn_deg, zoom)
    bgr = cv2.warpAffine(picture.read(), matrix, size, borderValue=(PADDING_GREY,) * 3)
    xy, corners = (
        each @ matrix[:, :2].T + matrix[:, 2] for each in (people.xy, people.box.reshape(-1, 2, 2))
    )
    whole = np.sort(corners, axis=1)
    kept = whole.clip(0, size)
    is_cut = np.ptp(kept, axis=1).prod(axis=1) < _LEAST_KEPT_SHARE * np.ptp(whole, axis=1).prod(1)
    xy[((xy < 0) | (xy >= size)).any(axis=-1)] = np.nan
    people = replace(people, box=kept.reshape(-1, 4), xy=xy, crowd=people.crowd | is_cut)
    return replace(_InMemory(**vars(picture)), people=people, bgr=np.asarray(bgr))


def _relit(bgr: Pixels) -> Pixels:
    """In other light and colours, softer, and with grain."""
    if np.random.random() >= _RELIT_SHARE:
        return bgr
    if np.random.random() < _RECOLOURED_SHARE:
        bgr = np.ascontiguousarray(bgr[..., np.random.permutation(3)])
    if np.random.random() < _BLURRED_SHARE:
        bgr = np.asarray(cv2.GaussianBlur(bgr, (0, 0), np.random.uniform(0.5, 1.2)))
    gamma, gain = np.exp(np.random.uniform(-0.3, 0.3, 2))
    levels = np.linspace(0, 1, 256)[:, None, None] ** gamma * gain * np.random.uniform(0.9, 1.1, 3)
    lit = cv2.LUT(bgr, (255 * levels).clip(0, 255).astype(np.uint8))
    grain = np.random.uniform(0, 4) * np.random.standard_normal((*bgr.shape[:2], 1))
    return np.asarray((lit + grain.astype(np.float32)).clip(0, 255), np.uint8)


def _partly_covered(crop: Pixels) -> Pixels:
    """As by a piece of equipment."""
    if np.random.random() < _COVERED_SHARE:
        size = np.array(crop.shape[:2])
        extent = size * np.random.uniform(0.15, 0.4, 2)
        top, left = ((size - extent) * np.random.random(2)).astype(int)
        crop[top : top + int(extent[0]), left : left + int(extent[1])] = crop.mean() * (
            np.random.uniform(0.4, 1.0, 3)
        )
    return crop
