"""`run --only-2d` shows how the networks cope, and a later run goes on from its work."""

import json
from pathlib import Path

import av
import numpy as np
import pytest

import scrubtrack
from tests.graph.command import call, flags
from tests.graph.recordings import front_rig, tables, walker

CASE = "lab1/case-1"


@pytest.fixture
def out(archive, networks, tmp_path, work):
    assert call("run", archive, "--out", tmp_path / "out", "--only-2d", *flags(networks)) == 0
    return tmp_path / "out"


def test_it_publishes_keypoints_and_nothing_that_looks_like_3d(out):
    [status] = scrubtrack.status(out)

    assert (status.state, status.frames, status.people, status.quality) == ("2d", 16, None, None)
    names = {path.name for path in (out / CASE).glob("[!.]*")}
    assert names == {"keypoints.parquet", "frames.parquet", "manifest.json"}
    assert "without --only-2d" in scrubtrack.analyze(out)[0].reason


def test_the_3d_run_repeats_no_camera_and_is_never_replaced_by_2d(archive, out, work):
    work.take()

    assert scrubtrack.run(archive, out).recordings[0].state == "done"
    assert work.take() == ([], [CASE])
    before = tables(out / CASE)
    assert scrubtrack.run(archive, out, only_2d=True).recordings[0].state == "done"
    assert tables(out / CASE) == before


def test_it_is_rendered_and_exported_for_labelling(out, tmp_path):
    with av.open(str(scrubtrack.render(out).file)) as video:
        assert len(list(video.decode(video=0))) == 16

    [outcome] = scrubtrack.export_coco(out, tmp_path / "labels", frames=1)

    first, *others = json.loads(Path(outcome.files[0]).read_text())["annotations"]
    xy = np.reshape(first["keypoints"], (17, 3))[:, :2]
    assert len(others) == 2
    np.testing.assert_allclose(xy, front_rig()["cam1"].project(walker(8 / 25)), atol=4)
