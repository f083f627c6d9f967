"""From a person's detections to their joints: robust least squares on joint-to-ray distances."""

from typing import NamedTuple

from scrubtrack_operators.fusion.default.online.ranging import MIN_RANGES
from scrubtrack_operators.fusion.default.online.rays import (
    beyond_m,
    crossing,
    point_of,
    ray_of,
    towards,
)
from scrubtrack_operators.fusion.default.tracks import (
    NONE,
    Frame,
    Parameters,
    Track,
    centre,
    forget,
    is_known,
    only_camera,
    translate,
)
from scrubtrack_operators.fusion.default.vectors import (
    NOTHING,
    ZERO,
    Sym,
    Vec,
    apply,
    dot,
    inverse,
    mean_diagonal,
    moved,
    norm,
    plus,
    plus_identity,
    plus_outer,
    put,
    sub,
    vec,
)
from scrubtrack_operators.model.anatomy import Bone
from scrubtrack_operators.model.kernel import Records, inline_kernel, kernel

_OUTLIER = 4.0**2  # the squared miss, in standard deviations, of a ray that no longer agrees
_RANGE_OUTLIER = 2.5**2  # the same for its range, which is more often wrong
_WEAK_PRIOR = 1 / 0.4**2  # 1/m²: enough to hold a joint along a lone ray, and no more
_SURGE_M_S = 1.0  # how far a body's speed may be from the predicted
_RISE_M_S = 0.15  # the same upwards, as in sitting down
_RANGE_SURGE_M_S = 0.4  # and along a lone camera's ray, where a wrong keypoint looks like a lunge
_HEIGHT_PULL = 0.3  # the share of a change in height that is put down to the range, at each frame
_VELOCITY_MEMORY_S = 0.2  # raising it steadies the prediction, and misses turns
_MAX_STRETCH, _STRETCH_SLACK_M = 1.5, 0.12  # a bone that is longer has a wrong end
_STRETCH_PENALTY = 2.0  # times the agreement of its rays, which then counts against the body
_REACH_SPREAD = 0.57  # of a bone that may point anywhere, along each axis: 1/√3 of its length
_SETTLED_M = 0.03  # after a shorter step, the rays would weigh the same again
_OVERRULE = 0.6  # how much more agreement a crossing of rays needs than the prediction has


class NormalEquations(NamedTuple):
    """What a joint's rays make of a point.

    Attributes:
        information, pull: the normal equations of a step from that point.
        rays: how many there are.
        inliers: how many of them pass near it.
        confidence, scatter: the sums of the inliers' confidences and squared misses.
        agreement: the sum of all confidences, each discounted by its ray's miss.
        ranges: how many of the inliers have a range that is near it too.
    """

    information: Sym
    pull: Vec
    rays: float
    inliers: float
    confidence: float
    scatter: float
    agreement: float
    ranges: float


@kernel
def follow(track: Track, frame: Frame, params: Parameters) -> None:
    """Move the whole body onto its rays.

    It moves along the floor far more readily than up. That tells a lone camera with no depth
    the range: the person is taken to keep the height that they last had.
    """
    age_s = frame.time_s - track.seen_s
    level, upward = 1 / (_SURGE_M_S * age_s) ** 2, 1 / (_RISE_M_S * age_s) ** 2
    information, pull = (level, level, upward, 0.0, 0.0, 0.0), ZERO
    if track.views == 1:
        pull = 0.0, 0.0, _HEIGHT_PULL * upward * (track.height_m - centre(track, params)[2])
        seen = frame.observations[track.detection[only_camera(track, params)]]
        if not seen.is_ranged:
            stiffness = 1 / (_RANGE_SURGE_M_S * age_s) ** 2
            information = plus_outer(information, vec(seen.direction), stiffness)
    for j in range(len(params.joints)):
        if is_known(track, j):
            slack = track.variance[j] + 1 / level
            view = _normal_equations(track, j, vec(track.xyz[j]), slack, frame.rays, params)
            share = 1 / (1 + track.variance[j] * mean_diagonal(view.information))
            information = plus(information, view.information, share)
            pull = moved(pull, view.pull, share)
    step = apply(inverse(information), pull)
    translate(track, step, params)
    gain = 1 / (age_s + _VELOCITY_MEMORY_S)
    put(track.velocity, moved(vec(track.velocity), (step[0], step[1], 0.0), gain))


