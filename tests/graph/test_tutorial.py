"""The tutorial, followed word for word."""

import re
from pathlib import Path

import pandas as pd
import pytest

from tests.graph.test_analysis_docs import page, run_example


def test_the_tutorial_leads_from_video_to_a_table_and_a_figure(tmp_path, work, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", page("tutorial"), re.S | re.M):
        if language == "csv":
            Path("cases.csv").write_text(text, encoding="utf-8")
        else:
            run_example(language, text)

    assert len(work.cameras) == 4 * 3
    measures = pd.read_csv("paper/measures.csv").query("phase == 'all'")
    assert set(measures.role) == {"operator", "other staff", "patient"}
    present_s = measures.groupby("recording").present_s.sum()
    true_s = {
        f"room{n}": len(pd.read_parquet(f"archive/room{n}/truth3d.parquet")) / 3
        for n in (1, 2, 3, 4)
    }
    assert dict(present_s) == pytest.approx(true_s, abs=3)
    assert "TAVI (n = 2)" in Path("paper/groups.svg").read_text(encoding="utf-8")
