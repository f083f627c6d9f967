import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from scrubtrack_operators.analysis.tracks import BODY
from tests.analysis.scenes import LYING, SEATED, STANDING, Scene, bent


def still(duration_s=10, at=(0, 0), **how):
    return Scene(duration_s).add(0, (0, *at), (duration_s, *at), **how)


@pytest.mark.parametrize("drift_frames", [0.1, 2, 10])
def test_standing_for_ten_minutes_is_under_a_metre(drift_frames):
    noise = gaussian_filter1d(np.random.default_rng(0).normal(size=(6000, 3)), drift_frames, 0)
    jitter = 0.04 * noise / noise.std()
    jitter[100::200] += 0.5
    assert np.linalg.norm(np.diff(jitter[:, :2], axis=0), axis=1).sum() > 40
    assert still(600, jitter=jitter).table("people").walked_m[0] < 1


def test_swaying_after_a_walk_adds_next_to_nothing():
    phase = np.arange(6000) / 10 * np.pi / 2
    sway = 0.05 * np.column_stack([np.cos(phase), np.sin(phase), 0 * phase])
    scene = Scene(600).add(0, (0, 0, 0), (3, 3, 0), (600, 3, 0), jitter=sway)
    assert scene.table("people").walked_m[0] == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize("lost", [("stomach",), ("stomach", "torso", "left_ankle")])
@pytest.mark.parametrize("far_m", [0, 20])
def test_losing_the_hips_of_somebody_who_leans_is_no_step(lost, far_m):
    scene = Scene(60).add(0, (0, 0, 0), (60, 0, far_m), body=bent(45))
    own = scene.parts[-1]
    own.xyz[np.ix_(own.time_s // 3 % 2 == 1, BODY.index(*lost))] = np.nan
    assert scene.table("people").walked_m[0] == pytest.approx(far_m, abs=0.1)


@pytest.mark.parametrize("fps", [1, 10, 25, 60])
def test_a_walk_has_its_length_and_its_time_at_any_frame_rate(fps):
    scene = Scene(20, fps).add(0, (0, 0, 0), (5, 0, 0), (8, 3, 0), (12, 3, 4), (20, 3, 4))
    [person] = scene.table("people").itertuples()
    assert person.walked_m == pytest.approx(7, abs=0.1)
    assert (person.first_s, person.last_s, person.present_s) == pytest.approx((0, 20, 20))
    assert person.walking_s == pytest.approx(7, abs=1.1)


def test_nobody_walks_or_is_present_while_the_video_is_missing():
    scene = Scene(30, blind=(10, 20)).add(0, (0, 0, 0), (10, 0, 0), (20, 3, 0), (30, 3, 0))
    [person] = scene.table("people").itertuples()
    assert (person.present_s, person.walked_m) == pytest.approx((20, 0))


def test_filled_positions_are_present_but_have_no_posture_and_no_angles():
    scene = still(filled=(2, 6))
    [person] = scene.table("people").itertuples()
    assert (person.present_s, person.measured_share) == pytest.approx((10, 0.6))
    assert (person.standing_s, person.unknown_posture_s) == pytest.approx((6, 4))
    assert scene.table("angles").groupby("angle").duration_s.sum().tolist() == pytest.approx(
        [6] * 4
    )


@pytest.mark.parametrize(
    ("body", "column"),
    [
        (STANDING, "standing_s"),
        (bent(85), "standing_s"),
        (SEATED, "low_s"),
        (bent(-90, joints=slice(11, None)), "low_s"),
        (bent(-60, joints=slice(None)), "lying_s"),
        (LYING, "lying_s"),
    ],
)
def test_postures_are_told_apart(body, column):
    assert still(body=body).table("people")[column][0] == pytest.approx(10)


def test_a_guessed_floor_makes_no_claim_about_sitting():
    scene = Scene(10, floor_measured=False).add(0, (0, 0, 0), (10, 0, 0), body=SEATED)
    assert scene.table("people").unknown_posture_s[0] == pytest.approx(10)


def test_somebody_who_lies_under_drapes_is_the_patient_and_not_staff():
    draped = LYING.copy()
    draped[BODY.joints.index("left_knee") :] = np.nan
    scene = still(body=draped).add(1, (0, 0, 1), (10, 0, 1))
    people, timeline = scene.table("people"), scene.table("timeline")
    assert (people.role[0], people.staff.tolist()) == ("patient", [False, True])
    assert (set(timeline.people), set(timeline.staff)) == ({2}, {1})


def test_a_moments_stoop_makes_nobody_the_patient_where_standing_cannot_be_told():
    stooping = bent(80)
    stooping[BODY.joints.index("left_knee") :] = np.nan
    scene = Scene(60, floor_measured=False).add(0, (0, 0, 0), (58, 0, 0))
    assert scene.add(0, (58, 0, 0), (60, 0, 0), body=stooping).table("people").staff[0]


def test_distance_and_its_inverse_square_integral_match_a_hand_case():
    rows = still(at=(2, 0), filled=(0, 5)).table("distances", points={"source": (0, 0, 1.45)})
    head, torso = rows.itertuples()
    assert (torso.min_m, torso.mean_m, torso.inverse_square_s_per_m2) == pytest.approx(
        (2, 2, 10 / 4)
    )
    assert (head.inverse_square_s_per_m2, head.measured_share) == pytest.approx((10 / 4.04, 0.5))


def test_a_walk_past_a_point_integrates_to_the_arctangent():
    scene = Scene(6).add(0, (0, -3, 1), (6, 3, 1))
    torso = scene.table("distances", points={"source": (0, 0, 1.45)}).iloc[1]
    assert torso.inverse_square_s_per_m2 == pytest.approx(2 * np.arctan(3), rel=0.01)


def test_an_angle_near_a_bands_edge_may_be_in_either_band():
    trunk = still(body=bent(22)).table("angles").query("angle == 'trunk'")
    # Two ends, each 3 cm off, of a trunk of 50 cm.
    assert trunk.uncertainty_deg.tolist() == pytest.approx([4.85] * 3, abs=0.01)
    assert trunk.duration_s.tolist() == pytest.approx([0, 10, 0])
    assert trunk.at_least_s.tolist() == pytest.approx([0, 0, 0])
    assert trunk.at_most_s.tolist() == pytest.approx([10, 10, 0])


def test_the_neck_is_taken_from_the_trunk_and_the_arms_from_the_vertical():
    body = bent(-120, about=(0, 0.15, 1.45), joints=BODY.index("left_elbow", "left_wrist"))
    bands = still(body=bent(40, body=body)).table("angles").query("duration_s > 0")
    expected = {"trunk": 20, "neck": 0, "left_arm": 60, "right_arm": 20}
    assert dict(zip(bands.angle, bands.from_deg, strict=True)) == expected
