"""Depth as a measurement. Each scene's right answer is known by construction."""

from dataclasses import replace

import numpy as np
import pytest

from scrubtrack_operators.fusion.default.stills import triangulate_stills
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.perception.depth import surface_m
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.renderer import SceneRenderer
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.survey.scene import find_scene
from tests.fusion.default.stage import LYING, RIG, SCENE, SITTING, STANDING, film, fuse, path

FRAMES = 50
SKIN_M = 0.06
WALKER = path(STANDING, (-1, 0), (1, 0.5), FRAMES)
LEGS = COCO_17.index("left_knee", "right_knee", "left_ankle", "right_ankle")
WRIST = COCO_17.index("left_wrist")


def only(*cameras):
    """A `seen` in which each person is seen by one camera, in this order."""
    return np.arange(len(RIG))[:, None] == np.array(cameras)


def film_depth(*people, seen=True, **how):
    """As `film`, with the depth of the skin before each joint."""
    views = film(*people, seen=seen, **how)
    xyz = np.stack(people, axis=1)
    depth_m = np.stack([(xyz - each.centre) @ each.rotation[2] for each in RIG], axis=1)
    depth_m = depth_m[np.broadcast_to(seen, depth_m.shape[:3])] - SKIN_M
    depth_m += np.random.default_rng(1).normal(0, 0.015, depth_m.shape)
    found = replace(views.detections, depth_m=depth_m.astype(np.float32))
    return replace(views, detections=found, has_depth=views.has_picture)


def errors_m(poses, truth):
    return np.linalg.norm(poses.xyz - truth[poses.frame], axis=-1)


@pytest.mark.parametrize("body", [STANDING, SITTING, LYING], ids=["stands", "sits", "lies"])
@pytest.mark.parametrize("fps", [25, 0.02])
def test_somebody_whom_one_camera_sees_is_placed_by_its_depth(body, fps):
    truth = path(body, (0, 0), (0.6, 0), FRAMES)
    poses = fuse(film_depth(truth, seen=only(0), fps=fps))
    assert poses.frame.tolist() == list(range(FRAMES))
    assert errors_m(poses, truth).mean() < 0.06
    assert poses.views.max() == 1


@pytest.mark.parametrize("nearer_m", [0.3, 0.6, 2])
def test_an_occluder_does_not_drag_a_joint_that_two_cameras_see(nearer_m):
    views = film_depth(WALKER, seen=only(0) | only(1))
    clear = fuse(views)
    views.detections.depth_m[np.ix_(views.detections.camera == 0, [*LEGS, *WRIST])] -= nearer_m
    assert np.linalg.norm(fuse(views).xyz - clear.xyz, axis=-1).max() < 0.02


@pytest.mark.parametrize("off_m", [-1, -2, 2])
def test_neither_an_occluder_nor_the_wall_drags_a_joint_that_one_camera_sees(off_m):
    views = film_depth(WALKER, seen=only(0))
    views.detections.depth_m[:, [*LEGS, *WRIST]] += off_m
    poses = fuse(views)
    assert len(poses) == FRAMES
    assert errors_m(poses, WALKER)[:, :7].mean() < 0.05
    assert errors_m(poses, WALKER).mean(axis=0).max() < 0.35


def test_somebody_who_passes_behind_a_screen_stays_on_their_path():
    views = film_depth(WALKER, seen=only(0))
    views.detections.depth_m[20:30] -= 1.2
    poses = fuse(views)
    assert (poses.frame.tolist(), set(poses.person)) == (list(range(FRAMES)), {0})
    assert errors_m(poses, WALKER).mean(axis=1).max() < 0.15


def test_two_people_whose_rays_cross_are_not_taken_for_one_between_them():
    # A little smaller than the phantom, and so a little nearer, each to their own camera.
    phantom = path(1.15 * STANDING, (0, 0), (0, 0), FRAMES)
    people = [each.centre + 0.8 * (phantom - each.centre) for each in RIG.cameras[:2]]
    assert set(fuse(film(*people, seen=only(0, 1))).person) == {0}
    poses = fuse(film_depth(*people, seen=only(0, 1)))
    apart_m = [errors_m(poses, each).mean(axis=1) for each in people]
    assert len(poses) == 2 * FRAMES
    assert np.min(apart_m, axis=0).max() < 0.06


def test_somebody_is_one_person_from_one_camera_through_all_to_another():
    seen = np.ones((FRAMES, len(RIG), 1), bool)
    seen[:15], seen[35:] = only(0), only(2)
    views = film_depth(WALKER, seen=seen)
    poses = fuse(views)
    assert (len(poses), set(poses.person)) == (FRAMES, {0})
    assert (fuse(views, batch=7).xyz == poses.xyz).all()


def test_a_picture_on_a_monitor_and_a_doubtful_guess_are_nobody():
    picture = path(0.35 * STANDING + [0, 0, 1.4], (0, 0), (0.3, 0), FRAMES)
    assert not len(fuse(film_depth(picture, seen=only(0))))
    assert not len(fuse(film_depth(WALKER, seen=only(0), confidence=0.35)))


def test_one_camera_with_depth_shows_the_floor():
    views = film_depth(path(STANDING, (-2, -1), (2, 1), FRAMES), seen=only(0))
    views = replace(views, has_picture=views.has_picture[:, :1], has_depth=views.has_depth[:, :1])
    floor = find_scene(views, Rig(RIG.cameras[:1]), SCENE.skeleton, triangulate_stills).floor
    assert floor.measured
    assert (*floor.up, floor.level_m) == pytest.approx((0, 0, 1, 0), abs=0.03)


def with_rendered_depth(room, width_px):
    found, scale = room.views.detections, width_px / room.rig.cameras[0].size[0]
    depth_m = np.full(found.confidence.shape, np.nan, np.float32)
    for index, camera in enumerate(room.rig.names):
        for frame, shot in enumerate(SceneRenderer(room, width_px).shots(camera)):
            rows = (found.camera == index) & (found.frame == frame)
            xy = (found.xy[rows] + 0.5) * scale - 0.5
            depth_m[rows] = surface_m(shot.depth_m, xy, found.confidence[rows])
    detections = replace(found, depth_m=depth_m)
    return replace(room.views, detections=detections, has_depth=room.views.has_picture)


def test_rendered_depth_finds_most_of_those_whom_one_of_three_cameras_detects():
    settings = RoomSettings(cameras=3, lens_deg=60, equipment=True, duration_s=600, fps=0.1)
    room = simulate(settings)
    trunk_and_arms = slice(5, 13)
    alone = room.truth[(room.truth.detection >= 0).sum(axis=1) == 1]
    alone = alone[alone.views[:, trunk_and_arms].sum(axis=1) >= 3]  # as the benchmark counts

    def recall(views):
        poses = fuse(views, find_scene(views, room.rig, room.skeleton, triangulate_stills))
        apart_m = np.linalg.norm(alone.xyz[:, None] - poses.xyz, axis=-1)[..., trunk_and_arms]
        is_near = np.ma.masked_invalid(apart_m).mean(axis=-1).filled(np.inf) < 0.3
        return (is_near & (alone.frame[:, None] == poses.frame)).any(axis=1).mean()

    assert len(alone) > 25
    assert recall(with_rendered_depth(room, 320)) >= max(0.8, recall(room.views))
