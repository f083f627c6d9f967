"""Find the people whom one camera alone sees, by its depth."""

import math

from scrubtrack_operators.fusion.default.online.sides import doubt_sides
from scrubtrack_operators.fusion.default.online.triangulation import reach_out, triangulate
from scrubtrack_operators.fusion.default.plausibility import is_plausible
from scrubtrack_operators.fusion.default.tracks import (
    NONE,
    Frame,
    Rules,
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
def find_loners(tracks: Records, live: int, frame: Frame, rules: Rules) -> int:
    """Add to the first `live` of `tracks`, surest first, and return how many there are now."""
    while live < len(tracks):
        d = _surest_open(frame)
        if d == NONE:
            break
        camera = frame.sightings[d].camera
        frame.sightings[d].is_explained = True
        holder = _holder(d, camera, tracks[:live])
        if holder != NONE and frame.time_s - tracks[holder].fixed_s < _PATIENCE_S:
            continue
        body = tracks[live]
        if not _assemble(body, d, frame, rules):
            continue
        heir = _heir(body, tracks[:live], holder, rules)
        if heir == NONE:
            continue
        if NONE != holder != heir:
            release(tracks[holder], camera)
            tracks[holder].seen_s = -math.inf  # it was in the wrong place, and ends here
        if heir < live:
            take_place(tracks[heir], body, rules)
            doubt_sides(tracks[heir])
        live += heir == live
    return live


@kernel
def _surest_open(frame: Frame) -> int:
    surest, best = NONE, _MIN_CONFIDENCE
    for d, sighting in enumerate(frame.sightings):
        if sighting.is_ranged and not sighting.is_explained:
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
def _assemble(body: Track, d: int, frame: Frame, rules: Rules) -> bool:
    """Build `body` from one detection. Says whether it could be a person."""
    clear(body, frame.time_s, rules)
    claim(body, frame.sightings[d].camera, d, 0)
    triangulate(body, frame.rays, rules)
    is_person = body.is_ranged and is_plausible(body, rules)
    reach_out(body, frame.rays, rules)
    doubt_sides(body)
    return is_person


@kernel
def _heir(body: Track, tracks: Records, holder: int, rules: Rules) -> int:
    """The track that is to carry `body`: one of `tracks`, the next after them, or `NONE`."""
    heir, nearest_m = len(tracks), math.inf
    for t in range(len(tracks)):
        is_free = t == holder or tracks[t].views == 0
        apart_m = separation_m(body, tracks[t], rules)
        if apart_m < min(nearest_m, _DRIFT_M if t == holder else _PERSONAL_SPACE_M):
            heir, nearest_m = t if is_free else NONE, apart_m
    return heir
