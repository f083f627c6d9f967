import shutil

import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import scrubtrack
from tests.graph.recordings import keypoint_room
from tests.graph.studies import give_role


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root = tmp_path_factory.mktemp("index")
    archive, out = root / "archive", root / "OUT"
    sound = keypoint_room(archive / "a-sound", cameras=5, turnover=False, duration_s=6)
    for name in ("b-gap", "c-typo"):
        shutil.copytree(sound, archive / name)
    for file in (archive / "b-gap").glob("[kf]*.parquet"):
        pq.write_table(pq.read_table(file, filters=pc.field("frame") / 50 != 1), file)
    late = keypoint_room(archive / "d-late", cameras=5, duration_s=20, fps=10, staff=4)
    (late / "scrubtrack.toml").write_text("input.cameras.cam2.offset_s = 0.4")
    scrubtrack.run(archive, out, executor="local")
    (out / "c-typo" / "corrections.toml").write_text("[[role]")
    give_role(out / "a-sound", 1, "")
    file = out / "a-sound" / "corrections.toml"
    file.write_text(file.read_text().replace("[[role]]", "[[drop]]").replace("role = ''", ""))
    return f"file://{scrubtrack.report(out).index}"


def test_each_fault_is_marked_with_its_reason_and_the_recordings_are_compared(page, index):
    page.open(index)
    rows = pd.read_csv(page.download("[data-table=recordings]"))
    assert list(rows.recording) == ["c-typo", "b-gap", "d-late", "a-sound"]
    assert list(rows.mark) == ["failed", "doubtful", "good", "good"]
    assert rows.cameras[2] == "corrected"
    reasons = ("not valid TOML", "too few cameras have a picture", "The clock of cam2")
    assert all(words in remarks for words, remarks in zip(reasons, rows.remarks, strict=False))
    assert list(rows.people[[1, 3]]) == [3, 2]  # of a-sound's three, one was dropped
    assert page.texts("#recordings a") == ["b-gap", "d-late", "a-sound"]
    assert {"a-sound: 2", "b-gap: 3", "b-gap: 0:00:04"} <= set(page.texts("#comparison title"))
