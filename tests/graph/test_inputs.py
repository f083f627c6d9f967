"""Recordings as recorders leave them: each picture must land on the frame of its true time.

A picture shows the number of the frame, at 25 fps, at which it was really taken.
"""

from dataclasses import dataclass, replace
from datetime import datetime
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pytest
from PIL import ExifTags, Image

import scrubtrack
from scrubtrack.results.camera_results import CameraResults
from scrubtrack.stages.appearance import VideoAppearance
from scrubtrack.stages.camera import CameraTask
from scrubtrack.stages.task import WorkerContext
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.sources.calibration.native import calibration_text
from scrubtrack_operators.sources.video.file import Video
from tests.graph.recordings import front_rig, write_video
from tests.sources.stamped import SIZE, cut_short, number_in, picture, write, write_images

NONE = -1


class NumberReader:
    """In the networks' place: one person in each picture, whose score is the picture's number."""

    skeleton = Skeleton(("nose",))

    def step(self, pictures, _tracker):
        count = len(pictures.frame)
        return Detections(
            camera=np.zeros(count, np.int32),
            frame=pictures.frame,
            score=np.array([number_in(each.bgr) for each in pictures.picture], np.float32),
            track=np.zeros(count, np.int64),
            box=np.zeros((count, 4), np.float32),
            xy=np.tile(np.float32([10, 20]), (count, 1, 1)),
            confidence=np.ones((count, 1), np.float32),
        )


@dataclass
class Seen:
    """What fusion would be given, or the reason why not."""

    results: CameraResults | None = None
    notes: str = ""
    clips_run: int = 0
    reason: str | None = None

    @property
    def views(self):
        assert self.results, self.reason
        [views] = self.results.recording
        return views

    def numbers(self, camera=2):
        """The number on the camera's picture at each frame."""
        views = self.views
        numbers, own = np.full(len(views), NONE), views.detections.camera == camera
        numbers[views.frame_index[own]] = views.detections.score[own]
        assert views.has_picture[:, camera].tolist() == (numbers != NONE).tolist()
        assert self.results.recording.timeline.known.all()
        return numbers.tolist()


def but(count, *gaps):
    """The numbers of `count` frames, with no picture in the ranges `gaps`."""
    return [NONE if any(n in gap for gap in gaps) else n for n in range(count)]


def calibrate(folder, **changes):
    """Three cameras, with `changes` to the third."""
    matrix = np.array([[96.0, 0, 40], [0, 96, 40], [0, 0, 1]])
    *others, third = (replace(camera, size=SIZE, matrix=matrix) for camera in front_rig())
    rig = Rig((*others, replace(third, **changes)))
    (folder / "calibration.toml").write_text(calibration_text(rig))


@pytest.fixture(scope="module")
def eight_seconds(tmp_path_factory):
    return write(tmp_path_factory.mktemp("clean") / "clean.mp4", range(200)).read_bytes()


@pytest.fixture
def case(tmp_path, eight_seconds):
    """A recording in which cam1 and cam2 are in order, and cam3 is left to the test."""
    folder = tmp_path / "case"
    folder.mkdir()
    calibrate(folder)
    for camera in ("cam1", "cam2"):
        (folder / f"{camera}.mp4").write_bytes(eight_seconds)
    return folder


@pytest.fixture
def read(case, tmp_path, networks, monkeypatch):
    """Plan `case` and run its camera stage."""

    def run(settings="", **how):
        seen = Seen()

        def execute(_self, jobs, _settings, *, on_end, **_):
            [job] = jobs
            for task in job.cameras:
                list(task.steps(WorkerContext("cpu", 1)))
            fusion = job.fusion
            seen.results = CameraResults.read(fusion.source, fusion.parts, fusion.rig.names)
            seen.notes, seen.clips_run = " ".join(job.notes), len(job.cameras)
            on_end(job, "Not fused.")

        monkeypatch.setattr("scrubtrack.api.run.RayExecutor.execute", execute)
        monkeypatch.setattr(CameraTask, "_load", lambda *_: NumberReader())
        (case / "scrubtrack.toml").write_text(settings)
        seen.reason = scrubtrack.run(case, tmp_path / "out", **networks, **how).recordings[0].reason
        return seen

    return run


def at(second, suffix="mp4"):
    return f"2024-04-12_08-30-{second:02}.{suffix}"


