import json
import shutil

import numpy as np
import pytest

import scrubtrack
from scrubtrack import UserError
from scrubtrack_operators.training.coco_reader import read_labels
from tests.graph.command import call
from tests.graph.recordings import FPS, SIZE, film_camera, front_rig, keypoint_room, walker
from tests.perception.tiny_networks import draw


@pytest.fixture
def out(archive, tmp_path, networks, work):
    """In its one recording cam2 saw nobody, and cam3 recorded at twice its calibration's size."""
    case, rig = archive / "lab1" / "case-1", front_rig()
    film_camera(case / "cam2.mp4", rig["cam2"], 16, empty=True)
    film_camera(case / "cam3.mp4", rig["cam3"], 16, scale=2)
    assert scrubtrack.run(archive, tmp_path / "out", **networks).ok
    return tmp_path / "out"


def test_poses_are_projected_into_every_view_and_marked_as_a_models(out, tmp_path, capsys):
    assert call("export", out, "--coco", tmp_path / "labels", "--frames", 2) == 0
    assert "model-labelled" in capsys.readouterr().out
    labels = read_labels([tmp_path / "labels"], joints=True)
    assert labels.model_labelled
    assert labels.recordings == ["lab1/case-1"]
    assert len(labels.pictures) == 6
    for picture in labels.pictures:
        camera, frame = picture.file.stem.split("-")
        true_xy = front_rig()[camera].project(walker(int(frame) / FPS))
        scale = picture.size[0] / SIZE[0]
        assert np.nanmedian(np.linalg.norm(picture.people.xy[0] / scale - true_xy, axis=1)) < 3
        assert picture.people.visible.any() == (camera != "cam2")
        if camera == "cam1":
            moments = [
                draw(SIZE, [front_rig()[camera].project(walker(n / FPS))]) for n in range(16)
            ]
            unlike = np.abs(np.array(moments, np.int16) - picture.read()).mean(axis=(1, 2, 3))
            assert unlike.argmin() == int(frame)
    document = json.loads(next((tmp_path / "labels" / "annotations").iterdir()).read_text())
    assert {each["labelled_by"] for each in document["annotations"]} == {"model"}

    with pytest.raises(UserError, match="already holds annotations"):  # they may be corrected
        scrubtrack.export_coco(out, tmp_path / "labels")


def test_a_recording_without_its_own_video_fails_alone(out, archive, tmp_path, networks):
    keypoint_room(archive / "lab2")
    shutil.copytree(archive / "lab1" / "case-1", archive / "lab1" / "case-2")
    scrubtrack.run(archive, out, **networks)
    film_camera(archive / "lab1" / "case-1" / "cam1.mp4", front_rig()["cam1"], 16, start_s=2)
    changed, whole, keypoints = scrubtrack.export_coco(out, tmp_path / "labels", frames=1)
    assert "have changed or gone" in changed.reason
    assert "made from keypoints" in keypoints.reason
    assert whole.reason is None
    assert read_labels([tmp_path / "labels"], joints=False).recordings == ["lab1/case-2"]
