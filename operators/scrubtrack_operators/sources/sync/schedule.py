"""Put the cameras' timelines on the recording's one clock, and say what that rests on."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_DURATION_S, MAX_FRAMES
from scrubtrack_operators.sources.names import zone_in
from scrubtrack_operators.sources.settings import ASSUMED_FPS, InputSettings
from scrubtrack_operators.sources.sync.camera_timeline import CameraTimeline, Placement, Span
from scrubtrack_operators.sources.sync.summer_time import changes_within, readings_s, unknown_change
from scrubtrack_operators.sources.video.images import Images

# A camera whose length differs from the others' by more than this share may have a wrong rate.
_SAME_LENGTH = 0.02
_TOGETHER_S = 600


def lay_out_images(
    camera: str, images: Images, videos: Mapping[str, CameraTimeline], settings: InputSettings
) -> CameraTimeline:
    """The timeline of a camera's `images`, beside the cameras that have `videos`."""
    if images.dated:
        return lay_out_dated_images(camera, images, settings.timezone)
    fps, notes = settings.numbered_fps(camera), []
    if fps is None:
        fps = _rate_of_equal_video(camera, images, videos) if videos else ASSUMED_FPS
        notes.append(assumed_rate_note(fps))
    stretch = ASSUMED_FPS / fps
    return CameraTimeline(
        {"": images}, {"": Placement(images.first_s * stretch, stretch)}, "number", (*notes,)
    )


