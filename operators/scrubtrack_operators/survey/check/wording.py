"""The survey's findings and refusals, in sentences that name the cause and the remedy."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.timeline import WHOLE, Window
from scrubtrack_operators.survey.cameras.corrections import NO_LAG, Correction, angle_deg, placed
from scrubtrack_operators.survey.cameras.findings import (
    INCONSISTENT,
    OUTLIER,
    Finding,
    InconsistentRigError,
)
from scrubtrack_operators.survey.solver.solve import GIVE_THE_SIZE, WHAT_TO_RECORD, Solution

_CHECK_THE_FILES = (
    "Check that the calibration is this room's, that the videos show one time, that each bears its "
    "camera's name and that any keypoints are in the calibration's pixels."
)
_WRONG_RATE = 0.005  # no working clock drifts by more
_NOTABLE_DEG, _NOTABLE_M, _NOTABLE_ZOOM = 0.5, 0.05, 0.02


def mistakes(
    causes: Mapping[int, str], names: Sequence[str], *, applied: bool
) -> Iterator[Finding]:
    """Mistakes of convention by camera, each said once."""
    for cause in dict.fromkeys(causes.values()):
        own = tuple(names[index] for index in sorted(causes) if causes[index] == cause)
        who = own[0] if len(own) == 1 else f"each of {', '.join(own)}"
        yield Finding("convention", own, f"In the calibration, {who} {cause}. {_outcome(applied)}")


def correction(own: Correction, time_s: Floats, *, applied: bool) -> Iterator[Finding]:
    """All that `own` changes, in a recording with frames at `time_s`."""
    name = own.calibrated.name
    if own.fitted:
        yield _knock(own.calibrated, own.fitted, WHOLE, applied)
    for turn in own.turns:
        yield _knock(own.camera, placed(own.camera, turn.rotation), turn.window, applied)
    yield from _pictures(own, time_s, applied)
    for window in own.left_out:
        message = (
            f"{name} contradicts the other cameras{_when(window)}, and no pose or clock mends "
            f"that. {_leaving(applied)} Check that the video is this camera's and that nobody "
            "moved or zoomed it, then calibrate it again."
        )
        yield Finding(OUTLIER, (name,), message, window)


def in_vain(found: Finding) -> Finding:
    """Of a correction after which its camera is still not seen to agree."""
    return replace(found, message=found.message.replace(_outcome(True), "That is only a guess."))


def solution(solved: Solution, *, replaced: bool, applied: bool) -> Iterator[Finding]:
    """Of a rig that people alone showed, where there was none or in place of a wrong one."""
    how = (
        "from the people in view, with z up, the floor at 0 and a scale estimated from their size, "
        f"give or take {solved.scale_sigma:.0%}."
    )
    if not replaced:
        message = (
            f"There is no calibration.toml, so the cameras were calibrated {how} To keep that for "
            "the room, so that its recordings share axes and zones, copy this result's "
            "calibration.toml to the room's folder in the archive."
        )
    elif applied:
        message = (
            f"The calibration is not that of these cameras, so they were calibrated anew {how} "
            "Zones that were drawn for it don't hold. Put the room's own calibration.toml in its "
            "place, or this result's."
        )
    else:
        message = f"The calibration is not these cameras'. {_outcome(applied)} {_CHECK_THE_FILES}"
    names = tuple(each.camera for each in solved.accuracy)
    yield Finding("solved", names if replaced else (), message, is_doubt=replaced)
    if not solved.suits_lenses:
        yield Finding("rough", (), off_centre(solved.rig), is_doubt=True)
    yield from roughness(solved)
    yield from pictures_of(solved, applied=applied)
    for name, reason in solved.lost.items():
        yield Finding(OUTLIER, (name,), f"{name} {reason}. {_leaving(applied)} {WHAT_TO_RECORD}")


def pictures_of(solved: Solution, *, applied: bool) -> Iterator[Finding]:
    """What was found that no calibration file can hold: the clocks, and mirror images."""
    for own in solved.consensus.corrections:
        yield from _pictures(own, solved.consensus.time_s, applied)


def sizes(rig: Rig) -> str:
    return ", ".join(dict.fromkeys(f"{each.size[0]}x{each.size[1]}" for each in rig))


def off_centre(rig: Rig) -> str:
    return (
        f"The people show that the lenses don't look through the middle of {sizes(rig)} pictures, "
        f"which warps the rig. {GIVE_THE_SIZE} Cropped pictures need known lenses."
    )


def roughness(solved: Solution) -> Iterator[Finding]:
    if rough := solved.rough:
        cameras = ", ".join(f"{each.camera} to {each.uncertainty}" for each in rough)
        message = (
            f"The people place some cameras only roughly ({cameras}), and they may be off by twice "
            f"that. Known lenses help, and so may a better recording. {WHAT_TO_RECORD}"
        )
        yield Finding("rough", (), message, is_doubt=True)


def copy(name: str, original: str, *, applied: bool) -> Finding:
    message = (
        f"{name} is the same video as {original}. {_leaving(applied)} Put its own in its place."
    )
    return Finding(OUTLIER, (name,), message)


def only_copies(name: str, original: str) -> InconsistentRigError:
    return InconsistentRigError(
        f"{name} is the same video as {original}, and there is no other camera, so nobody can be "
        "seen from two sides. Put each camera's own video under its name, or delete the copy."
    )


def inconsistent(names: Sequence[str]) -> InconsistentRigError:
    return InconsistentRigError(
        f"{', '.join(names)} disagree on where people are, and no poses or clocks could be found "
        f"by which they agree. {_CHECK_THE_FILES} Then run again: the networks' work is kept."
    )


def unconfirmed(names: Sequence[str]) -> Finding:
    message = (
        f"{', '.join(names)}: too few of the people in view are where other cameras see anybody, "
        f"so the 3D poses may be wrong. {_CHECK_THE_FILES}"
    )
    return Finding(INCONSISTENT, tuple(names), message)


def either_of_two(names: Sequence[str]) -> Finding:
    message = (
        f"Two cameras can't tell for sure which of {' and '.join(names)} has changed, so the room "
        "may have turned with it. Calibrate them again before you rely on zones or on the floor."
    )
    return Finding("unchecked", (), message, is_doubt=True)


def unchecked(names: Sequence[str], *, disagreeing: bool) -> Finding:
    message = f"{', '.join(names)}: not checkable, as too few people move in view."
    if disagreeing:
        message += " What little there is disagrees with the other cameras: check the calibration."
    return Finding("unchecked", tuple(names), message, is_doubt=disagreeing)


def alone(name: str) -> Finding:
    return Finding("unchecked", (name,), f"{name}: not checkable, as there is no other camera.")


def wrong_depth(name: str, fault: str, *, applied: bool) -> Finding:
    message = (
        f"The depth of {name} {fault}. {_leaving(applied)} Check that it is this camera's, in "
        "millimetres, and registered to the calibrated picture."
    )
    return Finding("depth", (name,), message)


def _pictures(own: Correction, time_s: Floats, applied: bool) -> Iterator[Finding]:
    name, lag = own.calibrated.name, own.lag
    if own.is_mirrored:
        yield Finding("mirror", (name,), f"{name} records a mirror image. {_outcome(applied)}")
    if lag == NO_LAG:
        return
    first_s, last_s = lag.at(time_s[[0, -1]])
    fault = (
        f"drifts from {_behind(first_s)} to {_behind(last_s)}"
        if lag.drift
        else f"is {_behind(first_s)}"
    )
    if abs(lag.drift) > _WRONG_RATE:
        fault += f": its true frame rate is {1 - lag.drift:.3f} times the stated one"
    message = f"The clock of {name} {fault}. {_outcome(applied)}"
    yield Finding("clock", (name,), message, lag_s=lag.at_zero_s, drift=lag.drift)


def _knock(calibrated: Camera, true: Camera, window: Window, applied: bool) -> Finding:
    turn_deg = float(angle_deg(true.rotation, calibrated.rotation))
    shift_m = round(float(np.linalg.norm(true.centre - calibrated.centre)), 3)
    zoom = float(true.matrix[0, 0] / calibrated.matrix[0, 0])
    faults = {
        f"turned by {turn_deg:.1f}°": turn_deg > _NOTABLE_DEG,
        f"moved by {shift_m * 100:.0f} cm": shift_m > _NOTABLE_M,
        f"zoomed {'in' if zoom > 1 else 'out'} by {abs(zoom - 1):.0%}": abs(zoom - 1)
        > _NOTABLE_ZOOM,
    }
    what = " and ".join(fault for fault, is_notable in faults.items() if is_notable) or next(
        iter(faults)
    )
    message = f"{true.name} is {what} from its calibration{_when(window)}. {_outcome(applied)}"
    return Finding(
        "knock", (true.name,), message, window, turn_deg, shift_m, true.rotation.tolist(), zoom=zoom
    )


def _outcome(applied: bool) -> str:
    return "That is corrected." if applied else "That is not corrected."


def _leaving(applied: bool) -> str:
    return "It is left out." if applied else "It is used as it is."


def _behind(lag_s: float) -> str:
    return f"{abs(lag_s):.2f} s {'ahead' if lag_s < -0.005 else 'behind'}"


def _when(window: Window) -> str:
    start = "" if window.start_s is None else f" from {window.start_s:.1f} s"
    end = " on" if start else ""
    return start + (end if window.end_s is None else f" until {window.end_s:.1f} s")
