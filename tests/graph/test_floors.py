"""A room's floor comes from its sound recordings, and a wrong one does not last."""

import json
import shutil

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import scrubtrack
from scrubtrack.results.finding import finished_folders
from scrubtrack.results.result import Result
from scrubtrack.store.paths import StoragePath
from tests.graph.recordings import keypoint_room


def floors(out):
    folders = finished_folders(StoragePath.parse(out))
    return {name: Result(folder).manifest.floor for name, folder in folders.items()}


def level_m(floor):
    return floor.plane().level_m


@pytest.fixture
def room(tmp_path, work):
    """An archive of two equal recordings, whose floor is at 0, and their OUT."""
    archive, out = tmp_path / "archive", tmp_path / "out"
    keypoint_room(archive / "a", cameras=5, staff=4, duration_s=10, fps=5, turnover=False)
    shutil.copytree(archive / "a", archive / "b")
    scrubtrack.run(archive, out, only=["a"])
    return archive, out


def raise_floor(out, by_m):
    [file] = (out / ".scrubtrack/floors").iterdir()
    floor = json.loads(file.read_text())
    floor["origin_m"] = [
        at + by_m * up for at, up in zip(floor["origin_m"], floor["up"], strict=True)
    ]
    file.write_text(json.dumps(floor))


def test_a_wrong_floor_is_replaced_and_what_lay_on_it_is_redone(room):
    archive, out = room
    raise_floor(out, 0.78)

    result = scrubtrack.run(archive, out)

    assert [each.quality for each in result.recordings] == ["good", "good"]
    a, b = floors(out).values()
    assert (a, level_m(a)) == (b, pytest.approx(0, abs=0.06))


def test_a_floor_that_later_recordings_bear_out_stays_where_it_is(room):
    archive, out = room
    raise_floor(out, 0.03)
    first = level_m(floors(out)["a"])

    scrubtrack.run(archive, out)

    assert [level_m(each) for each in floors(out).values()] == [pytest.approx(first + 0.03)] * 2


def test_deleted_floors_are_found_again_without_work(room, work):
    archive, out = room
    scrubtrack.run(archive, out)
    shutil.rmtree(out / ".scrubtrack/floors")
    before, _ = floors(out), work.take()

    scrubtrack.run(archive, out)

    assert (floors(out), work.take()) == (before, ([], []))
    assert len(list((out / ".scrubtrack/floors").iterdir())) == 1


def test_a_faulty_first_recording_does_not_set_the_floor(room, tmp_path):
    archive, out = room[0], tmp_path / "fresh"
    table = pq.read_table(archive / "a/keypoints.parquet")
    for index, name in enumerate(table.column_names):
        if name.endswith(("_x", "_y")):
            table = table.set_column(index, name, pc.multiply(table[name], 2 / 3))
    pq.write_table(table, archive / "a/keypoints.parquet")

    scrubtrack.run(archive, out, only=["a"], settings={"survey": {"correct": False}})
    scrubtrack.run(archive, out, only=["b"])

    assert level_m(floors(out)["b"]) == pytest.approx(0, abs=0.06)
