"""Calibrations that describe the right rig in the wrong way. Each mistake has an exact remedy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.corrections import Correction, placed
from scrubtrack_operators.survey.cameras.size import body_size, is_human

_MIN_SHARE = 0.1  # an agreement that no such mistake leaves standing
_MIN_FACTOR = 2
_MIN_MATCHES = 3
_MOMENTS = 30
_USUAL_SIDES_PX = (320, 480, 640, 720, 800, 854, 960, 1024, 1280, 1440, 1600, 1920, 2560, 3840)
_OVERHANG = 1.1  # keypoints may lie a little outside the picture


@dataclass(frozen=True)
class Mistake:
    """`cause` goes on from a camera's name, and `undo` gives the camera that was meant."""

    cause: str
    undo: Callable[[Camera], Camera]


def _half_turns() -> Iterator[Mistake]:
    def own(half: Floats, camera: Camera) -> Camera:
        return placed(camera, half @ camera.rotation)

    def own_rotation_alone(half: Floats, camera: Camera) -> Camera:
        return replace(camera, rotation=half @ camera.rotation)

    def world(half: Floats, camera: Camera) -> Camera:
        return placed(camera, camera.rotation @ half)

    def round_the_origin(half: Floats, camera: Camera) -> Camera:
        return replace(camera, rotation=camera.rotation @ half)

    for undo, about in (
        (own, "its own {} axis"),
        (own_rotation_alone, "its own {} axis, in `rotation` alone"),
        (world, "the world's {} axis, where it stands"),
        (round_the_origin, "the world's {} axis"),
    ):
        for name, axis in zip("xyz", np.eye(3), strict=True):
            half = np.diag(2 * axis - 1)
            yield Mistake(f"is turned half round about {about.format(name)}", partial(undo, half))


_POSE_MISTAKES = (
    Mistake(
        "has the camera's centre as its `translation`, which should be -rotation @ centre",
        lambda camera: placed(camera, camera.rotation, camera.translation),
    ),
    Mistake(
        "has its pose from camera to world, with the camera's centre as its `translation`",
        lambda camera: placed(camera, camera.rotation.T, camera.translation),
    ),
    Mistake(
        "has its `rotation` from camera to world",
        lambda camera: replace(camera, rotation=camera.rotation.T),
    ),
    Mistake(
        "has its `translation` with the wrong sign, as in a left-handed world",
        lambda camera: replace(camera, translation=-camera.translation),
    ),
    *_half_turns(),
)


@dataclass(frozen=True, eq=False)
class _Trial:
    """Other corrections for some cameras, and the mistake of each that they undo, if it is one."""

    changes: dict[int, Correction]
    cause: str | None = None


def undo_mistakes(consensus: CameraConsensus) -> tuple[CameraConsensus, dict[int, str]]:
    """Without the mistakes of all cameras or of single ones; and by camera, what they were."""
    found: dict[int, str] = {}
    everyone = list(range(len(consensus.corrections)))
    for cameras in (everyone, *([camera] for camera in consensus.active)):
        who = cameras[0] if len(cameras) == 1 else None
        if found.keys().isdisjoint(cameras) and consensus.pairs:
            trials = list(_trials(consensus, cameras, consensus.support(who).share < _MIN_SHARE))
            if trial := _clearest(consensus, who, trials):
                consensus = consensus.amend(trial.changes)
                found |= dict.fromkeys(trial.changes, trial.cause) if trial.cause else {}
    return consensus, found


def _trials(consensus: CameraConsensus, cameras: list[int], is_lost: bool) -> Iterator[_Trial]:
    own = consensus.corrections
    for mistake in (*_size_mistakes(consensus, cameras), *(_POSE_MISTAKES if is_lost else ())):
        undone = {i: replace(own[i], calibrated=mistake.undo(own[i].camera)) for i in cameras}
        yield _Trial(undone, mistake.cause)
    if not is_lost:
        return
    yield _Trial({i: replace(own[i], is_mirrored=not own[i].is_mirrored) for i in cameras})
    for pair in combinations(range(len(own)), 2):
        if cameras[0] in pair if len(cameras) == 1 else len(own) < 4:
            swapped = {
                index: replace(
                    own[index], calibrated=replace(own[other].camera, name=own[index].camera.name)
                )
                for index, other in (pair, pair[::-1])
            }
            yield _Trial(
                swapped, "has the other's place: their names, or their videos', are swapped"
            )


def _size_mistakes(consensus: CameraConsensus, cameras: list[int]) -> Iterator[Mistake]:
    """Other sizes of picture, if keypoints keep to a corner of the calibrated one or leave it."""
    reach = max(
        np.nanmax(consensus.people[index].xy / consensus.cameras[index].size, initial=0)
        for index in cameras
    )
    side_px = max(consensus.cameras[cameras[0]].size)
    for factor in sorted(
        {*np.divide(_USUAL_SIDES_PX, side_px).tolist(), 1 / 4, 1 / 3, 1 / 2, 2, 3, 4}
    ):
        if (
            factor != 1
            and factor / 2 < reach < _OVERHANG * factor
            and (factor < 1 or reach > _OVERHANG)
        ):
            width, height = consensus.cameras[cameras[0]].scaled(factor).size
            cause = f"has another `size` than its keypoints, which are of {width}x{height} pictures"
            yield Mistake(cause, partial(Camera.scaled, factor=factor))


def _clearest(consensus: CameraConsensus, who: int | None, trials: list[_Trial]) -> _Trial | None:
    """The trial by which `who`, or all, go from poor agreement to a good one, on real people."""
    if not trials:
        return None
    few = consensus.at(consensus.time_s[:: 1 + len(consensus.time_s) // _MOMENTS], moving=False)
    best = max(trials, key=lambda each: few.amend(each.changes).support(who).share)
    mended = consensus.amend(best.changes)
    pairs = [pair for pair in mended.pairs if who is None or who in pair]
    matches = sum(np.count_nonzero(mended.matches(pair).support) for pair in pairs)
    others = 0 if who is None else mended.support_without(who).share
    least = max(_MIN_SHARE, _MIN_FACTOR * consensus.support(who).share, others / 2)
    is_clear = mended.support(who).share > least and matches >= _MIN_MATCHES
    return best if is_clear and is_human(body_size(mended)) else None
