from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from scrubtrack_operators.evaluation.files import LabelFile
from scrubtrack_operators.evaluation.labels import Labels
from scrubtrack_operators.evaluation.poses import score_poses
from scrubtrack_operators.fusion.jiang2022.method import MAX_DETECTIONS_A_FRAME, Jiang2022Method
from scrubtrack_operators.fusion.jiang2022.settings import Jiang2022Settings
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.skeleton import COCO_17, UPPER_BODY_9, Skeleton
from scrubtrack_operators.model.tables import poses_table
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.sources.keypoints.folder import read_folder
from tests.fusion.jiang2022.stage import film, person, scene
from tests.shared import reference_score, shared

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROOM = scene()
SPARSE = Skeleton(("nose", "left_wrist", "right_wrist", "left_knee", "right_knee"))


def fuse(room, batches, appearance=None, **settings):
    method = Jiang2022Method(room, Jiang2022Settings(**settings), appearance)
    for views in batches:
        method.step(views)
    nobody = Poses.empty(len(room.skeleton.with_spine), len(room.rig))
    return Poses.concatenate([nobody, *method.finish()])


@pytest.mark.parametrize("skeleton", [COCO_17, UPPER_BODY_9, SPARSE])
def test_one_person_alone_is_matched_in_every_view_despite_noise(skeleton):
    room = scene(5, skeleton)
    views = film(room, [[person(0.5, -0.3, skeleton)]] * 10)
    views.detections.xy[:] += np.random.default_rng(0).normal(0, 2, views.detections.xy.shape)
    poses = fuse(room, [views])
    assert poses.person.tolist() == [0] * 10
    assert (poses.detection == 0).all()
    assert np.abs(poses.xyz[:, : len(skeleton)] - person(0.5, -0.3, skeleton)).max() < 0.04


@pytest.mark.parametrize(
    "settings",
    [{}, {"matching": "geometry", "tracking": "geometry"}, {"triangulation": "l2"}],
    ids=str,
)
def test_people_who_pass_each_other_keep_their_poses_and_identities(settings):
    places = [[(x, -0.5), (-x, 0.5)] for x in np.linspace(-1, 1, 20)]
    poses = fuse(ROOM, [film(ROOM, [[person(*p) for p in pair] for pair in places])], **settings)
    expected = [person(*place, COCO_17.with_spine) for pair in places for place in pair]
    assert_allclose(poses.xyz, expected, atol=1e-3)
    assert poses.person.tolist() == [0, 1] * 20
    assert poses.detection.tolist() == [[0, 1, 0, 1], [1, 0, 1, 0]] * 20


def test_the_top_three_leave_out_a_doubtful_view_that_pulls_all_views_off():
    views = film(ROOM, [[person(0, 0)]])
    views.detections.xy[2] += 15
    views.detections.confidence[:] = np.array([1.4, 0.9, 0.5, 0.8])[:, None]
    best, every = (fuse(ROOM, [views], views=choice) for choice in ("top3", "all"))
    assert_allclose(best.xyz[0, :17], person(0, 0), atol=1e-3)
    assert np.abs(every.xyz[0, :17] - person(0, 0)).max() > 0.01
    assert (set(best.views[0]), set(every.views[0])) == ({3}, {4})
    assert_allclose(best.score, (1 + 0.9 + 0.8) / 3, rtol=1e-6)


def test_a_joint_that_one_camera_sees_is_not_located():
    views = film(ROOM, [[person(0, 0)]])
    (wrist,) = COCO_17.index("left_wrist")
    views.detections.confidence[1:, wrist] = 0.05
    poses = fuse(ROOM, [views])
    assert np.flatnonzero(np.isnan(poses.xyz[0, :, 0])).tolist() == [wrist]
    assert poses.views[0, wrist] == poses.score[0, wrist] == 0


