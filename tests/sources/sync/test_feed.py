import av
import numpy as np
import pytest

from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.timeline import Clock
from scrubtrack_operators.sources.sync.camera_timeline import Placement
from scrubtrack_operators.sources.sync.feed import Feed, Sampling
from scrubtrack_operators.sources.video.file import Video
from scrubtrack_operators.sources.video.picture import VideoPicture
from tests.sources.stamped import number_in, write


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return Video.probe(
        StoragePath.parse(write(tmp_path_factory.mktemp("feed") / "a.mp4", range(30)))
    )


def seen(batches):
    return [
        (frame, number_in(picture.bgr))
        for batch in batches
        for frame, picture in zip(batch.frame, batch.picture, strict=True)
    ]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("start_s", "first"), [(0, 0), (0.08, 3), (61.01, 0), (-0.04, 1)])
def test_sampling_keeps_to_the_shared_clock_and_resumes(video, threads, start_s, first):
    feed = Feed(video, sampling=Sampling.of(video, Placement(start_s), period_s=0.2))
    expected = [(number, number) for number in range(first, 30, 5)]

    assert seen(feed.batches(4, threads)) == expected
    assert feed.frames == 6
    done = next(feed.batches(2, threads))
    clock = Clock(done.frame, done.time_s, np.ones(2, bool))
    assert seen(feed.batches(4, threads, clock)) == expected[2:]


def test_a_dropped_picture_is_stood_in_for_but_a_hole_is_not(tmp_path):
    numbers = [*range(10), *range(11, 18), *range(24, 35)]
    video = Video.probe(StoragePath.parse(write(tmp_path / "a.mp4", numbers, stamps=numbers)))
    feed = Feed(video, sampling=Sampling.of(video, Placement(0), period_s=0.4))
    assert [number for _, number in seen(feed.batches(4, 1))] == [0, 11, 30]


@pytest.mark.parametrize("matrix", range(15))
def test_grey_is_grey_whatever_matrix_the_file_names(matrix):
    frame = av.VideoFrame.from_ndarray(np.full((24, 16), 128, np.uint8), "yuv420p")
    frame.colorspace = matrix
    np.testing.assert_allclose(VideoPicture(frame, (16, 16), turns=0).bgr, 130, atol=3)