def segments(folder, numbers_by_name, **how):
    for name, numbers in numbers_by_name.items():
        write(folder / name, numbers, **how)
    return folder


QUARTERS = [range(start, start + 50) for start in range(0, 200, 50)]


def test_numbered_segments_follow_on_in_natural_order(case, read):
    parts = {"part 8.mp4": range(31), "part 9.mkv": range(31, 120), "Part 10.MP4": range(120, 200)}
    (segments(case / "cam3", parts) / "Thumbs.db").write_bytes(b"\0")
    write_images(case / "cam3", {"part 8.jpg": 0})

    seen = read()

    found = seen.views.detections
    assert seen.numbers() == but(200)
    assert found.track[found.camera == 2].tolist() == [0] * 31 + [1] * 89 + [2] * 80
    assert "no times in their names" in seen.notes


@pytest.mark.parametrize("prefix", ["20240412_083015", "1234567890"])
def test_a_time_or_serial_number_that_all_segments_share_places_none(case, read, prefix):
    segments(case / "cam3", {f"{prefix}_{n:03}.mp4": QUARTERS[n] for n in range(4)})

    assert read().numbers() == but(200)


def test_named_segments_leave_their_gaps_and_overlap_once(case, read):
    parts = {at(0): range(50), at(3): range(75, 150), at(5): range(125, 200)}
    segments(case / "cam3", parts)

    seen = read()

    assert seen.numbers() == but(200, range(50, 75))
    assert "cam3 has no pictures from 2.00 s to 3.00 s" in seen.notes
    assert "of cam3 is used from 5.00 s to 6.00 s" in seen.notes


def test_appearance_is_taken_from_the_picture_of_each_frame(case, read, monkeypatch):
    segments(case / "cam3", {at(0): range(50), at(3): range(75, 150), at(5): range(125, 200)})
    seen = read()
    embedder = SimpleNamespace(embed=lambda bgr, _boxes: number_in(bgr))
    monkeypatch.setattr(WorkerContext, "hold", lambda *_: embedder)
    appearance = VideoAppearance(seen.results, case, WorkerContext("cpu", 1))

    embeddings = np.concatenate([appearance(seen.views[:60]), appearance(seen.views[60:])])

    assert embeddings[:, 0].tolist() == seen.views.detections.frame.tolist()


def test_names_rounded_to_seconds_make_no_false_gaps(case, read):
    segments(case / "cam3", {at(0): range(62), at(2): range(62, 137), at(5): range(137, 170)})
    segments(case / "cam3", {at(6): range(170, 200)})

    assert read().numbers() == but(200)


@pytest.mark.parametrize(
    ("named", "suffix"), [(True, "ts"), *((False, each) for each in ("mp4", "mkv", "avi", "ts"))]
)
def test_a_truncated_middle_segment_does_not_shift_later_times(case, read, named, suffix):
    names = [at(2 * n, suffix) if named else f"{n}.{suffix}" for n in range(4)]
    parts = dict(zip(names, QUARTERS, strict=True))
    cut_short(segments(case / "cam3", parts, options={"movflags": "faststart"}) / names[1], 0.7)

    numbers = read().numbers()

    assert numbers[:75] + numbers[90:] == [*range(75), *[NONE] * 10, *range(100, 200)]
    assert all(number in (frame, NONE) for frame, number in enumerate(numbers))


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("harm", [lambda path: cut_short(path, 0.5), lambda path: path.unlink()])
def test_an_unreadable_or_missing_segment_is_a_gap(case, read, named, harm):
    names = [at(2 * n) if named else f"{n}.mp4" for n in range(4)]
    harm(segments(case / "cam3", dict(zip(names, QUARTERS, strict=True))) / names[1])

    seen = read()

    assert seen.numbers() == but(200, range(50, 100))
    assert "cam3 has no pictures from 2.00 s to 4.00 s" in seen.notes


@pytest.mark.parametrize("suffix", ["ts", "mkv"])
def test_segments_on_one_running_clock_are_placed_by_it(case, read, suffix):
    zero = 9000 if suffix == "ts" else 0
    for index, numbers in enumerate([range(40), range(53, 120), range(120, 200)]):
        write(case / f"cam3/{index}.{suffix}", numbers, stamps=[zero + n for n in numbers])

    seen = read()

    assert seen.numbers() == but(200, range(40, 53))
    assert "cam3 has no pictures from 1.60 s to 2.12 s." in seen.notes


