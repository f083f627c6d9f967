"""People whom one camera sees, with no depth."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from scrubtrack_operators.model.poses import SIGMAS_FOR_90_PERCENT
from scrubtrack_operators.model.skeleton import COCO_17
from tests.fusion.default.stage import LYING, RIG, SITTING, STANDING, film, fuse, hidden, path

FRAMES = 150
WALKER = path(STANDING, (-2, 0.5), (2, 0.5), FRAMES)
ALONE = hidden(FRAMES, slice(None), slice(1, None))
WRISTS = COCO_17.index("left_wrist", "right_wrist")


def errors_m(poses, truth):
    return np.linalg.norm(poses.xyz - truth[poses.frame], axis=-1)


def at_work(body, place):
    """Somebody who stays on one spot and moves their hands."""
    person = path(body, place, place, FRAMES)
    person[:, WRISTS, 2] += 0.1 * np.sin(np.arange(FRAMES) / 10)[:, None]
    return person


@pytest.mark.parametrize(
    "person",
    [
        WALKER,
        at_work(STANDING, (1, -1)),
        at_work(SITTING, (0, 1)),
        path(LYING, (0, 0), (0, 0), 150),
    ],
    ids=["walks", "stands", "sits", "lies"],
)
def test_one_camera_finds_somebody_and_says_how_roughly(person):
    poses = fuse(film(person, seen=ALONE))
    assert_array_equal(poses.frame, np.arange(FRAMES))
    assert_array_equal(poses.person, 0)
    assert_array_equal(poses.views, 1)
    assert errors_m(poses, person).mean() < 0.2
    assert (errors_m(poses, person) < SIGMAS_FOR_90_PERCENT * poses.sigma_m).mean() > 0.9


def test_stills_are_lifted_too():
    poses = fuse(film(WALKER[::30], seen=ALONE[:5], fps=1 / 75))
    assert len(poses) == 5
    assert errors_m(poses, WALKER[::30]).mean() < 0.1


@pytest.mark.parametrize("size", [0.65, 0.9, 1.1])
@pytest.mark.parametrize("alone", [slice(50, None), slice(100)], ids=["after", "before"])
def test_somebody_is_one_person_in_one_view_and_in_several(size, alone):
    person = path(size * STANDING, (-2, 0.5), (2, 0.5), FRAMES)
    poses = fuse(film(person, seen=hidden(FRAMES, alone, slice(1, None))))
    assert_array_equal(poses.person, np.zeros(FRAMES))
    assert errors_m(poses, person).mean() < 0.1
    assert poses.sigma_m[alone].mean() > 1.5 * poses.sigma_m[poses.views == 4].mean()


def test_somebodys_own_height_gives_the_range_where_their_legs_are_hidden():
    tall = path(1.1 * STANDING, (-2, 0.5), (2, 0.5), FRAMES)
    tall[:, 13:] = np.nan
    known = fuse(film(tall, seen=hidden(FRAMES, slice(25, None), slice(1, None))))
    unknown = fuse(film(tall, seen=ALONE))
    assert np.nanmean(errors_m(known, tall)) < 0.7 * np.nanmean(errors_m(unknown, tall))


def test_having_sat_does_not_lower_somebody_who_stands_in_one_view():
    rise = np.linspace(-2, 4, FRAMES).clip(0, 1)[:, None, None]
    person = at_work(SITTING, (0, 1)) + rise * (STANDING - SITTING)
    person[:, 13:] = np.nan
    poses = fuse(film(person, fps=10, seen=hidden(FRAMES, slice(110, None), slice(1, None))))
    assert np.nanmean(errors_m(poses, person)[110:]) < 0.05


def test_a_person_is_handed_from_one_camera_to_another():
    seen = np.zeros((FRAMES, len(RIG), 1), bool)
    seen[:75, 0] = seen[75:, 3] = True
    poses = fuse(film(WALKER, seen=seen))
    assert_array_equal(poses.person, np.zeros(FRAMES))
    assert errors_m(poses, WALKER).mean() < 0.1


@pytest.mark.parametrize(
    "thing",
    [
        path(STANDING, (-3, -2), (-3, -2), FRAMES),
        path(STANDING * [1, -1, 1], (-6, -4.5), (-3, -4.5), FRAMES)[:, COCO_17.mirror],
        at_work(0.35 * STANDING + [0, 0, 1.4], (0, 0)),
        np.where(np.arange(FRAMES)[:, None, None] // 20 == 3, WALKER - [0, 2, 0], np.nan),
    ],
    ids=["a coat", "a mirror image", "a picture", "a flicker"],
)
def test_what_one_camera_takes_for_a_person_is_not_one(thing):
    seen = np.concatenate([np.ones_like(ALONE), ALONE], axis=2)
    assert_allclose(fuse(film(WALKER, thing, seen=seen)).xyz, WALKER, atol=0.02)


def test_a_picture_on_a_wall_is_not_somebody_who_stands_just_behind_it():
    seen = np.concatenate([np.ones_like(ALONE), ALONE], axis=2)
    poses = fuse(film(WALKER, at_work(STANDING, (-1, -3.6)), seen=seen))
    assert_allclose(poses.xyz, WALKER, atol=0.02)


def test_a_faint_patient_who_often_passes_for_seated_is_not_a_coat():
    patient = path(LYING, (0, 0), (0, 0), FRAMES)
    sag_m = np.linspace(0, 0.8, FRAMES).clip(max=0.35)  # the trunk is level for a third of the time
    patient[:, 11:, 2] -= sag_m[:, None]
    poses = fuse(film(WALKER + np.array([0, 1.5, 0]), patient, confidence=[0.9, 0.5]))
    assert_array_equal(np.bincount(poses.frame), 2)


def test_a_faint_coat_that_two_cameras_see_in_turn_is_not_somebody_who_walks():
    seen = np.ones((FRAMES, len(RIG), 2), bool)
    seen[..., 1] = np.arange(FRAMES)[:, None] // 20 % 2 == [0, 1, 2, 2]
    coat = path(STANDING, (0, -1.5), (0, -1.5), FRAMES) + np.array([0, 0, 0.2])
    poses = fuse(film(WALKER, coat, seen=seen, confidence=[0.9, 0.5], fps=5))
    assert_array_equal(poses.person, np.zeros(FRAMES))


def test_legs_that_one_camera_finds_apart_from_their_trunk_are_not_a_second_person():
    trunk, legs = WALKER.copy(), WALKER.copy()
    trunk[:, 11:] = legs[:, :11] = np.nan
    poses = fuse(film(trunk, legs, seen=np.concatenate([~ALONE, ALONE], axis=2)))
    assert_array_equal(poses.person, np.zeros(FRAMES))


def test_solo_s_brings_back_the_need_for_two_cameras():
    assert not len(fuse(film(WALKER, seen=ALONE), solo_s=4))
    views = film(WALKER, seen=hidden(FRAMES, slice(50, None), slice(1, None)))
    assert fuse(views, solo_s=1).frame.max() == pytest.approx(75, abs=1)


def test_two_slow_cameras_that_never_share_a_frame_triangulate():
    seen = np.zeros((FRAMES, len(RIG), 1), bool)
    seen[::2, 0] = seen[1::2, 1] = True
    person = path(0.9 * STANDING, (-2, 0.5), (2, 0.5), FRAMES)
    views = replace(film(person, seen=seen), has_picture=seen[..., 0])
    poses = fuse(views)
    assert_array_equal(poses.views[1:], 2)
    assert_array_equal(poses.detection >= 0, seen[..., 0])
    assert errors_m(poses, person)[25:].mean() < 0.01
    assert_array_equal(fuse(views, batch=7).xyz, poses.xyz)


def test_a_picture_counts_at_its_own_time():
    person = path(STANDING, (-2, 0.5), (2, 0.5), 21)
    late = np.arange(len(RIG)) >= 2  # by 0.08 s, in which the walker goes 8 cm
    seen = np.column_stack([~late, late])
    views = film(person, person + np.array([0.08, 0, 0]), seen=seen, fps=5)
    timed = replace(views, offset_s=np.tile(0.08 * late, (21, 1)))
    assert errors_m(fuse(timed), person)[5:].mean() < 0.01 < errors_m(fuse(views), person).mean()
