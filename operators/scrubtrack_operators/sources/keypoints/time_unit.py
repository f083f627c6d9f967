"""Refuse a table whose `time_s` can't be in seconds."""

from collections.abc import Sequence

import numpy as np

from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_TABLE_DURATION_S
from scrubtrack_operators.sources.keypoints.plausibility import moves_as_video
from scrubtrack_operators.sources.keypoints.table import CameraSpan

UNITS_S = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_IN_WORDS = {"ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
# The rates at which rooms are filmed. Stills have none.
_SLOWEST_FPS, _FASTEST_FPS = 1.0, 250.0
# In seconds, the year 2286.
_LATEST_S = 1e10


def require_seconds(
    spans: Sequence[CameraSpan], samples: Sequence[Detections], name: str, *, is_stated: bool
) -> None:
    """`samples` are each camera's. If the unit `is_stated`, only absurd times are refused."""
    first_s, last_s = min(own.first_s for own in spans), max(own.last_s for own in spans)
    is_absurd = last_s - first_s > MAX_TABLE_DURATION_S or max(-first_s, last_s) > _LATEST_S
    frame_s = float(np.median([own.frame_s for own in spans if own.frame_s > 0] or [1]))
    for unit, words in () if is_stated else _IN_WORDS.items():
        fps = 1 / (frame_s * UNITS_S[unit])
        if _SLOWEST_FPS <= fps <= _FASTEST_FPS and (is_absurd or _is_video(samples)):
            raise UserError(
                f"{name}: `time_s` seems to be in {words}. In seconds its frames would be "
                f"{frame_s:,.0f} s apart, and in {words} they come {fps:.3g} a second. Give it in "
                f'seconds, or set time_unit = "{unit}" in [input]; or "s", if it is right as it is.'
            )
    is_numbered = all(
        (own.first_s, own.last_s) == (own.first_frame, own.last_frame) for own in spans
    )
    if is_numbered and not is_stated and _is_video(samples):
        raise UserError(
            f"{name}: `time_s` repeats `frame`, and people move too little for one frame a second. "
            'Divide it by the frame rate, or if it is right, set time_unit = "s" in [input].'
        )
    if is_absurd:
        raise UserError(
            f"{name}: `time_s` runs from {first_s:.6g} to {last_s:.6g}, and a table may last "
            f"{MAX_TABLE_DURATION_S // 86400} days. Mend the rows that are wrong, or split it."
        )
    if not is_stated and frame_s < 1e-3:
        raise UserError(
            f"{name}: by `time_s` it has {1 / frame_s:,.0f} frames a second, so that may be in "
            'minutes or hours. Give it in seconds, or if it is, set time_unit = "s" in [input].'
        )


def _is_video(samples: Sequence[Detections]) -> bool:
    return 2 * sum(map(moves_as_video, samples)) > len(samples)
