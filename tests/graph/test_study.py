"""`study`, and `evaluate` with observers' sheets, on simulated procedures with known truth."""

import base64
import json
import re
import shutil
import stat

import numpy as np
import openpyxl
import pandas as pd
import pytest
import tomli_w
from PIL import Image

import scrubtrack
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.simulation.routines import study_settings
from tests.analysis.study.dose_reports import PATIENT, write_dose_report
from tests.graph.browser import start
from tests.graph.command import call
from tests.graph.procedure import role_errors

FIRST, SECOND, SHORT, BROKEN = (f"cathlab/MRN{n}" for n in (770001, 770002, 770003, 770004))
HOSTILE = "<script>alert(1)</script> $x_"


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    """Two sound cases, one that lacks half of its video, and one that can't be run."""
    root = tmp_path_factory.mktemp("hospital")
    for day, name in enumerate((FIRST, SECOND, SHORT, BROKEN), 11):
        seconds = 60 if name in (FIRST, SECOND) else 10
        room = simulate(RoomSettings(seed=day, procedure=True, staff=3, duration_s=seconds, fps=3))
        room.write(folder := root / "archive" / name)
        (folder / "scrubtrack.toml").write_text(f"input.started_at = 2024-04-{day} 08:30:00")
    frames = pd.read_parquet(file := root / "archive" / SHORT / "frames.parquet")
    frames.assign(has_picture=frames.time_s < 4).to_parquet(file)
    keypoints = pd.read_parquet(file := file.with_name("keypoints.parquet"))
    keypoints[keypoints.time_s < 4].to_parquet(file)
    (root / "archive" / BROKEN / "keypoints.parquet").write_bytes(b"?")
    settings = study_settings(room.room) | {"points": {"tube": [0.3, 0.0, 1.0]}}
    settings["zones"] = {name: settings["zones"][name] for name in ("operator", "assist")}
    settings["roles"] = {"cardiologist": ["operator"], "scrub nurse": ["assist"]}
    (root / "archive/scrubtrack.toml").write_text(tomli_w.dumps(settings))
    (root / "archive" / FIRST / "phases.csv").write_text(
        "phase,start_s,end_s\nbefore 08:30:20,0,20\nMRN770001 on the table,20,60\n"
    )
    scrubtrack.run(root / "archive", root / "OUT", executor="local")

    book = openpyxl.Workbook()
    book.active.append(["Recording", "procedure", "date", "role", "video"])
    book.active.append(["MRN770001", "=PCI", "2024-04-11", "elective", "/mnt/MRN770001"])
    book.active["B2"].data_type = "s"
    book.active.append([SECOND.replace("/", "\\"), HOSTILE, "2024-04-12", "urgent", None])
    book.active.append(["MRN779999", "PCI", "2024-04-19"])
    book.save(root / "cases.xlsx")
    (root / "xray").mkdir()
    (root / "xray/rota.csv").write_text("name,shift\n")
    write_dose_report(root / "xray/1.2.3", [("20240411083030", 2e-4, 4)])
    return root


@pytest.fixture(scope="module")
def paper(master):
    options = {"cases": master / "cases.xlsx", "by": "procedure", "xray": master / "xray"}
    return scrubtrack.study(master / "OUT", master / "paper", **options)


@pytest.fixture
def root(master, tmp_path):
    for name in ("archive", "OUT"):
        shutil.copytree(master / name, tmp_path / name)
    return tmp_path


@pytest.fixture
def no_figures(monkeypatch):
    """They take most of a small study's time."""
    monkeypatch.setattr("scrubtrack.api.study.study_figures", lambda *_: [])


def test_the_measures_are_the_analysis_summed_by_role(master, paper):
    measures = pd.read_parquet(master / "paper/measures.parquet")
    assert not measures.duplicated(["recording", "role", "phase"]).any()
    whole = measures[measures.phase == "all"].set_index(["recording", "role"]).sort_index()
    people = scrubtrack.read_table(master / "OUT", "people", only=[FIRST, SECOND]).to_pandas()
    columns = ["present_s", "walked_m", "walking_s", "zone_operator_s"]
    by_role = people.groupby(["recording", "role"])[columns].sum()
    pd.testing.assert_frame_equal(whole.loc[by_role.index, columns], by_role)
    assert whole.present_s.sum() == pytest.approx(people.present_s.sum())

    phases = scrubtrack.read_table(master / "OUT", "phases", only=[FIRST]).to_pandas()
    staff = measures[measures.staff & (measures.recording == FIRST)].groupby("phase")
    sums = staff[["walked_m", "crossings_in", "mean_count"]].sum().loc[phases.phase]
    assert np.allclose(sums, phases[["walked_m", "crossings_in", "mean_staff"]])
    assert set(whole.loc[SECOND].case_role) == {"urgent"}
    assert set(measures[measures.recording == SECOND].query("phase != 'all'").phase_inferred) == {
        True
    }


