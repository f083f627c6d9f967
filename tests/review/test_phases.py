from datetime import datetime

import pytest

from scrubtrack_operators.analysis.phases import Phase
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.review.edits import KeepPhases, MarkPhase, UnmarkPhase
from scrubtrack_operators.review.phases import edit_phases
from scrubtrack_operators.sources.times import WallClock

CLOCK = WallClock(datetime(2024, 4, 12, 8, 30), span_s=(0, 3600))
LOG = """Exported from the room's log
Recording;Phase;Start;End;Remark
lab1/case-2;access;08:30:10;08:40:00;
Lab1\\case-1;access;08:30:10;08:40:00;"left;
radial"

Lab1\\case-1;closing;08:50:00;08:55:00;
"""
ACCESS = Phase(phase="access", start_s=10, end_s=600)
INFERRED = [Phase(phase="turnover", start_s=0, end_s=9, inferred=True)]


def edited(text, edit, phases=()):
    return edit_phases(text, edit, phases, "lab1/case-1", CLOCK)[0]


def test_only_the_phases_own_cells_change():
    edit = MarkPhase(phase="access", start="0:12.5", end="600", replaces=ACCESS)
    assert edited(LOG, edit) == LOG.replace('08:30:10;08:40:00;"', '12,5;600;"')


def test_a_new_row_names_its_recording_and_a_removed_one_takes_no_other_along():
    text = edited(LOG, MarkPhase(phase="a; b", start="1", end="2"))
    assert text == f'{LOG}lab1/case-1;"a; b";1;2;\n'
    text = edited(LOG, UnmarkPhase(phase=ACCESS))
    assert (text.count("access"), "case-2;access" in text, "radial" in text) == (1, True, False)
    with pytest.raises(UserError, match="no longer"):
        edited(text, UnmarkPhase(phase=ACCESS))


def test_inferred_phases_become_the_users_only_when_they_are_kept():
    assert "turnover" not in edited("", MarkPhase(phase="x", start="1", end="2"), INFERRED)
    assert edited("", KeepPhases(), INFERRED) == "phase,start_s,end_s\nturnover,0,9\n"
