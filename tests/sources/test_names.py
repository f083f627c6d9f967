import numpy as np
import pytest

from scrubtrack_operators.sources.names import counter, in_natural_order, named_alike, start_times

# 2024-04-12 08:30:15 UTC
MOMENT_S = 1712910615


@pytest.mark.parametrize(
    ("name", "after_s"),
    [
        ("20240412_083015.mp4", 0),
        ("cam2 2024-04-12 08.30.15.MP4", 0),
        ("2024-04-12T08-30-15.250.mkv", 0.25),
        ("ch01_20240412083015_20240412084015.mp4", 0),
        ("2024-04-12/08.30.15.mp4", 0),
        ("20240412T103015+0200.mp4", 0),
        ("IMG_20240412_083015_040.jpg", 0.04),
        ("2024-04-12 8-30-15.mp4", 0),
        ("2024-04-12--08-30-15.mp4", 0),
        ("2024-04-12 at 8.30.15 PM.mov", 12 * 3600),
        ("2024-04-12 12.30.15 AM.mov", -8 * 3600),
        ("20240412_083015_2.mp4", 0),
        ("20240412_083015.04.jpg", 0.04),
        ("1712910615.1234567.png", 0.1234567),
        ("1712910615.ts", 0),
        ("1712910615040.png", 0.04),
        ("1712910615500000000.png", 0.5),
    ],
)
def test_a_name_gives_its_start_time(name, after_s):
    assert start_times([name])[0] - MOMENT_S == pytest.approx(after_s, abs=1e-6)


@pytest.mark.parametrize("name", ["part1.mp4", "000000000012.jpg", "20241345_083015.mp4"])
def test_other_numbers_are_no_times(name):
    assert np.isnan(start_times([name])[0])


def test_a_count_after_the_time_is_not_milliseconds():
    times_s = start_times(["20240412_083015_001.mp4", "20240412_083115_002.mp4"])

    assert (times_s - MOMENT_S).tolist() == [0, 60]


def test_names_are_ordered_as_people_count():
    ordered = ["Part 1.mp4", "part 2.MP4", "part 10.mp4"]

    assert in_natural_order(ordered[::-1]) == ordered


def test_a_sequence_is_told_from_strays():
    assert named_alike(["f10.jpg", "Folder.jpg", "f9.JPG"]) == ["f9.JPG", "f10.jpg"]


def test_the_counter_is_the_one_number_that_changes():
    assert counter(["c3_007_v2.png", "c3_009_v2.png"]).tolist() == [7, 9]
    assert counter(["c3_007.png", "c4_009.png"]) is None
    assert counter(["7.jpg", "7.png"]) is None
