import numpy as np
import pandas as pd
import pytest

from scrubtrack_operators.model.skeleton import COCO_17, UPPER_BODY_9
from scrubtrack_operators.simulation import recording as module
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import Faults, RoomSettings
from scrubtrack_operators.simulation.shapes import Box
from scrubtrack_operators.sources.keypoints.folder import read_folder


def room(faults=None, **settings):
    defaults = {"duration_s": 20, "fps": 5, "cameras": 4}
    return simulate(RoomSettings(**defaults | settings, faults=faults or Faults()))


def owned(recording):
    """Each detection of a person: its row, its pose's row, and where its joints truly are."""
    truth = recording.truth
    pose, camera = np.nonzero(truth.detection >= 0)
    row = recording.views.bounds[truth.frame[pose], camera] + truth.detection[pose, camera]
    projected = np.stack([lens.project(truth.xyz) for lens in recording.true_rig], axis=1)
    return row, pose, projected[pose, camera]


def error_px(recording, order=slice(None)):
    row, _, projected = owned(recording)
    return np.linalg.norm(recording.views.detections.xy[row][:, order] - projected, axis=-1)


def test_a_seed_fixes_the_recording():
    first, again, other = (room(seed=seed, duration_s=4).views.detections for seed in (1, 1, 2))

    np.testing.assert_equal(first.columns(), again.columns())
    assert not np.array_equal(first.xy[0], other.xy[0], equal_nan=True)


def test_cameras_faults_and_frame_rate_leave_the_people_as_they_are():
    slow, fast = room(fps=1).truth, room(Faults.none(), fps=4, cameras=2).truth

    np.testing.assert_allclose(fast.xyz[fast.frame % 4 == 0], slow.xyz, atol=1e-5)


@pytest.mark.parametrize(("name", "skeleton"), [("coco17", COCO_17), ("upper_body9", UPPER_BODY_9)])
def test_a_faultless_detector_reports_the_projected_truth_and_nothing_else(name, skeleton):
    recording = room(Faults.none(), skeleton=name)
    row, _, _ = owned(recording)

    assert recording.skeleton == skeleton
    assert sorted(row) == list(range(len(recording.views.detections)))
    assert np.nanmax(error_px(recording)) < 0.01
    np.testing.assert_allclose(recording.rig.centres, recording.true_rig.centres, atol=1e-9)


def test_every_lens_can_be_undistorted_to_its_corners():
    corners = np.array([[0, 0], [1279, 0], [0, 719], [1279, 719]], float)
    for camera in room(cameras=16).true_rig:
        points = camera.centre + 3 * camera.rays(corners)
        np.testing.assert_allclose(camera.project(points), corners, atol=0.1)


def test_a_box_hides_only_what_is_behind_it():
    points = np.array([[4.0, 0, 0], [4, 0, 3], [-2, 0, 0], [4, 5, 0]])
    hidden = Box((-1, -1, 0), (1, 1, 1)).hides(points, np.array([-4.0, 0, 1]))

    assert hidden.tolist() == [True, False, False, False]


def test_no_ankles_are_seen_behind_the_table_or_under_the_drape():
    recording = room(cameras=8)
    row, pose, _ = owned(recording)
    found = recording.views.detections[row]
    ankle = COCO_17.joints.index("left_ankle")
    x, y, _ = recording.truth.xyz[pose, ankle].T
    eye = recording.true_rig.centres[found.camera]
    across = (np.abs(x) < 0.6) & (np.abs(y) < 0.8) & (eye[:, 1] * y < -1) & (np.abs(eye[:, 0]) < 2)

    assert across.sum() > 20
    assert not found.confidence[across, ankle].any()
    assert not found.confidence[recording.truth.person[pose] == 0, ankle].any()
    assert found.confidence[:, ankle].any()


def test_noise_is_centimetres_and_does_not_average_out_between_frames():
    recording = room(Faults.none(noise_m=0.025), staff=0, fps=25, duration_s=40, cameras=2)
    row, _, projected = owned(recording)
    found, shoulder = recording.views.detections[row], COCO_17.joints.index("left_shoulder")
    camera = recording.true_rig.cameras[0]
    error = (found.xy - projected)[found.camera == 0, shoulder, 0]
    distance_m = np.linalg.norm(recording.truth.xyz[0, shoulder] - camera.centre)

    assert 0.018 < error.std() * distance_m / camera.matrix[0, 0] < 0.04
    assert np.corrcoef(error[1:], error[:-1])[0, 1] > 0.7


