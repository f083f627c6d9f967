"""What users can count on, each shown in a scene with one thing in it."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from scrubtrack_operators.fusion.default.method import BLOCK_FRAMES
from scrubtrack_operators.model.poses import NO_DETECTION
from scrubtrack_operators.model.skeleton import COCO_17, Skeleton
from tests.fusion.default.stage import (
    FLOOR,
    KNEELING,
    LYING,
    SCENE,
    SITTING,
    STANDING,
    film,
    fuse,
    hidden,
    path,
)

WALKER = path(STANDING, (-2, 0.5), (2, 0.5), 100)


def still(body, frames, place=(0, 0)):
    return path(body, place, place, frames)


def test_exact_keypoints_give_the_walker_back():
    poses = fuse(film(WALKER, noise_px=0))
    assert_array_equal(poses.frame, np.arange(100))
    assert_array_equal(poses.person, 0)
    assert_array_equal(poses.views, 4)
    assert_array_equal(poses.detection, 0)
    assert_allclose(poses.score, 0.9, atol=1e-6)
    assert_allclose(poses.xyz, WALKER, atol=0.002)


@pytest.mark.parametrize(
    "body",
    [STANDING, SITTING, KNEELING, LYING, LYING - [0, 0, 0.9], 0.5 * STANDING],
    ids=["standing", "sitting", "kneeling", "on the table", "on the floor", "a child"],
)
def test_motionless_people_are_people(body):
    person = still(body, 250)
    assert_allclose(fuse(film(person)).xyz, person, atol=0.02)


@pytest.mark.parametrize(
    "thing",
    [
        0.5 * STANDING + [0, 0, 1.1],
        0.3 * STANDING,
        1.6 * STANDING,
        STANDING + np.array([0, 0, 0.9]),
        STANDING - [0, 0, 1.7],
    ],
    ids=["a picture", "a doll", "a giant", "in the air", "under the floor"],
)
def test_impossible_bodies_are_not(thing):
    assert len(fuse(film(still(thing, 100)))) == 0


def test_a_guessed_floor_rules_nobody_out():
    scene = replace(SCENE, floor=replace(FLOOR, level_m=-1.5, measured=False))
    assert_allclose(fuse(film(WALKER), scene).xyz, WALKER, atol=0.02)


def test_a_still_and_faint_figure_is_a_coat():
    poses = fuse(film(WALKER, still(STANDING, 100, (0, -1.5)), confidence=[0.9, 0.45]))
    assert_allclose(poses.xyz, WALKER, atol=0.02)


def test_somebody_still_whom_half_of_the_cameras_miss_is_not():
    seen = np.ones((100, 4, 2), bool)
    seen[:, :2, 1] = False
    poses = fuse(film(WALKER, still(STANDING, 100, (0, -1.5)), seen=seen))
    assert_array_equal(poses.person, np.tile([0, 1], 100))


def test_two_boxes_on_one_person_are_one_person():
    assert_allclose(fuse(film(WALKER, WALKER + 0.03)).xyz, WALKER, atol=0.05)


def test_legs_that_nobody_sees_are_not_located():
    legless = WALKER.copy()
    legless[:, 13:] = np.nan
    poses = fuse(film(legless))
    assert_allclose(poses.xyz, legless, atol=0.02)
    assert not poses.views[:, 13:].any()
    assert_array_equal(np.isnan(poses.sigma_m), np.isnan(legless[..., 0]))


def test_a_camera_with_its_sides_swapped_is_put_right():
    views = film(WALKER)
    swapped = views.detections.camera == 1
    views.detections.xy[swapped] = views.detections.xy[swapped][:, COCO_17.mirror]
    poses = fuse(views)
    assert_allclose(poses.xyz, WALKER, atol=0.02)
    assert_array_equal(poses.views, 4)


def test_a_patient_keeps_their_sides_while_every_camera_has_them_swapped():
    patient = still(LYING, 300)
    patient[:, :5] = np.nan  # a draped head gives no clue
    swapped = np.where(
        (np.arange(300) // 60 == 2)[:, None, None], patient[:, COCO_17.mirror], patient
    )
    poses = fuse(film(swapped))
    assert_array_equal(poses.person, 0)
    assert_allclose(poses.xyz, patient, atol=0.03)


def test_a_patient_who_seems_to_roll_through_one_bad_spell_keeps_their_sides_after_it():
    patient = still(LYING, 300)
    patient[:, :5] = np.nan
    rolled = patient.copy()
    for frame, angle in enumerate(np.linspace(0, np.pi, 8), 100):
        y, z = patient[frame, :, 1], patient[frame, :, 2] - 1
        rolled[frame, :, 1:] = np.c_[y * np.cos(angle), 1 + z + y * np.sin(angle)]
    poses = fuse(film(rolled, fps=10))
    assert_allclose(poses.xyz[120:], patient[120:], atol=0.03)
    assert_allclose(poses.xyz[:90], patient[:90], atol=0.03)


def test_sides_that_start_out_swapped_are_put_right_with_hindsight():
    walker = WALKER.copy()
    walker[:, :5] = np.nan
    poses = fuse(film(np.concatenate([walker[:15, COCO_17.mirror], walker[15:]])))
    assert_array_equal(poses.person, 0)
    assert_allclose(poses.xyz[:, 5:], walker[:, 5:], atol=0.03)


def test_a_wild_keypoint_is_outvoted_and_not_counted():
    views, wrist = film(WALKER), COCO_17.index("left_wrist")[0]
    views.detections.xy[views.detections.camera == 2, wrist] += 90
    poses = fuse(views)
    assert_allclose(poses.xyz, WALKER, atol=0.02)
    assert_array_equal(poses.views[:, wrist], 3)


def test_a_short_gap_is_filled_and_marked_as_such():
    gap = slice(40, 65)
    poses = fuse(film(WALKER, seen=hidden(100, gap)))
    assert_array_equal(poses.person, 0)
    assert_allclose(poses.xyz, WALKER, atol=0.05)
    assert not poses.views[gap].any()
    assert not poses.score[gap].any()
    assert (poses.sigma_m[52] > poses.sigma_m[42]).all()
    assert (poses.sigma_m[42] > poses.sigma_m[30]).all()
    assert_array_equal(poses.detection[gap], NO_DETECTION)


@pytest.mark.parametrize(
    ("step_m", "has_picture", "is_filled"), [(0, True, True), (1, True, False), (0, False, False)]
)
def test_a_longer_gap_is_filled_for_somebody_hidden_on_one_spot(step_m, has_picture, is_filled):
    gap = slice(BLOCK_FRAMES - 2, BLOCK_FRAMES + 38)
    person = np.concatenate([still(STANDING, BLOCK_FRAMES), still(STANDING, 70, (step_m, 0))])
    seen = hidden(len(person), gap) & hidden(len(person), slice(gap.start - 30))
    views = film(person, fps=10, seen=seen)
    views.has_picture[gap] = has_picture
    poses = fuse(views)
    assert (poses.views == 0).all(axis=1).sum() == 40 * is_filled
    assert_allclose(poses.xyz, person[poses.frame], atol=0.03)


@pytest.mark.parametrize(("fps", "gap"), [(25, 15), (25, 3), (5, 5), (5, 0), (1, 2)])
def test_somebody_who_comes_in_where_another_went_out_is_somebody_else(fps, gap):
    out = path(STANDING, (-1.5, 0), (2, 0), 4 * fps)
    back = path(STANDING * [-1, -1, 1], (2, 0.1), (-1.5, 0.1), 4 * fps)
    poses = fuse(film(np.concatenate([out, np.nan * out[:gap], back]), fps=fps))
    assert_array_equal(poses.person, np.repeat([0, 1], 4 * fps))


@pytest.mark.parametrize("x", [0.4, -0.4])
def test_stature_over_time_decides_what_the_moment_cannot(x):
    short, tall = (
        np.concatenate([still(STANDING, 30, (0, y)), still(STANDING, 30, (x * y / 0.4, 0))])
        for y in (0.4, -0.4)
    )
    tall[np.r_[:29, 31:60], :, 2] += 0.05
    poses = fuse(film(short, tall, fps=1))
    assert_array_equal(poses.person, poses.detection[:, 0] ^ poses.detection[0, 0])


def test_one_camera_carries_somebody_for_a_while():
    poses = fuse(film(WALKER, seen=hidden(100, slice(25, 75), slice(1, None))))
    assert_array_equal(poses.views[25:75], 1)
    assert_allclose(poses.xyz, WALKER, atol=0.1)


@pytest.mark.parametrize(("has_picture", "people"), [(False, 1), (True, 2)])
def test_only_video_that_exists_shows_that_somebody_left(has_picture, people):
    gap = slice(20, 100)
    person = np.concatenate([still(STANDING, 60), still(STANDING, 60, (1, 0))])
    views = film(person, fps=10, seen=hidden(120, gap))
    views.has_picture[gap] = has_picture
    poses = fuse(views)
    assert_array_equal(poses.frame, np.r_[:20, 100:120])
    assert len(set(poses.person)) == people


def test_a_patient_who_is_covered_for_minutes_keeps_their_identity():
    poses = fuse(film(still(LYING, 2300), fps=10, seen=hidden(2300, slice(50, 2200))))
    assert_array_equal(poses.frame, np.r_[:50, 2200:2300])
    assert_array_equal(poses.person, 0)


def test_frames_minutes_apart_give_poses_but_no_identities():
    poses = fuse(film(still(STANDING, 5), fps=1 / 75))
    assert_array_equal(poses.person, np.arange(5))


def test_a_glimpse_in_a_video_is_nobody():
    assert len(fuse(film(WALKER, seen=~hidden(100, slice(50, 53))))) == 0


def test_2d_tracks_decide_what_geometry_cannot():
    left, right = (still(STANDING, 6, (0, y)) for y in (0.4, -0.4))
    front, back = (still(STANDING, 6, (x, 0)) for x in (0.4, -0.4))
    for first, second in ((front, back), (back, front)):
        people = np.concatenate([left, first]), np.concatenate([right, second])
        poses = fuse(film(*people, fps=1, track=[7, 8]))
        assert len(set(poses.person)) == 2
        own = poses.person == poses.person[poses.detection[:, 0] == 0][0]
        assert_allclose(poses.xyz[own], people[0], atol=0.05)


def test_geometry_overrules_2d_tracks_that_jump():
    track = np.where(np.arange(100)[:, None, None] < 50, [1, 2], [2, 1])
    poses = fuse(film(WALKER, WALKER - [0, 0.8, 0], track=track))
    assert len(set(zip(poses.person, poses.detection[:, 0], strict=True))) == 2


def test_a_skeleton_with_unknown_names_works():
    scene = replace(SCENE, skeleton=Skeleton(tuple(f"marker{j}" for j in range(17))))
    assert_allclose(fuse(film(WALKER), scene).xyz, WALKER, atol=0.02)


def test_uneven_frames_with_read_only_arrays_and_confidences_above_one():
    kept = np.r_[0:30, 31:50:3, 50:100]
    views = film(WALKER, confidence=7.0)[kept]
    for array in (views.frame, views.time_s, views.has_picture, *views.detections.columns()):
        array.flags.writeable = False
    poses = fuse(views)
    assert_array_equal(poses.frame, kept)
    assert_allclose(poses.xyz, WALKER[kept], atol=0.02)
    assert_array_equal(poses.score, 1)


@pytest.mark.parametrize("frames", [0, 1, 50])
def test_an_empty_room_gives_no_poses(frames):
    assert len(fuse(film(WALKER, seen=False)[:frames])) == 0


@pytest.mark.parametrize(
    "name", ["coast_s", "solo_s", "min_presence_s", "max_absence_s", "max_gap_s", "smoothing_s"]
)
def test_every_duration_may_be_zero(name):
    assert_allclose(fuse(film(WALKER), **{name: 0}).xyz, WALKER, atol=0.03)
