"""Check a recording's cameras against each other: the unit, conventions, poses and clocks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import WHOLE
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.survey.cameras import findings
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.conventions import undo_mistakes
from scrubtrack_operators.survey.cameras.corrections import Correction, in_metres
from scrubtrack_operators.survey.cameras.findings import CameraCheck, Finding, SurveyReport, Verdict
from scrubtrack_operators.survey.cameras.knocks import propose_poses
from scrubtrack_operators.survey.cameras.outliers import MIN_AGREEMENT, leave_out
from scrubtrack_operators.survey.cameras.remedies import mend
from scrubtrack_operators.survey.cameras.samples import Sampler
from scrubtrack_operators.survey.cameras.settings import SurveySettings
from scrubtrack_operators.survey.cameras.units import (
    UNITS_M,
    body_size,
    is_human,
    possible_units_m,
    usual_unit_m,
)
from scrubtrack_operators.survey.room.masks import Masks

_PASSING = 0.2  # whoever is in one place for less of the time than this has moved
_MIN_PLACES = 8
_MUCH_SMALLER = 0.5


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
        UserError: if no known unit of length makes the people human in size.
    """
    sampler = Sampler(recording, masks)
    seen = CameraConsensus.read(sampler, sampler.moments(), [Correction(camera) for camera in rig])
    unit_m = _infer_unit_m(seen, rig, settings.unit_m)
    given = _with_unit(seen, rig, unit_m)
    meant, mistakes = undo_mistakes(given)
    checkable = _checkable(meant)
    mended = _correct(meant, checkable, settings) if checkable else meant
    is_trusted = _is_anchored(mended) and _is_consistent(mended, checkable, settings)
    final = mended if _is_anchored(mended) else meant
    if settings.unit_m is None:
        _require_human(final, unit_m)

    applied, time_s = settings.correct, recording.timeline.time_s
    causes = {rig.names[index]: mistake.cause for index, mistake in mistakes.items()}
    found = [*_unit(unit_m, settings), *findings.describe_causes(causes, applied=applied)]
    for own in final.corrections:
        found += findings.describe_correction(own, time_s, applied=applied)
    if not is_trusted:
        found.append(findings.inconsistent([rig.names[index] for index in checkable]))
    found += _unchecked(final, checkable, rig)
    checks = (
        CameraCheck(
            name,
            _verdict(
                {each.kind for each in found if name in each.cameras}, index in checkable, applied
            ),
            _share(given, index),
            _share(final, index),
        )
        for index, name in enumerate(rig.names)
    )
    used = final if applied else given
    return Survey(used.corrections, SurveyReport(unit_m, applied, tuple(checks), tuple(found)))


def _with_unit(consensus: CameraConsensus, rig: Rig, unit_m: float) -> CameraConsensus:
    return replace(consensus, corrections=tuple(map(Correction, in_metres(rig, unit_m))))


def _infer_unit_m(consensus: CameraConsensus, rig: Rig, stated_m: float | None) -> float:
    """Where the rig's size leaves a choice, the size of the people settles it.

    A stated unit gives way to metres too, or the rig of an earlier result would be scaled twice.
    """
    units_m = [stated_m, 1.0] if stated_m else possible_units_m(rig)
    for unit_m in units_m if len(units_m) > 1 else ():
        meant, _ = undo_mistakes(_with_unit(consensus, rig, unit_m))
        if is_human(body_size(meant)):
            return unit_m
    return units_m[0]


def _checkable(consensus: CameraConsensus) -> list[int]:
    """The cameras that saw people move. One still figure can be matched with anything."""
    weights = (seen.weight for seen in consensus.people)
    places = [own[own * len(consensus.time_s) * _PASSING > 1].sum() for own in weights]
    cameras = [index for index, own in enumerate(places) if own >= _MIN_PLACES]
    return cameras if len(cameras) > 1 else []


