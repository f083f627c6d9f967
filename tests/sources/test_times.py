from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.times import WallClock, parse_time

MORNING = WallClock(datetime(2024, 4, 12, 8, 30, 15), span_s=(0, 7200))
BERLIN = ZoneInfo("Europe/Berlin")


def seconds(clock, *typed, **how):
    return clock.seconds([parse_time(each) for each in typed], **how)


@pytest.mark.parametrize(
    ("typed", "expected_s"),
    [
        (12.5, 12.5),
        (" 12,5 ", 12.5),
        ("1.250", 1.25),
        ("\N{MINUS SIGN}3", -3),
        ("90 s", 90),
        ("5:10", 310),
        ("75:10.5", 4510.5),
        ("-0:05", -5),
        ("0:05:10,5", 310.5),
        (timedelta(minutes=2), 120),
        ("08:31:15", 60),
        (time(8, 31, 15), 60),
        ("8:30:10", -5),
        ("9:00 AM", 1785),
        ("2024-04-12T08:31:15.5", 60.5),
        ("12.04.2024 08:31:15", 60),
        ("4/12/24 8:31:15 am", 60),
        ("12-Apr-2024 08:31", 45),
        (datetime(2024, 4, 13, 8, 30, 15), 86400),
    ],
)
def test_a_time_is_read_as_it_was_meant(typed, expected_s):
    assert seconds(MORNING, typed) == [expected_s]


@pytest.mark.parametrize(
    "typed", ["", "soon", "5:70", "2024-04-12", "April 8:30", "1e99", "nan", float("inf")]
)
def test_what_is_no_time_is_refused(typed):
    with pytest.raises(ValueError, match="is not a time"):
        parse_time(typed)


def test_a_mark_that_may_group_thousands_is_refused_unless_it_is_the_files_decimal_mark():
    with pytest.raises(ValueError, match=r"1250 s or 1\.25 s"):
        parse_time("1,250")
    assert parse_time("1,250", decimal=",").elapsed_s == 1.25


def test_times_that_fit_either_way_are_refused_until_one_of_them_tells():
    with pytest.raises(UserError, match=r"\+09:10\. .* 2024-04-12 09:10"):
        seconds(MORNING, "08:40", "09:10")
    assert seconds(MORNING, "08:30:15", "09:10") == [0, 2385]
    assert seconds(MORNING, "08:40", "+09:10") == [520, 550]
    assert seconds(MORNING, "08:40", "29:10") == [520, 1750]
    assert seconds(MORNING, "08:40", "2024-04-12 09:10") == [585, 2385]
    assert seconds(MORNING, "08:40", "09:10", strict=False) == [520, 550]


def test_times_of_day_run_past_midnight():
    night = WallClock(datetime(2024, 4, 12, 23, 50), span_s=(0, 900))

    assert seconds(night, "23:55:00", "12:02:00 AM") == [300, 720]


def test_times_of_day_follow_the_end_of_summer_time():
    clock = WallClock(datetime(2024, 10, 27, 1, tzinfo=BERLIN), "Europe/Berlin", (0, 4 * 3600))

    assert seconds(clock, "2024-10-27 03:30", "2024-10-27 02:30+01:00") == [3.5 * 3600, 2.5 * 3600]
    assert f"{clock.at(3.5 * 3600):%H:%M}" == "03:30"
    with pytest.raises(UserError, match="twice"):
        seconds(clock, "2024-10-27 02:30")


@pytest.mark.parametrize(
    ("clock", "remedy"),
    [
        (WallClock(), "Set started_at"),
        (WallClock(datetime(2024, 4, 12, 6, 30, tzinfo=UTC)), "Set timezone"),
        (WallClock(datetime(2024, 10, 27, 1), clocks_changed=True), "Set timezone"),
    ],
)
def test_a_time_of_day_is_refused_where_the_rooms_clock_is_unknown(clock, remedy):
    with pytest.raises(UserError, match=remedy):
        seconds(clock, "8:31 am")
