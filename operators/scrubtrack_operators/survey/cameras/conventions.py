"""Poses that were written down by another convention. Each mistake has an exact remedy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.corrections import Correction, placed
from scrubtrack_operators.survey.cameras.units import body_size, is_human

_MIN_SHARE = 0.1  # an agreement that no such mistake leaves standing
_MIN_FACTOR = 3
_MIN_MATCHES = 3
_MOMENTS = 30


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


MISTAKES = (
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


def undo_mistakes(consensus: CameraConsensus) -> tuple[CameraConsensus, dict[int, Mistake]]:
    """The cameras without the mistakes of all or of single ones, and whose those are."""
    found: dict[int, Mistake] = {}
    everyone = range(len(consensus.corrections))
    for cameras in (everyone, *([camera] for camera in consensus.active)):
        if not found.keys() & cameras and (mistake := _diagnose(consensus, cameras)):
            consensus = _undo(consensus, cameras, mistake)
            found |= dict.fromkeys(cameras, mistake)
    return consensus, found


def _diagnose(consensus: CameraConsensus, cameras: Sequence[int]) -> Mistake | None:
    """The mistake without which `cameras` go from no agreement to a good one, on real people."""
    who = cameras[0] if len(cameras) == 1 else None
    share = consensus.agreement(who).share
    if share >= _MIN_SHARE or not consensus.pairs:
        return None
    seen = np.unique(np.concatenate([consensus.matches(pair).moment for pair in consensus.pairs]))
    few = consensus.only(seen[:: 1 + len(seen) // _MOMENTS])
    mistake = max(MISTAKES, key=lambda each: _undo(few, cameras, each).agreement(who).share)
    mended = _undo(consensus, cameras, mistake)
    pairs = [pair for pair in mended.pairs if who is None or who in pair]
    matches = sum(np.count_nonzero(mended.matches(pair).support) for pair in pairs)
    others = 0 if who is None else mended.agreement_without(who).share
    is_clear = (
        mended.agreement(who).share > max(_MIN_SHARE, _MIN_FACTOR * share, others / 2)
        and matches >= _MIN_MATCHES
        and is_human(body_size(mended))
    )
    return mistake if is_clear else None


def _undo(consensus: CameraConsensus, cameras: Sequence[int], mistake: Mistake) -> CameraConsensus:
    for index in cameras:
        consensus = consensus.amend(
            index, Correction(mistake.undo(consensus.corrections[index].camera))
        )
    return consensus
