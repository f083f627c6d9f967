"""Whether the second of two cameras has joined the right person.

Two cameras have no third to outvote them. When somebody steps out from behind a person whom only
one camera sees, their rays cross that person's somewhere, and would drag the track away. What
gives such a pair away is that its rays miss each other by more than this recording's usually do.
"""

import math
from typing import Annotated

from scrubtrack_operators.fusion.default.online.rays import crossing, ray_of
from scrubtrack_operators.fusion.default.tracks import NONE, Frame, Parameters, Track
from scrubtrack_operators.model.kernel import Records, kernel

_MAX_GAP = 4.0  # standard deviations; one wild joint counts for no more
_FALSE_GAP = 1.6  # times the usual gap; few true pairs reach it, and they only have to wait
_PROBATION_S = 1.0  # how long a camera counts as new
_SENIORITY_S = 0.5  # how much longer the other must have seen the person
_BREAK_S = 0.3  # a camera that loses somebody for longer is new again
_FIRST_GAP, _FIRST_PAIRS = 2.0, 10  # a lenient start, until the recording has shown its own


class PairGaps:
    """The sum and the number of the gaps between the two views of a person, so far."""

    gaps: Annotated[float, "f8"]
    pairs: Annotated[float, "f8"]


@kernel
def usual_gap(so_far: PairGaps) -> float:
    return (so_far.gaps + _FIRST_GAP * _FIRST_PAIRS) / (so_far.pairs + _FIRST_PAIRS)


@kernel
def note_gap(so_far: PairGaps, track: Track, rays: Records, params: Parameters) -> None:
    if track.views == 2:
        so_far.gaps += _gap(track, rays, params)
        so_far.pairs += 1


@kernel
def note_cameras(track: Track, time_s: float, params: Parameters) -> None:
    """Keep count of how long each camera has seen `track`."""
    for camera in range(params.cameras):
        if track.detection[camera] != NONE:
            if time_s - track.held_s[camera] > _BREAK_S:
                track.held_since_s[camera] = time_s
            track.held_s[camera] = time_s


@kernel
def is_false_pair(body: Track, history: Track, frame: Frame, params: Parameters) -> bool:
    """Whether `body` rests on two views that fit badly, one of them new to the track `history`."""
    if body.views != 2 or newer_camera(body, history, frame.time_s, params) == NONE:
        return False
    return _gap(body, frame.rays, params) > _FALSE_GAP * frame.usual_gap


@kernel
def newer_camera(body: Track, history: Track, time_s: float, params: Parameters) -> int:
    """The camera of `body` that has seen `history` only lately, if another has for long."""
    newest, shortest_s, longest_s = NONE, math.inf, 0.0
    for camera in range(params.cameras):
        if body.detection[camera] != NONE:
            is_held = time_s - history.held_s[camera] <= _BREAK_S
            held_s = time_s - history.held_since_s[camera] if is_held else 0.0
            longest_s = max(longest_s, held_s)
            if held_s < shortest_s:
                newest, shortest_s = camera, held_s
    return newest if shortest_s < min(longest_s - _SENIORITY_S, _PROBATION_S) else NONE


@kernel
def _gap(body: Track, rays: Records, params: Parameters) -> float:
    """The mean gap between the rays of a body's two views, in standard deviations."""
    first = second = NONE
    for camera in range(params.cameras):
        if body.detection[camera] != NONE:
            first, second = second, camera
    total, count = 0.0, 1e-9
    for j in range(len(params.joints)):
        a, b = ray_of(body, first, j, rays, params), ray_of(body, second, j, rays, params)
        if a.weight > 0 and b.weight > 0:
            gap = crossing(a, b)[1] / math.sqrt(1 / a.weight + 1 / b.weight)
            total, count = total + min(gap, _MAX_GAP), count + 1
    return total / count
