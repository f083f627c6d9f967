"""Give each camera's detections to the people already being followed."""

import math

from scrubtrack_operators.fusion.default.online.rays import beyond_m, towards
from scrubtrack_operators.fusion.default.online.triangulation import follow
from scrubtrack_operators.fusion.default.tracks import (
    NONE,
    Frame,
    Parameters,
    Track,
    claim,
    is_known,
    release,
)
from scrubtrack_operators.fusion.default.vectors import norm, vec
from scrubtrack_operators.model.anatomy import LOWER, UPPER
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.detections import NO_TRACK
from scrubtrack_operators.model.kernel import Records, kernel

SWAP_M = 0.02  # how much better mirrored keypoints must fit to be taken as mirrored
MAX_MISS_GATES = 2.5  # misses are cut off at this many gates, so that one wild joint can't decide
_GATE_GROWTH_M_S = 0.5
_SAME_LABEL = 0.6  # the discount on a detection that continues a person's 2D track
_DUPLICATE_SHARE = (
    0.7  # a spare detection within this share of the gate is a second box on that person
)
_BEHIND_M = 0.5


@kernel
def match(tracks: Records, frame: Frame, params: Parameters, costs: Floats) -> None:
    """Let the predicted `tracks` claim detections. `costs` is working memory of (T, D) or more."""
    for t in range(len(tracks)):
        for d in range(len(frame.observations)):
            costs[t, d] = _cost(tracks[t], d, frame, params)
    start = 0
    for stop in range(1, len(frame.observations) + 1):
        camera = frame.observations[start].camera
        if stop == len(frame.observations) or frame.observations[stop].camera != camera:
            while _claim_best(tracks, range(start, stop), frame, params, costs):
                pass
            start = stop
    # Claims were marked so as to be made once. Only those that hold up will explain anything.
    for observation in frame.observations:
        observation.is_explained = False
    for t in range(len(tracks)):
        if tracks[t].views:
            follow(tracks[t], frame, params)
            _release_misfits(tracks[t], frame, params, costs[t])
            explain(tracks[t], frame, params, costs[t])


@kernel
def misfit(track: Track, rays: Records, params: Parameters) -> tuple[float, int]:
    """How far a detection's `rays` miss the track's joints on average, and the halves to mirror."""
    total = weights = 0.0
    halves = 0
    for half in (UPPER, LOWER):
        straight = mirrored = 0.0
        for j in range(len(rays)):
            ray, twin = rays[j], params.joints[j].mirror
            if params.joints[j].half != half or ray.weight == 0 or not is_known(track, j):
                continue
            weight = ray.weight / (1 + ray.weight * track.variance[j])
            other = twin if is_known(track, twin) else j
            straight += weight * min(
                norm(towards(ray, vec(track.xyz[j]))), MAX_MISS_GATES * params.gate_m
            )
            mirrored += weight * (
                SWAP_M
                + min(norm(towards(ray, vec(track.xyz[other]))), MAX_MISS_GATES * params.gate_m)
            )
            weights += weight
        total += min(straight, mirrored)
        halves |= half if mirrored < straight else 0
    return total / weights if weights else math.inf, halves


@kernel
def is_seen_through(track: Track, rays: Records) -> bool:
    """Whether most of a detection's ranges lie well behind the body, so that it is not there."""
    votes = 0
    for j, ray in enumerate(rays):
        if ray.range_weight > 0 and is_known(track, j):
            votes += 1 if beyond_m(ray, vec(track.xyz[j])) > _BEHIND_M else -1
    return votes > 0


@kernel
def explain(track: Track, frame: Frame, params: Parameters, costs: Floats) -> None:
    """Keep the detections of a well-seen person, and their doubles, from starting another."""
    if track.views < 2:
        return
    for d in range(len(frame.observations)):
        own = track.detection[frame.observations[d].camera]
        if own == d or (own != NONE and costs[d] < _DUPLICATE_SHARE * params.gate_m):
            frame.observations[d].is_explained = True


@kernel
def _cost(track: Track, d: int, frame: Frame, params: Parameters) -> float:
    observation = frame.observations[d]
    if observation.is_ranged and is_seen_through(track, frame.rays[d]):
        return math.inf
    miss_m, _ = misfit(track, frame.rays[d], params)
    continues = (
        observation.label != NO_TRACK and observation.label == track.label[observation.camera]
    )
    return _SAME_LABEL * miss_m if continues else miss_m


@kernel
def _claim_best(
    tracks: Records, view: range, frame: Frame, params: Parameters, costs: Floats
) -> bool:
    """Make the best match that is left in one view, if any is within the gate.

    A person whom many cameras see goes first. A phantom at the crossing of two real people's rays
    fits those two views at least as well as they do, and would otherwise live off them.
    """
    camera = frame.observations[view.start].camera
    least, chosen, detection = math.inf, NONE, NONE
    for t in range(len(tracks)):
        track = tracks[t]
        if track.detection[camera] != NONE:
            continue
        gate_m = params.gate_m + _GATE_GROWTH_M_S * (frame.time_s - track.seen_s)
        for d in view:
            rank = costs[t, d] * (1 + 3 / max(track.support, 1.0) ** 2)
            if costs[t, d] < gate_m and rank < least and not frame.observations[d].is_explained:
                least, chosen, detection = rank, t, d
    if chosen == NONE:
        return False
    _, mirrored = misfit(tracks[chosen], frame.rays[detection], params)
    claim(tracks[chosen], camera, detection, mirrored)
    frame.observations[detection].is_explained = True
    return True


@kernel
def _release_misfits(track: Track, frame: Frame, params: Parameters, costs: Floats) -> None:
    """Let go of the detections that disagree, now that the body has moved onto them all."""
    for camera in range(params.cameras):
        if track.detection[camera] != NONE:
            miss_m, track.mirrored[camera] = misfit(
                track, frame.rays[track.detection[camera]], params
            )
            if miss_m > params.gate_m:
                release(track, camera)
    if track.views == 1:
        # A body can be moved onto any one detection, so that must have fitted beforehand.
        for camera in range(params.cameras):
            if track.detection[camera] != NONE and costs[track.detection[camera]] > params.gate_m:
                release(track, camera)
