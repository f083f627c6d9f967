"""Give each camera's detections to the people already being followed."""

import math

from scrubtrack_operators.fusion.default.online.pairs import is_false_pair, newer_camera
from scrubtrack_operators.fusion.default.online.rays import beyond_m, towards
from scrubtrack_operators.fusion.default.online.triangulation import follow
from scrubtrack_operators.fusion.default.tracks import (
    NONE,
    Frame,
    Observation,
    Parameters,
    Track,
    claim,
    is_known,
    only_camera,
    release,
)
from scrubtrack_operators.fusion.default.vectors import (
    ZERO,
    Vec,
    cross,
    moved,
    norm,
    put,
    sub,
    vec,
)
from scrubtrack_operators.model.anatomy import LOWER, UPPER
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK
from scrubtrack_operators.model.kernel import Records, kernel

SWAP_M = 0.02  # how much better mirrored keypoints must fit to be taken as mirrored
MAX_MISS_GATES = 2.5  # misses are cut off at this many gates, so that one wild joint can't decide
_GATE_GROWTH_M_S = 0.5  # how fast somebody unseen may stray from their predicted path
_SAME_LABEL = 0.6  # the discount on a detection that continues a person's 2D track
_SECOND_BOX_GATES = 0.7  # a spare detection this near to a person is a second box on them
_CLEAR_GATES = 0.5  # one of several views that fitted this well needs no second look
_BEHIND_M = 0.5  # more than a body is deep
_FAR_M = 1.0  # a detection whose mean ray passes further from a body is not worth comparing
_WEAK_SUPPORT = 3.0  # a track that one camera sees must fit 1 + this times better to go first
_OWN_FIT_M = 0.05  # and by this much more, as it has been fitted to that camera's errors


@kernel
def match(tracks: Records, frame: Frame, params: Parameters, costs: Floats, halves: Ints) -> None:
    """Let the predicted `tracks` claim detections. The last two are working memory of (T, D)."""
    for t in range(len(tracks)):
        middle = _mean_joint(tracks[t], params)
        for d, observation in enumerate(frame.observations):
            costs[t, d] = math.inf
            if aside_m(observation, middle) < _FAR_M:
                costs[t, d], halves[t, d] = _cost(tracks[t], d, frame, params)
    start = 0
    for stop in range(1, len(frame.observations) + 1):
        camera = frame.observations[start].camera
        if stop == len(frame.observations) or frame.observations[stop].camera != camera:
            while _claim_best(tracks, range(start, stop), frame, params, costs, halves):
                pass
            start = stop
    # Claims were marked so as to be made once. Only those that hold up will explain anything.
    for observation in frame.observations:
        observation.is_explained = False
    for t in range(len(tracks)):
        if tracks[t].views:
            if is_false_pair(tracks[t], tracks[t], frame, params):
                release(tracks[t], newer_camera(tracks[t], tracks[t], frame.time_s, params))
            follow(tracks[t], frame, params)
            _release_misfits(tracks[t], frame, params, costs[t])
            explain(tracks[t], frame, params, costs[t])


@kernel
def misfit(track: Track, rays: Records, params: Parameters) -> tuple[float, int]:
    """How far a detection's `rays` miss the track's joints on average, and the halves to mirror."""
    total = weights = 0.0
    cap_m = MAX_MISS_GATES * params.gate_m
    upper = lower = 0.0  # how much better each half fits when mirrored
    for j, ray in enumerate(rays):
        if ray.weight == 0 or not is_known(track, j):
            continue
        weight, twin = ray.weight / (1 + ray.weight * track.variance[j]), params.joints[j].mirror
        straight = mirrored = min(norm(towards(ray, vec(track.xyz[j]))), cap_m)
        if is_known(track, twin):
            mirrored = min(norm(towards(ray, vec(track.xyz[twin]))), cap_m)
        gain = weight * (straight - mirrored - SWAP_M)
        upper += gain if params.joints[j].half == UPPER else 0.0
        lower += gain if params.joints[j].half == LOWER else 0.0
        total, weights = total + weight * straight, weights + weight
    total -= max(upper, 0.0) + max(lower, 0.0)
    return total / weights if weights else math.inf, UPPER * (upper > 0) + LOWER * (lower > 0)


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
        if own == d or (own != NONE and costs[d] < _SECOND_BOX_GATES * params.gate_m):
            frame.observations[d].is_explained = True


@kernel
def aside_m(observation: Observation, point: Vec) -> float:
    """How far a detection's mean ray passes from `point`."""
    return norm(cross(sub(point, vec(observation.origin)), vec(observation.direction)))


@kernel
def _mean_joint(track: Track, params: Parameters) -> Vec:
    total, count = ZERO, 0.0
    for j in range(len(params.joints)):
        if is_known(track, j):
            total, count = moved(total, vec(track.xyz[j]), 1.0), count + 1
    return moved(ZERO, total, 1 / count)


@kernel
def _bring_to_frame_time(track: Track, d: int, frame: Frame) -> None:
    """Move a detection's rays as far as the person moves from its picture's time to the frame's."""
    observation = frame.observations[d]
    if observation.offset_s != 0:
        origin = moved(vec(observation.origin), vec(track.velocity), -observation.offset_s)
        put(observation.origin, origin)
        for ray in frame.rays[d]:
            put(ray.origin, origin)


@kernel
def _cost(track: Track, d: int, frame: Frame, params: Parameters) -> tuple[float, int]:
    """As `misfit`, in view of depth and 2D tracks."""
    observation = frame.observations[d]
    if observation.is_ranged and is_seen_through(track, frame.rays[d]):
        return math.inf, 0
    miss_m, mirrored = misfit(track, frame.rays[d], params)
    continues = (
        observation.label != NO_TRACK and observation.label == track.label[observation.camera]
    )
    return _SAME_LABEL * miss_m if continues else miss_m, mirrored


@kernel
def _claim_best(
    tracks: Records, view: range, frame: Frame, params: Parameters, costs: Floats, halves: Ints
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
        weakness = 1 / max(track.support, 1.0) ** 2
        for d in view:
            rank = costs[t, d] + weakness * (_WEAK_SUPPORT * costs[t, d] + _OWN_FIT_M)
            if costs[t, d] < gate_m and rank < least and not frame.observations[d].is_explained:
                least, chosen, detection = rank, t, d
    if chosen == NONE:
        return False
    _bring_to_frame_time(tracks[chosen], detection, frame)
    claim(tracks[chosen], camera, detection, halves[chosen, detection])
    frame.observations[detection].is_explained = True
    return True


@kernel
def _release_misfits(track: Track, frame: Frame, params: Parameters, costs: Floats) -> None:
    """Let go of the detections that disagree, now that the body has moved onto them all."""
    for camera in range(params.cameras):
        d = track.detection[camera]
        if d != NONE and (track.views < 3 or costs[d] > _CLEAR_GATES * params.gate_m):
            miss_m, track.mirrored[camera] = misfit(track, frame.rays[d], params)
            if miss_m > params.gate_m:
                release(track, camera)
    if track.views == 1:
        # A body can be moved onto any one detection, so that must have fitted beforehand.
        camera = only_camera(track, params)
        if costs[track.detection[camera]] > params.gate_m:
            release(track, camera)
