"""Lay out one camera's video files: by the times in their names, their stamps or their order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_SEGMENTS_A_CAMERA
from scrubtrack_operators.sources.names import (
    DAY_S,
    counter,
    depth_label,
    in_natural_order,
    named_alike,
    start_times,
    times_of_day,
    written_time,
    zone_in,
)
from scrubtrack_operators.sources.sync.camera_timeline import CameraTimeline, ClockKind, Placement
from scrubtrack_operators.sources.sync.chapters import Chapter, chapter_starts_s, chapters_of
from scrubtrack_operators.sources.sync.summer_time import WallClockSegments
from scrubtrack_operators.sources.video.file import Video

# A first stamp below either of these is the delay of B-frames, not a late start.
_REORDERING_S, _REORDERING_FRAMES = 0.2, 2.5
# Recorders lose or repeat up to this much at each cut. More points to a wrong rate.
_CUT_S, _CUT_SHARE = 3.0, 0.05
# A time of day is believed where the lengths are this near to the steps, even at a wrong rate.
_FITTING_SHARE = 0.25
_RENAME = "Put each segment's start time in its name, as in 2024-04-12_08-30-15.mp4."


def lay_out(
    camera: str,
    videos: Mapping[str, Video | None],
    fps: float | None,
    timezone: str | None = None,
    files: str | None = None,
) -> CameraTimeline:
    """The timeline of a camera's `videos` by name, with None for those that can't be read.

    Args:
        fps: the rate that the camera really had, if it is known.
        timezone: that of the times in the names, if it is known.
        files: what its recorder calls the camera, if that is set.
    """
    names = in_natural_order(videos)
    clock: ClockKind = "date"
    named_s = start_times(names)
    if len(names) == 1 and _is_named_after(camera, names[0], files):
        named_s[:] = np.nan
    if np.isnan(named_s).all():
        if len(names) > 1 and (chapters := chapters_of(names)):
            in_order = {each.name: videos[each.name] for each in chapters}
            return _Segments(camera, in_order, fps).chapters(chapters)
        clock, named_s = "clock time", _fitting_times_of_day(names, videos)
    if np.isnan(named_s).all():
        return _Segments(camera, {name: videos[name] for name in names}, fps).undated()
    if np.isnan(named_s).any():
        raise UserError(
            f"{camera}/{names[np.isnan(named_s).argmax()]} has no start time in its name, and the "
            "segments beside it have. Rename it, or take it out."
        )
    zone, starts_s = zone_in(names[0]) if clock == "date" else None, named_s
    if clock == "date" and zone is None:
        lengths_s = np.array([video.duration_s if (video := videos[n]) else 0.0 for n in names])
        shown = WallClockSegments(camera, named_s, lengths_s)
        starts_s = shown.in_zone(timezone) if timezone else shown.by_continuity()
        zone = ZoneInfo(timezone) if timezone else None
    order = np.argsort(starts_s, kind="stable")
    segments = _Segments(camera, {names[i]: videos[names[i]] for i in order}, fps, clock)
    clocks_changed = zone is None and np.ptp(starts_s - named_s) > 1
    return segments.dated(starts_s[order]).in_zone(zone, clocks_changed=bool(clocks_changed))


def _is_named_after(camera: str, name: str, files: str | None) -> bool:
    """A camera's serial number may look like a time."""
    stem = name.rpartition(".")[0]
    is_serial = files is not None and files.isdigit() and files in stem and not written_time(stem)
    return is_serial or (depth_label(stem) or stem).casefold() == camera.casefold()


def _fitting_times_of_day(names: list[str], videos: Mapping[str, Video | None]) -> Floats:
    """The first reading by which half the segments last until the next; NaN if there is none."""
    lengths_s = np.array([video.duration_s if (video := videos[n]) else np.nan for n in names])
    for named_s in times_of_day(names) if len(names) > 1 and np.nansum(lengths_s) < DAY_S else ():
        order = named_s.argsort()
        steps_s = np.diff(named_s[order])
        fits = np.abs(steps_s - lengths_s[order[:-1]]) < np.maximum(1, _FITTING_SHARE * steps_s)
        is_count = np.mean(steps_s == 1) > 0.25
        if steps_s.min() > 0 and fits.mean() >= 0.5 and not is_count:
            return named_s
    return np.full(len(names), np.nan)