def lay_out_dated_images(camera: str, images: Images, timezone: str | None) -> CameraTimeline:
    start_s, zone = images.first_s, zone_in(images.names[0])
    shown_s = start_s + images.time_s
    # A change shows as a hole of about an hour, or as an hour with twice as many pictures.
    counts = np.bincount(np.minimum(images.time_s, MAX_DURATION_S).astype(int) // 600)
    is_steady = not timezone and counts.min() > 0 and counts.max() < 1.5 * np.median(counts)
    if zone is None and not is_steady and changes_within(shown_s, timezone):
        raise UserError(
            f"Summer time may have begun or ended while {camera} recorded, so the times in its "
            "images' names may jump. Name them in UTC, or if its clock did not change, set a fixed "
            'timezone in [input], as "Etc/GMT-1" for UTC+1.'
        )
    if zone is None and timezone:
        start_s, zone = float(readings_s(shown_s[:1], timezone)[0][0]), ZoneInfo(timezone)
    return CameraTimeline({"": images}, {"": Placement(start_s)}, "date", zone=zone)


def assumed_rate_note(fps: float) -> str:
    return (
        f"Numbered files have no times, so {fps:.4g} numbers a second are assumed. If that is "
        "wrong, so is every time and speed: set fps in [input]."
    )


def offset_notes(settings: InputSettings) -> list[str]:
    offsets_s = {camera: own.offset_s for camera, own in settings.cameras.items() if own.offset_s}
    return [f"{by_s:+g} s is added to the times of {camera}." for camera, by_s in offsets_s.items()]


def gap_notes(camera: str, gaps_s: list[Span]) -> list[str]:
    return list(span_notes(f"{camera} has no pictures", gaps_s))


def schedule(
    timelines: Mapping[str, CameraTimeline], settings: InputSettings, name: object
) -> tuple[dict[str, CameraTimeline], list[str]]:
    """The `timelines` of the recording called `name` on one clock, and the notes on them."""
    _require_one_wall_clock(timelines)
    placed = _from_one_origin(timelines, settings)
    sure_ends_s = [timeline.end_s for timeline in placed.values() if not timeline.alternative]
    placed = {camera: _likelier(timeline, sure_ends_s) for camera, timeline in placed.items()}
    _require_together(placed, name)
    _require_within_limits(placed, name)
    notes = [note for timeline in placed.values() for note in timeline.notes]
    notes += _start_notes(placed, settings)
    for camera, timeline in placed.items():
        notes += _length_notes(camera, placed, settings)
        notes += gap_notes(camera, timeline.gaps_s)
        notes += span_notes(f"The earlier of two segments of {camera} is used", timeline.overlaps_s)
    return placed, list(dict.fromkeys(notes))


def _rate_of_equal_video(
    camera: str, images: Images, videos: Mapping[str, CameraTimeline]
) -> float:
    """Beside video, a wrong guess would put the cameras out of step."""
    count = images.duration_s * ASSUMED_FPS
    for timeline in videos.values():
        if abs(timeline.span_pictures - count) < 1.5:
            return timeline.fps
    raise UserError(
        f"The images of {camera} have no times, and are not as many as the pictures of any video "
        f"beside them. Set fps in [input.cameras.{camera}]."
    )


def _require_one_wall_clock(timelines: Mapping[str, CameraTimeline]) -> None:
    """Where one camera shows that the clocks changed, the others' names must be from before."""
    changed_s = [own.start_s for own in timelines.values() if own.clocks_changed]
    for camera, own in timelines.items() if changed_s else ():
        is_early = len(own.clips) == 1 and abs(own.start_s - min(changed_s)) < _TOGETHER_S
        if own.clock == "date" and not (own.clocks_changed or is_early):
            raise unknown_change(camera)


def _from_one_origin(
    timelines: Mapping[str, CameraTimeline], settings: InputSettings
) -> dict[str, CameraTimeline]:
    """Time 0 is the earliest start on each kind of clock."""
    origins_s: dict[str, float] = {}
    for camera, timeline in timelines.items():
        # An offset mends a date, which may be hours off, but moves the others against time 0.
        start_s = timeline.start_s + (settings.of(camera).offset_s if timeline.is_named else 0)
        origins_s[timeline.clock] = min(start_s, origins_s.get(timeline.clock, start_s))
    return {
        camera: timeline.shifted(settings.of(camera).offset_s - origins_s[timeline.clock])
        for camera, timeline in timelines.items()
    }


def _likelier(timeline: CameraTimeline, sure_ends_s: list[float]) -> CameraTimeline:
    """Of two readings, the one that ends with the cameras that have but one."""

    def missed_s(reading: CameraTimeline) -> float:
        return min((abs(reading.end_s - end_s) for end_s in sure_ends_s), default=0)

    return replace(min(timeline, timeline.alternative or timeline, key=missed_s), alternative=None)


def _require_together(timelines: Mapping[str, CameraTimeline], name: object) -> None:
    for camera, own in timelines.items():
        others = [timeline for timeline in timelines.values() if timeline is not own]
        if others and not any(
            own.start_s < timeline.end_s and timeline.start_s < own.end_s for timeline in others
        ):
            raise UserError(
                f"{name}: {camera} runs {_from_to((own.start_s, own.end_s))}, when no other camera "
                f"does. If its clock is wrong, set offset_s in [input.cameras.{camera}]."
            )


def _require_within_limits(timelines: Mapping[str, CameraTimeline], name: object) -> None:
    length_s = max(r.end_s for r in timelines.values()) - min(r.start_s for r in timelines.values())
    if length_s > MAX_DURATION_S or length_s * max(r.fps for r in timelines.values()) > MAX_FRAMES:
        raise UserError(
            f"{name} lasts {length_s / 3600:,.1f} hours, and the limit is {MAX_DURATION_S // 3600} "
            f"hours or {MAX_FRAMES:,} frames. Split it into several recordings."
        )


def _start_notes(timelines: Mapping[str, CameraTimeline], settings: InputSettings) -> Iterator[str]:
    yield from offset_notes(settings)
    if any(own.clocks_changed for own in timelines.values()):
        yield (
            "The times in the names jump where summer time began or ended, and the segments are "
            "taken to follow on. To give times of day for this recording, set timezone in [input]."
        )
    undated = [camera for camera, timeline in timelines.items() if not timeline.is_named]
    if 0 < len(undated) < len(timelines):
        yield f"With no time in its name, {', '.join(undated)} is taken to start at time 0."
    if {"date", "clock time"} <= {timeline.clock for timeline in timelines.values()}:
        yield "Some cameras' names give no date, so the earliest is taken to start at time 0."
    for camera, timeline in timelines.items():
        if not settings.of(camera).offset_s and timeline.start_s > 0.5 / timeline.fps:
            yield f"By its {timeline.clock}s, {camera} starts at {_clock_time(timeline.start_s)}."


def _length_notes(
    camera: str, timelines: Mapping[str, CameraTimeline], settings: InputSettings
) -> Iterator[str]:
    """A single file that is short may have stopped early, or have fewer pictures than it stamps."""
    ends_s = sorted(timeline.end_s for timeline in timelines.values())
    own, usual_s = timelines[camera], ends_s[len(ends_s) // 2]
    length_s, usual_length_s = own.length_s, usual_s - own.start_s
    if abs(length_s - usual_length_s) <= max(_SAME_LENGTH * usual_length_s, 1.5 / own.fps):
        return
    note = f"{camera} ends at {_clock_time(own.end_s)}, and the others at {_clock_time(usual_s)}."
    if not own.is_named and not settings.of(camera).fps and 0.5 < usual_length_s / length_s < 2:
        note += (
            " Its times are trusted. If it really ran as long as they did, set fps = "
            f"{own.fps * length_s / usual_length_s:.4g} in [input.cameras.{camera}]."
        )
    yield note


def span_notes(finding: str, spans_s: list[Span]) -> Iterator[str]:
    if spans_s:
        more = f", and {len(spans_s) - 3:,} more times" if len(spans_s) > 3 else ""
        yield f"{finding} {', '.join(map(_from_to, spans_s[:3]))}{more}."


def _from_to(span_s: Span) -> str:
    return f"from {_clock_time(span_s[0])} to {_clock_time(span_s[1])}"


def _clock_time(time_s: float) -> str:
    if time_s < 60:
        return f"{time_s:.2f} s"
    return str(timedelta(seconds=round(min(time_s, 1e12))))
