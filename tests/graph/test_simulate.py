import av
import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest

import scrubtrack
from scrubtrack import UserError
from scrubtrack_operators.training.coco_reader import read_labels
from tests.graph.command import call
from tests.graph.recordings import snapshot

SMALL = {"rooms": 1, "cameras": 2, "duration_s": 1, "fps": 4, "width_px": 160}


def test_keypoint_rooms_run_and_meet_their_truth_in_2d_and_3d(tmp_path, work, capsys):
    archive = tmp_path / "my rooms"
    assert (
        call("simulate", "--out", archive, "--as", "keypoints", "--faults", "mild", "--seconds", 4)
        == 0
    )
    assert f"scrubtrack run '{archive}'" in capsys.readouterr().out
    result = scrubtrack.run(archive, tmp_path / "out")
    assert [each.recording for each in result.recordings] == ["room1", "room2"]
    truth = [archive / "room2" / f"truth{kind}.parquet" for kind in ("2d", "3d", "_matches")]
    scores = scrubtrack.evaluate(tmp_path / "out" / "room2", truth, complete=True)
    assert scores.poses.tracking.mota > 0.8
    assert scores.projection.overall.back_projection_mm < 70


def test_a_procedure_comes_with_the_zones_and_roles_that_find_its_cardiologist(tmp_path, work):
    team = {"procedure": True, "staff": 2, "duration_s": 40, "fps": 5}
    scrubtrack.simulate(tmp_path / "rooms", form="keypoints", rooms=1, **team)
    scrubtrack.run(tmp_path / "rooms", tmp_path / "out")
    scrubtrack.analyze(tmp_path / "out")
    truth = pq.read_table(tmp_path / "rooms" / "room1" / "truth_visits.parquet")
    roles = set(scrubtrack.read_table(tmp_path / "out", "people")["role"].to_pylist())
    assert roles >= set(truth["role"].to_pylist()) == {"cardiologist", "scrub nurse", "patient"}


def test_labelled_pictures_are_the_videos_own_with_its_2d_truth(tmp_path):
    scrubtrack.simulate(tmp_path / "video", **SMALL)
    scrubtrack.simulate(tmp_path / "coco", form="coco", **SMALL)
    picture = read_labels([tmp_path / "coco"], joints=True).pictures[-1]
    with av.open(tmp_path / "video" / "room1" / "cam2.mp4") as video:
        frames = list(video.decode())
    assert [frame.time for frame in frames] == [0, 0.25, 0.5, 0.75]
    assert np.abs(frames[-1].to_ndarray(format="bgr24").astype(int) - picture.read()).mean() < 4

    truth = pq.read_table(tmp_path / "video" / "room1" / "truth2d.parquet").to_pandas()
    noses = truth.query("camera == 'cam2' and frame == 3")[["nose_x", "nose_y"]].to_numpy()
    labelled = (picture.people.xy[:, 0] + 0.5) * 1280 / 160 - 0.5
    apart_px = np.linalg.norm(labelled[:, None] - noses, axis=-1)
    assert np.count_nonzero(apart_px < 0.1) == np.isfinite(labelled[:, 0]).sum() > 1


def test_depth_lies_beside_the_video_and_the_labelled_pictures(tmp_path):
    scrubtrack.simulate(tmp_path / "video", depth=True, **SMALL)
    scrubtrack.simulate(tmp_path / "coco", form="coco", depth=True, **SMALL)
    file = tmp_path / "video" / "room1" / "cam2.depth" / "000003.png"
    depth_mm = cv2.imread(str(file), cv2.IMREAD_UNCHANGED)
    assert (depth_mm.dtype, depth_mm.shape) == (np.uint16, (90, 160))
    assert 2000 < np.median(depth_mm) < 6000
    picture = read_labels([tmp_path / "coco"], joints=True).pictures[-1]
    assert picture.read_depth() == pytest.approx(depth_mm / 1000)

    before = snapshot(tmp_path)
    file.unlink()
    scrubtrack.simulate(tmp_path / "video", depth=True, **SMALL)
    assert snapshot(tmp_path) == before
    cv2.imwrite(str(picture.depth_file), np.zeros((90, 160), np.uint8))
    with pytest.raises(UserError, match="not a 16-bit grey picture"):
        read_labels([tmp_path / "coco"], joints=True)


def test_the_same_call_again_writes_only_what_is_missing(tmp_path):
    scrubtrack.simulate(tmp_path, **SMALL)
    (tmp_path / "room1" / "calibration.toml").write_text("# mine now")
    before = snapshot(tmp_path)
    (tmp_path / "room1" / "cam2.mp4").unlink()
    scrubtrack.simulate(tmp_path, **SMALL)
    assert snapshot(tmp_path) == before
    with pytest.raises(UserError, match="was made with seed = 1, not 2"):
        scrubtrack.simulate(tmp_path, seed=2, **SMALL)


def test_somebody_elses_folder_is_left_alone(archive):
    before = snapshot(archive)
    with pytest.raises(UserError, match="already holds lab1"):
        scrubtrack.simulate(archive, **SMALL)
    assert snapshot(archive) == before


@pytest.mark.parametrize(
    "flag", ["--cameras=0", "--rooms=0", "--width=333", "--seed=-1", "--fps=0", "--faults=mvor"]
)
def test_a_wrong_number_is_named_before_anything_is_written(tmp_path, capsys, flag):
    assert call("simulate", "--out", tmp_path / "rooms", flag) == 2
    assert flag[2:].partition("=")[0] in capsys.readouterr().err
    assert not (tmp_path / "rooms").exists()