def test_a_view_bias_lasts_while_somebody_faces_one_way_and_differs_between_cameras():
    recording = room(Faults.none(view_bias_m=0.02), staff=0, duration_s=4)
    row, _, projected = owned(recording)
    found = recording.views.detections[row]
    error = (found.xy - projected)[:, COCO_17.joints.index("left_shoulder")]
    by_camera = pd.DataFrame(error).groupby(found.camera)

    assert by_camera.std().max().max() < 0.01
    assert by_camera.mean().std().max() > 1


def test_equipment_blocks_whole_people_or_their_legs_for_seconds_at_a_time():
    clear, people, legs = (
        room(Faults.none(**faults), duration_s=400, fps=1).truth
        for faults in ({}, {"blocked_people": 0.4}, {"blocked_legs": 0.4})
    )
    shoulder, knee = COCO_17.index("left_shoulder", "left_knee")
    seen = people.detection[people.person == 0, 0] >= 0

    assert people.views.sum() / clear.views.sum() == pytest.approx(0.6, abs=0.1)
    assert np.mean(seen[1:] != seen[:-1]) < 0.15
    assert legs.views[:, knee].sum() / clear.views[:, knee].sum() == pytest.approx(0.6, abs=0.1)
    assert legs.views[:, shoulder].sum() > 0.98 * clear.views[:, shoulder].sum()


def test_a_drape_from_the_chest_hides_the_patients_hips():
    hip = COCO_17.index("left_hip")

    assert room(staff=0, duration_s=2).truth.views[:, hip].any()
    assert not room(staff=0, duration_s=2, drape="chest").truth.views[:, hip].any()


def test_side_swaps_mirror_their_share_of_the_detections():
    recording = room(Faults.none(side_swaps=0.3))
    straight = np.nanmax(error_px(recording), axis=1) < 0.01
    mirrored = np.nanmax(error_px(recording, COCO_17.mirror), axis=1) < 0.01

    assert (straight | mirrored).all()
    assert mirrored.mean() == pytest.approx(0.3, abs=0.06)


def test_borrowed_arms_move_elbows_and_wrists_alone():
    moved = np.nanmax(error_px(room(Faults.none(borrowed_arms=0.5))), axis=0) > 0.01

    assert set(np.array(COCO_17.joints)[moved]) == {
        f"{side}_{part}" for side in ("left", "right") for part in ("elbow", "wrist")
    }


def test_missed_people_thin_the_detections_by_their_share():
    some, every = (len(room(Faults.none(missed_people=p)).views.detections) for p in (0.4, 0))

    assert some / every == pytest.approx(0.6, abs=0.08)


@pytest.mark.parametrize("fault", ["coat", "monitor", "duplicates"])
def test_false_detections_belong_to_nobody(fault):
    recording, clean = room(Faults.none(**{fault: 0.5})), room(Faults.none())

    assert len(owned(recording)[0]) == len(clean.views.detections)
    assert len(recording.views.detections) > len(clean.views.detections) + 20


def test_tracks_break_and_jump_as_set_and_carry_over_between_pieces(monkeypatch):
    monkeypatch.setattr(module, "PIECE_FRAMES", 30)

    def tracks(**faults):
        recording = room(Faults.none(**faults), staff=8)
        row, pose, _ = owned(recording)
        found = recording.views.detections[row]
        table = {"camera": found.camera, "track": found.track, "who": recording.truth.person[pose]}
        return pd.DataFrame(table).groupby(["camera", "track"]).who.agg(["nunique", "size"])

    assert tracks()["nunique"].max() == 1
    assert tracks()["size"].max() == 100
    assert len(tracks(track_breaks_per_s=0.5)) > 3 * len(tracks())
    assert tracks(track_jumps_per_s=2)["nunique"].max() > 1
    assert (room(tracks=False, duration_s=1).views.detections.track == -1).all()


@pytest.mark.parametrize("settings", [{}, {"staff": 0, "patient": False, "faults": Faults.none()}])
def test_the_written_folder_reads_back_as_the_same_recording(tmp_path, monkeypatch, settings):
    monkeypatch.setattr(module, "PIECE_FRAMES", 20)
    recording = room(cameras=11, duration_s=6, **settings)
    recording.write(tmp_path)
    rig, [views] = read_folder(tmp_path)
    truth = pd.read_parquet(tmp_path / "truth3d.parquet")
    matches = pd.read_parquet(tmp_path / "truth_matches.parquet")

    np.testing.assert_allclose(rig.centres, recording.rig.centres, atol=1e-9)
    np.testing.assert_equal(views.detections.columns(), recording.views.detections.columns())
    assert views.has_picture.shape == (30, 11)
    assert list(truth.columns[:3]) == ["frame", "person", "nose_x"]
    np.testing.assert_equal(truth.iloc[:, 2:].to_numpy().ravel(), recording.truth.xyz.ravel())
    assert len(matches) == (recording.truth.detection >= 0).sum()
