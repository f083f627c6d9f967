"""The people being followed, and what can be asked of one of them.

A track lasts while its person stays in sight. Identity over longer times is `linking`'s job.
"""

import math
from typing import Annotated, NamedTuple

from scrubtrack_operators.fusion.default.postures import POSTURES
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.fusion.default.vectors import (
    NOTHING,
    ZERO,
    Sym,
    Vec,
    apply,
    dot,
    inverse,
    moved,
    plus_identity,
    plus_outer,
    put,
    sub,
    vec,
)
from scrubtrack_operators.model.anatomy import bones_of, facing_joints_of, joints_of, spans_of
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK
from scrubtrack_operators.model.kernel import Records, kernel
from scrubtrack_operators.model.limits import MAX_CAMERAS, MAX_JOINTS
from scrubtrack_operators.model.scene import Scene

NONE = -1
MIN_JOINTS = 3
_NEGLIGIBLE = 1e-6
_WANDER_M = 0.1  # how far a trunk joint strays from its place in the body in a second
_FORGOTTEN_M = 0.3  # a joint that is less certain than this is no longer known
_RANGE_SLACK_M = 0.12  # a `range_error` counts as much as this distance between two bodies


class Parameters(NamedTuple):
    """All that stays the same through a recording. Fields not listed are `FusionSettings`'.

    Attributes:
        joints, bones, span_m, facing_joints: the skeleton, as `anatomy` describes it.
        cameras: how many there are.
        floor_is_known: whether heights can be trusted.
    """

    joints: Records
    bones: Records
    span_m: Floats
    facing_joints: tuple[int, ...]
    cameras: int
    floor_is_known: bool
    min_confidence: float
    noise_m: float
    gate_m: float
    min_size: float
    coast_s: float
    solo_s: float

    @classmethod
    def of(cls, scene: Scene, settings: FusionSettings) -> "Parameters":
        return cls(
            joints=joints_of(scene.skeleton),
            bones=bones_of(scene.skeleton),
            span_m=spans_of(scene.skeleton),
            facing_joints=facing_joints_of(scene.skeleton),
            cameras=len(scene.rig),
            floor_is_known=bool(scene.floor.measured),
            min_confidence=settings.min_confidence,
            noise_m=settings.noise_m,
            gate_m=settings.gate_m,
            min_size=settings.min_size,
            coast_s=settings.coast_s,
            solo_s=math.inf if settings.solo_s is None else settings.solo_s,
        )


class Observation:
    """What goes with the rays of one detection.

    Attributes:
        row: its place among the batch's detections.
        number: its position in its view, or `NO_DETECTION` if its picture is an earlier frame's.
        offset_s: its picture's time, less the frame's.
        origin, direction: its camera, and the mean of its rays.
        confidence: the sum over its rays.
        label: its 2D track, or `NO_TRACK`.
        is_explained: whether a person whom several cameras see accounts for it.
        is_ranged: whether enough of its rays have a range to place a body.
        has_depth: whether as many have depth at all, be it too near or too far for a body.
    """

    camera: Annotated[int, "i8"]
    number: Annotated[int, "i8"]
    label: Annotated[int, "i8"]
    is_explained: Annotated[bool, "?"]
    is_ranged: Annotated[bool, "?"]
    has_depth: Annotated[bool, "?"]
    row: Annotated[int, "i8"]
    offset_s: Annotated[float, "f8"]
    origin: Annotated[Floats, "f8", 3]
    direction: Annotated[Floats, "f8", 3]
    confidence: Annotated[float, "f8"]


class Frame(NamedTuple):
    """One frame's detections, in order of camera: (D,) `Observation` and (D, J) `Ray` records.

    `usual_gap` is what `pairs` has found so far between two views of one person.
    """

    frame_index: int
    time_s: float
    observations: Records
    rays: Records
    usual_gap: float


