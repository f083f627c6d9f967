"""Knocks and clocks. The simulated calibration is itself off by about 0.35° a camera."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.timeline import NO_PICTURE, WHOLE, Window
from scrubtrack_operators.simulation.camera_faults import CameraFault, record
from scrubtrack_operators.sources.calibration.native import calibration_text
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.sources.keypoints.folder import read_folder
from scrubtrack_operators.survey.cameras.findings import InconsistentRigError
from tests.shared import shared
from tests.survey.rooms import FPS, copied, edited, messages, room, survey, survey_of, verdicts


def off_deg(rotation, fault, simulated):
    true = fault.apply(simulated.true_rig.cameras[fault.camera])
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

    knocked = Rig((CameraFault(0, (2, -3, 0)).apply(first), *others))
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


@pytest.mark.parametrize(("rig", "off_m"), [("true_rig", 0.05), ("rig", 0.1)])
def test_a_camera_that_was_moved_is_put_in_its_new_place(rig, off_m):
    """It is made to suit the others, and so takes on what their calibration is off by."""
    fault = CameraFault(2, (1, 1, 0), shift_m=(0.3, 0.1, -0.25))

    surveyed = survey(room(), fault, rig=getattr(room(), rig), max_lag_s=0)

    true = room().true_rig["cam3"].centre + fault.shift_m
    assert np.linalg.norm(surveyed.rig["cam3"].centre - true) < off_m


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


@pytest.mark.parametrize(("lag_s", "drift"), [(-2.0, 0), (-0.3, 0.05), (0, 0.19)])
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


def test_a_camera_on_its_side_is_found_again():
    fault = CameraFault(1, (0, 0, 70))

    surveyed = survey(room(), fault, max_lag_s=0)

    assert verdicts(surveyed) == ["good", "corrected", "good", "good"]
    assert off_deg(surveyed.rig["cam2"].rotation, fault, room()) < 0.8


def test_another_rooms_video_is_left_out():
    elsewhere = room(seed=8).views.detections
    mixed = edited(
        record(room()),
        lambda found: Detections.concatenate(
            [found[found.camera != 1], elsewhere[elsewhere.camera == 1]]
        ),
    )

    surveyed = survey_of(mixed, room().rig, max_lag_s=0)

    assert verdicts(surveyed) == ["good", "left out", "good", "good"]
    assert surveyed.corrections[1].left_out == (WHOLE,)
    assert surveyed.report.doubts


def test_a_copy_of_another_cameras_video_is_left_out():
    surveyed = survey_of(copied(record(room()), 2, 0), room().rig)

    assert verdicts(surveyed) == ["left out", "good", "good", "good"]
    assert "cam1 is the same video as cam3" in messages(surveyed)


def test_two_copies_of_one_video_fail():
    pair = room(cameras=2, seed=1)

    with pytest.raises(InconsistentRigError, match="cam2 is the same video as cam1"):
        survey_of(copied(record(pair), 0, 1), pair.rig)


def test_cameras_that_nothing_brings_to_agree_fail():
    pair = room(cameras=2, seed=1)

    with pytest.raises(InconsistentRigError, match="cam1, cam2 disagree"):
        survey(pair, CameraFault(1, lag_s=8), max_lag_s=0)


def test_another_rooms_calibration_is_replaced_and_casts_doubt():
    simulated = room(cameras=3)

    surveyed = survey(simulated, rig=room(cameras=3, seed=8, duration_s=1).rig, max_lag_s=0)

    assert "calibrated anew" in surveyed.report.doubts[0]
    assert not surveyed.report.keeps_frame
    np.testing.assert_allclose(
        pdist(surveyed.rig.centres), pdist(simulated.true_rig.centres), rtol=0.08
    )


def test_a_zoom_of_every_camera_is_found():
    narrow = Rig(tuple(CameraFault(0, zoom=1 / 1.25).apply(camera) for camera in room().true_rig))

    surveyed = survey(room(), rig=narrow, max_lag_s=0)

    assert [each.zoom for each in surveyed.report.findings] == pytest.approx([1.25] * 4, abs=0.03)
    assert surveyed.report.unit_m == 1
    assert not surveyed.report.doubts


def test_a_rough_calibration_is_no_reason_to_leave_out_a_poor_stretch():
    full, rng = record(room(), CameraFault(1, (1.5, 0, 0))), np.random.default_rng(0)

    def blurred(found):
        poor = (found.camera == 1) & (found.frame > 80) & (found.frame < 180)
        noise_px = poor[:, None, None] * rng.normal(0, 10, found.xy.shape)
        return replace(found, xy=(found.xy + noise_px).astype(np.float32))

    surveyed = survey_of(edited(full, blurred), room().rig, max_lag_s=0)

    assert verdicts(surveyed) == ["good", "corrected", "good", "good"]


def test_of_two_cameras_a_knock_is_corrected_in_doubt():
    surveyed = survey(room(cameras=2, seed=1), CameraFault(0, (2, 2, 0)))

    assert min(each.agreement_corrected for each in surveyed.report.cameras) > 0.6
    assert "which of cam1 and cam2" in surveyed.report.doubts[0]


@pytest.mark.parametrize("late", [0, 1])
def test_of_two_cameras_the_one_that_started_first_keeps_the_time(late):
    [finding] = survey(room(cameras=2, seed=1), CameraFault(late, lag_s=5)).report.findings

    assert finding.cameras == (f"cam{late + 1}",)
    assert finding.lag_s == pytest.approx(5, abs=0.3 / FPS)


def test_time_runs_from_the_earliest_start_even_where_most_cameras_started_later():
    surveyed = survey(room(), *(CameraFault(index, lag_s=4) for index in (0, 1, 3)))

    lags_s = [own.lag.at_zero_s for own in surveyed.corrections]
    assert lags_s == pytest.approx([4, 4, 0, 4], abs=0.3 / FPS)
    assert verdicts(surveyed) == ["corrected", "corrected", "good", "corrected"]


def test_two_cameras_on_one_mount_are_not_compared():
    rig = room().rig
    fault = CameraFault(
        1, shift_m=tuple(rig["cam1"].centre - room().true_rig["cam2"].centre + 0.01)
    )
    beside = Rig((rig["cam1"], fault.apply(room().true_rig["cam2"]), rig["cam3"], rig["cam4"]))

    surveyed = survey(room(), fault, rig=beside, max_lag_s=0)

    assert surveyed.report.cameras[0].agreement == survey(room()).report.cameras[0].agreement
    assert not surveyed.report.doubts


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


def test_a_pose_that_suits_only_some_of_the_people_is_not_settled_for():
    few = room(seed=11503949, cameras=5, staff=2, patient=False, duration_s=58.87, fps=25)
    fault = CameraFault(1, (2.5984, -6.8608, 2.6268))

    surveyed = survey(few, fault)

    assert verdicts(surveyed) == ["good", "corrected", "good", "good", "good"]
    assert off_deg(surveyed.rig["cam2"].rotation, fault, few) < 0.8
