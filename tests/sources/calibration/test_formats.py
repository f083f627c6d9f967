import json

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from scrubtrack_operators.model.errors import UserError
from tests.sources.calibration import samples
from tests.sources.calibration.samples import SAMPLES, changed, read

SIZE = (640, 480)
EXPECTED = {
    "anipose": ("Anipose or Pose2Sim", ("left", "right")),
    "caliscope": ("Caliscope", ("cam_0", "cam_1")),
    "old caliscope": ("Caliscope", ("port_0", "port_1")),
    "easymocap": ("EasyMocap", ("01", "02")),
    "opencv xml": ("OpenCV", ("a", "b")),
    "opencv yaml": ("OpenCV", ("a", "b")),
    "azure kinect": ("Azure Kinect", ("a", "b")),
    "panoptic": ("Panoptic", ("hd_00_00", "hd_00_01")),
    "voxelpose": ("VoxelPose", ("0", "1")),
    "4d association": ("4D Association", ("0", "1")),
    "mvor": ("MVOR", ("cam1", "cam2")),
    "qualisys": ("Qualisys", ("21", "22")),
}


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("sample", SAMPLES)
def test_every_format_gives_the_same_rig_in_metres(sample, windows):
    files = SAMPLES[sample]
    if windows:
        files = {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in files.items()}
    reading = read(files, size=SIZE, undistorted=False)
    assert (reading.format, reading.rig.names) == EXPECTED[sample]
    assert_allclose(reading.rig.centres, samples.CENTRES, atol=1e-9)
    for camera, rotation in zip(reading.rig, samples.ROTATIONS, strict=True):
        assert camera.size == SIZE
        assert_allclose(camera.rotation, rotation, atol=1e-9)
        assert_allclose(camera.matrix, samples.MATRIX)
        assert_allclose(camera.distortions, 0 if sample == "mvor" else samples.DISTORTIONS)


@pytest.mark.parametrize("sample", ["panoptic", "qualisys", "easymocap", "caliscope"])
def test_the_format_is_known_by_content_whatever_the_file_is_called(sample):
    files = {f"{i}.dat": text for i, text in enumerate(SAMPLES[sample].values())}
    assert read(files, size=SIZE).format == EXPECTED[sample][0]


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
@pytest.mark.parametrize("terms", [4, 5, 8, 12, 14])
def test_what_opencv_writes_projects_as_opencv_does(suffix, terms):
    lens = np.array(samples.MATRIX, float), np.linspace(0.01, -0.01, terms)
    poses = np.array([samples.RODRIGUES, samples.TRANSLATIONS]).swapaxes(0, 1)
    files = {}
    for name, pose in zip("ab", poses, strict=True):
        storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
        for key, value in zip(("K", "D", "rvec", "tvec"), (*lens, *pose), strict=True):
            storage.write(key, value)
        storage.write("fisheye_model", 0)
        files[name + suffix] = storage.releaseAndGetString()
    point = np.array([[0.7, -0.4, 0.2]])
    expected = cv2.projectPoints(point, *poses[1], *lens)[0].reshape(1, 2)
    assert_allclose(read(files, size=SIZE).rig["b"].project(point), expected)


def test_a_comment_may_come_before_opencvs_first_line():
    files = changed(SAMPLES["easymocap"], "%YAML", "# Salle 2, été\n%YAML")
    assert read(files, size=SIZE).rig.names == ("01", "02")


def four_terms(**model):
    lens = {"K": samples.MATRIX, "D": [0.1, 0, 0, 0], **model}
    return {
        f"{i}.yml": samples.yaml(**lens, R=samples.ROTATIONS[i], T=samples.TRANSLATIONS[i])
        for i in (0, 1)
    }


@pytest.mark.parametrize("model", [{"fisheye_model": 1}, {"distortion_model": "equidistant"}])
def test_an_opencv_file_can_say_that_it_is_a_fisheye(model):
    assert read(four_terms(**model), size=SIZE).rig["0"].fisheye


def test_four_opencv_terms_with_no_model_are_ambiguous():
    with pytest.raises(UserError, match=r"0\.yml has 4 distortion terms.*fisheye_model"):
        read(four_terms(), size=SIZE)


