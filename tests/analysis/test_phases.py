import io
from datetime import datetime

import pytest

from scrubtrack_operators.analysis.phases import place_phases, read_phases
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.times import WallClock
from tests.analysis.scenes import Scene

MORNING = WallClock(datetime(2024, 4, 12, 8, 30), span_s=(0, 3600))


def read(text, clock=None, encoding="utf-8"):
    logged = read_phases(io.BytesIO(text.encode(encoding)), "log.csv")
    phases, notes = place_phases(logged, clock or WallClock())
    return [(each.phase, each.start_s, each.end_s) for each in phases], " ".join(notes)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "phase,start_s,end_s\nprép,0,90.5\n",
        "Phase; Start; End\r\nprép;0;90,5\r\n;;\r\n",
        "Case log\n\nend_s\tnurse\tphase\tstart_s\n0:01:30.5\tA\tprép\t00:00:00",
        '"phase", "start_s", "end_s",\n"prép", "0", "9.05e+01",',
    ],
)
def test_phases_are_read_as_spreadsheets_save_them(text, encoding):
    assert read(text, encoding=encoding) == ([("prép", 0, 90.5)], "")


@pytest.mark.parametrize(
    ("times", "clock", "expected"),
    [
        ("-20,5:10", None, (-20, 310)),
        ("-0:20,5:10", MORNING, (-20, 310)),
        ("08:30:10,08:45:00", MORNING, (10, 900)),
        ("2024-04-12 08:29:00,12.04.2024 09:00", MORNING, (-60, 1800)),
    ],
)
def test_times_may_be_negative_in_minutes_or_by_the_clock(times, clock, expected):
    assert read(f"phase,start,end\na,{times}", clock)[0] == [("a", *expected)]


def test_two_spellings_are_one_phase_and_a_reading_that_may_be_wrong_is_named():
    phases, notes = read("phase,start,end\nAccess,8:30,8:40\naccess,8:50,8:55")
    assert phases == [("Access", 510, 520), ("Access", 530, 535)]
    assert "'access' is counted as 'Access'" in notes
    assert "8:55 is read as minutes and seconds" in notes


@pytest.mark.parametrize(
    ("times_s", "cause"),
    [((30610, 31000), "lies outside"), ((0.35, 0.39), "shorter than a second")],
)
def test_a_phase_without_a_second_of_the_recording_is_named(times_s, cause):
    [note] = Scene(10).workflow(phases=[("inside", 0, 5), ("access", *times_s)]).notes
    assert "'access'" in note
    assert cause in note


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("phase,when\na,0", " needs a header with the columns phase, start_s, end_s"),
        ('phase,start_s,end_s\na,0,"1,250"', ", line 2: end_s is '1,250', which may be 1250"),
        ("phase;start_s;end_s\na;0;1,250", ", line 2: end_s is '1,250', which may be 1250"),
        ("phase,start_s,end_s\na,0,5\nb,9,9", ", line 3: end_s must be after start_s"),
        ("phase,start_s,end_s\na,0", ", line 2, end_s: '' is not a time"),
        ("recording,phase,start_s,end_s\nx,a,0,5\n,a,0,5", ", line 3 names no recording"),
        ("phase,start,end\na,0,2024-04-12 09:00", ", line 2 and on: .* when the recording began"),
    ],
)
def test_what_is_wrong_or_has_two_readings_is_refused_by_line(text, cause):
    with pytest.raises(UserError, match=f"^log.csv{cause}"):
        read(text)
