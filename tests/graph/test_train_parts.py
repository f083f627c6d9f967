import json

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import scrubtrack
from scrubtrack import UserError
from scrubtrack.stages.progress import TrainingObserver
from scrubtrack_operators.model.depth import png_bytes
from scrubtrack_operators.model.skeleton import UPPER_BODY_9
from scrubtrack_operators.perception.pictorial.model import PartsModel
from tests.graph.command import call
from tests.perception.pictorial.figures import write_labels

QUICK = {"types": 2, "epochs": 1}


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return write_labels(tmp_path_factory.mktemp("figures"), pictures=40)


@pytest.fixture
def few(tmp_path):
    return write_labels(tmp_path / "few", pictures=4)


def edit(file, change):
    document = json.loads(file.read_text())
    change(document)
    file.write_text(json.dumps(document))


def test_the_command_trains_on_colour_and_depth_and_reports_by_part(labels, tmp_path, capsys):
    out = tmp_path / "new" / "model.npz"

    assert call("train", "parts", labels, "--out", out, "--types=4", "--epochs=3", "--json") == 0

    trained, model = json.loads(capsys.readouterr().out), PartsModel.load(out)
    assert (model.descriptors, model.skeleton) == (("ihog", "hdd"), UPPER_BODY_9)
    assert list(trained["pck"]["by_part"]) == ["head", "shoulder", "elbow", "wrist", "hip"]
    assert trained["pck"]["total"] > 80
    assert trained["detection"]["recall"] > 0.8
    assert trained["losses"][-1] < trained["losses"][0] / 2
    assert (len(trained["validated_on"]), trained["pck"]["people"]) == (1, 10)


def test_without_depth_colour_is_used_and_a_seed_gives_the_same_file(tmp_path, capsys):
    labels = write_labels(tmp_path / "flat", pictures=4, with_depth=False)

    first = scrubtrack.train_parts(labels, tmp_path / "a.npz", **QUICK).model
    assert (
        call("train", "parts", labels, "--out", tmp_path / "b.npz", "--types=2", "--epochs=1") == 0
    )

    assert first.read_bytes() == (tmp_path / "b.npz").read_bytes()
    assert not PartsModel.load(first).needs_depth
    assert f"--pose {tmp_path / 'b.npz'}" in capsys.readouterr().out


def test_cross_validation_leaves_each_recording_out_once(few, capsys):
    scores = scrubtrack.cross_validate_parts(few, descriptors=["honv"], **QUICK)
    status = call("train", "parts", few, "--folds=2", "--descriptors=dhog", "--epochs=1")

    assert [fold.recordings for fold in scores.folds] == [(f"day{n}",) for n in range(4)]
    assert scores.pck.total == pytest.approx(np.mean([fold.pck.total for fold in scores.folds]))
    assert status == 0
    assert "Left out: day1, day3" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("parts", "needs --out"),
        ("parts --out model.pth", "with .npz"),
        ("parts --out taken.npz", "exists already"),
        ("parts --out m.npz --from demo-hrnet", "--from has no part in `train parts`"),
        ("parts --out m.npz --cross-validate", "--out has no part in cross-validation"),
        ("parts --folds 5", "4 recording(s) can't be dealt into 5"),
        ("parts --out m.npz --descriptors sift", "'ihog', 'dhog', 'honv' or 'hdd'"),
        ("parts --out m.npz --types 0", "`types` is wrong"),
        ("parts --out m.npz --joints torso,tail", "'tail' can't be a part"),
        ("parts --out m.npz --joints torso,left_shoulder", "add right_shoulder"),
        ("parts --out m.npz --joints torso,head", "lack left_shoulder"),
        (
            "parts --folds 2 --joints torso,left_shoulder,right_shoulder,left_hip,right_hip",
            "no key",
        ),
        ("pose --out m --types 3", "--types has no part in `train pose`"),
        ("detector --out m", "needs --from"),
    ],
)
def test_a_wrong_call_is_refused_in_one_message(
    labels, tmp_path, monkeypatch, capsys, flags, cause
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken.npz").write_bytes(b"earlier")

    assert call("train", *flags.split(), labels) == 2

    assert cause in capsys.readouterr().err
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


def hide_everybody(document):
    for annotation in document["annotations"]:
        annotation["keypoints"][2::3] = [1] * 9


def forget_heads(document):
    for annotation in document["annotations"]:
        annotation["keypoints"][2] = 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (hide_everybody, "half of the joints visible"),
        (forget_heads, "a label for head"),
    ],
)
def test_labels_that_teach_nothing_are_refused(few, tmp_path, change, cause):
    edit(few, change)

    with pytest.raises(UserError, match=cause):
        scrubtrack.train_parts(few, tmp_path / "model.npz")


def test_a_picture_without_depth_among_others_is_refused(few, tmp_path):
    edit(few, lambda document: document["images"][2].pop("depth_file_name"))
    (few.parent / "2.depth.png").unlink()

    with pytest.raises(UserError, match=r"2\.png, have no depth"):
        scrubtrack.train_parts(few, tmp_path / "model.npz")


def test_pictures_of_depth_alone_are_not_taken_for_colour(few, tmp_path):
    def name_the_depth(document):
        for image in document["images"]:
            image["file_name"] = image["depth_file_name"]

    edit(few, name_the_depth)

    with pytest.raises(UserError, match="are depth and have no colour"):
        scrubtrack.train_parts(few, tmp_path / "model.npz", descriptors=["ihog"])
    assert scrubtrack.train_parts(few, tmp_path / "model.npz", **QUICK).descriptors == ("hdd",)


def test_training_keeps_blas_to_one_thread(few, tmp_path):
    threads = set()

    class Counting(TrainingObserver):
        def step(self, *_):
            threads.update(o["num_threads"] for o in threadpool_info() if o["user_api"] == "blas")

    scrubtrack.train_parts(few, tmp_path / "model.npz", observer=Counting(), **QUICK)

    assert threads == {1}


def test_depth_that_is_all_holes_is_refused(few, tmp_path):
    for file in few.parent.glob("*.depth.png"):
        file.write_bytes(png_bytes(np.zeros((72, 96))))

    with pytest.raises(UserError, match="blank round the labelled people"):
        scrubtrack.train_parts(few, tmp_path / "model.npz", descriptors=["hdd"])
