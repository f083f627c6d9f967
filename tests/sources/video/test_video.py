"""Every picture comes with its true time, from wherever a reading starts."""

import struct
from datetime import datetime

import av
import numpy as np
import pytest

from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.video.file import Video, is_video
from tests.sources.stamped import H264, cut_short, number_in, write

OPEN_GOP = ("libx264", {"x264-params": H264[1]["x264-params"] + ":open-gop=1"})
HEVC = ("libx265", {"preset": "ultrafast", "x265-params": "keyint=12:pools=none:log-level=none"})
B_FRAMES = {"bf": "2", "g": "12", "b": "2M"}
FORMATS = {
    "h264.MP4": H264,
    "h264.mov": H264,
    "h264.mkv": H264,
    "h264.avi": H264,
    "h264.asf": H264,
    "h264.ts": H264,
    "open-gop.mp4": OPEN_GOP,
    "open-gop.avi": OPEN_GOP,
    "open-gop.m2ts": OPEN_GOP,
    "hevc.mp4": HEVC,
    "mpeg4.avi": ("mpeg4", B_FRAMES),
    "mjpeg.avi": ("mjpeg", {}),
    "mpeg2.mpg": ("mpeg2video", B_FRAMES),
    "wmv2.wmv": ("wmv2", {"b": "2M"}),
    "h264.flv": H264,
    "h264.nut": H264,
    "vp8.webm": ("libvpx", {"g": "12", "deadline": "realtime"}),
}


def probe(path):
    return Video.probe(StoragePath.parse(path))


def seen(video, *span_s):
    """Each picture's time in frames at 25 fps, and the number that it shows."""
    return [(round(s * 25, 3), number_in(each.bgr)) for s, each in video.pictures(*span_s)]


@pytest.mark.parametrize("name", FORMATS)
def test_dropped_frames_keep_their_times_and_a_resumed_reading_its_pixels(tmp_path, name):
    kept = [number for number in range(50) if number not in (7, 20, 21, 22)]
    video = probe(write(tmp_path / name, kept, stamps=kept, codec=FORMATS[name]))

    assert seen(video) == [(number, number) for number in kept]
    assert video.duration_s == pytest.approx(2, abs=0.09)
    whole = list(video.pictures())
    for done in (1, 10, 11, 12, 13, 22, 23, 24, 37, 45, 46):
        rest = list(video.pictures(np.nextafter(whole[done - 1][0], np.inf), threads=2))
        assert [time_s for time_s, _ in rest] == [time_s for time_s, _ in whole[done:]]
        pairs = zip(rest, whole[done:], strict=True)
        assert all(np.array_equal(a.bgr, b.bgr) for (_, a), (_, b) in pairs)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.h264", H264), ("b.h264", OPEN_GOP), ("a.hevc", HEVC), ("a.mxf", FORMATS["mpeg2.mpg"])],
)
def test_a_stream_is_read_at_its_own_rate_from_anywhere_and_under_any_name(tmp_path, name, codec):
    path = write(tmp_path / name, range(40), fps=50, codec=codec).rename(tmp_path / "a.bin")
    video = probe(path)

    assert is_video(video.file)
    assert (video.fps, video.duration_s) == (50, pytest.approx(0.8))
    for first in (0, 5, 11, 12, 13, 23, 24, 39):
        assert seen(video, (first - 0.5) / 50) == [(n / 2, n) for n in range(first, 40)]