class Track:
    """One person. Arrays have room for any rig and skeleton, so that one compilation serves all.

    Attributes:
        number: from 0, in order of birth.
        seen_s: when a camera last saw them.
        fixed_s: when two cameras last did, or one whose depth confirmed them.
        lifted_s: when they were last lifted from one camera.
        height_m: how high their `centre` was at the later of those two.
        size, own_height_m, is_lying: as they were up to `fixed_s`. The size is 0 before that.
        own_posture: the posture that they were in then, or `NONE`.
        range_error: one standard deviation of their place, as a step along their only camera's
            ray; 0 unless they have been lifted since `fixed_s`.
        posture_cost, posture_range_m: by posture, how badly it has fitted of late, and its range.
        held_since_s, held_s: by camera, when its latest spell of seeing them began, and ended.
        reviewed_s: when their sides were last settled afresh.
        support: how many cameras have seen them of late.
        velocity: m/s, along the floor.
        xyz: where each joint is believed to be, if `is_known`.
        variance: m² of that belief.
        swap_votes: by `Joint.half`, the votes against its present left and right.
        side_votes: likewise, this frame's votes for them, less those against.
        label: by camera, the 2D track that they last had.
        views: how many cameras see them in this frame.
        is_ranged: whether depth confirmed the body when it was last triangulated.
        detection: by camera, their index in this frame, or `NONE`.
        mirrored: by camera, the halves of that detection whose sides are swapped, as bits.
        measured: each joint's position by this frame's rays alone, as far as those fix it.
        information: the inverse covariance of `measured`, as a `Sym`.
        inliers: how many rays agree on each joint.
        ranges: how many of those agree on it by their range too.
        confidence: their mean confidence.
        scatter: their squared misses against the expected, per degree of freedom.
    """

    number: Annotated[int, "i8"]
    seen_s: Annotated[float, "f8"]
    fixed_s: Annotated[float, "f8"]
    height_m: Annotated[float, "f8"]
    lifted_s: Annotated[float, "f8"]
    size: Annotated[float, "f8"]
    own_height_m: Annotated[float, "f8"]
    is_lying: Annotated[bool, "?"]
    own_posture: Annotated[int, "i8"]
    range_error: Annotated[Floats, "f8", 3]
    posture_cost: Annotated[Floats, "f8", POSTURES]
    posture_range_m: Annotated[Floats, "f8", POSTURES]
    held_since_s: Annotated[Floats, "f8", MAX_CAMERAS]
    held_s: Annotated[Floats, "f8", MAX_CAMERAS]
    reviewed_s: Annotated[float, "f8"]
    support: Annotated[float, "f8"]
    velocity: Annotated[Floats, "f8", 3]
    xyz: Annotated[Floats, "f8", (MAX_JOINTS, 3)]
    variance: Annotated[Floats, "f8", MAX_JOINTS]
    swap_votes: Annotated[Floats, "f8", 3]
    side_votes: Annotated[Floats, "f8", 3]
    label: Annotated[Ints, "i8", MAX_CAMERAS]
    views: Annotated[int, "i8"]
    is_ranged: Annotated[bool, "?"]
    detection: Annotated[Ints, "i8", MAX_CAMERAS]
    mirrored: Annotated[Ints, "i8", MAX_CAMERAS]
    measured: Annotated[Floats, "f8", (MAX_JOINTS, 3)]
    information: Annotated[Floats, "f8", (MAX_JOINTS, 6)]
    inliers: Annotated[Ints, "i8", MAX_JOINTS]
    ranges: Annotated[Ints, "u1", MAX_JOINTS]
    confidence: Annotated[Floats, "f8", MAX_JOINTS]
    scatter: Annotated[Floats, "f8", MAX_JOINTS]


@kernel
def is_known(track: Track, j: int) -> bool:
    return bool(track.variance[j] < _FORGOTTEN_M**2)


@kernel
def is_located(track: Track, params: Parameters) -> bool:
    """Whether enough joints are known to call this a body."""
    known = 0
    for j in range(len(params.joints)):
        known += is_known(track, j)
    return known >= min(MIN_JOINTS, len(params.joints))


@kernel
def forget(track: Track, j: int) -> None:
    track.variance[j] = math.inf
    track.inliers[j] = track.ranges[j] = 0


@kernel
def claim(track: Track, camera: int, detection: int, mirrored: int) -> None:
    track.detection[camera] = detection
    track.mirrored[camera] = mirrored
    track.views += 1


@kernel
def release(track: Track, camera: int) -> None:
    if track.detection[camera] != NONE:
        track.detection[camera] = NONE
        track.views -= 1


@kernel
def forget_lifts(track: Track) -> None:
    put(track.range_error, ZERO)
    for p in range(POSTURES):
        track.posture_cost[p] = 0.0


