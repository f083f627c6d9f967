"""Find the people whom one camera alone sees: by its depth, or else by lifting."""

import math

from scrubtrack_operators.fusion.default.online.lifting import PostureModel, lift
from scrubtrack_operators.fusion.default.online.matching import aside_m, misfit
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
    centre,
    claim,
    clear,
    is_known,
    release,
    separation_m,
    slide_towards,
    take_place,
)
from scrubtrack_operators.fusion.default.vectors import vec
from scrubtrack_operators.model.kernel import Records, kernel

_PERSONAL_SPACE_M = 0.3  # wider than for two views, whose joints are surer
_DRIFT_M = 0.6  # how wrong the range may be of a track that has gone without depth
# A network's doubtful guess at equipment has no second view to give it away. So a detection needs
# this sum of confidences: about three sure joints. With depth, it needs this mean.
_MIN_TOTAL_CONFIDENCE, _MIN_MEAN_CONFIDENCE = 2.5, 0.5
_MAX_MISFIT = 5.0  # as `lift` gives it; 98% of real people come out below 3.5
_SECOND_BOX_M = 0.2  # a detection whose rays pass this near to somebody's joints is theirs
_LIMBS_M = 0.6  # how far the middle of a pair of legs may be from the rest of its body
# For this long a track keeps a detection whose depth disagrees, as that may be an occluder's.
_PATIENCE_S = 1.0


@kernel
def find_single_view_births(
    tracks: Records, live: int, frame: Frame, params: Parameters, model: PostureModel
) -> int:
    """Add to the first `live` of `tracks`, surest first, and return how many there are now."""
    while live < len(tracks):
        d = _surest_open(frame, params)
        if d == NONE:
            break
        observation, body = frame.observations[d], tracks[live]
        observation.is_explained = True
        holder = _holder(d, observation.camera, tracks[:live])
        if observation.is_ranged:
            is_new = holder == NONE or frame.time_s - tracks[holder].fixed_s >= _PATIENCE_S
            is_person = is_new and _assemble_by_depth(body, d, frame, params)
        else:
            is_new = holder == NONE and not _is_second_box(d, tracks[:live], frame, params)
            is_person = is_new and _assemble_by_lifting(body, d, frame, params, model)
        successor = _successor(body, tracks[:live], holder, params) if is_person else NONE
        if successor == NONE:
            continue
        if NONE != holder != successor:
            release(tracks[holder], observation.camera)
            tracks[holder].seen_s = -math.inf  # it was in the wrong place, and ends here
        if successor < live:
            slide_towards(body, tracks[successor], params)
            take_place(tracks[successor], body, params)
            tracks[successor].height_m = centre(body, params)[2]
        reopen_sides(tracks[successor])
        live += successor == live
    return live


@kernel
def _surest_open(frame: Frame, params: Parameters) -> int:
    """Those with ranges come first. One whose depth fits no body is a picture, or hidden."""
    surest, best = NONE, (False, 0.0)
    for d, observation in enumerate(frame.observations):
        if observation.is_explained:
            continue
        if observation.is_ranged:
            confidence = _mean_ranged_confidence(frame.rays[d])
            is_sure = confidence > _MIN_MEAN_CONFIDENCE
        else:
            confidence = observation.confidence
            may_lift = params.solo_s == math.inf and not observation.has_depth
            is_sure = may_lift and confidence > _MIN_TOTAL_CONFIDENCE
        if is_sure and (observation.is_ranged, confidence) > best:
            surest, best = d, (observation.is_ranged, confidence)
    return surest


@kernel
def _mean_ranged_confidence(rays: Records) -> float:
    """Over the joints with a range, which are all that the body would rest on."""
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
def _is_second_box(d: int, tracks: Records, frame: Frame, params: Parameters) -> bool:
    """Whether a detection lies on somebody who has others, in its own camera or in another.

    One without shoulders may have no joint in common with them, so it only has to be near.
    """
    rays, has_shoulder = frame.rays[d], False
    for j, joint in enumerate(params.joints):
        has_shoulder |= joint.is_central and rays[j].weight > 0
    for track in tracks:
        if track.views and misfit(track, rays, params)[0] < _SECOND_BOX_M:
            return True
        for j in range(0 if has_shoulder else len(rays)):
            if is_known(track, j) and aside_m(frame.observations[d], vec(track.xyz[j])) < _LIMBS_M:
                return True
    return False


@kernel
def _assemble_by_depth(body: Track, d: int, frame: Frame, params: Parameters) -> bool:
    """Build `body` from one detection. Says whether it could be a person."""
    clear(body, frame.time_s, params)
    claim(body, frame.observations[d].camera, d, 0)
    triangulate(body, frame.rays, params)
    is_person = body.is_ranged and is_plausible(body, params)
    place_single_ray_joints(body, frame.rays, params)
    return is_person


@kernel
def _assemble_by_lifting(
    body: Track, d: int, frame: Frame, params: Parameters, model: PostureModel
) -> bool:
    """The same without depth."""
    camera = frame.observations[d].camera
    clear(body, frame.time_s, params)
    claim(body, camera, d, 0)
    return lift(body, camera, frame, 1.0, params, model) < _MAX_MISFIT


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
