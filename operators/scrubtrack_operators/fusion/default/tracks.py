"""The people being followed, and what can be asked of one of them.

A track lasts while its person stays in sight. Identity over longer times is `linking`'s job.
"""

import math
from typing import Annotated, NamedTuple

from scrubtrack_operators.fusion.default.vectors import ZERO, Vec, moved, norm, put, sub, vec
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK
from scrubtrack_operators.model.kernel import Records, kernel
from scrubtrack_operators.model.limits import MAX_CAMERAS, MAX_JOINTS

NONE = -1
MIN_JOINTS = 3
_WANDER_M = 0.1  # how far a trunk joint strays from its place in the body in a second
_FORGOTTEN_M = 0.3  # a joint that is less certain than this is no longer known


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


class Observation:
    """What goes with the rays of one detection.

    Attributes:
        number: its position in its view.
        label: its 2D track, or `NO_TRACK`.
        is_explained: whether a person whom several cameras see accounts for it.
        is_ranged: whether enough of its rays have a range to place a body.
    """

    camera: Annotated[int, "i8"]
    number: Annotated[int, "i8"]
    label: Annotated[int, "i8"]
    is_explained: Annotated[bool, "?"]
    is_ranged: Annotated[bool, "?"]


class Frame(NamedTuple):
    """One frame's detections, in order of camera: (D,) `Observation` and (D, J) `Ray` records."""

    frame_index: int
    time_s: float
    observations: Records
    rays: Records


class Track:
    """One person. Arrays have room for any rig and skeleton, so that one compilation serves all.

    Attributes:
        number: from 0, in order of birth.
        seen_s: when a camera last saw them.
        fixed_s: when two cameras last did, or one whose depth bore them out.
        height_m: how high their `centre` was then.
        reviewed_s: when their sides were last settled afresh.
        support: how many cameras have seen them of late.
        velocity: m/s, along the floor.
        xyz: where each joint is believed to be, if `is_known`.
        variance: m² of that belief.
        swap_votes: by `Joint.half`, the votes against its present left and right.
        label: by camera, the 2D track that they last had.
        views: how many cameras see them in this frame.
        is_ranged: whether depth bore the body out when it was last triangulated.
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
    reviewed_s: Annotated[float, "f8"]
    support: Annotated[float, "f8"]
    velocity: Annotated[Floats, "f8", 3]
    xyz: Annotated[Floats, "f8", (MAX_JOINTS, 3)]
    variance: Annotated[Floats, "f8", MAX_JOINTS]
    swap_votes: Annotated[Ints, "i8", 3]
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
def clear(track: Track, time_s: float, params: Parameters) -> None:
    """Make `track` somebody of whom nothing is known yet."""
    track.number = NONE
    track.seen_s = track.fixed_s = track.reviewed_s = time_s
    track.support = track.views = 0
    track.is_ranged = False
    put(track.velocity, ZERO)
    for j in range(len(params.joints)):
        forget(track, j)
    for camera in range(params.cameras):
        track.detection[camera] = NONE
        track.label[camera] = NO_TRACK


@kernel
def take_place(track: Track, body: Track, params: Parameters) -> None:
    """Let `track` go on as the newly found `body`, with its detections and its joints."""
    track.views = body.views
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
            weight = 1.0 if params.joints[j].is_central else 1e-6
            total, count = moved(total, vec(track.xyz[j]), weight), count + weight
    return moved(ZERO, total, 1 / count)


@kernel
def separation_m(a: Track, b: Track, params: Parameters) -> float:
    """The mean distance between two bodies' joints, whichever way round their sides are."""
    straight = mirrored = count = 0.0
    for j in range(len(params.joints)):
        twin = params.joints[j].mirror
        if is_known(a, j) and is_known(b, j):
            weight = 1 / (a.variance[j] + b.variance[j])
            straight += weight * norm(sub(vec(a.xyz[j]), vec(b.xyz[j])))
            mirrored += weight * norm(
                sub(vec(a.xyz[j]), vec(b.xyz[twin if is_known(b, twin) else j]))
            )
            count += weight
    if count == 0:
        return norm(sub(centre(a, params), centre(b, params)))
    return min(straight, mirrored) / count
