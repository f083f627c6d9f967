"""`scrubtrack check`, and how recordings are found."""

import json
import shutil
from collections import Counter
from dataclasses import replace

import pytest

import scrubtrack
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.sources.calibration.native import calibration_text
from scrubtrack_operators.sources.keypoints.folder import read_folder
from tests.graph.command import call
from tests.graph.recordings import front_rig, keypoint_room, snapshot
from tests.sources.stamped import cut_short, write, write_images

SMALL = (96, 72)


def room(folder, names=("cam1", "cam2", "cam3")):
    folder.mkdir(parents=True)
    rig = Rig(tuple(replace(own, name=n) for own, n in zip(front_rig(), names, strict=True)))
    (folder / "calibration.toml").write_text(calibration_text(rig))
    return folder


def film(folder, *names, frames=2, **how):
    for name in names:
        write(folder / name, range(frames), size=SMALL, **how)


def test_each_recording_is_listed_with_its_cameras_gaps_and_problem(tmp_path, capsys):
    lab = room(tmp_path / "archive")
    film(lab / "good", "cam1.mp4", frames=75)
    film(lab / "good/cam2", "20240412_083000.mp4", "20240412_083002.mp4", frames=25)
    film(lab / "lonely", "cam1.mp4")
    before = snapshot(tmp_path)

    assert call("check", lab) == 1
    text = capsys.readouterr().out
    assert call("check", lab, "--only", "good", "--json") == 0

    [good] = json.loads(capsys.readouterr().out)
    assert (good["recording"], good["problem"], good["duration_s"]) == ("good", None, 3)
    assert good["cameras"][1] == {
        "has_depth": False,
        "depth_size": None,
        "camera": "cam2",
        "kind": "video",
        "files": 2,
        "start_s": 0,
        "end_s": 3,
        "fps": 25,
        "size": [96, 72],
        "gaps_s": [[1, 2]],
    }
    assert "good: There is nothing from cam3" in text
    assert "lonely can't be run:" in text
    assert "1 of 2 recording(s) can be run." in text
    assert snapshot(tmp_path) == before


def test_a_table_of_keypoints_has_its_cameras_and_length(tmp_path):
    [found] = scrubtrack.check(keypoint_room(tmp_path / "room"))

    assert [own.kind for own in found.cameras] == ["keypoints"] * 3
    assert found.duration_s == pytest.approx(2, abs=0.05)


def test_an_index_that_points_past_the_end_is_a_gap(tmp_path):
    case = room(tmp_path / "case")
    film(case, "cam1.mp4", "cam2.mp4", frames=100, options={"movflags": "faststart"})
    cut_short(case / "cam2.mp4", 0.5)

    [found] = scrubtrack.check(case)

    assert [own.gaps_s for own in found.cameras] == [(), (pytest.approx((2, 4), abs=0.2),)]


def test_rooms_and_cases_may_have_the_names_of_cameras(tmp_path):
    lab = room(tmp_path / "archive", names=("1", "2", "3"))
    film(lab / "1/1", "1.mp4", "2.mp4")
    film(lab / "1/2", "1/1.mp4", "2/a.mp4", "2/@eaDir/a.mp4/preview.mp4")
    write_images(lab / "photographs", {"1.png": 0})

    checks = scrubtrack.check(lab)

    assert [(each.recording, each.problem) for each in checks] == [("1/1", None), ("1/2", None)]


def test_serial_numbers_as_names_are_not_start_times(tmp_path):
    case = room(tmp_path / "case", names=("1712910615", "1712910616", "1712910617"))
    film(case, "1712910615.mp4", "1712910616.mp4")

    assert [own.start_s for own in scrubtrack.check(case)[0].cameras] == [0, 0]


def test_folders_of_segments_are_one_recording_even_without_a_calibration(tmp_path):
    film(tmp_path / "archive/case", "cam1/1.mp4", "cam2/1.mp4")

    [found] = scrubtrack.check(tmp_path / "archive")

    assert found.recording == "case"
    assert found.problem is None


def test_the_files_of_a_sequence_are_not_opened_one_by_one(tmp_path, monkeypatch):
    lab = room(tmp_path / "archive")
    image = write_images(tmp_path, {"one.png": 0}, size=SMALL) / "one.png"
    for camera in ("cam1", "cam2"):
        (lab / "images" / camera).mkdir(parents=True)
        (lab / "json" / camera).mkdir(parents=True)
        for number in range(50):
            shutil.copy(image, lab / f"images/{camera}/{number}.png")
            (lab / f"json/{camera}/{number}_keypoints.json").write_text('{"people": []}')
    opened, real_open = [], StoragePath.open
    monkeypatch.setattr(StoragePath, "open", lambda file: opened.append(file) or real_open(file))

    checks = scrubtrack.check(lab)

    assert [each.duration_s for each in checks] == [pytest.approx(2)] * 2
    assert max(Counter(file.parents[0] for file in opened).values()) <= 4


@pytest.mark.parametrize(
    ("factors", "doubt"), [((-1, -1, -1), "left-handed"), ((1, 1000, 1), "cam2 is far from")]
)
def test_doubts_about_a_calibration_are_noted_before_any_run(tmp_path, factors, doubt):
    case = keypoint_room(tmp_path / "case", duration_s=0.2)
    cameras = zip(read_folder(case)[0], factors, strict=True)
    rig = Rig(tuple(replace(own, translation=own.translation * by) for own, by in cameras))
    (case / "calibration.toml").write_text(calibration_text(rig))

    [note] = scrubtrack.check(case)[0].notes

    assert doubt in note