def test_a_gap_of_all_cameras_is_missing_video_and_dates_set_the_starts(case, read):
    for camera, first_s in (("cam1", 10), ("cam2", 10), ("cam3", 11)):
        (case / f"{camera}.mp4").unlink(missing_ok=True)
        parts = {at(first_s): range(25 * (first_s - 10), 50), at(14): range(100, 125)}
        segments(case / camera, {f"2024-04-12/{name[11:]}": own for name, own in parts.items()})

    seen = read()

    assert seen.numbers(0) == but(125, range(50, 100))
    assert seen.numbers(2) == but(125, range(25), range(50, 100))
    assert seen.views.time_s == pytest.approx(np.arange(125) / 25)


AT_21_FPS = [round(index * 25 / 21) for index in range(168)]
SEEN_AT_21_FPS = [n if n in AT_21_FPS else NONE for n in range(200)]


def test_segments_stamped_25_that_deliver_21_are_retimed(case, read):
    segments(case / "cam3", {at(2 * n): AT_21_FPS[42 * n :][:42] for n in range(4)})

    seen = read()

    assert seen.numbers() == SEEN_AT_21_FPS
    assert "hold 21 pictures a second, and they are stamped 25. They are retimed" in seen.notes


def test_regular_pauses_are_not_taken_for_a_wrong_rate(case, read):
    segments(case / "cam3", {at(3 * n): range(75 * n, 75 * n + 50) for n in range(3)})

    assert read().numbers() == but(200, range(50, 75), range(125, 150))


def test_a_lone_file_with_a_wrong_rate_is_suspected_and_mended_without_the_networks(case, read):
    write(case / "cam3.mp4", AT_21_FPS)

    assert "set fps = 21 in [input.cameras.cam3]" in read().notes
    seen = read("[input.cameras.cam3]\nfps = 21")
    assert (seen.numbers(), seen.clips_run) == (SEEN_AT_21_FPS, 0)


def test_a_slower_camera_fills_the_frames_that_it_has(case, read):
    write(case / "cam3.avi", range(0, 200, 5), fps=5)

    assert read().numbers() == [NONE if n % 5 else n for n in range(200)]


@pytest.mark.parametrize("name", ["cam3.mp4", "cam3.mkv"])
def test_a_late_first_stamp_is_a_late_start(case, read, name):
    write(case / name, range(10, 200), stamps=range(10, 200))

    assert read().numbers() == but(200, range(10))


def test_an_offset_moves_a_camera_without_the_networks(case, read):
    write(case / "cam3.mp4", range(10, 200))
    assert read().clips_run == 2  # cam1 and cam2 have one content

    late = read("[input.cameras.cam3]\noffset_s = 0.4")
    early = read("[input.cameras]\ncam1.offset_s = -0.4\ncam2.offset_s = -0.4")

    assert (late.numbers(), late.clips_run) == (but(200, range(10)), 0)
    assert (early.numbers(), early.clips_run) == (but(200, range(10)), 0)
    assert (early.views.frame[0], early.views.time_s[0]) == (0, -0.4)


def test_a_pilot_has_the_whole_runs_frames_and_its_whole_segments_are_kept(case, read):
    segments(case / "cam3", {at(2 * n): QUARTERS[n] for n in range(4)})

    pilot = read(start_s=1, end_s=4.4)

    assert pilot.numbers() == pilot.views.frame.tolist() == list(range(25, 110))
    assert read().clips_run == 1 + 3


def test_numbered_images_beside_video_take_its_rate(case, read):
    images = write_images(case / "Cam3", {f"img{n + 1}.png": n for n in range(200) if n != 9})
    write_images(images, {"Folder.jpg": 0})
    cut_short(images / "img21.png", 0.5)

    seen = read()

    assert seen.numbers() == but(200, [9, 20])
    assert "25 numbers a second are assumed" in seen.notes
    assert "such as Folder.jpg" in seen.notes


def test_images_are_placed_by_the_times_in_their_names(case, read):
    taken = [0, 3, 4, 50, 199]
    write_images(case / "cam3", {f"{1712910615000 + 40 * n}.jpg": n for n in taken})

    assert read().numbers() == [n if n in taken else NONE for n in range(200)]


