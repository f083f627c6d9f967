import json
import os
import pickle
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import scrubtrack
from scrubtrack.api.demo import ROOMS
from scrubtrack_operators.perception import catalogue
from scrubtrack_operators.perception.catalogue import DEMO_MODELS, locate
from tests.graph.command import call, spawn
from tests.graph.recordings import snapshot


def test_the_demo_meets_its_targets_from_video_on_ray_without_mmpose(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['mmpose'] = None\n")
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    ended = spawn("demo", cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths})
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert "scrubtrack run ARCHIVE --out OUT" in ended.stdout
    for room in ("room1", "room2"):
        videos, result = (
            tmp_path / "scrubtrack-demo" / part / room for part in ("archive", "results")
        )
        assert len(list(videos.glob("*.mp4"))) == 5
        assert (
            json.loads((result / "manifest.json").read_text())["models"]["pose"]["name"]
            == "demo-hrnet"
        )
        poses = scrubtrack.evaluate(result, videos / "truth3d.parquet", complete=True).poses
        assert poses.tracking.mota >= 0.95
        assert poses.tracking.idf1 >= 0.9
        assert poses.mpjpe_mm <= 40
        assert f"{poses.tracking.mota:.3f}" in ended.stdout
        events = pq.read_table(result / "events.parquet").to_pandas()
        assert {"table", "corridor"} <= set(events["name"])
        assert (result / "report.html").exists()
    assert "results/report.html" in ended.stdout
    assert ended.stdout.rstrip().endswith("study/study.html")
    summary = pq.read_table(tmp_path / "scrubtrack-demo/study/summary.parquet").to_pandas()
    assert set(summary[summary.role == "operator"].group) == {"room1", "room2"}


def test_wrong_tracks_fail_the_demo(tmp_path, work, monkeypatch, capsys):
    small = {"rooms": 1, "cameras": 3, "staff": 1, "duration_s": 1, "fps": 4}
    monkeypatch.setattr("scrubtrack.api.demo.ROOMS", ROOMS | small)
    scrubtrack.simulate(tmp_path / "archive", **ROOMS | small)
    truth = tmp_path / "archive" / "room1" / "truth3d.parquet"
    shifted = pq.read_table(truth).to_pandas()
    shifted[[name for name in shifted if name.endswith("_z")]] += 0.1
    shifted.to_parquet(truth)
    assert call("demo", "--out", tmp_path) == 1
    assert "The demo has failed" in capsys.readouterr().out


def test_somebody_elses_archive_is_left_alone(archive, capsys):
    before = snapshot(archive.parent)
    assert call("demo", "--out", archive.parent) == 2
    assert "already holds lab1" in capsys.readouterr().err
    assert snapshot(archive.parent) == before


def test_a_new_recording_never_inherits_the_demos_models(tmp_path, work, monkeypatch):
    archive, out = tmp_path / "archive", tmp_path / "out"
    scrubtrack.simulate(archive, cameras=2, duration_s=1, fps=1, width_px=160)
    scrubtrack.run(archive, out, only=["room1"], **DEMO_MODELS)
    assert scrubtrack.run(archive, out, only=["room1"]).skipped == ("room1",)

    def fetch(preset, folder):
        raise LookupError(preset.name)

    monkeypatch.setattr(catalogue, "fetch", fetch)
    with pytest.raises(LookupError, match="rtmdet-tiny"):
        scrubtrack.run(archive, out, device="cpu")


def test_a_worker_finds_the_weights_in_its_own_installation(monkeypatch):
    sent = pickle.dumps(locate("demo-hrnet", "pose", Path()))
    monkeypatch.setattr(catalogue, "__file__", "/worker/perception/catalogue.py")
    assert pickle.loads(sent).weights == Path("/worker/perception/demo/hrnet.pth")


def test_the_weights_are_under_5_mb():
    files = [locate(name, role, Path()) for role, name in DEMO_MODELS.items()]
    assert sum(path.stat().st_size for each in files for path in each.paths) < 5e6
