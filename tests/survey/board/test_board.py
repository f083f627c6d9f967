import json

import cv2
import pytest

import scrubtrack
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.sources.calibration.native import calibration_text, read_calibration
from scrubtrack_operators.survey.board.board import Board
from scrubtrack_operators.survey.board.charuco import identify_print
from scrubtrack_operators.survey.cameras.corrections import zoomed
from tests.graph.command import call
from tests.graph.recordings import write_video
from tests.survey.board.footage import errors_on, focal_error, pose_errors
from tests.survey.board.rendering import (
    AROUND,
    FRONT,
    MARKER_M,
    SQUARE_M,
    charuco,
    chessboard,
    pictures,
    places,
    write_images,
)


def calibrate(folder, out="rig.toml", **board):
    return scrubtrack.calibrate_from_board(
        folder / "board", folder / out, square_m=SQUARE_M, **board
    )


@pytest.fixture
def lenses(tmp_path):
    (tmp_path / "lenses.toml").write_text(calibration_text(FRONT))
    return tmp_path / "lenses.toml"


def test_videos_of_an_inverted_charuco_give_lenses_and_poses_also_from_behind(tmp_path, capsys):
    (tmp_path / "board").mkdir()
    for camera in AROUND:
        filmed = pictures(camera, ~charuco((6, 4)), places(12))
        write_video(tmp_path / f"board/{camera.name}.mp4", filmed)
    board = ("--charuco", "4x6", "--marker-m", MARKER_M, "--square-m", SQUARE_M)
    assert call("calibration", "board", tmp_path / "board", "--out", tmp_path, *board) == 0

    printed = capsys.readouterr().out
    assert "6 × 4 squares, DICT_5X5, printed inverted" in printed
    assert "c saw the board mirrored" in printed
    assert (tmp_path / "calibration.png").exists()
    with (tmp_path / "calibration.toml").open("rb") as file:
        rig = read_calibration(file, "")
    assert focal_error(rig, AROUND)["focal_percent"] < 2
    assert max(pose_errors(rig, AROUND).values()) < 1


@pytest.mark.parametrize(("corners", "moments"), [((6, 4), 5), ((5, 4), 1)])
def test_a_chessboard_is_told_from_itself_upside_down(tmp_path, lenses, corners, moments):
    for camera in FRONT:
        write_images(tmp_path / "board", camera, chessboard(*corners), places(moments))
    done = calibrate(tmp_path, chessboard=corners, lenses=lenses)
    assert max(pose_errors(done.rig, FRONT).values()) < 0.5


def test_a_symmetric_board_in_one_place_is_refused(tmp_path, lenses):
    for camera in FRONT:
        write_images(tmp_path / "board", camera, chessboard(6, 4), places(1) * 3)
    with pytest.raises(scrubtrack.UserError, match="looks the same when it is turned"):
        calibrate(tmp_path, chessboard=(6, 4), lenses=lenses)
    with pytest.raises(scrubtrack.UserError, match="too few places for its lens"):
        calibrate(tmp_path, chessboard=(6, 4))
    with pytest.raises(scrubtrack.UserError, match="Count its inner corners"):
        calibrate(tmp_path, chessboard=(7, 5))
    assert not (tmp_path / "rig.toml").exists()


def test_pictures_of_different_moments_give_lenses_and_never_poses(tmp_path, capsys):
    for seed, camera in enumerate(FRONT):
        write_images(tmp_path / "board", camera, chessboard(5, 4), places(8, seed))
    board = ("--chessboard", "5x4", "--square-m", SQUARE_M, "--json")
    assert (
        call("calibration", "board", tmp_path / "board", "--out", tmp_path / "l.toml", *board) == 0
    )
    assert json.loads(capsys.readouterr().out)["picture"] is None
    assert focal_error(calibrate(tmp_path, chessboard=(5, 4)).rig, FRONT)["focal_percent"] < 2
    assert "rotation" not in (tmp_path / "l.toml").read_text()
    with pytest.raises(scrubtrack.UserError, match="must show the same moment"):
        calibrate(tmp_path, "poses.toml", chessboard=(5, 4), lenses=tmp_path / "l.toml")
    (tmp_path / "z.toml").write_text(calibration_text(Rig(tuple(zoomed(c, 1.3) for c in FRONT))))
    with pytest.raises(scrubtrack.UserError, match="Check the cameras' names and zoom"):
        calibrate(tmp_path, "poses.toml", chessboard=(5, 4), lenses=tmp_path / "z.toml")


@pytest.mark.parametrize(
    ("dictionary", "legacy"),
    [("DICT_4X4_1000", True), ("DICT_6X6_1000", False), ("DICT_APRILTAG_36h11", True)],
)
def test_the_dictionary_and_the_layout_of_older_prints_are_found(dictionary, legacy):
    sheet = charuco((5, 4), getattr(cv2.aruco, dictionary), legacy)
    large = cv2.resize(sheet, None, fx=2, fy=2)
    printed = identify_print([large], Board(3, 4, SQUARE_M, MARKER_M))
    assert (printed.dictionary, printed.legacy, printed.board.columns) == (dictionary, legacy, 4)
    assert identify_print([large], Board(6, 7, SQUARE_M, MARKER_M)) is None


@pytest.mark.parametrize("name", ["front", "front_and_back"])
def test_real_videos_give_the_reference_poses(tmp_path, name):
    errors = errors_on(name, True, tmp_path)
    assert errors["deg"] <= 1
    assert errors["cm"] <= 2


def test_real_images_give_the_reference_lenses(tmp_path):
    assert errors_on("lenses", False, tmp_path)["focal_percent"] <= 2
