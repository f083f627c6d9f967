"""NVDEC's check and its fallback. Where there is no GPU, the CPU plays one with some fault."""

from contextlib import contextmanager

import av
import numpy as np
import pytest

from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.simulation.film import write_video
from scrubtrack_operators.sources.video import nvdec
from scrubtrack_operators.sources.video.decoder import Decoder
from scrubtrack_operators.sources.video.file import Video


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    file = tmp_path_factory.mktemp("video") / "cam.mp4"
    noise = np.random.default_rng(0).integers(0, 256, (144, 256, 3), np.uint8)
    write_video(file, (np.roll(noise, 4 * n, axis=1) for n in range(30)), 25)
    return Video.probe(StoragePath.parse(file))


def play_a_gpu(monkeypatch, change):
    @contextmanager
    def open_(video, threads):
        with Decoder.open(video.file) as decoder:
            real = decoder._decoded
            decoder._decoded = lambda packets: (
                change(number, frame.reformat(format="nv12"))
                for number, frame in enumerate(real(packets))
            )
            yield decoder

    monkeypatch.setattr(nvdec._OnGpu, "_open", open_)


def read(video):
    """Which pictures came as a GPU gives them, and the notes. All must be the CPU's pictures."""
    notes = []
    found = list(nvdec.NvdecVideo(video, notes.append).pictures())
    for (time_s, picture), (expected_s, expected) in zip(found, video.pictures(), strict=True):
        assert time_s == expected_s
        np.testing.assert_array_equal(
            picture.frame.to_ndarray(format="yuv420p"), expected.yuv.planes
        )
    return [picture.yuv.interleaved for _, picture in found], notes


def test_with_or_without_a_real_gpu_the_pictures_are_the_cpus(video):
    on_gpu, notes = read(video)
    assert all(on_gpu) != bool(notes)


def test_a_gpu_that_agrees_decodes_everything(video, monkeypatch):
    play_a_gpu(monkeypatch, lambda number, frame: frame)
    assert read(video) == ([True] * 30, [])


def test_one_that_differs_in_its_first_pictures_decodes_nothing(video, monkeypatch):
    def smear(number, frame):
        if number == 7:
            frame.planes[1].update(bytes(frame.planes[1].buffer_size))
        return frame

    play_a_gpu(monkeypatch, smear)
    on_gpu, (note,) = read(video)
    assert not any(on_gpu)
    assert "differ" in note


def test_the_cpu_takes_over_where_it_fails(video, monkeypatch):
    def fail(number, frame):
        if number == 20:
            raise av.error.ExternalError(1, "Generic error in an external library")
        return frame

    play_a_gpu(monkeypatch, fail)
    on_gpu, (note,) = read(video)
    assert on_gpu == [True] * 20 + [False] * 10
    assert "from 0.8 s on" in note
