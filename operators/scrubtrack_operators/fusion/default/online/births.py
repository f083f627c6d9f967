"""Find the people whom no track accounts for, among the detections that are left."""

import math
from typing import NamedTuple

from scrubtrack_operators.fusion.default.online.matching import (
    MAX_MISS_GATES,
    SWAP_M,
    explain,
    is_seen_through,
    misfit,
)
from scrubtrack_operators.fusion.default.online.pairs import is_false_pair
from scrubtrack_operators.fusion.default.online.rays import Ray, crossing, mean_confidence
from scrubtrack_operators.fusion.default.online.sides import reopen_sides, settle_sides
from scrubtrack_operators.fusion.default.online.triangulation import triangulate
from scrubtrack_operators.fusion.default.plausibility import is_plausible
from scrubtrack_operators.fusion.default.tracks import (
    MIN_JOINTS,
    NONE,
    Frame,
    Parameters,
    Track,
    claim,
    clear,
    release,
    separation_m,
    take_place,
)
from scrubtrack_operators.model.anatomy import LOWER, UPPER
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.kernel import Records, kernel

_PERSONAL_SPACE_M = 0.25  # two bodies whose joints are closer than this on average are one
_DRIFT_M = 0.4  # the same for a track that one camera has carried, and whose detection is in both
_CLEAR_AFFINITY = 0.5  # rays that meet within half of the gate
_TIE_BREAK = 0.1  # among pairs with equal backing, the surest goes first
_PAIR_GATE = 0.75  # two rays' gap has one dimension where a ray's miss has two


class Workspace(NamedTuple):
    """Memory for a frame of up to D detections.

    Attributes:
        rays: (D, J) `Ray` records.
        costs: (T, D) metres from each track to each detection.
        halves: (T, D) the halves of the body that are mirrored for that.
        affinity: (D, D) from 0 to 1, how well two detections can be one person.
        score: (D, D) that affinity, plus the backing that the pair has from other cameras.
    """

    rays: Records
    costs: Floats
    halves: Ints
    affinity: Floats
    score: Floats


@kernel
def find_multiview_births(
    tracks: Records, live: int, frame: Frame, params: Parameters, space: Workspace
) -> int:
    """Add to the first `live` of `tracks`, best-backed first, and return how many there are now."""
    _rate_pairs(frame, params, space.affinity)
    _score_pairs(frame, space)
    while live < len(tracks):
        a, b = _best_pair(len(frame.observations), space.score)
        if a == NONE:
            break
        affinity = space.affinity[a, b]
        space.score[a, b] = space.affinity[a, b] = space.affinity[b, a] = 0
        body, costs = tracks[live], space.costs[live]
        if not _assemble(body, a, b, frame, params, costs):
            continue
        successor = _successor(body, affinity, tracks[:live], frame, params)
        if successor == NONE:
            continue
        explain(body, frame, params, costs)
        _hand_over(body, tracks[:live], successor, params)
        live += successor == live
        _score_pairs(frame, space)
    return live


@kernel
def _rate_pairs(frame: Frame, params: Parameters, affinity: Floats) -> None:
    for a, first in enumerate(frame.observations):
        for b in range(a + 1):
            second, rating = frame.observations[b], 0.0
            if first.camera != second.camera and not (first.is_explained or second.is_explained):
                rating, _ = _compare(frame.rays[a], frame.rays[b], params)
            affinity[a, b] = affinity[b, a] = rating


@kernel
def _compare(first: Records, second: Records, params: Parameters) -> tuple[float, int]:
    """The affinity of two detections' rays, and the halves whose sides they disagree on."""
    gate_m = _PAIR_GATE * params.gate_m
    total = weights = shared = 0.0
    halves = 0
    for half in (UPPER, LOWER):
        gaps, counts = (0.0, 0.0), (0.0, 0.0)
        for j in range(len(first)):
            if params.joints[j].half == half and first[j].weight > 0:
                gap, weight = _gap(first[j], second[j], gate_m)
                twin_gap, twin_weight = _gap(first[j], second[params.joints[j].mirror], gate_m)
                gaps = gaps[0] + weight * gap, gaps[1] + twin_weight * (twin_gap + SWAP_M)
                counts = counts[0] + weight, counts[1] + twin_weight
                shared += 0.5 * (weight > 0) + 0.5 * (twin_weight > 0)
        swap = gaps[1] * counts[0] < gaps[0] * counts[1]
        total, weights = total + gaps[int(swap)], weights + counts[int(swap)]
        halves |= half if swap else 0
    if shared < min(MIN_JOINTS, len(first)) or weights == 0:
        return 0.0, halves
    evidence = weights / (weights + 1)
    return evidence * max(1 - total / weights / gate_m, 0.0), halves


@kernel
def _gap(a: Ray, b: Ray, gate_m: float) -> tuple[float, float]:
    """The gap between two rays, and its weight by their confidence."""
    if b.weight == 0:
        return 0.0, 0.0
    p, q = a.confidence * a.confidence, b.confidence * b.confidence
    return min(crossing(a, b)[1], MAX_MISS_GATES * gate_m), 2 * p * q / (p + q)


