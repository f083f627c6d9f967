"""A rig from the people in a recording, with nothing known but the pictures' sizes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist

from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.corrections import Correction, placed
from scrubtrack_operators.survey.cameras.findings import InconsistentRigError
from scrubtrack_operators.survey.cameras.samples import MIN_PLACES, Sampler
from scrubtrack_operators.survey.cameras.size import scale_sigma
from scrubtrack_operators.survey.solver.accuracy import CameraAccuracy, accuracy_of
from scrubtrack_operators.survey.solver.adjustment import Spread
from scrubtrack_operators.survey.solver.common_clock import on_common_clock
from scrubtrack_operators.survey.solver.copies import copies
from scrubtrack_operators.survey.solver.frame import room_frame
from scrubtrack_operators.survey.solver.lenses import (
    UNKNOWN_LENS,
    overflowing,
    suits_lenses,
    usual_lens,
)
from scrubtrack_operators.survey.solver.recovery import Knowledge, from_nothing
from scrubtrack_operators.survey.solver.refinement import FINAL_MOMENTS, MATCHING_M, refine
from scrubtrack_operators.survey.solver.upright import can_stand

GIVE_THE_SIZE = (
    "Give the true size of the pictures that the keypoints are of: --size, or size in [input]."
)
WHAT_TO_RECORD = (
    "Record a minute in which two or more people walk all over the room, with each camera seeing "
    "them from head to foot at the same time as another does."
)

_FINAL_ROUNDS = 4
# Standard errors in degrees and metres. A rig's worst camera is off by up to twice its own.
_ROUGH, _USELESS = (1.5, 0.075), (2.5, 0.15)
_ROOM_M = 10.0  # in a larger rig, those lengths grow with it
_LOOKING_DOWN = np.diag([1.0, -1, -1])


@dataclass(frozen=True)
class Distance:
    """Between two cameras' lenses, as somebody measured it."""

    one: str
    other: str
    metres: float


@dataclass(frozen=True, eq=False)
class Solution:
    """A solved rig, in metres with z up and the floor at 0.

    Attributes:
        consensus: under the cameras as they were found. The `lost` ones are left out in it.
        accuracy: of the cameras that were found.
        lost: by name, why a camera was not. Each reason goes on from that name.
        scale_sigma: the scale's standard error as a share, where people's size gave it; else 0.
        size: of the people, as a share of an average adult.
        suits_lenses: whether the people bear out the lenses that were given, or the pictures' size.
    """

    consensus: CameraConsensus
    accuracy: tuple[CameraAccuracy, ...]
    lost: dict[str, str]
    scale_sigma: float
    size: float
    suits_lenses: bool

    @property
    def rig(self) -> Rig:
        return Rig(tuple(self.consensus.cameras))

    @property
    def rough(self) -> list[CameraAccuracy]:
        """The cameras that are found, but so loosely that a result may be wrong for it."""
        return _beyond(_ROUGH, self.accuracy, self.consensus)


def solve_rig(
    sampler: Sampler,
    rig: Rig,
    *,
    max_lag_s: float,
    has_lenses: bool = False,
    distance: Distance | None = None,
) -> Solution:
    """Find poses, lenses and clocks. `rig` gives names and sizes, and lenses if it `has_lenses`.

    Raises:
        InconsistentRigError: unless most of the cameras, and at least two, are found.
    """
    if not can_stand(sampler.skeleton):
        raise InconsistentRigError(
            "To calibrate cameras from people takes their shoulders and hips, and the keypoints "
            f"have {', '.join(sampler.skeleton.joints)}. Name joints as in left_shoulder."
        )
    lenses = list(rig) if has_lenses else [usual_lens(camera) for camera in rig]
    known = Knowledge(lenses, Spread() if has_lenses else UNKNOWN_LENS, max_lag_s)
    seen = CameraConsensus.spread(sampler, [Correction(camera) for camera in lenses])
    if camera := overflowing(seen):
        raise InconsistentRigError(
            f"Many keypoints of {camera.name} lie outside its pictures of "
            f"{camera.size[0]}x{camera.size[1]}. {GIVE_THE_SIZE}"
        )
    lost = {copy: f"is the same video as {rig.names[first]}" for first, copy in copies(seen)}
    for index in range(len(rig)):
        if seen.places(index) < MIN_PLACES:
            lost.setdefault(index, "sees too few people move")
    found = from_nothing(seen.keeping(set(range(len(rig))) - set(lost)), known)
    return finish(found, known, lost, distance)


