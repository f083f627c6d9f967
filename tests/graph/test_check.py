"""`scrubtrack check`, and how recordings are found."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from datetime import datetime

import pyarrow.parquet as pq
import pytest

import scrubtrack
from scrubtrack.archive.selection import select
from scrubtrack.archive.tree import Archive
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
    film(lab / "damaged", "cam1.mp4")
    (lab / "damaged/cam2.mp4").write_bytes(b"no video")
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
    assert "damaged can't be run:" in text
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
    write_images(lab / "camera_calibration", {"1.png": 0})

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


def test_planning_does_not_open_the_files_of_a_sequence_one_by_one(tmp_path, monkeypatch):
    lab = room(tmp_path / "archive")
    image = write_images(tmp_path, {"one.png": 0}, size=SMALL) / "one.png"
    text = json.dumps({"people": [{"pose_keypoints_2d": [0] * 51}] * 4})
    for camera in ("cam1", "cam2"):
        (lab / "images" / camera).mkdir(parents=True)
        (lab / "json" / camera).mkdir(parents=True)
        for number in range(50):
            shutil.copy(image, lab / f"images/{camera}/{number}.png")
            (lab / f"json/{camera}/{number}_keypoints.json").write_text(text)
    opened, real_open = [], StoragePath.open
    monkeypatch.setattr(StoragePath, "open", lambda file: opened.append(file) or real_open(file))

    found = select(Archive(StoragePath.parse(lab)))

    counts = Counter(file.parents[0] for file in opened)
    assert [each.clock.span_s for each in found] == [pytest.approx((0, 2))] * 2
    assert [counts[each.folder / "cam1"] for each in found] == [4, 4 + 16]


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


def test_every_folder_and_large_file_that_is_not_used_is_named(tmp_path, capsys):
    lab = room(tmp_path / "archive")
    film(lab / "case", "cam1.mp4", "cam2/GX010001.MP4")
    write_images(lab / "photos/2024", {"1.png": 0})
    (lab / "case/notes").mkdir()
    for name in ("case/cam3.xyz", "case/cam2/GL010001.LRV", "backup.tar", "case/.hidden"):
        (lab / name).write_bytes(bytes(2**20))
    (lab / "case/truth3d.parquet").write_bytes(bytes(2**20))  # the simulator's, so no surprise

    assert call("check", lab) == 0

    lines = [line for line in capsys.readouterr().out.splitlines() if "is not used" in line]
    named = [line.partition(" is not used")[0].removeprefix(f"{lab}/") for line in lines]
    assert named == [
        "photos",
        "backup.tar",
        "case: notes",
        "case: cam3.xyz",
        "case: cam2/GL010001.LRV",
    ]


@pytest.mark.parametrize(
    ("files", "cameras"),
    [
        ("left.mp4 right.mov", "left right"),
        ("a_20240412_083000.mp4 b_20240412_083000.mp4", "a b"),
        (
            "VID_20240412_083000.mp4 VID_20240412_083001.mp4",
            "VID_20240412_083000 VID_20240412_083001",
        ),
        ("ch1_20240412_083000.mp4 ch1_20240412_083001.mp4 ch2.mp4", "ch1 ch2"),
        ("cam_left/1.mp4 cam_left/2.mp4 Camera2/1.mp4", "Camera2 cam_left"),
        ("only.mp4", "only"),
    ],
)
def test_without_a_calibration_the_files_name_the_cameras(tmp_path, files, cameras):
    film(tmp_path / "archive/case", *files.split(), frames=25)

    [found] = scrubtrack.check(tmp_path / "archive")

    assert [own.camera for own in found.cameras] == cameras.split()
    assert {(own.size, own.fps) for own in found.cameras} == {(SMALL, 25)}


def test_keypoints_without_a_calibration_get_a_size_that_holds_them_unless_one_is_set(tmp_path):
    case = keypoint_room(tmp_path / "case", duration_s=4, staff=6)
    true_sizes = [camera.size for camera in read_folder(case)[0]]
    (case / "calibration.toml").unlink()

    assert [own.size for own in scrubtrack.check(case)[0].cameras] == true_sizes
    (case / "scrubtrack.toml").write_text("[input]\nsize = [2000, 1500]")
    assert {own.size for own in scrubtrack.check(case)[0].cameras} == {(2000, 1500)}


MADE = {"creation_time": "2024-04-12T06:30:15Z"}
BERLIN = 'timezone = "Europe/Berlin"'


@pytest.mark.parametrize(
    ("folder", "name", "tags", "settings", "expected"),
    [
        ("case", "{}_20240412_083015", [{}, {}], "", "2024-04-12 08:30:15"),
        ("case", "{}_27.10.2023 08.30.15", [{}, {}], BERLIN, "2023-10-27 08:30:15+02:00"),
        ("case", "{}_1712903415", [{}, {}], BERLIN, "2024-04-12 08:30:15+02:00"),
        ("2024-04-12_08-30-15 PCI", "{}", [{}, {}], "", "2024-04-12 08:30:15"),
        ("1712903415", "{}", [{}, {}], "", "None"),
        ("case", "{}", [MADE, MADE], BERLIN, "2024-04-12 08:30:15+02:00"),
        ("case", "{}", [MADE, {"creation_time": "2024-04-12T09:00:00Z"}], "", "None"),
        ("case", "{}", [{"creation_time": "2016-01-01T00:02:00Z"}] * 2, "", "None"),
        ("case", "{}", [MADE, MADE], "started_at = 2024-05-01 07:00:00", "2024-05-01 07:00:00"),
    ],
)
def test_the_start_comes_from_names_agreeing_metadata_or_a_setting(
    tmp_path, folder, name, tags, settings, expected
):
    case = room(tmp_path / folder)
    (case / "scrubtrack.toml").write_text(f"[input]\n{settings}")
    for camera, own in zip(("cam1", "cam2"), tags, strict=True):
        film(case, f"{name.format(camera)}.mp4", tags=own)

    assert str(scrubtrack.check(case)[0].started_at) == expected


def test_a_start_reaches_the_index_but_one_start_for_many_recordings_is_refused(tmp_path, work):
    keypoint_room(tmp_path / "archive/a", duration_s=0.4)
    settings = f'[input]\nstarted_at = "2024-04-12 08:30"\n{BERLIN}'
    (tmp_path / "archive/scrubtrack.toml").write_text(settings, "utf-16")

    scrubtrack.run(tmp_path / "archive", tmp_path / "out")

    [row] = pq.read_table(tmp_path / "out/recordings.parquet").to_pylist()
    assert row["started_at"] == datetime(2024, 4, 12, 8, 30)
    shutil.copytree(tmp_path / "archive/a", tmp_path / "archive/b")
    assert "is set for all the recordings" in scrubtrack.check(tmp_path / "archive")[1].problem


@pytest.mark.parametrize("name", ["Scrubtrack.toml", "scrubtrack.toml.txt"])
def test_settings_under_the_name_that_an_editor_gave_them_are_named(tmp_path, name):
    keypoint_room(tmp_path / "lab1/room")
    (tmp_path / "lab1" / name).write_text("[input]")

    assert any(f"{name}. Name it scrubtrack.toml" in n for n in scrubtrack.check(tmp_path)[0].notes)