@kernel
def clear(track: Track, time_s: float, params: Parameters) -> None:
    """Make `track` somebody of whom nothing is known yet."""
    track.number = track.own_posture = NONE
    track.seen_s = track.reviewed_s = time_s
    track.fixed_s = track.lifted_s = -math.inf
    track.support = track.views = track.size = track.own_height_m = 0
    forget_lifts(track)
    track.is_ranged = track.is_lying = False
    put(track.velocity, ZERO)
    for j in range(len(params.joints)):
        forget(track, j)
    for camera in range(params.cameras):
        track.detection[camera] = NONE
        track.label[camera] = NO_TRACK
        track.held_s[camera] = -math.inf


@kernel
def take_place(track: Track, body: Track, params: Parameters) -> None:
    """Let `track` go on as the newly found `body`, with its detections and its joints."""
    track.views = body.views
    track.lifted_s = max(track.lifted_s, body.lifted_s)
    put(track.range_error, vec(body.range_error))
    for camera in range(params.cameras):
        track.detection[camera] = body.detection[camera]
        track.mirrored[camera] = body.mirrored[camera]
    for j in range(len(params.joints)):
        put(track.xyz[j], vec(body.xyz[j]))
        track.variance[j] = body.variance[j]


@kernel
def translate(track: Track, step: Vec, params: Parameters) -> None:
    for j in range(len(params.joints)):
        put(track.xyz[j], moved(vec(track.xyz[j]), step, 1.0))


@kernel
def predict(track: Track, step_s: float, params: Parameters) -> None:
    """Carry the body on to the next frame, in which it has no detections yet."""
    translate(track, moved(ZERO, vec(track.velocity), step_s), params)
    for j in range(len(params.joints)):
        speed = _WANDER_M * params.joints[j].agility
        track.variance[j] += speed * speed * step_s
    for camera in range(params.cameras):
        release(track, camera)


@kernel
def centre(track: Track, params: Parameters) -> Vec:
    """The middle of the shoulders, or where they are not known, of the joints that are."""
    total, count = ZERO, 0.0
    for j in range(len(params.joints)):
        if is_known(track, j):
            weight = 1.0 if params.joints[j].is_central else _NEGLIGIBLE
            total, count = moved(total, vec(track.xyz[j]), weight), count + weight
    return moved(ZERO, total, 1 / count)


@kernel
def only_camera(track: Track, params: Parameters) -> int:
    """The camera of a track that has one view."""
    for camera in range(params.cameras):
        if track.detection[camera] != NONE:
            return camera
    return NONE


@kernel
def slide_towards(body: Track, other: Track, params: Parameters) -> None:
    """Move `body` along its ray to where it and `other` most likely are, if they are one."""
    apart = apply(_range_metric(body, other), sub(centre(other, params), centre(body, params)))
    along = vec(body.range_error)
    translate(body, moved(ZERO, along, dot(along, apart) / _RANGE_SLACK_M**2), params)


@kernel
def _range_metric(a: Track, b: Track) -> Sym:
    """The form that discounts a step along either body's ray, as far as its range is unsure."""
    spread = plus_identity(NOTHING, 1.0)
    spread = plus_outer(spread, vec(a.range_error), _RANGE_SLACK_M**-2)
    return inverse(plus_outer(spread, vec(b.range_error), _RANGE_SLACK_M**-2))


@kernel
def separation_m(a: Track, b: Track, params: Parameters) -> float:
    """The mean distance between two bodies' joints, whichever way round their sides are.

    It counts for less along the ray of a body whose range is unsure.
    """
    metric = _range_metric(a, b)
    straight = mirrored = count = 0.0
    for j in range(len(params.joints)):
        twin = params.joints[j].mirror
        if is_known(a, j) and is_known(b, j):
            weight = 1 / (a.variance[j] + b.variance[j])
            own, other = vec(a.xyz[j]), twin if is_known(b, twin) else j
            straight += weight * _length(sub(own, vec(b.xyz[j])), metric)
            mirrored += weight * _length(sub(own, vec(b.xyz[other])), metric)
            count += weight
    if count == 0:
        return _length(sub(centre(a, params), centre(b, params)), metric)
    return min(straight, mirrored) / count


@kernel
def _length(step: Vec, metric: Sym) -> float:
    return math.sqrt(dot(step, apply(metric, step)))
