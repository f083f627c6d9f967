"""One verdict for each recording, which every list carries and sorts by."""

import pandas as pd
import pytest

import scrubtrack
from scrubtrack_operators.simulation.room import Faults
from tests.graph.command import call
from tests.graph.recordings import keypoint_room

ROOM = {"cameras": 5, "staff": 4, "duration_s": 30, "fps": 5}


def drop_rows(folder, query):
    for name in ("keypoints.parquet", "frames.parquet"):
        table = pd.read_parquet(folder / name)
        if name == "frames.parquet":
            table.loc[table.eval(query), ["has_picture", "camera_frame"]] = False, None
        else:
            table = table[~table.eval(query)]
        table.to_parquet(folder / name)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    archive, out = tmp_path_factory.mktemp("archive"), tmp_path_factory.mktemp("out")
    keypoint_room(archive / "a-sound", **ROOM)
    drop_rows(keypoint_room(archive / "slow-camera", **ROOM), "camera == 'cam2' and frame % 2 == 1")
    drop_rows(keypoint_room(archive / "gap", **ROOM), "10 <= time_s < 20")
    drop_rows(keypoint_room(archive / "lost-camera", **ROOM), "camera == 'cam2' and time_s > 15")
    keypoint_room(
        archive / "empty", **ROOM | {"staff": 0, "patient": False, "faults": Faults.none()}
    )
    scrubtrack.run(archive, out, executor="local")
    return out


def test_the_table_names_each_doubt_and_its_remedy(out):
    rows = pd.read_parquet(out / "recordings.parquet").set_index("recording")

    assert list(rows.index[rows.quality == "good"]) == ["a-sound", "slow-camera"]
    assert "For 34% of its time too few cameras" in rows.quality_reasons["gap"]
    assert "cam2 has no picture for 50%" in rows.quality_reasons["lost-camera"]
    assert "Nobody was found" in rows.quality_reasons["empty"]
    assert 0.8 < rows.matched_share["a-sound"] <= 1


def test_status_lists_the_doubtful_first_and_by_name(out, capsys):
    assert [each.quality for each in scrubtrack.status(out)] == ["doubtful"] * 3 + ["good"] * 2

    call("status", out)

    assert "lost-camera is doubtful: cam2 has no picture" in capsys.readouterr().out
