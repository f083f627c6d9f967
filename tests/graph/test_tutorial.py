"""The tutorial, followed word for word."""

import pandas as pd

from tests.graph.test_analysis_docs import run_page


def test_the_tutorial_leads_from_video_to_a_table(tmp_path, work, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page("tutorial")

    assert len(work.cameras) == 6
    for room in ("room1", "room2"):
        people = pd.read_csv(f"out/{room}/export/people.csv")
        truth = pd.read_parquet(f"archive/{room}/truth3d.parquet")
        assert abs(people.present_s.sum() - len(truth) / 3) < 3
        assert people.zone_table_s.sum() >= 6
