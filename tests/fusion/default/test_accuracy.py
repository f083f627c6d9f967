"""Floors under the method's accuracy, all with the default settings and a surveyed floor."""

import numpy as np
import pyarrow.parquet as pq
import pytest

from scrubtrack_operators.evaluation.labels import Labels
from scrubtrack_operators.evaluation.poses import score_poses
from scrubtrack_operators.fusion.default.stills import triangulate_stills
from scrubtrack_operators.fusion.identity.settings import IdentitySettings
from scrubtrack_operators.fusion.identity.stage import Identifier
from scrubtrack_operators.model.poses import SIGMAS_FOR_90_PERCENT, Poses
from scrubtrack_operators.model.tables import poses_table
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import Faults, RoomSettings
from scrubtrack_operators.sources.keypoints.folder import read_folder
from scrubtrack_operators.survey.scene import find_scene, sample_frames
from tests.fusion.default.stage import fuse
from tests.shared import reference_score, shared


def fuse_shared(name):
    calibration = shared(f"data/{name.partition('/')[0]}/calibration.toml")
    rig, aligned = read_folder(shared(f"data/{name}"), calibration)
    scene = find_scene(
        aligned.select(sample_frames(aligned.timeline)), rig, aligned.skeleton, triangulate_stills
    )
    identifier = Identifier(scene, IdentitySettings())
    identifier.step(fuse(aligned.select(np.arange(len(aligned.timeline))), scene))
    return Poses.concatenate(list(identifier.finish())), scene


def score_shared(name, protocol, folder):
    poses, scene = fuse_shared(name)
    pq.write_table(poses_table(poses, name, scene.skeleton), folder / "poses.parquet")
    return reference_score(protocol, name.replace("/", "_"), folder / "poses.parquet")


def fuse_simulated(**settings):
    room = simulate(RoomSettings(**settings))
    scene = find_scene(
        room.views[sample_frames(room.timeline)], room.rig, room.skeleton, triangulate_stills
    )
    return fuse(room.views, scene), room


def test_shelf_is_level_with_the_best_published(tmp_path):
    scores = score_shared("shelf", "shelf", tmp_path)
    assert scores["pcp"] >= 97.5
    assert scores["mpjpe_mm"] <= 47
    assert scores["people_per_frame"] <= 4


@pytest.mark.parametrize(
    ("name", "mota", "idf1", "mpjpe_mm"),
    [
        ("cathlab", 0.98, 0.98, 52),
        ("cathlab_crowded", 0.96, 0.95, 58),
        ("cathlab_1hz", 0.955, 0.9, 65),
        ("cathlab_patient", 0.97, 0.97, 52),
    ],
)
def test_the_cath_labs_are_tracked(name, mota, idf1, mpjpe_mm, tmp_path):
    scores = score_shared(name, "tracks", tmp_path)
    assert scores["mota"] >= mota
    assert scores["idf1"] >= idf1
    assert scores["mpjpe_mm"] <= mpjpe_mm
    assert scores["joints_located"] >= 0.95


def test_the_draped_patient_is_one_track_throughout():
    poses, scene = fuse_shared("cathlab_patient")
    shoulders = poses.xyz[:, scene.skeleton.index("left_shoulder", "right_shoulder")].mean(axis=1)
    on_table = (np.abs(shoulders[:, :2]) < [1.1, 0.2]).all(axis=1) & (shoulders[:, 2] < 1.2)
    assert len(set(poses.person[on_table])) == 1
    assert on_table.sum() >= 0.98 * 750


def test_real_interventions_minutes_apart_are_counted(tmp_path):
    scores = score_shared("mvor/day2", "poses", tmp_path)
    assert scores["recall"] >= 0.82
    assert scores["mpjpe_mm"] <= 125
    counts = pq.read_table(shared("data/truth/mvor_day2_counts.parquet"))
    frames = pq.read_table(tmp_path / "poses.parquet")["frame"]
    excess = np.bincount(frames, minlength=len(counts))[counts["frame"]] - counts["people"]
    assert np.abs(excess).mean() <= 0.75
    assert (excess > 0).mean() <= 0.05


@pytest.mark.parametrize(
    ("room", "least", "mpjpe_mm"),
    [
        ({"cameras": 2}, 0.88, 100),
        ({"cameras": 3}, 0.9, 70),
        ({"cameras": 8, "tracks": False}, 0.95, 45),
        ({"skeleton": "upper_body9"}, 0.95, 55),
        ({"fps": 60, "duration_s": 6}, 0.95, 55),
        ({"fps": 5, "duration_s": 40}, 0.9, 55),
        ({"fps": 1, "duration_s": 100}, 0.9, 60),
        ({"cameras": 16, "staff": 20, "length_m": 12, "width_m": 9, "fps": 5}, 0.9, 45),
    ],
    ids=str,
)
def test_simulated_rooms_of_every_kind_are_tracked(room, least, mpjpe_mm):
    poses, room = fuse_simulated(**{"seed": 50, "duration_s": 12} | room)
    truth = Labels.of(room.truth, room.skeleton)
    scores = score_poses(truth, Labels.of(poses, room.skeleton), complete=True)
    assert scores.tracking.mota >= least
    assert scores.tracking.idf1 >= least
    assert scores.mpjpe_mm <= mpjpe_mm


@pytest.mark.parametrize("cameras", [1, 2, 5])
def test_about_nine_errors_in_ten_are_within_the_radius_that_sigma_implies(cameras):
    faults = Faults.like_mvor()
    poses, room = fuse_simulated(seed=50, cameras=cameras, duration_s=30, fps=5, faults=faults)
    apart_m = np.linalg.norm(poses.xyz[:, None] - room.truth.xyz, axis=-1)
    mean_m = np.ma.masked_invalid(apart_m).mean(axis=-1).filled(np.inf)
    mean_m[poses.frame[:, None] != room.truth.frame] = np.inf
    error_m = apart_m[np.arange(len(poses)), mean_m.argmin(axis=1)]
    is_within = error_m < SIGMAS_FOR_90_PERCENT * poses.sigma_m
    assert 0.85 < is_within[np.isfinite(error_m)].mean() < 0.985  # it is made for real errors


@pytest.mark.parametrize("seed", range(50, 54))
def test_a_coat_a_monitor_and_second_boxes_are_nobody(seed):
    faults = Faults(coat=0.7, monitor=0.9, duplicates=0.3)
    poses, room = fuse_simulated(seed=seed, staff=2, turnover=False, duration_s=10, faults=faults)
    assert len(set(poses.person)) == len(set(room.truth.person)) == 3
