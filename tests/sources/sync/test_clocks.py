import numpy as np
import pytest

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import Clock
from scrubtrack_operators.sources.sync.clocks import join_clocks, join_videos


def clock(time_s, frame=None):
    frame = np.arange(len(time_s)) if frame is None else np.array(frame)
    return Clock(frame, np.array(time_s, float), np.ones(len(frame), bool))


def test_shared_numbers_and_times_are_kept_and_the_rest_is_unknown():
    timeline = join_clocks([clock([12, 12.2, 90], [300, 305, 310]), clock([12, 90], [300, 310])])

    assert (timeline.frame.tolist(), timeline.time_s.tolist()) == ([300, 305, 310], [12, 12.2, 90])
    assert timeline.known[:, 1].tolist() == [True, False, True]


def test_a_gap_that_all_videos_share_has_frames_without_pictures():
    timeline = join_videos([clock([0, 0.1, 0.2, 0.5, 0.6])] * 2)

    assert timeline.time_s == pytest.approx(np.arange(7) / 10)
    assert timeline.camera_frame[:, 0].tolist() == [0, 1, 2, -1, -1, 3, 4]
    assert timeline.known.all()


def test_a_slower_camera_goes_to_the_nearest_frames_of_the_fastest():
    timeline = join_videos([clock([0.01, 0.31, 0.58]), clock(np.arange(5) / 10)])

    assert timeline.camera_frame.T.tolist() == [[0, -1, -1, 1, -1, -1, 2], [0, 1, 2, 3, 4, -1, -1]]


def test_a_camera_half_a_frame_out_of_phase_loses_no_picture():
    time_s = np.arange(300) / 30

    timeline = join_videos([clock(time_s.round(3)), clock((time_s + 1 / 60).round(3))])

    assert timeline.has_picture.sum(axis=0).tolist() == [300, 300]


def test_a_camera_that_stopped_early_does_not_set_the_rate():
    time_s = np.arange(3000) / 30

    timeline = join_videos([clock(time_s[:2].round(3)), clock(time_s)])

    assert timeline.time_s == pytest.approx(time_s)


def test_lone_pictures_at_different_times_are_not_one_frame():
    assert join_clocks([clock([0]), clock([60])]).has_picture.tolist() == [[1, 0], [0, 1]]


def test_cameras_on_different_clocks_are_refused():
    with pytest.raises(UserError, match="Put all cameras on one clock"):
        join_clocks([clock([0, 0.04]), clock([1.7e9, 1.7e9 + 0.04])])


def test_keypoints_of_every_fifth_frame_do_not_lead_a_camera_with_more_pictures():
    fifths, all_at_15 = np.arange(0, 300, 5), np.arange(150)

    timeline = join_clocks([clock(fifths / 30, fifths), clock(all_at_15 / 15)])

    assert timeline.has_picture.sum(axis=0).tolist() == [60, 150]


@pytest.mark.parametrize("join", [join_videos, join_clocks])
@pytest.mark.parametrize("slower_fps", [10, 15, 24])
def test_thinned_cameras_follow_the_one_that_films_fastest(join, slower_fps):
    thirds = np.arange(0, 750, 3)
    nearest = np.unique(np.rint(thirds / 25 * slower_fps).astype(int))

    timeline = join([clock(nearest / slower_fps, nearest), clock(thirds / 25, thirds)])

    assert timeline.time_s == pytest.approx(thirds / 25)
    assert timeline.has_picture.all()
