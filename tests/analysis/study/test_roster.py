import io
from dataclasses import replace

import pytest

from scrubtrack_operators.analysis.study.case_sheet import read_case_sheet
from scrubtrack_operators.analysis.study.flow import CaseDecision
from scrubtrack_operators.analysis.study.pseudonyms import Pseudonyms
from scrubtrack_operators.analysis.study.roster import Roster
from scrubtrack_operators.model.errors import UserError

NAMES = [f"lab{1 + n % 2}/case-{4100 + n}" for n in range(10)]


def sheet(text, encoding="utf-8"):
    return read_case_sheet(io.BytesIO(text.encode(encoding)), "cases.csv", NAMES)


def roster(text, by=None):
    decisions = tuple(CaseDecision(name, None) for name in NAMES)
    return replace(Roster.of(NAMES, text and sheet(text), by), decisions=decisions)


def test_a_european_sheet_gives_numbers_codes_and_text():
    text = (
        "Recording;BMI;Stents;MRN;Größe\nLAB1\\case-4100;27,5;2;0041;groß\ncase-4101;n/a;;0042;\n"
    )
    read = sheet(text, "cp1252")
    assert read.recordings == tuple(NAMES[:2])
    assert read.table.to_pydict() == {
        "BMI": [27.5, None],
        "Stents": [2, None],
        "MRN": ["0041", "0042"],
        "Größe": ["groß", None],
    }


def test_rows_and_recordings_without_each_other_are_listed():
    flow = roster("recording,kind\ncase-4100,PCI\ncase-4101,pci\ncase-9,PCI\n", by="Kind").flow
    assert flow.unmatched_rows == ("cases.csv, line 4: case-9",)
    assert set(flow.without_row) == set(NAMES[2:])
    assert flow.groups == {"PCI": 2, "(no value)": 8}


def test_rooms_need_no_sheet():
    assert roster(None, by="room").flow.groups == {"lab1": 5, "lab2": 5}


@pytest.mark.parametrize(
    ("text", "by", "cause"),
    [
        ("recording,a\ncase-4100,1\nlab1/case-4100,2\n", None, "line 2 and cases.csv, line 3"),
        ("recording,a\nother,1\n", None, "Names are like lab1/case-4100"),
        ("case,a\ncase-4100,1\n", None, "needs a header with the columns recording"),
        ("recording,kind\ncase-4100,1\n", "knd", "Choose from: room, kind"),
    ],
)
def test_faults_are_named(text, by, cause):
    with pytest.raises(UserError, match=cause):
        roster(text, by)


@pytest.mark.parametrize(
    ("column", "value", "fate"),
    [
        ("procedure", lambda n: ("PCI/stent", "TAVI")[n % 2], "kept"),
        ("patient age", lambda n: 60 + n, "kept"),
        ("bmi", lambda n: 20.123456789 + n, "kept"),
        ("device", lambda n: "marker 2", "kept"),
        ("outcome", lambda n: n % 2, "kept"),
        ("operator", lambda n: ("Jansen", "Okafor")[n % 2], "replaced by codes"),
        ("by whom", lambda n: ("Dr. A", "Dr B")[n % 2], "replaced by codes"),
        ("room", lambda n: f"Lab{1 + n % 2}", "replaced by codes"),
        ("when", lambda n: "12.04.2024", "dropped"),
        ("when", lambda n: "12 Apr", "dropped"),
        ("when", lambda n: 45394 + n, "dropped"),
        ("began", lambda n: "8:30", "dropped"),
        ("video", lambda n: "D:\\video", "dropped"),
        ("naam", lambda n: f"Person {'ABCDEFGHIJ'[n]}", "dropped"),
        ("number", lambda n: 4100 + n, "dropped"),
        ("MRN", lambda n: 17 + n, "dropped"),
    ],
)
def test_columns_that_identify_do_not_survive_pseudonymising(column, value, fate):
    rows = "".join(f"{name},{value(n)}\n" for n, name in enumerate(NAMES))
    own = roster(f"recording,{column}\n{rows}")
    shared, notes = own.pseudonymised(Pseudonyms(NAMES), keep=())
    assert notes == [f"Columns {fate}: {column}."]
    survivors = [v for values in shared.sheet.table.to_pydict().values() for v in values]
    assert (value(0) in survivors) == (fate == "kept")
    assert own.pseudonymised(Pseudonyms(NAMES), keep=[column])[0].sheet.table == own.sheet.table


def test_pseudonyms_cannot_be_worked_out_from_the_names():
    assert Pseudonyms(NAMES).of(NAMES[0]) != Pseudonyms(NAMES).of(NAMES[0])
