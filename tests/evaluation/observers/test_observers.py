import io

import numpy as np
import pyarrow as pa
import pytest

from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.evaluation.observers.doors import score_doors
from scrubtrack_operators.evaluation.observers.head_counts import score_head_counts
from scrubtrack_operators.evaluation.observers.observed import ObservedRecording
from scrubtrack_operators.evaluation.observers.sheet import ObserverRows, ObserverSheet
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.times import WallClock

CROSSINGS = [(10.0, "in"), (11.0, "in"), (100.0, "out"), (200.0, "in"), (500.0, "out")]


def observed(text):
    """Ten minutes with three people, and no video from 300 s to 400 s."""
    sheet = ObserverSheet(io.BytesIO(text.encode()), "sheet.csv")
    events = pa.Table.from_pylist(
        [
            {"kind": "door_crossing", "name": "main", "start_s": t, "direction": d}
            for t, d in CROSSINGS
        ]
    )
    time_s = np.arange(600.0)
    people = pa.array(np.full(600, 3), mask=(time_s >= 300) & (time_s < 400))
    settings = StudySettings(doors={"main": {"posts": [[0.0, 0.0], [1.0, 0.0]]}})
    noted = ObserverRows(sheet.rows, WallClock(span_s=(0, 600)))
    return [
        ObservedRecording(
            "a", noted, events, pa.table({"time_s": time_s, "people": people}), settings
        )
    ]


def test_crossings_are_matched_one_to_one_by_time_and_direction():
    sheet = "Time,Direction,People\n0:09,Enter,2\n1:42,out,\n2:30,in,\n3:20,exit,\n5:30,in,\n"
    scores = score_doors(observed(sheet), within_s=5, complete=False)
    crossings = scores.crossings
    assert (crossings.noted, crossings.found, crossings.matched) == (5, 4, 3)
    assert [(e.time_s, e.direction) for e in crossings.missed] == [(150, "in"), (200, "out")]
    assert [(e.time_s, e.direction) for e in crossings.extra] == [(200, "in")]
    assert (scores.unwatched, scores.unobserved) == (1, 1)
    # The differences are 1, 2 and -2 s.
    timing = crossings.timing_s
    assert (timing.bias, timing.upper) == pytest.approx((1 / 3, 1 / 3 + 1.96 * (13 / 3) ** 0.5))
    assert (crossings.recall.lower, crossings.recall.upper) == pytest.approx(
        (0.2307, 0.8824), abs=1e-4
    )
    assert (scores.passages.noted, scores.passages.matched) == (4, 3)


@pytest.mark.parametrize(
    ("marks", "complete", "extra"),
    [("", False, []), ("", True, [10, 11, 200, 500]), ("50,start\n250,end\n", False, [200])],
)
def test_only_the_time_that_the_observer_covered_can_have_extra_crossings(marks, complete, extra):
    scores = score_doors(observed(f"time,direction\n100,out\n{marks}"), 5, complete)
    assert [each.time_s for each in scores.crossings.extra] == extra


def test_head_counts_give_misses_and_limits_of_agreement():
    scores = score_head_counts(observed("time,count\n0,3\n60,3\n120,4\n180,1\n350,9\n"), "people")
    assert (scores.moments, scores.unwatched) == (4, 1)
    assert (scores.exact.share, scores.within_one.share, scores.mean_absolute_error) == (
        0.5,
        0.75,
        0.75,
    )
    assert [(each.time_s, each.noted, each.found) for each in scores.misses] == [
        (120, 4, 3),
        (180, 1, 3),
    ]
    assert scores.agreement.lower == pytest.approx(0.25 - 1.96 * (4.75 / 3) ** 0.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,direction\n10,up", "line 2: direction is 'up'"),
        ("time,direction\nsoon,in", "line 2: 'soon' is not a time"),
        ("time,direction\n08:30:10,in", "nor any other time of the sheet falls in watched video"),
        ("time,direction,door\n10,in,back", "the door 'back' is none of main"),
        ("time,direction,people\n10,in,1.5", "no head count"),
        ("time,direction\n10,start", "each `start` needs an `end`"),
        ("time,remark\n10,hello", "needs `direction`, `people` or `staff`"),
    ],
)
def test_faults_in_a_sheet_are_named(text, cause):
    with pytest.raises(UserError, match=cause):
        score_doors(observed(text), 5, False)