@pytest.mark.parametrize(("matching", "kept"), [("geometry", -1), ("geometry+tracking", 0)])
def test_an_earlier_match_holds_a_detection_through_a_poor_pose(matching, kept):
    views = film(ROOM, [[person(0, 0)]] * 2, tracks=True)
    views.detections.xy[4, :, 1] += 70
    poses = fuse(ROOM, [views], matching=matching, epipolar_midpoint_deg=1, epipolar_gate_deg=6)
    assert poses.detection[1].tolist() == [kept, 0, 0, 0]


def test_appearance_alone_matches_those_who_look_alike_wherever_they_are():
    views = film(ROOM, [[person(0, -0.5), person(0, 0.5)]])
    poses = fuse(ROOM, [views], lambda views: np.eye(2)[views.number], matching="appearance")
    assert poses.detection.tolist() == [[0, 0, 0, 0], [1, 1, 1, 1]]


def test_appearance_is_not_computed_unless_asked_for():
    asked = []
    assert len(fuse(ROOM, [film(ROOM, [[person(0, 0)]])], asked.append)) == 1
    assert not asked


def test_frames_minutes_apart_share_no_identity():
    poses = fuse(ROOM, [film(ROOM, [[person(0, 0)]] * 3, step_s=120)])
    assert poses.person.tolist() == [0, 1, 2]


@pytest.mark.parametrize("triangulation", ["linear", "l2"])
@pytest.mark.parametrize("frames", [[], [[], []], [[np.full((17, 3), np.nan)]]])
def test_no_frames_no_detections_or_no_joints_give_no_poses(frames, triangulation):
    assert not len(fuse(ROOM, [film(ROOM, frames)], triangulation=triangulation))


@pytest.mark.parametrize("settings", [{}, {"triangulation": "l2", "views": "all"}], ids=str)
def test_the_result_does_not_depend_on_the_size_of_read_only_batches(settings):
    recording = simulate(RoomSettings(duration_s=5, fps=5, tracks=False))
    room, views = replace(ROOM, rig=recording.rig), recording.views
    for column in (views.frame, views.time_s, views.has_picture, *views.detections.columns()):
        column.flags.writeable = False
    whole = fuse(room, [views], **settings)
    assert len(whole) > 0.7 * len(recording.truth)
    for size in (1, 7):
        batches = [views[start : start + size] for start in range(0, len(views), size)]
        pieces = fuse(room, batches, **settings)
        for ours, theirs in zip(pieces.columns(), whole.columns(), strict=True):
            assert_array_equal(ours, theirs, strict=True)


def test_a_skeleton_without_a_spine_is_refused():
    with pytest.raises(UserError, match="only left_wrist, left_hip"):
        fuse(scene(skeleton=Skeleton(("left_wrist", "left_hip"))), [])


def test_appearance_without_videos_is_refused():
    with pytest.raises(UserError, match="needs the videos"):
        fuse(ROOM, [], matching="geometry+appearance")


def test_a_frame_with_too_many_detections_is_refused():
    crowd = [person(0, 0)] * (MAX_DETECTIONS_A_FRAME // 4 + 1)
    with pytest.raises(UserError, match="Frame 0 has 404 detections"):
        fuse(ROOM, [film(ROOM, [crowd], tracks=True)])


def test_shelf_reaches_a_pcp_of_94_by_the_independent_scorer(tmp_path):
    rig, recording = read_folder(shared("data/shelf"))
    poses = fuse(replace(ROOM, rig=rig), recording)
    pq.write_table(poses_table(poses, "shelf", COCO_17.with_spine), tmp_path / "poses.parquet")
    assert reference_score("shelf", "shelf", tmp_path / "poses.parquet")["pcp"] >= 94


def test_the_first_twenty_seconds_of_cathlab_reach_a_mota_of_80_percent():
    rig, recording = read_folder(shared("data/cathlab"))
    poses = fuse(replace(ROOM, rig=rig), [recording.select(np.arange(500))])
    with shared("data/truth/cathlab.parquet").open("rb") as file:
        truth = LabelFile(file, "truth").poses().between(0, 499)
    assert score_poses(truth, Labels.of(poses, COCO_17), complete=True).tracking.mota >= 0.8
