import cv2
import numpy as np
import pytest
import torch

from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.training.adaptation.augmentation import (
    AugmentedDetectorTask,
    AugmentedPoseTask,
)
from scrubtrack_operators.training.labels import LabelledPeople, LabelledPicture, LabelSet


@pytest.fixture
def labels(tmp_path):
    """One white person on grey, and an ignored region right beside them."""
    bgr = np.full((180, 320, 3), 114, np.uint8)
    bgr[50:130, 140:180] = 255
    cv2.imwrite(str(file := tmp_path / "a.png"), bgr)
    box = np.array([[140.0, 50, 180, 130], [180, 50, 220, 130]])
    xy = np.array([[[147.0, 57]], [[np.nan, np.nan]]])
    people = LabelledPeople(box, xy, np.isfinite(xy[..., 0]), np.array([False, True]))
    return LabelSet(Skeleton(("nose",)), (LabelledPicture(file, (320, 180), "a", people),))


def test_boxes_follow_the_picture_however_it_is_turned(labels, tmp_path):
    task = AugmentedDetectorTask(locate("demo-yolox", "detector", tmp_path), labels)
    np.random.seed(0)
    lying = 0
    for _ in range(30):
        sample = task.sample(task.examples(labels)[0])
        grey = sample["inputs"].float().mean(0).numpy()
        y, x = np.nonzero(grey > (np.median(grey) + grey.max()) / 2)
        [box] = sample["data_samples"].gt_instances.bboxes.tensor.tolist()
        assert box == pytest.approx([x.min(), y.min(), x.max() + 1, y.max() + 1], abs=3)
        lying += np.ptp(x) > np.ptp(y)
    assert 0 < lying < 15


def test_joints_follow_the_picture_however_it_is_turned(labels, tmp_path):
    task = AugmentedPoseTask(locate("demo-hrnet", "pose", tmp_path), labels)
    np.random.seed(0)
    on_person = 0
    for _ in range(30):
        sample = task.sample(task.examples(labels)[0])
        grey, (x, y) = sample["bgr"].mean(axis=2), sample["xy"][0].astype(int)
        on_person += grey[y, x] > 0.85 * grey.max()
    assert on_person >= 27  # some are covered


def test_an_ignored_neighbour_is_not_taught_as_background(labels, tmp_path):
    task = AugmentedDetectorTask(locate("demo-yolox", "detector", tmp_path), labels)
    own, neighbour = torch.from_numpy(labels.pictures[0].people.box)
    [(left, _, right, _)] = task.never_ignored(own[None], 8).tolist()
    assert own[0] < left < right < neighbour[0]
