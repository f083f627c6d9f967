"""Find the people whom one camera alone sees, by its depth."""

import math

from scrubtrack_operators.fusion.default.online.sides import reopen_sides
from scrubtrack_operators.fusion.default.online.triangulation import (
    place_single_ray_joints,
    triangulate,
)
from scrubtrack_operators.fusion.default.plausibility import is_plausible
from scrubtrack_operators.fusion.default.tracks import (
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
from scrubtrack_operators.model.kernel import Records, kernel

# Wider than for two views: a lone view's errors along its rays are larger.
_PERSONAL_SPACE_M = 0.35
_DRIFT_M = 0.6
# A network's doubtful guess at equipment has depth too, and no second view to give it away.
_MIN_CONFIDENCE = 0.5
# For this long a track keeps a detection whose depth disagrees, as that may be an occluder's.
_PATIENCE_S = 1.0


@kernel
def find_single_view_births(tracks: Records, live: int, frame: Frame, params: Parameters) -> int:
    """Add to the first `live` of `tracks`, surest first, and return how many there are now."""
    while live < len(tracks):
        d = _surest_open(frame)
        if d == NONE:
            break
        camera = frame.observations[d].camera
        frame.observations[d].is_explained = True
        holder = _holder(d, camera, tracks[:live])
        if holder != NONE and frame.time_s - tracks[holder].fixed_s < _PATIENCE_S:
            continue
        body = tracks[live]
        if not _assemble(body, d, frame, params):
            continue
        successor = _successor(body, tracks[:live], holder, params)
        if successor == NONE:
            continue
        if NONE != holder != successor:
            release(tracks[holder], camera)
            tracks[holder].seen_s = -math.inf  # it was in the wrong place, and ends here
        if successor < live:
            take_place(tracks[successor], body, params)
            reopen_sides(tracks[successor])
        live += successor == live
    return live


@kernel
def _surest_open(frame: Frame) -> int:
    surest, best = NONE, _MIN_CONFIDENCE
    for d, observation in enumerate(frame.observations):
        if observation.is_ranged and not observation.is_explained:
            confidence = _confidence(frame.rays[d])
            if confidence > best:
                surest, best = d, confidence
    return surest


@kernel
def _confidence(rays: Records) -> float:
    """The mean over the joints with a range, which are all that the body would rest on."""
    total = count = 0.0
    for ray in rays:
        if ray.range_weight > 0:
            total, count = total + ray.confidence, count + 1
    return total / count


@kernel
def _holder(d: int, camera: int, tracks: Records) -> int:
    for t in range(len(tracks)):
        if tracks[t].detection[camera] == d:
            return t
    return NONE


@kernel
def _assemble(body: Track, d: int, frame: Frame, params: Parameters) -> bool:
    """Build `body` from one detection. Says whether it could be a person."""
    clear(body, frame.time_s, params)
    claim(body, frame.observations[d].camera, d, 0)
    triangulate(body, frame.rays, params)
    is_person = body.is_ranged and is_plausible(body, params)
    place_single_ray_joints(body, frame.rays, params)
    reopen_sides(body)
    return is_person


@kernel
def _successor(body: Track, tracks: Records, holder: int, params: Parameters) -> int:
    """The track that is to carry `body`: one of `tracks`, the next after them, or `NONE`."""
    successor, nearest_m = len(tracks), math.inf
    for t in range(len(tracks)):
        is_free = t == holder or tracks[t].views == 0
        apart_m = separation_m(body, tracks[t], params)
        if apart_m < min(nearest_m, _DRIFT_M if t == holder else _PERSONAL_SPACE_M):
            successor, nearest_m = t if is_free else NONE, apart_m
    return successor
