"""A result in a few numbers, as its manifest keeps them. A release that lacked one stored None."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.timeline import Timeline


@dataclass(frozen=True)
class CameraQuality:
    """One camera's part in a result. The errors are medians over a sample of the frames.

    Attributes:
        coverage: the share of the frames at which it had a picture and was not left out.
        error_px: from its keypoints to the 3D joints projected into it; None if it saw nobody.
        error_m: the same at the person's distance, which compares across resolutions.
        masked: its detections that lie under a mask, and so were not used.
        dropped: its pictures for which the recording has no frame once its clock is corrected.
        missing_share: of the time, that in which it is known to have had no usable picture.
    """

    camera: str
    coverage: float
    error_px: float | None
    error_m: float | None
    masked: int = 0
    dropped: int = 0
    missing_share: float | None = None


@dataclass(frozen=True)
class Summary:
    """What is in a result, and the measures that its quality is judged by.

    Attributes:
        people: the number of identities; in stills, where nobody is followed, `most_people`.
        most_people: the most at one frame.
        outside: the poses that lie beyond the room's bounds, and so are not reported.
        unwatched_share: of the time, that in which nobody could have been found.
        matched_share: of a sample of confident detections, those that went into a pose.
        confirmed_share: likewise, those that went into a pose together with another camera's.
        stray_ends: how often a track began or ended in the midst of the room.
        tracked_s: the time that the tracks add up to; None for stills.
        trunk_m: the median length from shoulders to hips.
        has_depth: whether any picture had depth that could be used.
    """

    frames: int
    duration_s: float
    people: int
    most_people: int
    cameras: tuple[CameraQuality, ...]
    outside: int = 0
    unwatched_share: float | None = None
    matched_share: float | None = None
    confirmed_share: float | None = None
    stray_ends: int | None = None
    tracked_s: float | None = None
    trunk_m: float | None = None
    has_depth: bool | None = None

    @classmethod
    def of_pictures(cls, timeline: Timeline, cameras: Sequence[str]) -> "Summary":
        """What can be said before anybody is found in 3D."""
        time_s = timeline.time_s
        duration_s = np.ptp(time_s) + np.median(np.diff(time_s)) if len(time_s) > 1 else 0
        coverage = (timeline.has_picture.sum(axis=0) / max(len(time_s), 1)).tolist()
        own = (CameraQuality(*each, None, None) for each in zip(cameras, coverage, strict=True))
        return cls(len(time_s), float(duration_s), 0, 0, tuple(own))
