"""A model that was trained on stick figures, in pictures that it never saw."""

import numpy as np
import pytest

from scrubtrack_operators.evaluation.pck import tight_boxes
from scrubtrack_operators.model.skeleton import UPPER_BODY_9, Skeleton
from scrubtrack_operators.perception.pictorial.finder import PartsFinder
from scrubtrack_operators.training.coco_reader import read_labels
from scrubtrack_operators.training.pictorial.anatomy import tree
from scrubtrack_operators.training.pictorial.examples import examples_of
from scrubtrack_operators.training.pictorial.recipe import PartsRecipe
from scrubtrack_operators.training.pictorial.training import PartsTrainer
from scrubtrack_operators.training.pictorial.validation import calibrate, pck_in_boxes
from tests.perception.pictorial import figures


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    """The model before and after, and the examples that it did not learn from."""
    file = figures.write_labels(tmp_path_factory.mktemp("figures"), pictures=160, recordings=10)
    labels = read_labels([file], joints=True)
    training_set, held_out = (examples_of(part, UPPER_BODY_9) for part in labels.split(0.1))
    trainer = PartsTrainer(training_set, PartsRecipe(descriptors=["hdd"], types=4))
    untrained = trainer.model
    for _ in range(3):
        list(trainer.epoch())
    return untrained, calibrate(trainer.model, held_out)[0], held_out


@pytest.fixture
def finder(training):
    return PartsFinder(training[1])


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def errors_px(found, poses):
    """(N,) the mean joint error of the pose that is nearest to each of `poses`."""
    return np.linalg.norm(found.xy - np.array(poses)[:, None], axis=-1).mean(axis=-1).min(axis=1)


def test_training_learns_the_joints_and_their_sides(training):
    before, after, held_out = training

    assert pck_in_boxes(before, held_out).total < 60
    assert min(pck_in_boxes(after, held_out).by_part.values()) > 90


def test_people_of_different_sizes_are_each_found_once(finder, rng):
    places = {30: (35, 30), 50: (60, 100), 90: (200, 50)}
    poses = [figures.pose(rng, xy, height_px) for height_px, xy in places.items()]
    depth_m = figures.depth_m(rng, (290, 150), poses)

    found = finder.find(None, depth_m, max_people=10)

    assert list(found.score) == sorted(found.score, reverse=True)
    assert found.score[2] > 0.4
    assert (found.score[3:] < 0.2).all()
    assert (errors_px(found[:3], poses) < 0.08 * np.array([*places])).all()
    assert (found.box[:3, None, :2] < found.xy[:3]).all()
    assert (found.box[:3, None, 2:] > found.xy[:3]).all()
    assert found.confidence[:3].mean() > 0.5
    assert len(finder.find(None, depth_m, max_people=1)) == 1


def test_clutter_and_holes_are_nobody(finder, rng):
    for depth_m in (figures.depth_m(rng, (120, 90)), np.zeros((40, 60)), np.ones((1, 1))):
        found = finder.find(None, depth_m.astype(np.float32), max_people=10)

        assert (found.score < 0.2).all()
        assert found.xy.shape[1:] == (9, 2)


def test_a_joint_outside_the_picture_is_not_located(finder, rng):
    depth_m = figures.depth_m(rng, (96, 50), [figures.pose(rng, (48, 30), 40)])

    found = finder.within(None, depth_m, [[10, 10, 86, 70]])

    assert np.isnan(found.xy[0, figures.STOMACH]).all()
    assert found.confidence[0, figures.STOMACH] == 0 < found.confidence[0, figures.HEAD]


def test_each_box_gets_its_own_person_in_the_order_given(finder, rng):
    poses = np.array([figures.pose(rng, (150, 30), 36), figures.pose(rng, (50, 30), 44)])
    depth_m = figures.depth_m(rng, (200, 120), poses)
    with_legs = tight_boxes(poses) + np.array([-5, -8, 5, 50])

    found = finder.within(None, depth_m, with_legs)

    assert np.linalg.norm(found.xy - poses, axis=-1).mean() < 3
    assert finder.within(None, depth_m, np.empty((0, 4))).xy.shape == (0, 9, 2)


def test_a_depth_model_says_when_it_gets_no_depth(finder):
    with pytest.raises(ValueError, match="lacks its colour or its depth"):
        finder.find(np.zeros((9, 9, 3), np.uint8), None, 1)


def test_a_part_hangs_from_its_nearest_ancestor_in_the_skeleton():
    joints = Skeleton(("left_wrist", "left_shoulder", "torso", "left_hip"))

    assert tree(joints).tolist() == [1, 2, -1, 2]