def test_images_follow_their_exif_turn_and_a_set_rate(case, read):
    (case / "cam3").mkdir()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # turn clockwise to show
    for index in range(4):
        stored = Image.fromarray(np.rot90(picture(25 * index)))
        stored.save(case / f"cam3/{index}.jpg", exif=exif)

    assert read("[input]\nfps = 1").numbers()[:100] == [NONE if n % 25 else n for n in range(100)]


def turned_rotation(turns):
    """cam3's rotation, had it been calibrated on pictures turned clockwise."""
    quarter = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
    return np.linalg.matrix_power(quarter, turns) @ front_rig()["cam3"].rotation


@pytest.mark.parametrize(
    ("tag", "calibrated", "pixel"),
    [(1, 0, [10, 20]), (1, 1, [43, 10]), (3, 3, [20, 85]), (2, 0, [10, 20]), (2, 2, [85, 43])],
)
def test_tagged_video_is_read_upright_and_reported_as_calibrated(
    case, read, tag, calibrated, pixel
):
    write(case / "cam3.mov", range(5), turns=tag)
    size = SIZE[::-1] if calibrated % 2 else SIZE
    calibrate(case, size=size, rotation=turned_rotation(calibrated))

    seen = read()

    assert seen.numbers()[:5] == but(5)
    assert seen.views.detections.xy[2, 0].tolist() == pixel
    assert ("calibrated_upright" in seen.notes) == (tag == 2)


def test_names_may_differ_in_case_and_in_how_accents_are_spelt(case, read):
    calibrate(case, name="salle \u00e9clair\u00e9e")
    write(case / "Salle e\u0301claire\u0301e.MOV", range(5))
    write(case / "overview.mp4", range(5))

    seen = read()

    assert seen.numbers()[:5] == but(5)
    assert "overview.mp4 is no calibrated camera" in seen.notes


AMBIGUOUS = {
    "nothing tells how long it was": {"1.mp4": range(9), "2.mp4": range(5), "4.mp4": range(7)},
    "2 - Copy.mp4 is not named like": dict.fromkeys(("1.mp4", "2.mp4", "2 - Copy.mp4"), range(2)),
    "test.mp4 has no start time": dict.fromkeys((at(0), "test.mp4"), range(2)),
    "the limit is 48 hours": dict.fromkeys((at(0), "2024-04-15_08-30-00.mp4"), range(2)),
}


@pytest.mark.parametrize("cause", AMBIGUOUS)
def test_segments_that_cannot_be_placed_are_refused(case, read, cause):
    segments(case / "cam3", AMBIGUOUS[cause])

    assert cause in read().reason


def test_images_of_an_unknown_rate_beside_video_are_refused(case, read):
    write_images(case / "cam3", {f"{n}.png": n for n in range(3)})

    assert "Set fps in [input.cameras.cam3]" in read().reason


def test_a_recorder_whose_clock_is_an_hour_off_is_refused_until_it_has_an_offset(case, read):
    for camera, hour in (("cam1", "08"), ("cam2", "08"), ("cam3", "07")):
        (case / f"{camera}.mp4").unlink(missing_ok=True)
        write(case / f"{camera}/20240412{hour}3000.mp4", range(5))

    assert "set offset_s in [input.cameras.cam3]" in read().reason
    seen = read("[input.cameras.cam3]\noffset_s = 3600")
    assert (seen.numbers(), seen.views.time_s[0]) == (but(5), 0)


def test_settings_for_a_camera_that_is_not_there_are_refused(read):
    assert "has the camera 'cam4'" in read("[input.cameras.cam4]\noffset_s = 1").reason


def test_dated_files_under_a_recorders_names_are_one_cameras_segments(case, read):
    segments(case, {f"NVR_ch1_main_2024041208300{2 * n}.mp4": QUARTERS[n] for n in (0, 1, 3)})
    write(case / "NVR_ch12_main_20240412083000.mp4", range(2))
    (case / "cam2.mp4").rename(case / f"Cam2_{at(0)}")

    assert 'files = "NVR_ch12_main" in [input.cameras.cam3]' in read().reason
    seen = read('[input.cameras.cam3]\nfiles = "ch1"')
    assert seen.numbers() == but(200, range(100, 150))
    assert seen.numbers(1) == but(200)


