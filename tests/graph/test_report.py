"""What `report` writes. The pages' behaviour in a browser is tested in pages/."""

import re
import shutil

import pyarrow.parquet as pq
import pytest

import scrubtrack
from scrubtrack_operators.analysis.corrections import Corrections
from scrubtrack_operators.analysis.quality import Quality
from scrubtrack_operators.analysis.tables import analysis_tables
from scrubtrack_operators.survey.cameras.findings import SurveyReport
from scrubtrack_operators.visualization.drawing import colour
from scrubtrack_operators.visualization.report.content import PageContent
from scrubtrack_operators.visualization.report.recording import recording_page
from tests.analysis.scenes import RIG, Scene
from tests.graph.command import call
from tests.graph.recordings import keypoint_room, snapshot
from tests.graph.studies import CASE, finish


def links(out):
    return re.findall(r'href="\./(.*?)/report.html"', (out / "report.html").read_text())


def test_the_index_has_the_worst_first_and_forgets_a_deleted_recording(tmp_path, work):
    keypoint_room(tmp_path / "archive" / "poor", cameras=5, faults={"noise_m": 0.05})
    out = finish(tmp_path, ["sound"])
    (keypoint_room(tmp_path / "archive" / "unreadable") / "keypoints.parquet").write_text("no")
    scrubtrack.run(tmp_path / "archive", out)
    scrubtrack.report(out)
    index = (out / "report.html").read_text()
    assert links(out) == ["poor", "sound"]
    assert index.index("is not a readable Parquet file") < index.index("./poor/")

    shutil.rmtree(out / "poor")
    scrubtrack.report(out)
    assert "poor" not in pq.read_table(out / "recordings.parquet")["recording"].to_pylist()
    assert not any(
        b"poor" in data for file, data in snapshot(out).items() if "sound" not in file.parts
    )
    for name in ("sound", "unreadable"):
        shutil.rmtree(out / name)
    assert call("report", out) == 0
    assert not any(b"sound" in data for data in snapshot(out).values())


def test_the_index_keeps_no_old_number_or_link_of_a_recording_that_was_left_out(tmp_path, work):
    out = finish(tmp_path, ["first", "second"])
    scrubtrack.report(out)
    (tmp_path / "archive" / "scrubtrack.toml").write_text("zones.bench = [[2, 0], [4, 0], [4, 3]]")
    scrubtrack.report(out, only=["first"])
    assert links(out) == ["first"]
    row = re.search(r'data-text="second".*?</tr>', (out / "report.html").read_text(), re.S)[0]
    assert "out of date" in row
    assert 'data-number="3"' not in row


def test_new_zones_give_a_new_page_and_withdraw_the_index(tmp_path, work):
    out = finish(tmp_path)
    scrubtrack.report(out)
    (tmp_path / "archive" / "scrubtrack.toml").write_text("zones.bench = [[2, 0], [4, 0], [4, 3]]")
    scrubtrack.analyze(out)
    assert list(out.glob("**/report.html")) == []
    scrubtrack.report(out)
    page = (out / CASE / "report.html").read_bytes()
    assert b"zone_bench_s" in page
    assert len(page) < 200_000


@pytest.mark.parametrize("scene", [Scene(0), Scene(0.1), Scene(5, blind=(0, 5))])
def test_a_recording_with_next_to_no_video_has_a_page(scene):
    workflow = scene.workflow()
    result = ("case", RIG, scene.floor, [], SurveyReport(), Quality(), workflow.tracks)
    content = PageContent(*result, Corrections(), workflow, analysis_tables(workflow), [])
    most = re.search(r"Most staff at once</dt><dd>(.*?)</dd>", recording_page(content, ""))[1]
    assert most == ("0" if len(scene.watched) else "–")


def test_no_two_people_have_one_colour():
    assert len(set(map(colour, range(500)))) == 500
