"""When a recording began: by its settings, by its files' or folder's names, or by metadata."""

from collections.abc import Iterator, Mapping
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from scrubtrack_operators.sources.names import DAY_S, written_date, written_time
from scrubtrack_operators.sources.settings import InputSettings
from scrubtrack_operators.sources.sync.camera_timeline import CameraTimeline, Span
from scrubtrack_operators.sources.times import WallClock, wall_time
from scrubtrack_operators.sources.video.file import Video

# Metadata may be of a copy or of a clock that is off, so cameras must bear each other out.
_AGREEING_S = 60

Start = tuple[datetime, str | None]


def wall_clock(
    start: Start | None,
    settings: InputSettings,
    span_s: Span,
    notes: list[str],
    *,
    clocks_changed: bool = False,
) -> WallClock:
    """`start` is what the files say, with a note where that is an assumption."""
    moment, note = (settings.started_at, None) if settings.started_at else start or (None, None)
    if moment and settings.timezone:
        zone = ZoneInfo(settings.timezone)
        moment = moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    if moment and note:
        notes.append(
            f"The recording is taken to have begun at {moment:%Y-%m-%d %H:%M:%S}, {note}. If it "
            "did not, set started_at in [input]."
        )
    if moment and moment.utcoffset() == timedelta(0) and not settings.timezone:
        notes.append("Its start is known in UTC. For the room's own time, set timezone in [input].")
    return WallClock(moment, settings.timezone, span_s, clocks_changed)


def folder_start(folder: str) -> Start | None:
    return (moment, "by its folder's name") if (moment := written_time(folder)) else None


def named_starts(moments: Mapping[str, datetime | None]) -> tuple[Start | None, dict[str, float]]:
    """From the time in each camera's name: the earliest, and how much later each began."""
    stated = {name: moment for name, moment in moments.items() if moment}
    if len(stated) < len(moments) or len({each.tzinfo for each in stated.values()}) != 1:
        return None, dict.fromkeys(moments, 0.0)
    first = min(stated.values())
    return (first, None), {name: (own - first).total_seconds() for name, own in stated.items()}


def video_start(
    own: Mapping[str, CameraTimeline],
    placed: Mapping[str, CameraTimeline],
    settings: InputSettings,
    folder: str,
) -> Start | None:
    """The moment of time 0, from each camera on its `own` clock and as it was `placed`."""
    zeros_s = {
        camera: timeline.start_s + settings.of(camera).offset_s - placed[camera].start_s
        for camera, timeline in own.items()
    }
    for camera, timeline in own.items():
        if timeline.clock == "date":
            zone, zero_s = timeline.zone, round(zeros_s[camera], 3)
            return datetime.fromtimestamp(zero_s, zone) if zone else wall_time(zero_s), None
    for camera, timeline in own.items():
        if timeline.clock == "clock time" and (day := written_date(folder)):
            zero = timedelta(seconds=round(zeros_s[camera], 3) % DAY_S)
            return datetime.combine(day, time()) + zero, "by its folder's and its files' names"
    return folder_start(folder) or next(_metadata_starts(placed), None)


def _metadata_starts(placed: Mapping[str, CameraTimeline]) -> Iterator[Start]:
    stated = []
    for timeline in placed.values():
        first, since_zero = timeline.first_clip, timedelta(seconds=timeline.start_s)
        if isinstance(first, Video):
            if first.stamped_start:
                yield first.stamped_start - since_zero, "by the recorder's stamps"
            if first.stated_start and first.stated_start.tzinfo:
                stated.append(first.stated_start - since_zero)
    if len(stated) > max(1, len(placed) / 2):
        first_start, last_start = min(stated), max(stated)
        if (last_start - first_start).total_seconds() <= _AGREEING_S:
            yield first_start, "by its videos' metadata"
