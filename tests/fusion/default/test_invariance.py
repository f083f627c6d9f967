"""What must not matter does not."""

from dataclasses import replace
from functools import cache

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from scrubtrack_operators.fusion.default import method
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.poses import NO_DETECTION
from scrubtrack_operators.model.scene import Floor, Scene
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import RoomSettings
from tests.fusion.default.stage import FLOOR, carried, fuse

few = settings(max_examples=12)
rooms = st.tuples(st.integers(0, 2), st.sampled_from([1, 20]))
angles, metres = st.floats(-np.pi, np.pi), st.floats(-50, 50)


@cache
def baseline(seed, fps):
    room = simulate(RoomSettings(seed=seed, fps=fps, duration_s=80 / fps))
    scene = Scene(room.rig, FLOOR, room.skeleton)
    return room.views, scene, fuse(room.views, scene)


def assert_same(poses, expected):
    assert len(expected) > 100
    for column in ("frame", "person", "views", "detection"):
        assert_array_equal(getattr(poses, column), getattr(expected, column))
    assert_allclose(poses.xyz, expected.xyz, atol=1e-3)


@few
@given(rooms, st.integers(1, 79))
def test_the_size_of_batches(room, batch):
    views, scene, expected = baseline(*room)
    for found, column in zip(fuse(views, scene, batch).columns(), expected.columns(), strict=True):
        assert_array_equal(found, column)


@few
@given(rooms, st.permutations(range(5)))
def test_the_order_of_cameras(room, order):
    views, scene, expected = baseline(*room)
    place = np.argsort(order)
    found = replace(views.detections, camera=place[views.detections.camera])
    views = replace(views, detections=found[np.lexsort((found.camera, found.frame))])
    poses = fuse(views, replace(scene, rig=Rig(tuple(scene.rig.cameras[c] for c in order))))
    assert_same(replace(poses, detection=poses.detection[:, place]), expected)


@few
@given(rooms, st.integers(0, 1000))
def test_the_order_of_detections(room, seed):
    views, scene, expected = baseline(*room)
    found = views.detections
    order = np.lexsort((np.random.default_rng(seed).random(len(found)), found.camera, found.frame))
    poses = fuse(replace(views, detections=found[order]), scene)
    former = views.number[order][views.bounds[poses.frame, :-1] + poses.detection]
    detection = np.where(poses.detection == NO_DETECTION, NO_DETECTION, former)
    assert_same(replace(poses, detection=detection), expected)


@few
@given(rooms, angles, st.just(0.0) | angles, st.tuples(metres, metres, metres))
def test_turning_tilting_and_shifting_the_room(room, turn, tilt, shift):
    views, scene, expected = baseline(*room)
    rotation, shift = Rotation.from_euler("zx", [turn, tilt]).as_matrix(), np.array(shift)
    floor = Floor(rotation[:, 2], float(rotation[:, 2] @ shift), measured=True)
    poses = fuse(views, Scene(carried(scene.rig, rotation, shift), floor, scene.skeleton))
    assert_same(replace(poses, xyz=(poses.xyz - shift) @ rotation), expected)


def test_where_the_second_pass_cuts_its_blocks(monkeypatch):
    room = simulate(RoomSettings(fps=10, duration_s=30))
    scene = Scene(room.rig, FLOOR, room.skeleton)
    expected = fuse(room.views, scene)
    monkeypatch.setattr(method, "BLOCK_FRAMES", 70)
    poses = fuse(room.views, scene)
    assert_array_equal(poses.detection, expected.detection)
    assert_array_equal(poses.person, expected.person)
    assert_allclose(poses.xyz, expected.xyz, atol=0.01)
