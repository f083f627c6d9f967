"""`--fps`, from the videos to what is made of the result."""

import av
import numpy as np
import pandas as pd
import pytest

import scrubtrack
from scrubtrack_operators.training.coco_reader import read_labels
from tests.graph.command import call, flags
from tests.graph.recordings import FPS, film_camera, front_rig, walker, walker_error_m

CASE = "lab1/case-1"


@pytest.fixture
def archive(archive):
    """cam2 started two pictures late, and cam3 comes in segments of seven pictures and nine."""
    case, rig = archive / CASE, front_rig()
    film_camera(case / "cam2.mp4", rig["cam2"], 14, start_s=2 / FPS)
    (case / "scrubtrack.toml").write_text(f"[input.cameras.cam2]\noffset_s = {2 / FPS}\n")
    (case / "cam3.mp4").unlink()
    (case / "cam3").mkdir()
    film_camera(case / "cam3" / "1.mp4", rig["cam3"], 7)
    film_camera(case / "cam3" / "2.mp4", rig["cam3"], 9, start_s=7 / FPS)
    return archive


def pictures_taken(out):
    frames = pd.read_parquet(out / CASE / "frames.parquet").dropna(subset="camera_frame")
    return frames.groupby("camera", observed=True).camera_frame.apply(list).to_dict()


def test_all_cameras_are_sampled_at_the_same_moments(archive, tmp_path, networks, work):
    out = tmp_path / "out"
    assert call("run", archive, "--out", out, "--fps", 8, *flags(networks)) == 0

    every_third = [0, 3, 6, 9, 12, 15]
    taken = {"cam1": every_third, "cam2": [1, 4, 7, 10, 13], "cam3": every_third}
    assert pictures_taken(out) == taken
    poses = pd.read_parquet(out / CASE / "poses3d.parquet")
    np.testing.assert_allclose(poses.time_s, np.divide(every_third, FPS))
    assert walker_error_m(out / CASE) < 0.03

    scrubtrack.export_coco(out, tmp_path / "labels", frames=1)
    labelled = read_labels([tmp_path / "labels"], joints=True).pictures
    for picture, camera in zip(labelled, front_rig(), strict=True):
        error_px = picture.people.xy[0] - camera.project(walker(9 / FPS))
        assert np.nanmedian(np.abs(error_px)) < 2
    with av.open(str(scrubtrack.render(out).file)) as video:
        assert video.streams.video[0].frames == 6
        assert video.duration / av.time_base == pytest.approx(6 * 3 / FPS, abs=0.01)

    work.take()
    assert scrubtrack.run(archive, out, fps=9).ok
    assert work.take()[0] == [], "9 a second are the same pictures"


def test_a_partial_run_takes_the_pictures_that_a_whole_one_would(archive, tmp_path, networks, work):
    out = tmp_path / "out"
    assert scrubtrack.run(archive, out, fps=8, start_s=0.16, end_s=0.5, **networks).ok
    assert pictures_taken(out) == {"cam1": [6, 9, 12], "cam2": [4, 7, 10], "cam3": [6, 9, 12]}
    assert set(pd.read_parquet(out / CASE / "frames.parquet").frame) == {2, 3, 4}
