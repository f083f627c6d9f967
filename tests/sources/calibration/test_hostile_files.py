"""Whatever a file holds, the result is a sound rig or a `UserError`."""

import random
import re
from io import BytesIO

import numpy as np
import pytest
from numpy.testing import assert_allclose

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.calibration.native import calibration_text, read_calibration
from tests.sources.calibration.samples import SAMPLES, changed, read

pytestmark = pytest.mark.filterwarnings("error")

ROUNDS = 60
# A word, a number, or the innermost list or table.
PIECE = re.compile(r'"\w*"|[\w.+-]+|\[[^][]*\]|\{[^{}]*\}')
VALUES = (
    *("0", "-1", "1e7", "1e-320", "1e999", "nan", "NaN", ".Inf", "9" * 400, "1,5", "true", "null"),
    *('""', '"x"', '"1 2 3"', r'"\ud800"', r'"\u0000"', r'"\UFFFFFFFF"', "1979-05-27", "é"),
    *("[]", "[[]]", "{}", "[{}]", "[1, [2]]", "[0, 0, 0]", '{"data": 1}', "[" * 70 + "]" * 70),
)
MARKS = ("", "\n", "\0", *"[]{}<>\"':=,&*!?%#- ", "---", "<a/>")


def mutated(text, rng):
    pieces = list(PIECE.finditer(text))
    start, end = rng.choice(pieces).span()
    kind = rng.random()
    if kind < 0.5:
        return text[:start] + rng.choice(VALUES) + text[end:]
    if kind < 0.7:
        return text[:start] + rng.choice(pieces)[0] + text[end:]
    if kind < 0.85:
        return text[:start] + rng.choice(MARKS) + text[rng.choice((start, end, len(text))) :]
    lines = text.splitlines(keepends=True)
    line = rng.randrange(len(lines))
    return "".join(lines[:line] + rng.choice((0, 2)) * [lines[line]] + lines[line + 1 :])


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_mutated_file_gives_a_sound_rig_or_our_own_error(sample):
    rng, refused = random.Random(sample), 0
    for _ in range(ROUNDS):
        path, text = rng.choice(list(SAMPLES[sample].items()))
        files = SAMPLES[sample] | {path: mutated(text, rng)}
        try:
            rig = read(files, size=(640, 480), undistorted=False).rig
        except UserError:
            refused += 1
            continue
        again = read_calibration(BytesIO(calibration_text(rig).encode()), "calibration.toml")
        assert again.names == rig.names
        assert_allclose(again.centres, rig.centres, atol=1e-4, equal_nan=False)
        for camera in rig:
            assert_allclose(camera.rotation @ camera.rotation.T, np.eye(3), atol=1e-9)
            assert np.isfinite(camera.project(camera.centre + camera.rotation[2])).all()
    assert 0 < refused < ROUNDS


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.xml", '<!DOCTYPE a [<!ENTITY b "c"><!ENTITY d "&b;&b;">]><a>&d;</a>', "entities"),
        ("c.yml", "a: &a [1, 1]\nb: [*a, *a]", "alias"),
        ("c.yml", "a: !!python/name:math.pi", "no calibration in a known format"),
        ("c.yml", "%YAML:1.0\nK:\n\trows: 3", "at line 3"),
        ("c.yml", "K: 1\nK: 2", "'K' is given 2 times"),
        ("c.json", '{"0": {}, "0": {}}', "'0' is given 2 times"),
        ("c.yml", "- " * 2000, "nested too deeply"),
        ("c.json", "[" * 100_000, "nested too deeply"),
        ("c.toml", "a = " + "[" * 2000, "nested too deeply"),
        ("c.xml", "<a>" * 20_000 + "</a>" * 20_000, "no calibration in a known format"),
        ("c.toml", "a." * 100_000 + "a = 1", "nested too deeply"),
        ("c.json", " " * (4 * 2**20 + 1), "limit of 4 MB"),
        ("c.yml", "a: [" + "1," * 2**17, "limit of 256 KB"),
        ("c.toml", "", "no calibration in a known format"),
    ],
    ids=lambda value: value[:24],
)
def test_a_file_made_to_do_harm_is_refused(name, text, message):
    with pytest.raises(UserError, match=message):
        read({name: text})


def test_an_opencv_matrix_that_lost_a_number_is_not_taken_for_a_shorter_one():
    with pytest.raises(UserError, match=r"`dist_01` has 4 numbers.*`rows` and `cols`"):
        read(changed(SAMPLES["easymocap"], "0.02, ", ""))