def _correct(
    start: CameraConsensus, cameras: list[int], settings: SurveySettings
) -> CameraConsensus:
    """Mend and leave out. A camera that is of no use at all gets no say in mending the others."""
    consensus = leave_out(mend(start, cameras, settings), cameras)
    useless = [index for index in cameras if WHOLE in consensus.corrections[index].left_out]
    if not useless:
        return consensus
    for index in useless:
        start = start.amend(index, replace(start.corrections[index], left_out=(WHOLE,)))
    return _correct(start, [index for index in cameras if index not in useless], settings)


def _is_anchored(consensus: CameraConsensus) -> bool:
    """Whether the room's frame and scale survive: two cameras are untouched, or all only turned.

    Otherwise even another room's calibration can be bent until it fits.
    """
    own = consensus.corrections
    untouched = sum(not own[index].pose for index in consensus.active)
    return untouched > 1 or not any(each.is_shifted or each.left_out for each in own)


def _is_consistent(
    consensus: CameraConsensus, checkable: list[int], settings: SurveySettings
) -> bool:
    """Whether the cameras agree now. Two that another pose would suit better do not."""
    judged = [index for index in checkable if index in consensus.active]
    suspects = judged if len(judged) == 2 else []
    if any(any(propose_poses(consensus, index, settings.min_turn_deg)) for index in suspects):
        return False
    return not judged or consensus.agreement().share > MIN_AGREEMENT


def _require_human(consensus: CameraConsensus, unit_m: float) -> None:
    size = _sure_size(consensus)
    if size is None:
        # In a unit that is much too long, such as feet taken for metres, no rays seem to meet.
        rig = Rig(tuple(each.camera for each in consensus.corrections))
        factor = usual_unit_m(rig)
        shrunk = _sure_size(_with_unit(consensus, rig, factor)) if factor < _MUCH_SMALLER else None
        if shrunk and is_human(shrunk):
            size = shrunk / factor
    if size and not is_human(size):
        raise UserError(
            "The calibration's translations are not in metres, centimetres or millimetres: by the "
            f"size of the people, its unit is about {unit_m / size:.2g} m. Give the exact length "
            "as `unit_m` under [survey] in scrubtrack.toml."
        )


def _sure_size(consensus: CameraConsensus) -> float | None:
    return body_size(consensus) if consensus.agreement().share > MIN_AGREEMENT else None


def _unit(unit_m: float, settings: SurveySettings) -> Iterator[Finding]:
    for name, length_m in UNITS_M.items():
        if unit_m == length_m != 1 and settings.unit_m is None:
            message = f"The calibration is inferred to be in {name}. The results are in metres."
            yield Finding("unit", (), message)


def _unchecked(consensus: CameraConsensus, checkable: list[int], rig: Rig) -> Iterator[Finding]:
    present = np.flatnonzero(consensus.sampler.timeline.has_picture.any(axis=0)).tolist()
    if len(present) == 1:
        yield findings.alone(rig.names[present[0]])
        return
    unjudged = [index for index in present if index not in checkable]
    disagreeing = [index for index in unjudged if _disagrees(consensus, index)]
    if rest := [rig.names[index] for index in unjudged if index not in disagreeing]:
        yield findings.unchecked(rest)
    if disagreeing:
        yield findings.unchecked([rig.names[index] for index in disagreeing], disagreeing=True)


def _disagrees(consensus: CameraConsensus, index: int) -> bool:
    own = consensus.agreement(index)
    least = max(MIN_AGREEMENT / 2, consensus.agreement_without(index).share / 4)
    return int(np.count_nonzero(own.possible)) > 2 and own.share < least


def _verdict(kinds: set[findings.Kind], checkable: bool, applied: bool) -> Verdict:
    mended = kinds & {"convention", "knock", "clock", findings.OUTLIER}
    if findings.INCONSISTENT in kinds or (mended and not applied):
        return "faulty"
    if mended:
        return "left out" if findings.OUTLIER in kinds else "corrected"
    return "good" if checkable else "not checkable"


def _share(consensus: CameraConsensus, index: int) -> float | None:
    own = consensus.agreement(index)
    return round(own.share, 3) if own.possible.any() else None
