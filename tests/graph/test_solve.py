"""From recordings with no calibration to a rig, on demand and within a run."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from PIL import Image
from scipy.spatial.distance import pdist

import scrubtrack
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.tables import keypoints_table
from scrubtrack_operators.simulation.camera_faults import CameraFault, record
from scrubtrack_operators.sources.calibration.native import calibration_text
from scrubtrack_operators.sources.keypoints.folder import read_folder
from tests.graph.command import call, flags
from tests.graph.recordings import snapshot
from tests.survey.rooms import FPS, room

pytestmark = pytest.mark.usefixtures("work")


def small():
    return room(cameras=3, turnover=False)


def bare(folder, *faults):
    simulated = small()
    [views] = record(simulated, *faults)
    folder.mkdir(parents=True)
    table = keypoints_table(views, simulated.rig.names, simulated.skeleton)
    pq.write_table(table, folder / "keypoints.parquet")
    return folder


def lenses_alone(file, rig):
    lines = calibration_text(rig).splitlines()
    file.write_text("\n".join(s for s in lines if not s.startswith(("rotation", "translation"))))
    return file


def test_a_run_with_no_calibration_tracks_people_and_its_rig_then_serves_the_room(tmp_path, capsys):
    case = bare(tmp_path / "lab/case", CameraFault(1, lag_s=3))

    assert call("run", tmp_path / "lab", "--out", tmp_path / "out") == 0

    said, result = capsys.readouterr().out, tmp_path / "out/case"
    assert "There is no calibration.toml" in said
    assert re.search(r"The clock of cam2 is (2\.9[89]|3\.0[0-2]) s behind", said)
    poses, truth = pd.read_parquet(result / "poses3d.parquet"), small().truth
    assert poses.groupby("frame").size().median() == np.median(np.bincount(truth.frame))
    assert poses.time_s.min() < 2 / FPS
    assert poses.left_ankle_z.quantile(0.3) == pytest.approx(0.08, abs=0.08)
    assert pd.read_parquet(tmp_path / "out/recordings.parquet").quality.tolist() == ["good"]
    (result / "calibration.toml").rename(tmp_path / "lab/calibration.toml")
    [check] = scrubtrack.check_calibration(case)
    assert [each.kind for each in check.findings] == ["clock"]


def test_solve_keeps_given_lenses_and_takes_its_scale_from_a_distance(tmp_path, capsys):
    true, case = small().true_rig, bare(tmp_path / "case")
    lenses = lenses_alone(tmp_path / "lenses.toml", Rig(tuple(c.scaled(1.5) for c in true)))
    options = ("--size", "1280x720", "--lenses", lenses, "--out", tmp_path / "rig.toml")
    distance = ("--distance", "cam1", "cam2", pdist(true.centres)[0])

    assert call("calibration", "solve", case, *options, *distance, "--json") == 0

    report, (rig, _) = json.loads(capsys.readouterr().out), read_folder(case, tmp_path / "rig.toml")
    np.testing.assert_allclose(pdist(rig.centres), pdist(true.centres), atol=0.05)
    np.testing.assert_allclose(rig.centres[:, 2], true.centres[:, 2], atol=0.15)
    np.testing.assert_allclose(rig["cam3"].matrix, true["cam3"].matrix, atol=1e-6)
    assert [each["camera"] for each in report["cameras"]] == list(true.names)
    assert report["scale_sigma"] == 0
    assert Image.open(report["picture"]).format == "PNG"
    assert call("calibration", "solve", case, *options) == 2
    assert "exists already" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"distance": ("cam1", "door", 4)}, "the cameras are cam1, cam2, cam3"),
        ({"distance": ("cam1", "cam1", 4)}, "takes two cameras"),
        ({"distance": ("cam1", "cam2", float("nan"))}, "takes two cameras"),
        ({"lenses": "nowhere.toml"}, "is no file"),
        ({"lenses": "two.toml"}, "no lens for cam3"),
        ({"lenses": "square.toml", "size": (1280, 720)}, "not the shape of the 1280x720"),
    ],
)
def test_options_that_make_no_sense_are_refused(tmp_path, monkeypatch, options, words):
    monkeypatch.chdir(tmp_path)
    first, second, _ = small().rig
    lenses_alone(tmp_path / "two.toml", Rig((first, second)))
    lenses_alone(tmp_path / "square.toml", Rig((replace(first, size=(1280, 1280)),)))

    with pytest.raises(scrubtrack.UserError, match=words):
        scrubtrack.solve_calibration(bare(tmp_path / "case"), "rig.toml", **options)


def test_video_in_which_nobody_walks_is_refused_with_what_to_record(
    archive, networks, tmp_path, capsys
):
    (archive / "lab1/calibration.toml").unlink()
    before = snapshot(tmp_path)

    assert call("calibration", "solve", archive, "--out", tmp_path, *flags(networks)) == 2
    assert snapshot(tmp_path) == before
    [status] = scrubtrack.run(archive, tmp_path / "out", **networks).recordings

    assert "Record a minute" in capsys.readouterr().err
    assert "Record a minute" in status.reason
    assert not list((tmp_path / "out").rglob("poses3d.parquet"))
