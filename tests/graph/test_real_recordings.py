"""The whole run, with no settings, on real recordings."""

import pyarrow.parquet as pq
import pytest

import scrubtrack
from tests.graph.command import flags, spawn
from tests.shared import reference_score, shared


def test_four_real_videos_become_three_unbroken_tracks(tmp_path):
    networks = {
        "detector": shared("models/yolox_nano.onnx"),
        "pose": shared("models/tinypose_256x192.onnx"),
    }

    ended = spawn("run", shared("data/balance_pair"), "--out", tmp_path, *flags(networks))

    assert ended.returncode == 0, ended.stderr
    poses = tmp_path / "balance_pair/poses3d.parquet"
    score = reference_score("poses", "balance_reference", poses)
    assert score["recall"] >= 0.95
    assert score["mpjpe_mm"] <= 60
    frames_a_person = pq.read_table(poses)["person"].value_counts().field("counts").to_pylist()
    assert frames_a_person == [100, 100, 100]


@pytest.mark.parametrize(
    ("archive", "frames"),
    [
        ("shelf", {"shelf": 301}),
        ("mvor", {"day1": 57, "day2": 329}),
        ("tum_or", {"tum_or": 198}),
        ("cathlab", {"cathlab": 1500}),
    ],
)
def test_keypoints_from_other_tools_run_and_keep_their_frames(tmp_path, work, archive, frames):
    result = scrubtrack.run(shared(f"data/{archive}"), tmp_path)

    assert {each.recording: each.frames for each in result.recordings} == frames
    assert all(each.people and each.worst_error_m < 0.1 for each in result.recordings)