def test_a_serial_number_that_looks_like_a_time_can_be_mapped(case, read):
    write(case / "1712910615.mp4", range(5))

    assert read('[input.cameras.cam3]\nfiles = "1712910615"').numbers()[:5] == but(5)
    assert scrubtrack.check(case)[0].started_at is None


@pytest.mark.parametrize("name", ["cam3.h264", "cam3.dat", "cam3", "cam3/part.raw"])
def test_a_bare_stream_is_read_under_any_extension(case, read, name):
    (case / name).parent.mkdir(exist_ok=True)
    write(case / "new.h264", range(30)).rename(case / name)

    assert read().numbers()[:31] == [*range(30), NONE]


def test_an_original_beside_its_converted_copy_is_named_and_not_used(case, read):
    write(case / "cam3.h264", range(5, 10))
    write(case / "cam3.mp4", range(5))

    seen = read()

    assert seen.numbers()[:5] == but(5)
    assert "cam3.h264 is not used" in seen.notes


def squeezed(path, width, pixel_aspect):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=25, width=width, height=SIZE[1])
        stream.sample_aspect_ratio = Fraction(pixel_aspect)
        for number in range(5):
            frame = av.VideoFrame.from_ndarray(picture(number), format="bgr24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


@pytest.mark.parametrize(("width", "pixel_aspect"), [(72, "4/3"), (48, "1")])
def test_narrow_pixels_are_widened_before_people_are_sought(case, read, width, pixel_aspect):
    squeezed(case / "cam3.mp4", width, pixel_aspect)

    seen = read()

    assert seen.numbers()[:5] == but(5)
    assert seen.views.detections.xy[2, 0].tolist() == [10, 20]
    assert ("half-width" in seen.notes) == (width == 48)


@pytest.mark.parametrize(("turns", "pixel"), [(1, [43, 10]), (2, [85, 43]), (3, [20, 85])])
def test_an_untagged_camera_is_stood_upright_by_its_calibration(case, read, turns, pixel):
    write_video(case / "cam3.mp4", (np.rot90(picture(n), -turns).copy() for n in range(5)))
    calibrate(case, size=SIZE[::-1] if turns % 2 else SIZE, rotation=turned_rotation(turns))

    seen = read()
    told = read(f"[input.cameras.cam3]\nturn = {360 - 90 * turns}")

    assert seen.numbers()[:5] == but(5)
    assert seen.views.detections.xy[2, 0].tolist() == pixel
    assert (told.clips_run, told.views.detections.xy[2, 0].tolist()) == (0, pixel)


MOSAIC = "".join(
    f'[input.cameras.{camera}]\nfiles = "quad"\ncrop = [{corner}, 96, 64]\n'
    for camera, corner in {"cam1": "0, 0", "cam2": "96, 0", "cam3": "0, 64"}.items()
)


def test_a_mosaic_is_decoded_once_and_resumes_tile_by_tile(case, read, tmp_path, monkeypatch):
    def quad(n):
        tiles = [picture(n + 100 * tile) for tile in range(4)]
        return np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])

    for camera in ("cam1", "cam2"):
        (case / f"{camera}.mp4").unlink()
    write_video(case / "quad.mp4", map(quad, range(40)))
    readings, real = [], Video.pictures
    monkeypatch.setattr(Video, "pictures", lambda *how: readings.append(how[1]) or real(*how))
    settings = f"{MOSAIC}[cluster]\ncheckpoint_frames = 16"
    expected = [list(range(first, first + 40)) for first in (0, 100, 200)]

    seen = read(settings)
    assert ([seen.numbers(camera) for camera in range(3)], readings) == (expected, [0])

    for last in sorted((tmp_path / "out").rglob("*-last.npz"))[:2]:
        last.unlink()
    seen = read(settings)
    assert ([seen.numbers(camera) for camera in range(3)], len(readings)) == (expected, 2)


def test_a_time_of_day_picks_the_part_of_a_dated_recording(case, read):
    segments(case / "cam3", {at(2 * n + 10): QUARTERS[n] for n in range(4)})

    pilot = read(start_s="08:30:11", end_s=datetime(2024, 4, 12, 8, 30, 13))

    assert pilot.numbers() == list(range(25, 75))
