"""Knocks and clocks. The simulated calibration is itself off by about 0.35° a camera."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.timeline import NO_PICTURE, WHOLE, Window
from scrubtrack_operators.simulation.camera_faults import CameraFault, record
from scrubtrack_operators.sources.calibration.native import calibration_text
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.sources.keypoints.folder import read_folder
from tests.shared import shared
from tests.survey.cameras.rooms import FPS, room, survey, survey_of, verdicts


def off_deg(rotation, fault, simulated):
    true = fault.befall(simulated.true_rig.cameras[fault.camera])
    return np.degrees(Rotation.from_matrix(np.array(rotation) @ true.rotation.T).magnitude())


@pytest.mark.parametrize(("cameras", "seed"), [(2, 1), (4, 7), (7, 3)])
def test_a_sound_rig_is_left_exactly_as_it_is(cameras, seed):
    simulated = room(cameras=cameras, seed=seed)

    surveyed = survey(simulated)

    assert verdicts(surveyed) == ["good"] * cameras
    assert surveyed.report.findings == ()
    assert calibration_text(surveyed.rig) == calibration_text(simulated.rig)


@pytest.mark.parametrize("name", ["mvor/day1", "mvor/day2", "tum_or"])
def test_real_rigs_are_left_alone(name):
    calibration = shared(f"data/{name.split('/')[0]}/calibration.toml")
    rig, recording = read_folder(shared(f"data/{name}"), calibration)

    assert verdicts(survey_of(recording, rig)) == ["good"] * len(rig)


def test_a_knock_is_found_from_real_keypoints():
    rig, recording = read_folder(shared("data/shelf"))
    first, *others = rig

    knocked = Rig((CameraFault(0, (2, -3, 0)).befall(first), *others))
    surveyed = survey_of(recording, knocked, max_lag_s=0)

    turn = Rotation.from_matrix(surveyed.rig.cameras[0].rotation @ first.rotation.T)
    assert np.degrees(turn.magnitude()) < 0.3


@pytest.mark.parametrize("turn_deg", [(0, 2, 0), (-9, 12, 4)])
def test_a_knocked_camera_is_turned_back_and_the_others_hold_the_frame(turn_deg):
    fault = CameraFault(1, turn_deg)

    surveyed = survey(room(), fault, max_lag_s=0)

    assert verdicts(surveyed) == ["good", "corrected", "good", "good"]
    assert off_deg(surveyed.rig["cam2"].rotation, fault, room()) < 0.6
    np.testing.assert_allclose(surveyed.rig.centres, room().rig.centres, atol=1e-9)
    assert np.array_equal(surveyed.rig["cam3"].rotation, room().rig["cam3"].rotation)


def test_a_camera_that_was_moved_is_put_in_its_new_place():
    fault = CameraFault(2, (1, 1, 0), shift_m=(0.3, 0.1, -0.25))

    surveyed = survey(room(), fault, max_lag_s=0)

    true = room().true_rig["cam3"].centre + fault.shift_m
    assert np.linalg.norm(surveyed.rig["cam3"].centre - true) < 0.08


def test_the_frame_holds_even_where_most_cameras_were_knocked():
    faults = CameraFault(0, (3, 0, 0)), CameraFault(1, (0, -2, 1)), CameraFault(3, (-1, 3, 1))

    surveyed = survey(room(), *faults, max_lag_s=0)

    assert verdicts(surveyed) == ["corrected", "corrected", "good", "corrected"]
    for each in faults:
        assert off_deg(surveyed.rig.cameras[each.camera].rotation, each, room()) < 0.8


@pytest.mark.parametrize("window", [Window(None, 9.0), Window(6.0, 15.0)])
def test_a_knock_in_mid_recording_is_dated(window):
    fault = CameraFault(0, (3, 2, 0), window=window)

    surveyed = survey(room(), fault, max_lag_s=0)

    [finding] = surveyed.report.findings
    assert (finding.kind, finding.cameras) == ("knock", ("cam1",))
    assert vars(finding.window) == pytest.approx(vars(window), abs=0.3)
    assert off_deg(finding.rotation, fault, room()) < 0.8
    assert calibration_text(surveyed.rig) == calibration_text(room().rig)


@pytest.mark.parametrize(("lag_s", "drift"), [(-2.0, 0), (-0.3, 0.05)])
def test_a_clock_is_found_to_the_frame(lag_s, drift):
    [finding] = survey(room(), CameraFault(3, lag_s=lag_s, drift=drift)).report.findings

    stamped_s = np.array([3, 21])
    true_s = stamped_s + lag_s + drift * stamped_s
    assert finding.cameras == ("cam4",)
    assert true_s - finding.lag_s - finding.drift * true_s == pytest.approx(stamped_s, abs=1 / FPS)
    assert bool(finding.drift) == bool(drift)


@pytest.mark.parametrize("lag_s", [0, 0.5])
def test_a_camera_at_half_the_rate_is_checked_where_it_has_pictures(lag_s):
    full = record(room(), CameraFault(3, lag_s=lag_s))
    camera_frame = full.timeline.camera_frame.copy()
    camera_frame[1::2, 3] = NO_PICTURE
    timeline = replace(full.timeline, camera_frame=camera_frame)
    halved = AlignedRecording(timeline, full.skeleton, (views.detections for views in full))

    surveyed = survey_of(halved, room().rig)

    assert verdicts(surveyed) == ["good"] * 3 + ["corrected" if lag_s else "good"]
    assert surveyed.corrections[3].lag.at(np.array([3, 21])) == pytest.approx(lag_s, abs=1.01 / FPS)


def test_a_camera_that_no_pose_mends_is_left_out():
    surveyed = survey(room(), CameraFault(1, (0, 0, 70)), max_lag_s=0)

    assert verdicts(surveyed) == ["good", "left out", "good", "good"]
    assert surveyed.corrections[1].left_out == (WHOLE,)


def test_a_rough_calibration_is_no_reason_to_leave_out_a_poor_stretch():
    full, rng = record(room(), CameraFault(1, (1.5, 0, 0))), np.random.default_rng(0)

    def blurred(found):
        poor = (found.camera == 1) & (found.frame > 80) & (found.frame < 180)
        noise_px = poor[:, None, None] * rng.normal(0, 10, found.xy.shape)
        return replace(found, xy=(found.xy + noise_px).astype(np.float32))

    parts = [blurred(views.detections) for views in full]
    recording = AlignedRecording(full.timeline, full.skeleton, parts)

    surveyed = survey_of(recording, room().rig, max_lag_s=0)

    assert verdicts(surveyed) == ["good", "corrected", "good", "good"]


def test_of_two_cameras_neither_is_blamed_for_a_knock():
    simulated = room(cameras=2, seed=1)

    surveyed = survey(simulated, CameraFault(0, (2, 2, 0)))

    assert verdicts(surveyed) == ["faulty", "faulty"]
    assert calibration_text(surveyed.rig) == calibration_text(simulated.rig)


def test_of_two_cameras_the_first_keeps_the_time():
    [finding] = survey(room(cameras=2, seed=1), CameraFault(0, lag_s=0.5)).report.findings

    assert (finding.cameras, finding.lag_s) == (("cam2",), pytest.approx(-0.5))


def test_two_cameras_on_one_mount_are_not_compared():
    rig = room().rig
    fault = CameraFault(
        1, shift_m=tuple(rig["cam1"].centre - room().true_rig["cam2"].centre + 0.01)
    )
    beside = Rig((rig["cam1"], fault.befall(room().true_rig["cam2"]), rig["cam3"], rig["cam4"]))

    assert survey(room(), fault, rig=beside, max_lag_s=0).report.cameras[0].agreement < 0.5


def test_a_motionless_scene_is_not_checkable_and_never_corrected():
    simulated = room(staff=0)

    surveyed = survey(simulated, CameraFault(1, (8, 8, 0)))

    assert verdicts(surveyed) == ["not checkable"] * 4
    assert calibration_text(surveyed.rig) == calibration_text(simulated.rig)
    assert surveyed.report.findings[-1].cameras == ("cam2",)
    assert "disagrees" in surveyed.report.findings[-1].message


def test_corrections_can_be_reported_without_being_made():
    surveyed = survey(room(), CameraFault(1, (3, 0, 0)), correct=False, max_lag_s=0)

    assert verdicts(surveyed) == ["good", "faulty", "good", "good"]
    assert "not corrected" in surveyed.report.findings[0].message
    assert calibration_text(surveyed.rig) == calibration_text(room().rig)
