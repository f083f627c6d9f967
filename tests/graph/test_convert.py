import json
import tomllib

import numpy as np
import pytest
from numpy.testing import assert_allclose
from typer import Typer
from typer.testing import CliRunner

from scrubtrack.api.convert import convert_calibration
from scrubtrack.cli import calibration
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.calibration.native import read_calibration
from tests.shared import shared
from tests.sources.calibration.samples import CENTRES, SAMPLES, TRANSLATIONS


def saved(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def command(*arguments):
    app = Typer()
    app.add_typer(calibration.app, name="calibration")
    words = ["calibration", "convert", *map(str, arguments)]
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout


def load(path):
    with path.open("rb") as file:
        return read_calibration(file, str(path))


def test_a_folder_is_converted_past_stray_files(tmp_path):
    stray = {"notes.json": "{oops", "config.json": "{}", "._a.xml": "\0", "a/b/old.toml": "?"}
    source = saved(tmp_path / "in", SAMPLES["opencv xml"] | stray)
    done = convert_calibration(source, tmp_path / "room", size=(640, 480))
    tables = tomllib.loads((tmp_path / "room/calibration.toml").read_text())
    assert tuple(table["translation"] for table in tables.values()) == TRANSLATIONS
    [passed_over] = [note for note in done.notes if note.startswith("Passed over")]
    assert "notes.json" in passed_over


def test_a_damaged_half_is_named_and_nothing_is_written(tmp_path):
    source = saved(tmp_path / "in", SAMPLES["easymocap"] | {"extri.yml": "names: ["})
    with pytest.raises(UserError, match=r"extri\.yml can't be read as YAML"):
        convert_calibration(source, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("out", [".", "calibration.toml", "c.json"])
def test_no_file_is_overwritten(tmp_path, out):
    files = SAMPLES["mvor"] | {"calibration.toml": "mine"}
    with pytest.raises(UserError, match="exists already"):
        convert_calibration(saved(tmp_path, files) / "c.json", tmp_path / out)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_a_source_that_is_absent_or_a_whole_data_set_is_refused(tmp_path):
    with pytest.raises(UserError, match="does not exist"):
        convert_calibration(tmp_path / "typo", tmp_path)
    with pytest.raises(UserError, match="over 256 files"):
        convert_calibration(saved(tmp_path, {f"{i}.json": "" for i in range(257)}), tmp_path)


def test_the_command_says_which_names_it_wrote(tmp_path, monkeypatch):
    monkeypatch.chdir(saved(tmp_path, SAMPLES["voxelpose"]))
    said = command("c.json", "--size", "640x480", "--prefix", "cam", "--rename", "1=door")
    assert load(tmp_path / "calibration.toml").names == ("cam0", "door")
    assert all(word in said for word in ("VoxelPose", "cam0.mp4", "door"))


def test_the_command_prints_json(tmp_path):
    source = saved(tmp_path, SAMPLES["azure kinect"])
    said = json.loads(command(source, "--out", tmp_path, "--distorted", "--cameras=a, b", "--json"))
    assert said["file"] == str(tmp_path / "calibration.toml")
    assert_allclose([camera["centre"] for camera in said["cameras"]], CENTRES, atol=1e-9)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--size=640", "as in 1920x1080"),
        ("--rename=cam1", "OLD=NEW"),
        ("--rename=cam1=a,cam1=b", "each camera once"),
        ("--rename=cam9=a", "no usable camera 'cam9'"),
        ("--rename=cam1=cam2", "names 2 cameras"),
    ],
)
def test_a_wrong_option_is_explained(tmp_path, option, message):
    with pytest.raises(UserError, match=message):
        command(saved(tmp_path, SAMPLES["mvor"]), "--out", tmp_path, option)


def converted(source, folder, **choices):
    convert_calibration(shared(f"data/calibrations/{source}"), folder, **choices)
    return load(folder / "calibration.toml")


def largest_error_px(rig, known, axes=((1, 0, 0), (0, 1, 0), (0, 0, 1))):
    """Over points that fill each known camera's view. `axes` turns its world into the rig's."""
    errors = []
    for camera in rig:
        twin = known[camera.name]
        assert camera.size == twin.size
        pixels = np.mgrid[0:1:9j, 0:1:9j].reshape(2, -1).T * twin.size
        points = twin.centre + np.concatenate([twin.rays(pixels) * metres for metres in (1, 5)])
        errors.append(camera.project(points @ np.transpose(axes)) - twin.project(points))
    return np.linalg.norm(errors, axis=-1).max()


@pytest.mark.parametrize(
    ("source", "twin", "choices"),
    [
        ("voxelpose", "shelf", {"size": (1032, 776), "prefix": "cam"}),
        ("4d_association", "shelf", {"prefix": "cam"}),
        ("mvor", "mvor", {}),
        ("qualisys", "balance_solo", {}),
    ],
)
def test_a_real_file_agrees_with_the_same_rig_in_our_format(tmp_path, source, twin, choices):
    rig, known = (
        converted(source, tmp_path, **choices),
        load(shared(f"data/{twin}/calibration.toml")),
    )
    assert rig.names == known.names
    assert largest_error_px(rig, known) < 0.01


def test_the_real_kinects_agree_once_y_up_is_turned_to_z_up(tmp_path):
    rig = converted("opencv_yaml_azure_kinect", tmp_path, undistorted=True)
    known = load(shared("data/tum_or/calibration.toml"))
    assert largest_error_px(rig, known, ((1, 0, 0), (0, 0, 1), (0, -1, 0))) < 0.01


def test_pose2sims_copy_of_the_qualisys_rig_differs_only_in_its_distortion(tmp_path):
    """Pose2Sim's converter divides the distortion terms by 64, as if they were lengths."""
    rig = converted("pose2sim/Calib.toml", tmp_path)
    for camera, twin in zip(rig, load(shared("data/balance_solo/calibration.toml")), strict=True):
        for part in ("matrix", "rotation", "translation"):
            assert_allclose(getattr(camera, part), getattr(twin, part), atol=1e-9)
        assert_allclose(camera.distortions * 64, twin.distortions)


@pytest.mark.parametrize(
    ("source", "choices", "cameras"),
    [
        ("anipose/freemocap_calibration.toml", {}, 5),
        ("anipose/sleap_calibration.toml", {}, 4),
        ("pose2sim/Calib_scene.toml", {}, 4),
        ("caliscope/config.toml", {}, 4),
        ("caliscope/camera_array.toml", {}, 4),
        ("easymocap", {"size": (1920, 1080)}, 11),
        ("opencv_xml", {"size": (1920, 1080)}, 2),
        ("panoptic", {"cameras": ["hd_*"]}, 31),
    ],
)
def test_other_real_files_give_all_their_cameras(tmp_path, source, choices, cameras):
    assert len(converted(source, tmp_path, **choices)) == cameras
