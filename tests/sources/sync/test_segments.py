"""Where segments are placed, from their names and lengths alone."""

from datetime import datetime

import pytest

from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.sources.sync.segments import lay_out
from scrubtrack_operators.sources.video.file import Video
from scrubtrack_operators.sources.video.images import Images
from tests.sources.stamped import SIZE, add_sound, number_in, write, write_images


def starts_s(names, length_s):
    video = Video(None, SIZE, 0, 25, length_s, length_s, 0, True)
    timeline = lay_out("cam1", dict.fromkeys((f"{name}.mp4" for name in names), video), None)
    return [timeline.placements[f"{name}.mp4"].start_s - timeline.start_s for name in names]


@pytest.mark.parametrize(
    "form",
    [
        "{1}-{2}-{3}",
        "cam1_{1}{2}{3}",
        "{0}-04-2024_{1}-{2}-{3}",
        "04-{0}-20 {1}.{2}.{3}",
        "2404{0}{1}{2}{3}",
        "case20240412080000_202404{0}{1}{2}{3}",
    ],
)
def test_a_time_of_day_places_segments_over_a_gap_and_past_midnight(form):
    times = ["12 23 45 10", "12 23 55 10", "13 00 05 10", "13 00 18 40"]

    assert starts_s([form.format(*each.split()) for each in times], 600) == [0, 600, 1200, 2010]


@pytest.mark.parametrize(
    ("names", "length_s", "expected_s"),
    [
        (["000001", "000002", "000004"], 2, [0, 2, 6]),
        (["000058", "000059", "000060"], 1, [0, 1, 2]),
        (["20240412_0858", "20240412_0859", "20240412_0901"], 60, [0, 60, 180]),
        (["0830", "0832", "0834", "0838"], 120, [0, 120, 240, 480]),
    ],
)
def test_counts_and_minutes_lose_only_the_segments_that_are_missing(names, length_s, expected_s):
    assert starts_s(names, length_s) == expected_s


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("GX010123 GX020123 GX030123 GX010124 GX020124", [0, 1, 2, 3, 4]),
        ("GOPR0123 GP010123 GP020123 GOPR0125", [0, 1, 2, 3]),
        ("GH010123 GH030123 GH020124", [0, 2, 4]),
        ("DJI_0007_001 DJI_0007_002 DJI_0008_001", [0, 1, 2]),
    ],
)
def test_chapters_follow_on_take_by_take_and_a_lost_one_is_a_gap(names, expected):
    assert starts_s(names.split(), 531) == [531 * each for each in expected]


def test_the_pause_between_two_takes_is_that_of_the_cameras_own_clock():
    videos = {
        f"GX01012{take}.MP4": Video(None, SIZE, 0, 25, 60, 60, 0, True, stated_start=start)
        for take, start in enumerate([datetime(2016, 1, 5, 3, 0), datetime(2016, 1, 5, 3, 10)])
    }

    assert lay_out("cam1", videos, None).gaps_s == [(60, 600)]


def test_sound_that_runs_on_does_not_lengthen_a_segment(tmp_path):
    path = add_sound(write(tmp_path / "silent.mkv", range(5)), tmp_path / "1.mkv", 1)

    assert Video.probe(StoragePath.parse(path)).duration_s == pytest.approx(0.2)


def test_images_named_by_a_float_are_in_order_of_time(tmp_path):
    names = {"1712910615.0.png": 0, "1712910616.4.png": 35, "1712910616.12.png": 28}

    images = Images.probe(StoragePath.parse(write_images(tmp_path, names)), list(names))

    seen = [(time_s, number_in(each.bgr)) for time_s, each in images.pictures()]
    assert seen == [(0, 0), (1.12, 28), (1.4, 35)]