def finish(
    found: CameraConsensus, known: Knowledge, lost: dict[int, str], distance: Distance | None = None
) -> Solution:
    """Adjust the cameras that agree on a larger sample, and give them the room's frame."""
    names = [camera.name for camera in found.cameras]
    unlinked = "sees nobody whom the others are found to see"
    lost = {i: lost.get(i, unlinked) for i in range(len(names)) if i not in found.active}
    _require_most(names, lost)
    found = found.transformed(room_frame(found)).respread(FINAL_MOMENTS)
    prior = known.prior(found)
    fit = refine(found, prior, [MATCHING_M] * _FINAL_ROUNDS)
    state = on_common_clock(fit.consensus)
    for each in _beyond(_USELESS, accuracy_of(fit.adjusted), state):
        lost[names.index(each.camera)] = (
            f"shares too little with the others to be placed to better than {each.uncertainty}"
        )
    _require_most(names, lost)
    state = state.keeping(set(state.active) - set(lost))
    frame = by_people = room_frame(state.respread(FINAL_MOMENTS))
    if distance:
        frame = by_people.rescaled(_scale(state, distance, lost))
    state = state.transformed(frame)
    state = state.amend({index: _parked(state.corrections[index]) for index in lost})
    return Solution(
        consensus=state,
        accuracy=tuple(
            each
            for each in accuracy_of(fit.adjusted, frame.scale)
            if names.index(each.camera) not in lost
        ),
        lost={names[index]: reason for index, reason in sorted(lost.items())},
        scale_sigma=0.0 if distance else scale_sigma(state),
        size=frame.scale / by_people.scale,
        suits_lenses=suits_lenses(fit.consensus, prior),
    )


def refusal(lost: dict[str, str]) -> InconsistentRigError:
    """Names each of the cameras that could not be found, with its reason."""
    alike = {reason: [name for name in lost if lost[name] == reason] for reason in lost.values()}
    reasons = (
        f"{'each of ' * (len(names) > 1)}{', '.join(names)} {reason}"
        for reason, names in alike.items()
    )
    return InconsistentRigError(
        "The cameras can't be calibrated from the people in this recording "
        f"({'; '.join(reasons)}). Check that the videos show one room at one time, each from "
        f"another camera, and any size or lenses that you gave. {WHAT_TO_RECORD}"
    )


def _beyond(
    limits: tuple[float, float], accuracy: Sequence[CameraAccuracy], state: CameraConsensus
) -> list[CameraAccuracy]:
    across_m = pdist([state.cameras[index].centre for index in state.active]).max()
    most_deg, most_m = limits[0], limits[1] * max(1, across_m / _ROOM_M)
    return [
        own for own in accuracy if own.turn_sigma_deg > most_deg or own.position_sigma_m > most_m
    ]


def _require_most(names: Sequence[str], lost: dict[int, str]) -> None:
    if len(names) - len(lost) < max(2, len(lost) + 1):
        raise refusal({names[index]: reason for index, reason in sorted(lost.items())})


def _scale(state: CameraConsensus, distance: Distance, lost: dict[int, str]) -> float:
    rig = Rig(tuple(state.cameras))
    ends = distance.one, distance.other
    if missing := {rig.names[i]: reason for i, reason in lost.items() if rig.names[i] in ends}:
        raise refusal(missing)
    return distance.metres / float(np.linalg.norm(rig[ends[0]].centre - rig[ends[1]].centre))


def _parked(own: Correction) -> Correction:
    """A rig needs a pose for every camera, so one that is never used hangs above the origin."""
    return Correction(
        own.calibrated, placed(own.calibrated, _LOOKING_DOWN, np.array([0, 0, 2.5]))
    ).unused()
