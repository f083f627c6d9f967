from dataclasses import replace

import numpy as np

from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.skeleton import COCO_17, UPPER_BODY_9, Skeleton
from scrubtrack_operators.model.spool import Spool
from scrubtrack_operators.model.tables import matches_table, poses_table


def pose(**joints):
    """One person, from each joint's x and its number of views."""
    xyz, views = np.full((1, 17, 3), np.nan, np.float32), np.zeros((1, 17), np.uint8)
    for joint, (x, seen) in joints.items():
        xyz[0, COCO_17.index(joint)], views[0, COCO_17.index(joint)] = (x, 0, 0), seen
    when = np.array([7]), np.array([0.28]), np.array([0], np.int32)
    return Poses(*when, xyz, views.astype(np.float32) / 4, views, np.array([[2, -1, 0]], np.int16))


def row(poses):
    return poses_table(poses.with_spine(COCO_17), "case", COCO_17.with_spine).to_pylist()[0]


def test_the_head_is_between_the_ears_else_the_eyes_else_at_the_nose():
    face = {"nose": (9, 2), "left_eye": (4, 2), "right_eye": (6, 2), "left_ear": (1, 2)}

    assert row(pose(**face, right_ear=(3, 2)))["head_x"] == 2
    assert row(pose(**face))["head_x"] == 5
    assert row(pose(nose=(9, 2), left_eye=(4, 2)))["head_x"] == 9


def test_a_missing_joint_is_null_and_a_middle_of_a_filled_one_is_filled():
    made = row(pose(left_shoulder=(0, 3), right_shoulder=(1, 0), left_hip=(0, 3)))

    assert (made["torso_x"], made["torso_views"], made["left_shoulder_views"]) == (0.5, 0, 3)
    assert [made[f"stomach_{part}"] for part in ("x", "y", "z", "score", "views")] == [None] * 5


def test_a_middle_is_as_unsure_as_its_ends_and_no_sigma_is_null():
    made = pose(left_shoulder=(0, 3), right_shoulder=(1, 1))
    assert row(made)["torso_sigma_m"] is None
    made.sigma_m[0, COCO_17.index("left_shoulder", "right_shoulder")] = 0.25, 0.75
    assert (row(made)["torso_sigma_m"], row(made)["stomach_sigma_m"]) == (0.5, None)


def test_matches_name_only_the_cameras_that_took_part():
    rows = matches_table(pose(), ["a", "b", "c"]).to_pylist()

    assert [(each["camera"], each["detection"]) for each in rows] == [("a", 2), ("c", 0)]


def test_any_skeleton_mirrors_by_name_and_keeps_its_own_spine():
    assert Skeleton(("left_hand", "tail", "right_hand", "left_out")).mirror.tolist() == [2, 1, 0, 3]
    assert UPPER_BODY_9.with_spine == UPPER_BODY_9


def test_a_spool_gives_each_bin_back_in_order():
    spool = Spool(Poses.empty(17, 3))
    for key, frame in ((1, 10), (0, 20), (1, 30)):
        spool.add(key, replace(pose(), frame=np.array([frame])))

    assert [spool.get(key).frame.tolist() for key in range(3)] == [[20], [10, 30], []]