@kernel
def triangulate(track: Track, rays: Records, params: Parameters) -> float:
    """Locate every joint, with its prediction as a weak prior. Returns the rays' agreement."""
    agreement, ranged = 0.0, 0
    for j in range(len(params.joints)):
        agreement += _locate(track, j, rays, params)
        ranged += track.ranges[j] > 0
    track.is_ranged = ranged >= MIN_RANGES
    for bone in params.bones:
        if is_known(track, bone.a) and is_known(track, bone.b) and _is_overstretched(track, bone):
            j = bone.a if track.variance[bone.a] > track.variance[bone.b] else bone.b
            agreement -= _STRETCH_PENALTY * track.inliers[j] * track.confidence[j]
            forget(track, j)
    return agreement


@kernel
def retake_ranges(track: Track, rays: Records, params: Parameters) -> None:
    """Where depth bears the body out, a lone ray's range overrules the prediction that it missed.

    Nothing else would bring a joint back that has once strayed along its ray.
    """
    for j in range(len(params.joints) if track.is_ranged else 0):
        if track.ranges[j] == 0 and track.inliers[j] < 2:
            _, view = _best_range(track, j, rays, params)
            if view.rays == 1:
                forget(track, j)
                _locate(track, j, rays, params)


@kernel
def place_single_ray_joints(track: Track, rays: Records, params: Parameters) -> None:
    """Place the joints that only one camera has, each near the other end of its bone."""
    for bone in params.bones:
        if is_known(track, bone.a) != is_known(track, bone.b):
            near, far = (bone.a, bone.b) if is_known(track, bone.a) else (bone.b, bone.a)
            put(track.xyz[far], vec(track.xyz[near]))
            track.variance[far] = (_REACH_SPREAD * bone.length_m) ** 2
            _locate(track, far, rays, params)
            if track.inliers[far] == 0 or _is_overstretched(track, bone):
                forget(track, far)


@inline_kernel
def _is_overstretched(track: Track, bone: Bone) -> bool:
    length_m = norm(sub(vec(track.xyz[bone.a]), vec(track.xyz[bone.b])))
    return length_m > _MAX_STRETCH * bone.length_m + _STRETCH_SLACK_M


@kernel
def _locate(track: Track, j: int, rays: Records, params: Parameters) -> float:
    """Refine joint `j` from its prediction, or from a crossing if most rays reject that."""
    known = is_known(track, j)
    prior, variance = vec(track.xyz[j]), track.variance[j]
    view = _normal_equations(track, j, prior, variance if known else 0.0, rays, params)
    if not known or (view.rays >= 2 and 2 * view.inliers <= view.rays):
        point, rival = _best_crossing(track, j, rays, params)
        if not known and rival.inliers == 0:
            point, rival = _best_range(track, j, rays, params)
        if rival.agreement > (view.agreement + _OVERRULE if known else 0.0):
            prior, variance, view = point, 1 / _WEAK_PRIOR, rival
        elif not known:
            forget(track, j)
            return 0.0
    point = prior
    for _ in range(2):
        covariance = inverse(plus_identity(view.information, 1 / variance))
        pull = moved(view.pull, sub(prior, point), 1 / variance)
        step = apply(covariance, pull)
        point = moved(point, step, 1.0)
        track.variance[j] = mean_diagonal(covariance)
        view = _normal_equations(track, j, point, 0.0, rays, params)
        if view.inliers == view.rays and dot(step, step) < _SETTLED_M**2:
            break
    put(track.xyz[j], point)
    _keep_measurement(track, j, view)
    return view.agreement