class _Segments:
    """A camera's files in order. Lengths and stamps are NaN for those that can't be read."""

    def __init__(
        self,
        camera: str,
        videos: Mapping[str, Video | None],
        fps: float | None,
        clock: ClockKind = "stamp",
    ) -> None:
        self._camera, self._names, self._clock = camera, list(videos), clock
        self._videos = {name: video for name, video in videos.items() if video}
        self._first = next(iter(self._videos.values()))
        self._rate_is_set = fps is not None
        self._stretch = self._first.fps / fps if fps else 1.0
        self._slack_s = 1.5 / self._first.fps
        self._lengths_s = np.array([v.duration_s if v else np.nan for v in videos.values()])
        self._stamps_s = np.array([v.first_stamp_s if v else np.nan for v in videos.values()])

    def dated(self, named_s: Floats) -> CameraTimeline:
        timeline = self._by_names(named_s, self._stretch)
        if self._rate_is_set or (stretch := self._steady_stretch(named_s)) is None:
            return timeline
        stamped, delivered = self._first.fps, self._first.fps / stretch
        finding = (
            f"By the times in their names, the segments of {self._camera} hold {delivered:.4g} "
            f"pictures a second, and they are stamped {stamped:.4g}."
        )
        table = f"[input.cameras.{self._camera}]"
        trusted = f"The stamps are trusted. If wrong, set fps = {delivered:.4g} in {table}."
        mended = f"They are retimed to fit. If the stamps are right, set fps = {stamped:.4g}"
        retimed = self._by_names(named_s, stretch).noted(f"{finding} {mended} in {table}.")
        return replace(timeline.noted(f"{finding} {trusted}"), alternative=retimed)

    def chapters(self, chapters: Sequence[Chapter]) -> CameraTimeline:
        notes = list[str]()
        starts_s = np.array(chapter_starts_s(self._camera, chapters, self._videos, notes))
        timeline = self._timeline((starts_s + self._first.first_stamp_s) * self._stretch)
        return replace(timeline, notes=tuple(notes))

    def undated(self) -> CameraTimeline:
        if len(self._names) == 1 or self._stamps_run_on():
            return self._timeline(self._stamps_s * self._stretch)
        if 1 < len(alike := named_alike(self._names)) < len(self._names):
            odd = next(name for name in self._names if name not in alike)
            raise UserError(
                f"{self._camera}/{odd} is not named like the segments beside it, so its place "
                f"among them is unknown. Take it out. Or: {_RENAME}"
            )
        return self._end_to_end()

    def _by_names(self, named_s: Floats, stretch: float) -> CameraTimeline:
        lengths_s = self._lengths_s * stretch
        if self._stamps_run_on():
            stamped_s = named_s[0] + (self._stamps_s - self._stamps_s[0]) * stretch
            if np.nanmax(np.abs(stamped_s - named_s), initial=0) < 1 and np.isfinite(stamped_s[0]):
                return self._timeline(stamped_s, stretch)
        # Where most segments end just as the next is named, the recorder cuts on the second.
        seamless = np.abs(np.diff(named_s) - lengths_s[:-1]) <= self._slack_s
        if (named_s % 1).any() or 2 * seamless.sum() >= len(seamless):
            return self._timeline(named_s, stretch)
        starts_s = named_s.copy()
        for index, length_s in enumerate(lengths_s[:-1], 1):
            if abs((end_s := starts_s[index - 1] + length_s) - named_s[index]) < 0.999:
                starts_s[index] = end_s
        timeline = self._timeline(starts_s, stretch)
        if np.array_equal(starts_s, named_s):
            return timeline
        return timeline.noted(
            f"The names in {self._camera} give whole seconds, so a segment that is named within "
            "a second of the end of the one before is taken to follow on from it.",
        )

    def _steady_stretch(self, named_s: Floats) -> float | None:
        """The factor by which most segments miss the time between their names, if they do."""
        steps_s, lengths_s = np.diff(named_s), self._lengths_s[:-1]
        if np.count_nonzero(lengths_s > 0) < 2:
            return None
        usual = np.nanmedian(steps_s / lengths_s)
        agree = np.abs(steps_s - lengths_s * usual) < np.maximum(1, 0.02 * steps_s)
        if agree.sum() < 2 or 2 * agree.sum() <= len(agree) or not 0.2 < usual < 5:
            return None
        stretch = float(steps_s[agree].sum() / lengths_s[agree].sum())
        missed_s = abs(stretch - 1) * lengths_s[agree].mean()
        return stretch if missed_s > _CUT_S or abs(stretch - 1) > _CUT_SHARE else None

    def _stamps_run_on(self) -> bool:
        """Whether the files share one clock, in place of each starting its own."""
        read = np.isfinite(self._stamps_s)
        steps_s = np.diff(self._stamps_s[read])
        return bool(len(steps_s) and (steps_s > self._lengths_s[read][:-1] / 2).all())

    def _end_to_end(self) -> CameraTimeline:
        lost = self._lost_after()
        lengths_s = self._lengths_s[:-1]
        usual_s = float(np.nanmax(self._lengths_s))
        is_usual = self._lengths_s >= usual_s - self._slack_s
        are_regular = is_usual.sum() >= 2 and 2 * is_usual[:-1].sum() >= len(lengths_s)
        if (holes := np.isnan(lengths_s) | (lost > 0)).any() and not are_regular:
            raise UserError(
                f"A segment of {self._camera} before {self._names[holes.argmax() + 1]} is missing "
                f"or can't be read, and nothing tells how long it was. {_RENAME}"
            )

        def with_steps(steps_s: Floats, assumed: str) -> CameraTimeline:
            starts_s = np.r_[0, np.cumsum(np.nan_to_num(steps_s, nan=usual_s) + lost * usual_s)]
            if holes.any():
                assumed += f" Each that is missing is taken to last the usual {usual_s:.4g} s."
            return self._timeline(
                (starts_s + self._stamps_s[self._first_readable]) * self._stretch
            ).noted(
                f"The segments of {self._camera} have no times in their names, so {assumed}",
            )

        as_found = with_steps(lengths_s, "each is taken to follow on from the one before.")
        # The first is often short, as recorders cut on the minute. A later one has lost its end.
        if not are_regular or not (lengths_s[1:] < usual_s - self._slack_s).any():
            return as_found
        regular_s = np.r_[lengths_s[:1], np.full(len(lengths_s) - 1, usual_s)]
        assumed = f"the short ones are taken to have been cut from {usual_s:.4g} s."
        return replace(as_found, alternative=with_steps(regular_s, assumed))

    def _lost_after(self) -> Floats:
        """How many numbers are missing after each file but the last."""
        numbers, none = counter(self._names), np.zeros(len(self._names) - 1)
        if numbers is None:
            return none
        if (numbers % 100 < 60).all():  # hours and minutes, in which 0900 follows 0859
            numbers = numbers // 100 * 60 + numbers % 100
        steps = np.diff(numbers)
        if (
            len(steps) > 1 and np.gcd.reduce(steps) == steps.min() == 2
        ):  # as with a file every two minutes
            steps //= 2
        # Numbers that never step by one or two are no count.
        return np.minimum(steps - 1.0, MAX_SEGMENTS_A_CAMERA) if 0 < steps.min() <= 2 else none

    @property
    def _first_readable(self) -> int:
        """The position of the first file that can be read."""
        return int(np.isfinite(self._stamps_s).argmax())

    def _timeline(self, starts_s: Floats, stretch: float | None = None) -> CameraTimeline:
        first = self._first
        is_late = first.first_stamp_s > max(_REORDERING_S, _REORDERING_FRAMES / first.fps)
        if self._clock == "stamp" and not (first.counts_from_zero and is_late):
            starts_s = starts_s - first.first_stamp_s * self._stretch
        placements = {
            name: Placement(float(start_s), stretch or self._stretch)
            for name, start_s in zip(self._names, starts_s, strict=True)
            if name in self._videos
        }
        return CameraTimeline(self._videos, placements, self._clock)