@pytest.mark.parametrize("sample", ["voxelpose", "opencv xml", "easymocap"])
def test_a_missing_size_is_asked_for(sample):
    with pytest.raises(UserError, match=r"no image size.*640x480.*--size WxH"):
        read(SAMPLES[sample])


def test_a_given_size_never_overrides_the_files():
    assert [c.size for c in read(SAMPLES["easymocap"], size=(648, 486)).rig] == [SIZE, (648, 486)]
    with pytest.raises(UserError, match="calibrated at 640x480"):
        read(SAMPLES["panoptic"], size=(1280, 960))


def test_a_file_with_both_kinds_of_picture_needs_a_choice():
    with pytest.raises(UserError, match="--distorted or --undistorted"):
        read(SAMPLES["azure kinect"])
    camera = read(SAMPLES["azure kinect"], undistorted=True).rig["a"]
    assert_allclose(camera.project(np.array([1.5, 0, 1.5])), [321 + 520 / 2, 241])


@pytest.mark.parametrize(
    ("sample", "lost", "message"),
    [
        ("easymocap", "extri.yml", "intri.yml is half .* extri.yml"),
        ("opencv xml", "intrinsic/intr_b.xml", "extr_b.xml is half .* intrinsics"),
        ("azure kinect", "b/world2camera.json", "is half .* world2camera.json"),
    ],
)
def test_half_of_a_pair_of_files_names_the_other_half(sample, lost, message):
    with pytest.raises(UserError, match=message):
        read({path: text for path, text in SAMPLES[sample].items() if path != lost})


@pytest.mark.parametrize(
    "files",
    [
        SAMPLES["anipose"] | SAMPLES["mvor"],
        SAMPLES["anipose"] | {"older.toml": samples.TOML},
        SAMPLES["opencv xml"] | {"zero/intr_a.xml": SAMPLES["opencv xml"]["intrinsic/intr_a.xml"]},
    ],
)
def test_rival_files_are_not_chosen_between(files):
    with pytest.raises(UserError, match="only one of them"):
        read(files)


UNUSABLE = "[cameras.2]\ncam_id = 2\nsize = [640, 480]\n"


@pytest.mark.parametrize(
    ("files", "note"),
    [
        (SAMPLES["easymocap"], "Left out 03, because the extrinsics give no position"),
        (SAMPLES["qualisys"], "Left out 23, because the model is a marker camera"),
        (SAMPLES["qualisys"], "Left out 24, because the file says inactive"),
        (changed(SAMPLES["caliscope"], "[cameras.0]", UNUSABLE + "[cameras.0]"), "cam_2, because"),
        (
            changed(SAMPLES["caliscope"], "[cameras.0]", UNUSABLE + "ignore = true\n[cameras.0]"),
            "ignore = true",
        ),
        (SAMPLES["anipose"], "states no unit"),
        (SAMPLES["opencv yaml"] | {"c.yml": ""}, "no cameras in c.yml"),
        (changed(SAMPLES["voxelpose"], '"cx": 320', '"cx": 600'), "principal point of 0 is far"),
        (
            changed(changed(SAMPLES["anipose"], "1.5, 3]", "-1.5, -3]"), "1, 4]", "-1, -4]"),
            "left-handed",
        ),
    ],
)
def test_the_user_is_told_what_was_left_out_or_looks_wrong(files, note):
    assert note in " ".join(read(files, size=SIZE).notes)


def test_a_sound_file_with_a_unit_draws_no_notes():
    assert read(SAMPLES["panoptic"]).notes == ()


def test_a_dome_of_cameras_is_cut_down_by_name_and_pattern():
    more = [samples.PANOPTIC[0] | {"name": f"01_{i:02}", "type": "vga"} for i in range(63)]
    files = {"c.json": json.dumps({"cameras": samples.PANOPTIC + more})}
    with pytest.raises(UserError, match=r"65 cameras, over the limit of 64.*--cameras"):
        read(files)
    with pytest.raises(UserError, match=r"no usable camera '00_01'\. It has hd_00_01"):
        read(files, cameras=["00_01"])
    reading = read(files, cameras=["hd_*", "vga_01_07"])
    assert reading.rig.names == ("hd_00_00", "hd_00_01", "vga_01_07")
    assert "hd_00_00 and vga_01_07 are in the same place" in reading.notes[0]
