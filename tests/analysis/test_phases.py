import io

import pytest

from scrubtrack_operators.analysis.phases import read_phases
from scrubtrack_operators.model.errors import UserError


def read(data):
    phases = read_phases(io.BytesIO(data if isinstance(data, bytes) else data.encode()), "log.csv")
    return [(each.phase, each.start_s, each.end_s) for each in phases]


@pytest.mark.parametrize(
    "text",
    [
        "phase,start_s,end_s\nprép,0,90.5\n",
        "\ufeffPhase; Start_s; End_s\r\nprép;0;90,5\r\n;;\r\n",
        "Case log\n\nend_s\tnurse\tphase\tstart_s\n0:01:30.5\tA\tprép\t00:00:00",
        '"phase", "start_s", "end_s",\n"prép", "0", "9.05e+01",',
    ],
)
def test_phases_are_read_as_spreadsheets_save_them(text):
    assert read(text) == [("prép", 0, 90.5)]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("phase,start,end\na,0,1", " needs a header with the columns phase, start_s, end_s"),
        ("phase,start_s,end_s\na,0,12:30", ", line 2: end_s is '12:30'"),
        ('phase,start_s,end_s\na,0,"1,200"', ", line 2: end_s is '1,200'"),
        ("phase;start_s;end_s\na;0;1.200", ", line 2: end_s is '1.200'"),
        ("phase,start_s,end_s\na,0,90,5", ", line 2 has more cells than the header"),
        ("phase,start_s,end_s\na,0,5\nb,9,9", ", line 3: end_s must be after start_s"),
        ("phase,start_s,end_s\na,0", ", line 2: end_s is ''"),
        ("recording,phase,start_s,end_s\n,a,0,5", ", line 2 names no recording"),
        ("phase,start_s,end_s\nprép,0,5".encode("cp1252"), " is not UTF-8"),
    ],
)
def test_what_is_wrong_or_has_two_readings_is_refused_by_line(data, cause):
    with pytest.raises(UserError, match=f"^log.csv{cause}"):
        read(data)
