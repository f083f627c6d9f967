from dataclasses import fields

import numpy as np
import pytest

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.perception.pictorial.model import Components, Odds, PartsModel
from tests.perception.pictorial.test_inference import random_mixture


@pytest.fixture
def model():
    rng = np.random.default_rng(0)
    components = Components(rng.random(147, np.float32), rng.random((147, 4), np.float32))
    mixture = random_mixture(rng, [1, -1, 1], types=2, side=3, length=4)
    joints = Skeleton(("head", "torso", "stomach"))
    return PartsModel(joints, ("ihog", "hdd"), components, 10, mixture, Odds.of_margin(3))


@pytest.fixture
def file(model, tmp_path):
    model.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def test_a_model_comes_back_from_its_file_as_it_was(model, file):
    loaded = PartsModel.load(file)

    assert (loaded.skeleton, loaded.descriptors) == (model.skeleton, model.descriptors)
    assert (loaded.needs_colour, loaded.needs_depth, loaded.span_cells) == (True, True, 10)
    for name in ("components", "mixture", "odds"):
        before, after = getattr(model, name), getattr(loaded, name)
        for field in fields(before):
            assert np.array_equal(getattr(before, field.name), getattr(after, field.name))


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("scrubtrack_parts_format", lambda version: version + 1, "of format 2"),
        ("joints", lambda joints: joints.astype(object), "allow_pickle"),
        ("joints", lambda joints: joints[[0, 0, 1]], "name of their own"),
        ("descriptors", lambda _: ["sift"], "descriptor 'sift'"),
        ("descriptors", lambda names: names[:1], "`mean` is float32 of shape"),
        ("parent", lambda _: [2, -1, 0], "not a tree"),
        ("parent", lambda _: [1, -1, 7], "not a tree"),
        ("templates", lambda templates: templates[:, :, :2, :2], "`templates` have the shape"),
        ("bias", lambda bias: bias * np.nan, "not finite"),
        ("springs", np.abs, "doesn't pull"),
        ("span_cells", lambda _: 0.0, "span 0 cells"),
    ],
)
def test_an_unsound_model_is_refused_with_its_fault(file, name, change, cause):
    arrays = dict(np.load(file))
    np.savez(file, **arrays | {name: change(arrays[name])})

    with pytest.raises(UserError, match=rf"model\.npz.*{cause}"):
        PartsModel.load(file)


def test_a_missing_or_foreign_file_is_refused(file):
    np.savez(file, weights=np.ones(3))

    with pytest.raises(UserError, match="is not a parts model"):
        PartsModel.load(file)
    with pytest.raises(UserError, match="can't be read"):
        PartsModel.load(file.with_name("other.npz"))


def test_damage_anywhere_in_the_file_is_refused_or_harmless(file):
    whole, sound = file.read_bytes(), PartsModel.load(file).to_bytes()
    for at in range(0, len(whole), 37):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            file.write_bytes(damaged)
            try:
                assert PartsModel.load(file).to_bytes() == sound
            except UserError:
                continue
