"""Check a recording's cameras against each other, and correct what is wrong with them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.timeline import WHOLE
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.survey.cameras import findings
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.corrections import NO_LAG, Correction
from scrubtrack_operators.survey.cameras.findings import CameraCheck, Finding, SurveyReport, Verdict
from scrubtrack_operators.survey.cameras.samples import MIN_PLACES, Sampler
from scrubtrack_operators.survey.cameras.settings import SurveySettings
from scrubtrack_operators.survey.check import wording
from scrubtrack_operators.survey.check.conventions import undo_mistakes
from scrubtrack_operators.survey.check.mending import mend
from scrubtrack_operators.survey.check.outliers import MIN_SUPPORT
from scrubtrack_operators.survey.check.units import by_people, in_unit, infer_unit
from scrubtrack_operators.survey.room.masks import Masks
from scrubtrack_operators.survey.solver.agreement import agreeing, agreement
from scrubtrack_operators.survey.solver.copies import copies
from scrubtrack_operators.survey.solver.solve import Solution, solve_rig

_MANY_PLACES = 30
_CHANCE = 0.2  # the agreement that cameras often reach with the wrong people


@dataclass(frozen=True, eq=False)
class Survey:
    """How to use each camera of a recording, in metres, and what to tell the user."""

    corrections: tuple[Correction, ...]
    report: SurveyReport

    @property
    def rig(self) -> Rig:
        return Rig(tuple(each.camera for each in self.corrections))


def check_cameras(
    recording: AlignedRecording, rig: Rig, masks: Masks, settings: SurveySettings
) -> Survey:
    """Survey `rig` from a bounded, deterministic sample of `recording`.

    Raises:
        InconsistentRigError: if the cameras contradict each other, and nothing mends that.
    """
    seen = CameraConsensus.spread(Sampler(recording, masks), [Correction(own) for own in rig])
    applied, inferred = settings.correct, infer_unit(seen, settings.unit_m)
    unique, found = _without_copies(in_unit(seen, inferred.metres), applied)
    meant, mistakes = undo_mistakes(unique)
    found += wording.mistakes(mistakes, rig.names, applied=applied)
    rough = by_people(meant, inferred, inferred)
    meant = in_unit(meant, rough.metres / inferred.metres)
    checkable = _checkable(meant)
    mended = mend(meant, checkable, settings) if checkable else meant
    if isinstance(mended, Solution):
        unit, final = inferred, mended.consensus
        found += wording.solution(mended, replaced=True, applied=applied)
    else:
        # A wrong lens or pose changes people's size too, so a mended rig is measured again.
        is_refitted = any(own.fitted or own.lag != NO_LAG for own in mended.corrections)
        unit = by_people(mended, inferred, rough) if is_refitted else rough
        final = in_unit(mended, unit.metres / rough.metres)
        found += _describe(meant, final, checkable, applied)
    given = in_unit(seen, unit.metres)
    checks = _checks(given, final, found, applied)
    report = SurveyReport(unit.metres, applied, checks, (*unit.findings(), *found))
    return Survey((final if applied else given).corrections, report)


def solve_cameras(
    recording: AlignedRecording, rig: Rig, masks: Masks, settings: SurveySettings
) -> Survey:
    """As `check_cameras`, for a `rig` of which only the names and the sizes are known."""
    solution = solve_rig(Sampler(recording, masks), rig, max_lag_s=settings.max_lag_s)
    final = solution.consensus
    found = list(wording.solution(solution, replaced=False, applied=True))
    checks = _checks(final, final, found, applied=True)
    return Survey(final.corrections, SurveyReport(1.0, True, checks, tuple(found)))


def _without_copies(given: CameraConsensus, applied: bool) -> tuple[CameraConsensus, list[Finding]]:
    """Of two cameras with one video, leave out the one that the others agree with less."""
    found = []
    for pair in copies(given):
        if set(pair) <= set(given.active):
            true, copy = sorted(pair, key=lambda index: -given.support(index).share)
            names = given.cameras[copy].name, given.cameras[true].name
            given = given.amend({copy: given.corrections[copy].unused()})
            if len(given.active) < 2:
                raise wording.only_copies(*names)
            found.append(wording.copy(*names, applied=applied))
    return given, found


def _checkable(consensus: CameraConsensus) -> list[int]:
    cameras = [index for index in consensus.active if consensus.places(index) >= MIN_PLACES]
    return cameras if len(cameras) > 1 else []


def _describe(
    meant: CameraConsensus, final: CameraConsensus, checkable: list[int], applied: bool
) -> Iterator[Finding]:
    """What was changed from `meant` to `final`, and which cameras nothing shows to be right."""
    names = [camera.name for camera in final.cameras]
    present = np.flatnonzero(final.sampler.timeline.has_picture.any(axis=0)).tolist()
    if len(present) == 1:
        yield wording.alone(names[present[0]])
        return
    confirmed = set(agreeing(final)) & set(checkable)
    if checkable and not confirmed and meant.support().share < MIN_SUPPORT:
        raise wording.inconsistent([names[index] for index in checkable])
    used = [index for index in present if WHOLE not in final.corrections[index].left_out]
    changes = {
        index: list(wording.correction(own, final.time_s, applied=applied))
        for index, own in enumerate(final.corrections)
        if not meant.corrections[index].left_out  # a copy has its finding already
    }
    rest = [index for index in used if index not in confirmed]
    apart = [i for i in rest if i in checkable and (changes[i] or _is_apart(final, i))]
    for index, own in changes.items():
        yield from map(wording.in_vain, own) if index in apart else own
    if len(checkable) == 2 and any(own.fitted for own in final.corrections):
        yield wording.either_of_two([names[index] for index in checkable])
    if apart:
        yield wording.unconfirmed([names[index] for index in apart])
    disagrees = {names[index]: _disagrees(final, index) for index in rest if index not in apart}
    for disagreeing in sorted(set(disagrees.values())):
        alike = [name for name in disagrees if disagrees[name] == disagreeing]
        yield wording.unchecked(alike, disagreeing=disagreeing)


def _is_apart(consensus: CameraConsensus, index: int) -> bool:
    """Whether a camera that is not found to agree saw enough people for that to mean something."""
    return consensus.places(index) > _MANY_PLACES or (agreement(consensus, index) or 0) < _CHANCE


def _disagrees(consensus: CameraConsensus, index: int) -> bool:
    own = consensus.support(index)
    least = max(MIN_SUPPORT / 2, consensus.support_without(index).share / 4)
    return int(np.count_nonzero(own.possible)) > 2 and own.share < least


def _checks(
    given: CameraConsensus, final: CameraConsensus, found: list[Finding], applied: bool
) -> tuple[CameraCheck, ...]:
    return tuple(
        CameraCheck(
            camera.name,
            _verdict([each for each in found if camera.name in each.cameras], applied),
            agreement(given, index),
            agreement(final, index),
        )
        for index, camera in enumerate(final.cameras)
    )


def _verdict(own: list[Finding], applied: bool) -> Verdict:
    kinds = {each.kind for each in own}
    is_changed = not kinds.isdisjoint({*findings.CORRECTABLE, findings.OUTLIER, "solved"})
    if findings.INCONSISTENT in kinds or (is_changed and not applied):
        return "faulty"
    if findings.OUTLIER in kinds:
        return "left out"
    if is_changed:
        return "corrected"
    return "not checkable" if "unchecked" in kinds else "good"
