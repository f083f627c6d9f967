"""Segments that are named by a wall clock, on the nights when it jumps."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.sync.segments import lay_out
from scrubtrack_operators.sources.video.file import Video

CHANGES = [
    ("Europe/Berlin", datetime(2024, 10, 27, 1, tzinfo=UTC)),
    ("Europe/Berlin", datetime(2024, 3, 31, 1, tzinfo=UTC)),
    ("America/Chicago", datetime(2024, 11, 3, 7, tzinfo=UTC)),
    ("Australia/Adelaide", datetime(2024, 4, 6, 16, 30, tzinfo=UTC)),
]


def recorded(zone, change, starts_s):
    """The name of each file, in order. A recorder marks a name that it has used before."""
    names = []
    for start_s in starts_s:
        name = f"{(change + timedelta(seconds=start_s)).astimezone(ZoneInfo(zone)):%Y%m%d_%H%M%S}"
        names.append(f"{name} (1).mp4" if f"{name}.mp4" in names else f"{name}.mp4")
    return names


def placed_s(names, length_s, timezone):
    video = Video(None, (96, 64), 0, 25, length_s, length_s, 0, True)
    timeline = lay_out("cam1", dict.fromkeys(names, video), None, timezone)
    return [timeline.placements[name].start_s - timeline.start_s for name in names]


@pytest.mark.parametrize(("zone", "change"), CHANGES)
@pytest.mark.parametrize("is_set", [True, False])
@pytest.mark.parametrize(
    ("first_s", "length_s", "count"),
    [(-7200, 900, 16), (-5000, 899, 12), (-5000, 901, 7), (-2, 1, 3), (-1500, 61, 100)],
)
def test_segments_run_on_through_a_change(zone, change, is_set, first_s, length_s, count):
    starts_s = np.arange(count) * float(length_s)
    names = recorded(zone, change, first_s + starts_s)

    assert placed_s(names, length_s, zone if is_set else None) == starts_s.tolist()


def test_a_pause_over_the_change_takes_the_zone():
    names = recorded(*CHANGES[1], [-1800, -1200, 300, 900])

    assert placed_s(names, 600, "Europe/Berlin") == [0, 600, 2100, 2700]
    with pytest.raises(UserError, match="Set timezone"):
        placed_s(names, 600, None)


def test_a_clock_that_ignores_summer_time_is_left_alone_or_refused_if_it_was_said_not_to():
    names = recorded("Etc/GMT-2", CHANGES[0][1], np.arange(-5400.0, 1800, 900))

    assert placed_s(names, 900, None) == list(range(0, 7200, 900))
    with pytest.raises(UserError, match="Etc/GMT-1"):
        placed_s(names, 900, "Europe/Berlin")


def test_an_hours_pause_on_another_night_is_a_gap():
    assert placed_s(["20240412_015000.mp4", "20240412_030000.mp4"], 600, None) == [0, 4200]