def dahua(source, path):
    """The H.264 at `source` in Dahua's frames, which bear the date: 2024-04-12 08:30:15 on."""
    with av.open(str(source)) as bare, path.open("wb") as file:
        for index, packet in enumerate(each for each in bare.demux() if each.size):
            date = 24 << 26 | 4 << 22 | 12 << 17 | 8 << 12 | 30 << 6 | 15 + index // 25
            kind, size = 0xFD if packet.is_keyframe else 0xFC, packet.size + 40
            file.write(struct.pack("<4sB3xIIIHBx", b"DHAV", kind, index, size, date, 40 * index, 8))
            file.write(bytes([0x80, 0, 96 // 8, 64 // 8, 0x81, 0, 8, 25]) + bytes(packet))
            file.write(struct.pack("<4sI", b"dhav", size))
    return path


def test_a_dahua_file_has_its_pictures_and_its_start(tmp_path):
    bare = write(tmp_path / "a.h264", range(60), codec=("libx264", {"bf": "0", "g": "12"}))

    video = probe(dahua(bare, tmp_path / "a.dav"))

    assert seen(video) == [(n, n) for n in range(60)]
    assert seen(video, 1.5) == [(n, n) for n in range(38, 60)]
    assert video.duration_s == 2  # its header counts whole seconds
    assert video.stamped_start == datetime(2024, 4, 12, 8, 30, 15)


def test_a_lone_picture_that_the_decoder_holds_back_is_read(tmp_path):
    assert seen(probe(write(tmp_path / "a.avi", [5]))) == [(0, 5)]


def test_a_variable_rate_gives_each_picture_its_stamp(tmp_path):
    stamps_ms = np.cumsum([0, *np.random.default_rng(0).integers(10, 200, 19)]).tolist()
    video = probe(write(tmp_path / "vfr.mp4", range(20), fps=1000, stamps=stamps_ms))

    assert [time_s * 1000 for time_s, _ in video.pictures()] == pytest.approx(stamps_ms)


def test_a_window_holds_its_start_and_not_its_end(tmp_path):
    video = probe(write(tmp_path / "a.mp4", range(30)))

    assert seen(video, 0.6, 0.72) == [(15, 15), (16, 16), (17, 17)]


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rotation_tag_sets_the_pictures_upright(tmp_path, turns):
    video = probe(write(tmp_path / "a.mp4", [37], turns=turns))

    assert (video.size, video.turns, seen(video)) == ((96, 64), turns, [(0, 37)])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_file_that_was_cut_short_keeps_its_length_and_its_first_pictures(tmp_path, name):
    path = write(tmp_path / name, range(50), options={"movflags": "faststart"})
    cut_short(path, 0.55)

    video = probe(path)

    pictures = seen(video)
    assert video.duration_s == pytest.approx(2)
    assert 18 < len(pictures) < 30
    assert all(frame == number for frame, number in pictures)


def test_a_file_with_no_length_in_its_header_is_measured(tmp_path):
    path = write(tmp_path / "a.mkv", range(30), options={"live": "1"})

    assert probe(path).duration_s == pytest.approx(1.2)


def test_the_smears_after_a_damaged_picture_are_left_out(tmp_path):
    path = write(tmp_path / "a.mp4", range(36))
    with av.open(str(path)) as container:
        packet = list(container.demux())[13]
    data = bytearray(path.read_bytes())
    data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    path.write_bytes(data)

    pictures = seen(probe(path))

    assert pictures[:10] + pictures[-12:] == [(n, n) for n in (*range(10), *range(24, 36))]
    assert not any(12 < frame < 24 for frame, _ in pictures)


def test_a_lost_chunk_does_not_shift_the_rest_of_an_avi(tmp_path):
    path = write(tmp_path / "a.avi", range(30), codec=FORMATS["mjpeg.avi"])
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 3)
    path.write_bytes(data)

    assert seen(probe(path))[-10:] == [(n, n) for n in range(20, 30)]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({}, "jump back by 2.0 s"),
        ({"size": (96, 96), "stamps": range(60, 110)}, "is 96×96, and the pictures before it"),
    ],
)
def test_two_recordings_in_one_file_are_refused(tmp_path, second, cause):
    parts = write(tmp_path / "a.ts", range(50)), write(tmp_path / "b.ts", range(50), **second)
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))

    with pytest.raises(UserError, match=cause):
        seen(probe(tmp_path / "both.ts"))


@pytest.mark.parametrize(
    "playlist",
    ["ffconcat version 1.0\nfile {}\n", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n"],
)
def test_a_playlist_is_not_followed(tmp_path, playlist):
    (tmp_path / "a.mp4").write_text(playlist.format(write(tmp_path / "other.ts", range(5))))

    with pytest.raises(UserError, match="can't be read as video"):
        probe(tmp_path / "a.mp4")


def test_pictures_over_the_limit_are_refused(tmp_path):
    with pytest.raises(UserError, match="8208×16, and the limit is 8192"):
        probe(write(tmp_path / "a.mp4", [0], size=(8208, 16)))
