"""What users stored with the first release opens whole, and none of its camera work is repeated.

The fixture lies elsewhere than where it was made, as an OUT does after a move.
"""

import json
import shutil

import av
import numpy as np
import pandas as pd
import pytest

import scrubtrack
from tests.graph.reviewing import Reviewer

KEYPOINTS, VIDEO, INTERRUPTED = "lab1/keypoints", "lab2/video", "lab2/interrupted"
FINISHED = [KEYPOINTS, VIDEO]
RESULT_TABLES = ("poses3d", "keypoints", "matches", "frames")
ANALYSIS_TABLES = ("people", "events", "timeline", "phases", "distances", "angles", "identities")


def stored(out, table):
    files = [out / name / f"{table}.parquet" for name in FINISHED]
    return pd.concat(map(pd.read_parquet, files), ignore_index=True)


def served(out, table):
    return scrubtrack.read_table(out, table, only=FINISHED).to_pandas()


def reasons(outcomes):
    return [each.reason for each in outcomes]


def checkpoints(folder):
    return {file: file.read_bytes() for file in folder.glob(".work/cameras/*/*")}


def assert_corrected_and_phased(out, before):
    """The same people are split, merged, dropped and given roles, and the zone and phases hold."""
    people = served(out, "people")
    assert list(people.recording) == list(before.recording)
    for role in ("cardiologist", "nurse", "patient"):
        old, new = (table[table.role == role] for table in (before, people))
        assert list(new.recording) == list(old.recording)
        assert list(new.present_s) == pytest.approx(list(old.present_s), abs=0.5)
        assert list(new.zone_table_s) == pytest.approx(list(old.zone_table_s), abs=1)
        assert list(new.walked_m) == pytest.approx(list(old.walked_m), abs=0.5)
    phases = set(served(out, "phases")[["recording", "phase", "end_s"]].itertuples(index=False))
    assert phases >= {
        (name, *own) for name in FINISHED for own in [("preparation", 2), ("access", 4)]
    }


def test_the_status_is_as_it_was_stored(released):
    before = pd.read_parquet(released / "OUT/recordings.parquet").set_index("recording")
    rows = {each.recording: each for each in scrubtrack.status(released / "OUT")}
    assert {name: row.state for name, row in rows.items()} == dict(before.state)
    assert rows[INTERRUPTED].progress == pytest.approx((20 + 8) / 60)
    for name in FINISHED:
        for column in ("duration_s", "frames", "cameras", "coverage", "worst_camera"):
            assert getattr(rows[name], column) == before.loc[name, column]


@pytest.mark.parametrize("table", RESULT_TABLES + ANALYSIS_TABLES)
def test_a_table_reads_as_it_was_stored(released, table):
    before = stored(released / "OUT", table)
    pd.testing.assert_frame_equal(served(released / "OUT", table)[before.columns], before)


def test_a_new_analysis_keeps_the_corrections_roles_zones_and_phases(released):
    out = released / "OUT"
    before = stored(out, "people")
    for name in FINISHED:
        (out / name / "analysis.json").unlink()
    assert reasons(scrubtrack.analyze(out, only=FINISHED)) == [None, None]
    assert_corrected_and_phased(out, before)


@pytest.mark.parametrize("name", FINISHED)
def test_a_result_scores_as_it_did(released, name):
    before = json.loads((released / "truth/scores.json").read_text())[name]
    truth = released / "truth" / f"{name.split('/')[1]}.parquet"
    poses = scrubtrack.evaluate(released / "OUT", truth, recording=name, complete=True).poses
    scores = {"recall": poses.recall, "mpjpe_mm": poses.mpjpe_mm, "mota": poses.tracking.mota}
    assert scores == pytest.approx(before)


def test_reports_exports_and_videos_are_made_and_leave_the_results_alone(released):
    out = released / "OUT"
    results = [out / name / f"{table}.parquet" for name in FINISHED for table in RESULT_TABLES]
    before = [file.read_bytes() for file in results]

    assert reasons(scrubtrack.report(out).recordings) == [None, None]
    assert VIDEO in (out / "report.html").read_text(encoding="utf-8")
    assert "cardiologist" in (out / KEYPOINTS / "report.html").read_text(encoding="utf-8")
    assert reasons(scrubtrack.export_csv(out)) == [None, None]
    assert "nurse" in set(pd.read_csv(out / VIDEO / "export/people.csv").role)
    assert reasons(scrubtrack.export_trc(out)) == [None, None]
    assert len(list(out.glob(f"{VIDEO}/export/*.trc"))) == 3
    with av.open(str(scrubtrack.render(out, VIDEO, end_s=0.5).file)) as video:
        assert len(list(video.decode())) == 3

    assert [file.read_bytes() for file in results] == before