def test_exposure_follows_the_true_distance_and_is_null_without_a_log(master, paper):
    truth = pd.read_parquet(master / "archive" / FIRST / "truth3d.parquet")
    visits = pd.read_parquet(master / "archive" / FIRST / "truth_visits.parquet")
    operator = visits[visits.role == "cardiologist"].person.iloc[0]
    lit = truth[(truth.person == operator) & truth.frame.between(90, 101)]
    torso = [(lit[f"left_shoulder_{a}"] + lit[f"right_shoulder_{a}"]) / 2 for a in "xyz"]
    r_m = np.linalg.norm(np.transpose(torso) - [0.3, 0, 1], axis=1)

    rows = paper.measures.to_pandas().query("phase == 'all' and role == 'cardiologist'")
    first, second = rows.itertuples()
    assert (first.beam_on_s, first.dap_gy_cm2) == pytest.approx((4, 2))
    assert first.beam_distance_m == pytest.approx(r_m.mean(), abs=0.08)
    assert first.exposure_index == pytest.approx(2 * np.mean(r_m**-2), rel=0.15)
    assert np.isnan(second.exposure_index)
    assert f"the logs have no event: {SECOND}" in " ".join(paper.notes)


def test_a_faulty_log_in_a_folder_is_refused_where_another_file_is_passed_over(master, tmp_path):
    logs = shutil.copytree(master / "xray", tmp_path / "xray")
    (logs / "more.csv").write_text("start,duration_s,dap_gy_cm2\nsoon,1,1\n")
    with pytest.raises(scrubtrack.UserError, match=r"more\.csv, line 2"):
        scrubtrack.study(master / "OUT", tmp_path / "paper", xray=logs)


def test_the_flow_and_the_methods_say_who_was_left_out(master, paper):
    flow = pd.read_csv(master / "paper/flow.csv").set_index("recording")
    assert dict(flow.reason.dropna()) == {SHORT: "doubtful quality", BROKEN: "tracking failed"}
    assert list(flow.index[flow.not_in_sheet]) == [SHORT, BROKEN]
    assert [row.split(": ")[-1] for row in paper.flow.unmatched_rows] == ["MRN779999"]
    methods = (master / "paper/methods.txt").read_text(encoding="utf-8")
    assert "Of 4 recordings, 2 were included, with 2.0 min" in methods
    assert f"scrubtrack {scrubtrack.__version__} from 5 cameras at 3 Hz" in methods


def test_the_page_shows_every_figure_and_users_text_stays_text(master, paper):
    assert "'=PCI" in set(pd.read_csv(master / "paper/measures.csv").procedure)
    figures = {file.stem for file in master.glob("paper/*.svg")}
    assert figures == {"flow", "groups", "head-count", "places", "exposure", "floor-1"}
    assert all(Image.open(master / f"paper/{name}.png").width > 1200 for name in figures)
    with start("chromium") as browser:
        browser.get((master / "paper/study.html").as_uri())
        drawn = browser.execute_script("return [...document.images].map(i => i.naturalWidth > 0)")
        assert drawn == [True] * len(figures)
        assert HOSTILE in browser.find_element("id", "summary").text
        assert not browser.get_log("browser")


def test_a_users_verdict_outranks_the_quality(root, no_figures):
    (root / "OUT" / SHORT / "corrections.toml").write_text("study.include = true")
    (root / "OUT" / FIRST / "corrections.toml").write_text(
        "[study]\ninclude = false\nreason = 'no consent'"
    )
    result = scrubtrack.study(root / "OUT", root / "paper")
    assert set(result.measures["recording"].to_pylist()) == {SECOND, SHORT}
    assert (result.flow.decisions[0].left_out, result.flow.decisions[0].detail) == (
        "excluded on review",
        "no consent",
    )
    assert "1 had been accepted on review" in result.methods


