from dataclasses import replace

import numpy as np
import pytest

from scrubtrack_operators.perception.imaging import Boxes
from scrubtrack_operators.perception.pose import Keypoints
from scrubtrack_operators.training.adaptation.picture_check import check_in_picture
from scrubtrack_operators.training.adaptation.pseudo_labels import PseudoLabels
from scrubtrack_operators.training.adaptation.selection import choose_views
from tests.training.adaptation.rooms import fused, room

BLIND, FRAMES = 1, range(10, 16)


@pytest.fixture(scope="module")
def labels():
    """One camera detects nobody in a few frames."""
    found = room().views.detections
    return PseudoLabels(
        fused(room(), found[~((found.camera == BLIND) & np.isin(found.frame, FRAMES))])
    )


def test_the_camera_that_missed_people_gets_their_true_joints(labels):
    view, truth = labels.of_view(12, BLIND), room().truth
    true_xy = room().true_rig.cameras[BLIND].project(truth.xyz[truth.frame == 12].astype(float))
    assert view.is_missed.sum() >= 3
    for xy in view.people.xy[view.is_missed]:
        assert np.nanmean(np.linalg.norm(true_xy - xy, axis=-1), axis=1).min() < 6
    assert ((view.weight > 0) == view.people.labelled).all()


def test_a_joint_counts_less_the_less_certain_it_is(labels):
    taught = labels.weight > 0
    by_sigma = labels.weight[taught][np.argsort(labels.fused.poses.sigma_m[taught])]
    assert (np.diff(by_sigma) <= 0).all()
    assert by_sigma[0] > by_sigma[-1]


def test_people_whom_two_cameras_see_keep_their_boxes_there_and_are_ignored_elsewhere():
    found = room().views.detections
    labels = PseudoLabels(fused(room(), found[found.camera < 2]))
    assert len(labels.fused.poses)
    assert choose_views(labels, 10) == []
    unseen = labels.of_view(12, 3).people
    assert len(unseen) >= 3
    assert unseen.crowd.all()
    seen, own = labels.of_view(12, 0).people, found[(found.frame == 12) & (found.camera == 0)]
    kept = seen.box[~seen.crowd]
    assert len(kept) >= 3
    assert all(np.isclose(own.box, box).all(axis=1).any() for box in kept)
    assert not seen.labelled.any()


def test_a_detection_that_is_in_no_pose_is_ignored():
    found = room().views.detections
    first = np.flatnonzero((found.frame == 12) & (found.camera == 0))[0]
    found = found[np.sort(np.append(np.arange(len(found)), first))]
    found.box[first], found.xy[first] = (5, 5, 45, 95), found.xy[first] * 0.02 + 10
    people = PseudoLabels(fused(room(), found)).of_view(12, 0).people
    assert [5, 5, 45, 95] in people.box[people.crowd].tolist()


def test_missed_people_are_chosen_first_but_not_to_the_exclusion_of_the_rest(labels):
    [(frame_index, camera)] = choose_views(labels, 1)
    assert (camera, frame_index in FRAMES) == (BLIND, True)
    chosen = choose_views(labels, 12)
    assert len(set(chosen)) == 12
    assert {camera for _, camera in chosen} == set(range(5))


def test_a_scene_in_which_nobody_moves_gives_two_pictures_a_camera():
    found, frames = room(noise_m=0).views.detections, room(noise_m=0).views.frame
    first = found[found.frame == 12]
    still = found.concatenate([replace(first, frame=first.frame * 0 + each) for each in frames])
    chosen = choose_views(PseudoLabels(fused(room(noise_m=0), still)), 1000)
    assert sorted(camera for _, camera in chosen) == sorted([*range(5)] * 2)


class Posing:
    """A pose model whose answer is given."""

    skeleton = room().skeleton

    def __init__(self, xy, confidence):
        self.answer = Keypoints(xy, np.full(xy.shape[:2], confidence))

    def __call__(self, pictures, boxes):
        return self.answer


def bright_spot(pictures):
    """A detector that boxes whatever is not black, but only if it stands upright."""
    y, x = np.nonzero(pictures[0].bgr[..., 0])
    box = np.array([[x.min(), y.min(), x.max() + 1, y.max() + 1]], float)
    return [Boxes(box, np.ones(1))[: int(np.ptp(y) > np.ptp(x))]]


@pytest.mark.parametrize(
    ("off_px", "confidence", "unobstructed", "is_taught"),
    [(1, 0.9, True, True), (1, 0.1, True, False), (90, 0.9, True, False), (1, 0.9, False, False)],
)
def test_a_missed_person_is_taught_only_where_the_picture_shows_them(
    labels, off_px, confidence, unobstructed, is_taught
):
    view, bgr = labels.of_view(12, BLIND), np.zeros((720, 1280, 3), np.uint8)
    view = replace(view, people=replace(view.people, visible=view.people.labelled & unobstructed))
    bgr[10:30, 20:100] = 255
    estimate = Posing(view.people.xy[view.is_missed] + off_px, confidence)
    checked = check_in_picture(view, bgr, bright_spot, estimate)
    assert (~checked.people.crowd).sum() == view.is_missed.sum() * is_taught
    assert checked.weight.any() == is_taught
    assert checked.people.box[-2:].tolist() == [[20, 10, 100, 30]] * 2  # found when turned


def test_somebody_behind_another_is_not_visible(labels):
    poses = labels.fused.poses
    front, behind = np.flatnonzero(poses.frame == 12)[-2:]
    xyz, eye = poses.xyz.copy(), labels.fused.scene.rig.centres[BLIND]
    xyz[behind] = eye + 1.2 * (xyz[front] - eye)
    moved = PseudoLabels(replace(labels.fused, poses=replace(poses, xyz=xyz)))
    people = moved.of_view(12, BLIND).people
    assert people.visible[-2].sum() > 10
    assert not people.visible[-1].any()