@inline_kernel
def _keep_measurement(track: Track, j: int, view: NormalEquations) -> None:
    """Note what the rays say without the prior, whose evidence the smoother will have anyway."""
    information = plus_identity(view.information, _WEAK_PRIOR)
    put(track.measured[j], moved(vec(track.xyz[j]), apply(inverse(information), view.pull), 1.0))
    for term in range(6):
        track.information[j, term] = information[term]
    track.inliers[j], track.ranges[j] = view.inliers, view.ranges
    track.confidence[j] = view.confidence / max(view.inliers, 1.0)
    track.scatter[j] = view.scatter / max(2 * view.inliers - 3, 1.0)


@kernel
def _best_crossing(
    track: Track, j: int, rays: Records, params: Parameters
) -> tuple[Vec, NormalEquations]:
    """Of the points where two of the joint's rays meet, the one that most of them agree on."""
    best_point, best = ZERO, NormalEquations(NOTHING, ZERO, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    for first in range(params.cameras):
        for second in range(first):
            if track.detection[first] == NONE or track.detection[second] == NONE:
                continue
            a, b = ray_of(track, first, j, rays, params), ray_of(track, second, j, rays, params)
            if a.weight > 0 and b.weight > 0:
                point, _ = crossing(a, b)
                view = _normal_equations(track, j, point, 0.0, rays, params)
                if view.inliers >= 2 and view.agreement > best.agreement:
                    best_point, best = point, view
    return best_point, best


@kernel
def _best_range(
    track: Track, j: int, rays: Records, params: Parameters
) -> tuple[Vec, NormalEquations]:
    """Of the points where depth puts the joint, the one that its rays agree on most."""
    best_point, best = ZERO, NormalEquations(NOTHING, ZERO, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    for camera in range(params.cameras):
        if track.detection[camera] != NONE:
            ray = ray_of(track, camera, j, rays, params)
            if ray.range_weight > 0 or ray.is_guessed:
                view = _normal_equations(track, j, point_of(ray), 0.0, rays, params)
                if view.agreement > best.agreement:
                    best_point, best = point_of(ray), view
    return best_point, best


@inline_kernel
def _normal_equations(
    track: Track, j: int, point: Vec, slack: float, rays: Records, params: Parameters
) -> NormalEquations:
    """Weigh the rays of joint `j` by how near they pass to `point`, itself unsure by `slack` m²."""
    information, pull = NOTHING, ZERO
    count = inliers = confidence = scatter = agreement = ranges = 0.0
    for camera in range(params.cameras):
        if track.detection[camera] == NONE:
            continue
        ray = ray_of(track, camera, j, rays, params)
        if ray.weight == 0:
            continue
        way = towards(ray, point)
        miss = dot(way, way) * ray.weight / (1 + slack * ray.weight)
        trust = _OUTLIER / (_OUTLIER + miss)
        weight = ray.weight * trust * trust  # Geman and McClure's, which lets go of an outlier
        information = plus_outer(plus_identity(information, weight), vec(ray.direction), -weight)
        pull = moved(pull, way, weight)
        count += 1
        agreement += ray.confidence * trust
        if miss < _OUTLIER:
            inliers, confidence, scatter = inliers + 1, confidence + ray.confidence, scatter + miss
        if ray.range_weight > 0:
            along_m = beyond_m(ray, point)
            range_miss = along_m * along_m * ray.range_weight / (1 + slack * ray.range_weight)
            weight = (
                ray.range_weight * (trust * _RANGE_OUTLIER / (_RANGE_OUTLIER + range_miss)) ** 2
            )
            information = plus_outer(information, vec(ray.direction), weight)
            pull = moved(pull, vec(ray.direction), weight * along_m)
            ranges += miss < _OUTLIER and range_miss < _RANGE_OUTLIER
    return NormalEquations(
        information, pull, count, inliers, confidence, scatter, agreement, ranges
    )