def test_no_name_path_date_or_time_survives_in_a_shared_study(master, root, paper, capsys):
    shutil.copytree(master / "paper", root / "shared")  # with the real names
    options = ("--cases", master / "cases.xlsx", "--by", "room", "--xray", master / "xray")
    assert call("study", root / "OUT", "--out", root / "shared", "--pseudonymise", *options) == 0
    assert "Columns dropped: date, video." in capsys.readouterr().out

    for file in filter(lambda each: each.is_file(), (root / "shared").rglob("*")):
        if file.suffix == ".parquet":
            text = pd.read_parquet(file).to_csv()
        elif file.suffix == ".png":
            text = str(Image.open(file).text)
        else:
            text = file.read_text(encoding="utf-8")
            for image in re.findall(r"base64,([^\"]*)", text):
                text = text.replace(image, base64.b64decode(image).decode())
        text += str(file.relative_to(root))
        for secret in ("MRN", "cathlab", "2024-", "08:30", "/mnt", str(root.parent), PATIENT):
            assert secret not in text, (file, secret)

    key = pd.read_csv(root / "shared-key.csv").set_index("pseudonym").name
    shared = pd.read_parquet(root / "shared/measures.parquet")
    assert shared.recording.is_monotonic_increasing
    walked = shared.groupby(shared.recording.map(key)).walked_m.sum()
    assert dict(walked) == dict(paper.measures.to_pandas().groupby("recording").walked_m.sum())
    assert stat.S_IMODE((root / "shared-key.csv").stat().st_mode) == 0o600


def test_a_later_study_keeps_the_pseudonyms_and_no_file_of_the_user_is_lost(root, no_figures):
    def cases(**options):
        result = scrubtrack.study(root / "OUT", root / "shared", **options)
        return set(result.measures["recording"].to_pylist())

    assert cases(pseudonymise=True) < cases(pseudonymise=True, include_doubtful=True)
    with pytest.raises(scrubtrack.UserError, match="would be shared"):
        cases(pseudonymise=True, key=root / "shared/key.csv")
    (root / "shared/notes.txt").write_text(FIRST)
    with pytest.raises(scrubtrack.UserError, match="may name a recording"):
        cases(pseudonymise=True)
    assert cases() == {FIRST, SECOND}
    (root / "shared/methods.txt").write_text("My own words")
    with pytest.raises(scrubtrack.UserError, match="Move it away"):
        cases()
    assert {"notes.txt", "measures.csv"} <= {file.name for file in (root / "shared").iterdir()}
    with pytest.raises(scrubtrack.UserError, match="already holds"):
        scrubtrack.study(root / "OUT", root / "archive")
    with pytest.raises(scrubtrack.UserError, match=r"No case is left.*--include-doubtful"):
        scrubtrack.study(root / "OUT", root / "none", only=[SHORT])


def test_observers_sheets_in_clock_time_are_scored_over_several_recordings(
    master, tmp_path, capsys
):
    events = scrubtrack.read_table(master / "OUT", "events", only=[FIRST, SECOND]).to_pandas()
    found = events[events.kind == "door_crossing"]
    # This observer is a second late, and overlooks one crossing.
    late = pd.Timestamp("08:30:01") + pd.to_timedelta(found.start_s, "s")
    doors = found[["recording", "direction"]].assign(time=late.dt.strftime("%H:%M:%S.%f"))
    doors[1:].to_csv(tmp_path / "doors.csv", index=False)
    present = (
        pd.read_parquet(master / "archive" / FIRST / "truth3d.parquet").groupby("frame").size()
    )
    counts = "".join(f"MRN770001;{s};{present[3 * s + 1]}\n" for s in range(0, 60, 5))
    (tmp_path / "counts.csv").write_text(f"recording;time;people\n{counts}")
    truth = ("--truth", tmp_path / "doors.csv", "--truth", tmp_path / "counts.csv", "--complete")

    assert call("evaluate", master / "OUT", *truth, "--json") == 0
    scores = json.loads(capsys.readouterr().out)["observers"]
    crossings, [people] = scores["doors"]["crossings"], scores["head_counts"]
    assert scores["recordings"] == [FIRST, SECOND]
    assert (crossings["matched"], len(crossings["extra"])) == (len(found) - 1, 1)
    assert crossings["timing_s"]["bias"] == pytest.approx(-1, abs=0.01)
    assert people["moments"] == 12
    assert people["exact"]["share"] >= 0.9
    assert call("evaluate", master / "OUT", "--recording", FIRST, *truth) == 0
    assert "Recall (95% CI)" in capsys.readouterr().out


def test_roles_by_rule_have_their_true_time_and_distance_over_a_procedure(tmp_path):
    for role, error in role_errors(tmp_path).items():
        assert abs(error["present"]) < 0.03, role
        assert abs(error["walked"]) < 0.1, role