@kernel
def _score_pairs(frame: Frame, space: Workspace) -> None:
    """Set each open pair's score. Every other camera backs it with its best detection."""
    for a, first in enumerate(frame.observations):
        for b in range(a):
            is_open = not (first.is_explained or frame.observations[b].is_explained)
            score = space.affinity[a, b] if is_open else 0.0
            if score > 0:
                camera, best = NONE, 0.0
                for d, third in enumerate(frame.observations):
                    if third.camera != camera:
                        score, camera, best = score + best, third.camera, 0.0
                    if not third.is_explained:
                        best = max(best, min(space.affinity[a, d], space.affinity[b, d]))
                score += best + _TIE_BREAK * space.affinity[a, b]
            space.score[a, b] = score


@kernel
def _best_pair(count: int, score: Floats) -> tuple[int, int]:
    best, pair = 0.0, (NONE, NONE)
    for a in range(count):
        for b in range(a):
            if score[a, b] > best:
                best, pair = score[a, b], (a, b)
    return pair


@kernel
def _assemble(body: Track, a: int, b: int, frame: Frame, params: Parameters, costs: Floats) -> bool:
    """Build `body` from two detections and any that agree. Says whether it could be a person."""
    if mean_confidence(frame.rays[a]) < mean_confidence(frame.rays[b]):
        a, b = b, a  # so that the order of the cameras has no say
    clear(body, frame.time_s, params)
    _, mirrored = _compare(frame.rays[a], frame.rays[b], params)
    claim(body, frame.observations[a].camera, a, 0)
    claim(body, frame.observations[b].camera, b, mirrored)
    triangulate(body, frame.rays, params)
    _gather(body, frame, params, costs)
    settle_sides(body, frame.rays, params)
    for camera in range(params.cameras):
        if body.detection[camera] != NONE:
            _, body.mirrored[camera] = misfit(body, frame.rays[body.detection[camera]], params)
    reopen_sides(body)
    return is_plausible(body, params) and not _depth_disagrees(body, frame, params)


@kernel
def _depth_disagrees(body: Track, frame: Frame, params: Parameters) -> bool:
    """Whether depth shows that the rays of two people merely cross here.

    One camera's depth may be an occluder's, but hardly all, and none looks through a body.
    """
    ranged = 0
    for camera in range(params.cameras):
        d = body.detection[camera]
        if d != NONE and frame.observations[d].is_ranged:
            ranged += 1
            if body.views == 2 and is_seen_through(body, frame.rays[d]):
                return True
    return ranged == body.views and not body.is_ranged


@kernel
def _gather(body: Track, frame: Frame, params: Parameters, costs: Floats) -> None:
    """Take from each of the other cameras the open detection that fits `body` best."""
    for d, observation in enumerate(frame.observations):
        costs[d] = math.inf
        if not observation.is_explained:
            costs[d], _ = misfit(body, frame.rays[d], params)
    for camera in range(params.cameras):
        least_m, best = params.gate_m, NONE
        for d, observation in enumerate(frame.observations):
            if observation.camera == camera and costs[d] < least_m:
                least_m, best = costs[d], d
        if best != NONE and body.detection[camera] == NONE:
            claim(body, camera, best, 0)


@kernel
def _successor(
    body: Track, affinity: float, tracks: Records, frame: Frame, params: Parameters
) -> int:
    """The track that is to carry `body`: one of `tracks`, the next after them, or `NONE`."""
    successor, best, is_contested = len(tracks), (True, math.inf), False
    for t, track in enumerate(tracks):
        shares = False
        for camera in range(params.cameras):
            shares |= NONE != track.detection[camera] == body.detection[camera]
        apart_m = separation_m(body, track, params)
        rank = track.size == 0, apart_m  # a track that was measured before has the longer past
        if apart_m < (_DRIFT_M if shares else _PERSONAL_SPACE_M) and rank < best:
            successor, best = t, rank
        if shares:
            # One that was only ever lifted may have the wrong posture, and yields to a clear pair.
            is_surer = track.size > 0 or affinity < _CLEAR_AFFINITY
            is_contested |= apart_m > _DRIFT_M and is_surer
            is_contested |= is_false_pair(body, track, frame, params)
    # A coat in one view and a tracked person in another can meet in a body anywhere.
    if is_contested and body.views < 3:
        return NONE
    return NONE if successor < len(tracks) and tracks[successor].views > 1 else successor


@kernel
def _hand_over(body: Track, tracks: Records, successor: int, params: Parameters) -> None:
    """Give `body` to `successor`, and end the tracks that held its detections alone."""
    for t in range(len(tracks)):
        for camera in range(params.cameras):
            if t != successor and NONE != tracks[t].detection[camera] == body.detection[camera]:
                release(tracks[t], camera)
                tracks[t].seen_s = -math.inf  # it was in the wrong place, and ends here
    if successor < len(tracks):
        take_place(tracks[successor], body, params)
        reopen_sides(tracks[successor])
