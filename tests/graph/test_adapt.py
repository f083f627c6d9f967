"""The loop's files and messages. A real gain takes minutes, so benchmarks/adapt.py shows that."""

import json
import shlex
import shutil
import signal
from types import SimpleNamespace

import cv2
import pytest

import scrubtrack
from scrubtrack import UserError
from scrubtrack.planning.adaptation import corrected_pictures, starting_models
from scrubtrack.results.excerpts import choose_excerpts
from scrubtrack.results.finding import finished_folders
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.perception.catalogue import DEMO_MODELS, locate
from scrubtrack_operators.training.adaptation import fine_tuning
from scrubtrack_operators.training.coco_reader import read_labels
from tests.graph.command import call
from tests.graph.recordings import keypoint_room

ROOMS = {"rooms": 2, "seed": 11, "cameras": 4, "staff": 3, "width_px": 320, "gowns": True}
STEPS = 8


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    root = tmp_path_factory.mktemp("adapt")
    scrubtrack.simulate(root / "archive", duration_s=12, fps=1.5, **ROOMS)
    assert scrubtrack.run(root / "archive", root / "out", executor="local", **DEMO_MODELS).ok
    return root / "out"


def excerpts(out, only=(), labelled=(), note=print):
    return choose_excerpts(finished_folders(StoragePath.parse(out), only), labelled, note)


def files_in(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*") if file.is_file()}


def terminate_in_the_last_step(screen, done, steps, loss):
    if done == steps:
        signal.raise_signal(signal.SIGTERM)


def test_kept_models_run_after_a_stop_and_leave_no_picture(
    out, tmp_path, capsys, work, monkeypatch
):
    monkeypatch.setattr("scrubtrack.api.adaptation_rounds.objections", lambda old, new: ())
    models, untouched = tmp_path / "models", files_in(out.parent)
    arguments = ("adapt", out, "--out", models, "--rounds", 1, "--steps", STEPS)
    with monkeypatch.context() as patch:
        patch.setattr("scrubtrack.cli.train._Screen.step", terminate_in_the_last_step)
        assert call(*arguments) == 130
    assert list(models.rglob("progress.pth"))
    assert not list(models.rglob("*.jpg"))

    assert call(*arguments) == 0
    printed = capsys.readouterr().out
    assert "are better" in printed, printed
    assert "model-labelled" in printed
    assert not [*models.rglob("*.jpg"), *models.rglob("progress.pth")]
    assert files_in(out.parent) == untouched
    report = json.loads((models / "adaptation.json").read_text())
    assert sorted(report["taught_by"] + report["judged_on"]) == ["room11", "room12"]
    sheet = cv2.imread(report["sheet"])
    assert sheet.shape == (6 * 364, 2 * 644, 3)

    written = files_in(models / "round-1")
    assert scrubtrack.adapt(out, models, rounds=1, steps=STEPS).pose == report["pose"]
    assert files_in(models / "round-1") == written
    with pytest.raises(UserError, match=f"made with steps = {STEPS}"):
        scrubtrack.adapt(out, models, steps=STEPS + 1)

    [room] = report["judged_on"]
    assert call(*shlex.split(printed.splitlines()[-1])[1:], "--only", room) == 0
    manifest = json.loads((out.with_name("out-adapted") / room / "manifest.json").read_text())
    assert manifest["models"]["pose"]["name"] == report["pose"]


def test_worse_models_are_not_kept(out, tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(fine_tuning.RATES, "pose", 1.0)
    assert call("adapt", out, "--out", tmp_path, "--steps", 3) == 0
    printed = capsys.readouterr().out
    assert "not better" in printed
    assert "scrubtrack run" not in printed
    assert not list(tmp_path.rglob("*.pth"))
    report = json.loads((tmp_path / "adaptation.json").read_text())
    assert (report["detector"], report["pose"], len(report["rounds"])) == (None, None, 1)


def test_what_teaches_never_judges(out):
    ([teaching], [held_out]), notes = excerpts(out), []
    [swapped], _ = excerpts(out, labelled=[held_out.result.name])
    assert teaching.result.name != held_out.result.name == swapped.result.name
    [start], [end] = excerpts(out, ["room11"], note=notes.append)
    assert start.time_s[-1] + 1 < end.time_s[0]
    assert "its end is held out" in notes[0]


def test_doubtful_recordings_and_keypoints_do_not_teach(out, tmp_path, capsys, work):
    keypoint_room(tmp_path / "archive" / "lab")
    scrubtrack.run(tmp_path / "archive", tmp_path / "keypoints")
    assert call("adapt", tmp_path / "keypoints", "--out", tmp_path / "models") == 2
    assert "made from keypoints" in capsys.readouterr().err
    assert not (tmp_path / "models").exists()

    manifest = shutil.copytree(out, tmp_path / "out") / "room11" / "manifest.json"
    document, notes = json.loads(manifest.read_text()), []
    document["summary"]["trunk_m"] = 0.9
    manifest.write_text(json.dumps(document))
    shutil.copytree(out.parent / "archive", tmp_path / "archive", dirs_exist_ok=True)
    teaching, _ = excerpts(tmp_path / "out", note=notes.append)
    assert [each.result.name for each in teaching] == ["room12"]
    assert "room11 is left out. It is doubtful" in notes[0]


def test_calls_that_can_not_work_are_refused(out, tmp_path, networks):
    for options, message in (
        ({"rounds": 0}, "--rounds must be 1 or more"),
        ({"pose": str(networks["pose"])}, "can't be trained"),
        ({"out": out.parent / "archive" / "models"}, "is never written"),
        ({"out": out}, "Name a new or empty folder"),
    ):
        with pytest.raises(UserError, match=message):
            scrubtrack.adapt(out, **{"out": tmp_path / "models"} | options)


def test_a_config_that_only_the_results_name_is_not_run(tmp_path):
    config, weights = tmp_path / "theirs.py", locate("demo-hrnet", "pose", tmp_path).weights
    config.write_text("raise SystemExit")
    names = {"detector": "demo-yolox", "pose": f"{config},{weights}"}
    used = SimpleNamespace(**{role: SimpleNamespace(name=name) for role, name in names.items()})
    excerpt = SimpleNamespace(
        result=SimpleNamespace(manifest=SimpleNamespace(models=used, finished=0))
    )
    with pytest.raises(UserError, match="name it with --pose"):
        starting_models([excerpt], None, None, tmp_path, print)


def test_corrected_labels_join_in_unless_they_would_judge_themselves(out, tmp_path):
    scrubtrack.simulate(tmp_path / "true", form="coco", duration_s=10, **ROOMS)
    scrubtrack.export_coco(out, tmp_path / "unchecked", frames=1)
    [teaching], held_out = excerpts(out)
    pictures = corrected_pictures(read_labels([tmp_path / "true"], joints=True), held_out, print)
    assert [each.recording for each in pictures] == [teaching.result.name] * 4
    with pytest.raises(UserError, match="Correct it first"):
        scrubtrack.adapt(out, tmp_path / "models", labels=tmp_path / "unchecked")