def test_a_rerun_needs_no_network_and_the_corrections_hold_after_it(released, work):
    archive, out = released / "archive", released / "OUT"
    people, parts = stored(out, "people"), checkpoints(out / VIDEO)
    for name in FINISHED:
        (out / name / "poses3d.parquet").unlink()

    assert scrubtrack.run(archive, out, only=FINISHED).ok
    cameras, fused = work.take()
    assert (cameras, sorted(fused)) == ([], FINISHED)
    named = scrubtrack.run(archive, out, only=FINISHED, detector="demo-yolox", pose="demo-hrnet")
    assert (named.ok, work.take()) == (True, ([], []))
    assert checkpoints(out / VIDEO) == parts

    assert reasons(scrubtrack.analyze(out, only=FINISHED)) == [None, None]
    is_coat = (people.recording == KEYPOINTS) & (people.person == 5)  # the release kept it
    assert_corrected_and_phased(out, people[~is_coat])
    assert scrubtrack.render(out, VIDEO, pixels="clear", end_s=0.1).frames == 1
    assert reasons(scrubtrack.export_coco(out, released / "coco", frames=1, only=[VIDEO])) == [None]


def test_the_releases_defaults_are_not_taken_for_the_users_choice(released, work):
    result = scrubtrack.run(released / "archive", released / "OUT", only=FINISHED)

    assert [result.manifest(name).given.options for name in FINISHED] == [{}, {}]


def test_an_interrupted_camera_goes_on_from_its_checkpoint(released, work):
    out = released / "OUT"
    shutil.rmtree(released / "archive" / VIDEO)  # it has the same videos
    whole, parts = (
        pd.read_parquet(out / VIDEO / "keypoints.parquet"),
        checkpoints(out / INTERRUPTED),
    )

    assert scrubtrack.run(released / "archive", out, only=[INTERRUPTED]).ok
    assert work.take() == ([INTERRUPTED] * 2, [INTERRUPTED])
    assert checkpoints(out / INTERRUPTED).items() >= parts.items()

    # Had the tracker's state been lost, people would have other tracks after the checkpoint.
    # The third camera has none, and another rounding may number its people in another order.
    whole = whole[whole.camera == "cam2"]
    resumed = pd.read_parquet(out / INTERRUPTED / "keypoints.parquet")
    pairs = whole.dropna(subset="track").merge(resumed, on=["camera", "frame", "track"])
    assert len(pairs) >= 0.95 * whole.track.count()
    assert np.nanpercentile(abs(pairs.left_shoulder_x_x - pairs.left_shoulder_x_y), 90) < 10


def test_a_study_takes_the_finished_recordings(released, monkeypatch):
    monkeypatch.setattr("scrubtrack.api.study.study_figures", lambda *_: [])
    before = stored(released / "OUT", "people").set_index("role").present_s
    study = scrubtrack.study(released / "OUT", released / "paper", by="room")
    assert study.flow.groups == {"lab1": 1, "lab2": 1}
    assert study.flow.left_out == {"tracking unfinished": 1}
    measures = study.measures.to_pandas().query("phase == 'all'").set_index("role")
    assert measures.present_s["cardiologist"] == before["cardiologist"]
    assert "demo-yolox with demo-hrnet (1 case)" in study.methods


def test_a_result_is_reviewed_and_keeps_its_corrections(released):
    with scrubtrack.review(released / "OUT") as server:
        # The first release did not note where OUT lay, so the moved archive is not found.
        assert "have changed or gone" in Reviewer(server, VIDEO).page
        reviewer = Reviewer(server, KEYPOINTS)
        assert "no probabilities for its links" in reviewer.page
        assert "Saved" in reviewer.send({"action": "decide", "include": True})
    assert "cardiologist" in [person["role"] for person in reviewer.data["people"]]
