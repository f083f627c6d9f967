import io
from datetime import datetime

import numpy as np
import pytest

from scrubtrack_operators.analysis.study.xray.assignment import FilmedCase, assign_events
from scrubtrack_operators.analysis.study.xray.beam import Beam, TimedIrradiations
from scrubtrack_operators.analysis.study.xray.dose_report import read_dose_report
from scrubtrack_operators.analysis.study.xray.log import read_log_sheet
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.times import WallClock
from tests.analysis.study.cases import case, measured
from tests.analysis.study.dose_reports import write_dose_report


def filmed(name, *start):
    room = name.partition("/")[0]
    cameras = {"cam1": np.array([float(room[-1]), 0, 3])}
    return FilmedCase(name, room, WallClock(datetime(2024, *start), span_s=(0, 3600)), cameras)


LAB1 = [filmed("lab1/a", 4, 3, 8), filmed("lab1/b", 4, 3, 10), filmed("lab1/c", 3, 4, 8)]
BOTH = [*LAB1, filmed("lab2/d", 4, 3, 8)]


def assigned(text, cases=LAB1, path="/logs/x.csv", offset_s=0):
    logs = {path: read_log_sheet(io.BytesIO(text.encode()), path)}
    found, _ = assign_events(logs, cases, offset_s)
    return {name: np.transpose(own.columns()).round(6).tolist() for name, own in found.items()}


def beam(*events):
    return Beam.of(TimedIrradiations(*np.array(events, float).T), np.arange(10.0), "tube")


def test_the_index_is_dose_area_product_over_the_squared_distance():
    rows = measured(case(), beam((1, 2, 4), (5.5, 0, 1)))
    surgeon, nurse = rows.loc["surgeon", "all"], rows.loc["other staff", "all"]
    assert (surgeon.exposure_index, nurse.exposure_index) == pytest.approx((5 / 0.25, 3 / 4))
    assert (surgeon.beam_distance_m, nurse.beam_distance_m) == pytest.approx((0.5, 2))
    assert (nurse.beam_on_s, nurse.beam_present_s) == pytest.approx((2.01, 1.01))
    assert rows.loc["surgeon", "close"].exposure_index == pytest.approx(4)


def test_two_planes_at_once_add_their_products_but_not_their_time():
    both = beam((1, 2, 4), (2, 2, 6))
    assert (both.on_s.sum(), list(both.dap_gy_cm2[:5])) == (3, [0, 2, 5, 3, 0])


def test_irradiation_without_video_is_unknown():
    rows = measured(case([("dark", 7, 10)]), beam((1, 1, 3), (8, 1, 1)))
    assert rows.loc["surgeon", "all"].exposure_known_share == 0.75
    assert np.isnan(rows.loc["surgeon", "dark"].exposure_index)


@pytest.mark.parametrize(
    "text",
    [
        "start,duration_s,dap_gy_cm2\n2024-04-03 10:01:00,2.5,0.5\n2024-04-03 12:00:00,1,1",
        "Date;Time;Duration (ms);DAP (µGy·m²)\n03.04.2024;10:01:00;2500;50,0\n25.04.2024;9:00;1;1",
        "recording,start,end,KAP mGy.cm2\nb,10:01:00,10:01:02.5,500\nTotal:,,,500",
        "recording,time_s,duration,dap_gy_m2\nlab1/b,60,2.5,5e-5",
    ],
)
def test_logs_as_labs_write_them_give_the_same_event(text):
    assert assigned(text) == {"lab1/b": [[60, 2.5, 0.5]]}


def test_a_room_is_told_by_a_column_or_a_folder_and_never_guessed():
    log = "start,duration_s,dap_gy_cm2,room\n2024-04-03 08:00:10,1,2,{}"
    assert assigned(log.format("Lab2"), BOTH) == {"lab2/d": [[10, 1, 2]]}
    assert assigned(log.format(""), BOTH, "/logs/lab1/x.csv", 3) == {"lab1/a": [[13, 1, 2]]}
    with pytest.raises(UserError, match="does not say which room"):
        assigned(log.format(""), BOTH)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start,duration_s,dap\n8:00:00,1,2", "its unit in its name"),
        ("start,dap_gy_cm2\n8:00:00,2", "line 2 needs a duration_s"),
        ("start,duration_s,dap_gy_cm2\n8:00:00,1,", "line 2 needs a dap_gy_cm2"),
        ("start,duration_s,dap_gy_cm2\n8:00:00,1,2", "has no date"),
        ("start,duration_s,dap_gy_cm2\n03/04/2024 8:10:00,1,2", "lab1/a or in lab1/c"),
    ],
)
def test_what_is_missing_or_ambiguous_is_named(text, cause):
    with pytest.raises(UserError, match=cause):
        assigned(text)


def report(events, delimited=False):
    write_dose_report(file := io.BytesIO(), events, delimited)
    return io.BytesIO(file.getvalue())


def test_dose_reports_give_their_events_once_though_a_later_one_repeats_them():
    events = [("20240403080100.5", 1e-5, 0.8), ("20240403080200", 2e-5, (15, 7.5))]
    logs = {f"{n}.dcm": read_dose_report(report(events[:n]), "") for n in (1, 2)}
    found, notes = assign_events(logs, LAB1, 0)
    assert np.transpose(found["lab1/a"].columns()).tolist() == [[60.5, 0.8, 0.1], [120, 2, 0.2]]
    assert not notes


def test_a_single_picture_lasts_its_exposure_whatever_rate_is_given():
    [event] = read_dose_report(report([("20240403080100", 1e-5, (1, 0.01))]), "")
    assert event.duration_s == 0.031


@pytest.mark.parametrize("delimited", [False, True])
def test_a_report_that_is_cut_short_is_refused_wherever_it_ends(delimited):
    data = report([("20240403080100", 1e-5, 1), ("20240403080200", 1e-5, 1)], delimited).getvalue()
    for length in range(132, len(data) - 8, 17):
        with pytest.raises(UserError):
            read_dose_report(io.BytesIO(data[:length]), "cut.dcm")
