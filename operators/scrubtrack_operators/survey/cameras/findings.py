"""What the survey has to say of the cameras, as figures and as sentences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import WHOLE, Window
from scrubtrack_operators.survey.cameras.corrections import NO_LAG, Correction, angle_deg, placed

Verdict = Literal["good", "corrected", "left out", "faulty", "not checkable"]
Kind = Literal[
    "unit",
    "scale",
    "convention",
    "mirror",
    "knock",
    "clock",
    "outcast",
    "discord",
    "solved",
    "unchecked",
    "depth",
]
# As manifests spell them: a camera that contradicts the rest, and a rig that can't agree.
OUTLIER: Kind = "outcast"
INCONSISTENT: Kind = "discord"
CORRECTABLE: tuple[Kind, ...] = ("convention", "mirror", "knock", "clock")


class InconsistentRigError(UserError):
    """The cameras can't be brought to agree on where people are, so there is no 3D result."""


@dataclass(frozen=True)
class Finding:
    """One thing that was found. Figures that don't belong to its `kind` are None.

    Attributes:
        cameras: whom it is about; none for the rig as a whole.
        window: when it holds.
        turn_deg, shift_m: from the calibration's pose to the true one.
        rotation: the true one, world to camera.
        lag_s, drift: what happened at time t was stamped `t - lag_s - drift * t`.
        is_doubt: whether a result may be wrong for it, whatever was done.
    """

    kind: Kind
    cameras: tuple[str, ...]
    message: str
    window: Window = WHOLE
    turn_deg: float | None = None
    shift_m: float | None = None
    rotation: list[list[float]] | None = None
    lag_s: float | None = None
    drift: float | None = None
    is_doubt: bool = False


@dataclass(frozen=True)
class CameraCheck:
    """How one camera fared.

    Attributes:
        verdict: "faulty" is a camera that is used as it is, though it seems wrong.
        agreement, agreement_corrected: with the others, before and after all corrections, from 0
            to 1. It falls with the keypoints' noise too, so compare cameras and not recordings.
    """

    camera: str
    verdict: Verdict
    agreement: float | None
    agreement_corrected: float | None


@dataclass(frozen=True)
class SurveyReport:
    """The survey of one recording's cameras.

    Attributes:
        unit_m: the calibration's unit of length.
        corrected: whether the findings were acted on.
    """

    unit_m: float = 1.0
    corrected: bool = False
    cameras: tuple[CameraCheck, ...] = ()
    findings: tuple[Finding, ...] = ()

    @property
    def doubts(self) -> tuple[str, ...]:
        """Why the result may be wrong, each with its remedy. Corrected faults are no reason."""
        kinds = {OUTLIER, INCONSISTENT, "depth", *(() if self.corrected else CORRECTABLE)}
        return tuple(each.message for each in self.findings if each.is_doubt or each.kind in kinds)

    @property
    def keeps_frame(self) -> bool:
        """Whether the result's axes and origin are those of the calibration that was given."""
        return not any(each.kind == "solved" for each in self.findings)


def describe_causes(causes: Mapping[str, str], *, applied: bool) -> Iterator[Finding]:
    """Mistakes of convention by camera, each said once."""
    for cause in dict.fromkeys(causes.values()):
        names = tuple(name for name, own in causes.items() if own == cause)
        who = names[0] if len(names) == 1 else f"each of {', '.join(names)}"
        message = f"In the calibration, {who} {cause}. {_outcome(applied)}"
        yield Finding("convention", names, message)


def describe_correction(own: Correction, time_s: Floats, *, applied: bool) -> Iterator[Finding]:
    """All that `own` changes, in a recording with frames at `time_s`."""
    calibrated, name = own.calibrated, own.calibrated.name
    if own.pose:
        yield _knock(calibrated, own.pose, WHOLE, applied)
    for turn in own.turns:
        yield _knock(calibrated, placed(own.camera, turn.rotation), turn.window, applied)
    if own.lag != NO_LAG:
        first_s, last_s = own.lag.at(time_s[[0, -1]])
        fault = f"is {_behind(first_s)}"
        if own.lag.drift:
            fault = f"drifts from {_behind(first_s)} to {_behind(last_s)}"
        message = f"The clock of {name} {fault}. {_outcome(applied)}"
        yield Finding("clock", (name,), message, lag_s=own.lag.at_zero_s, drift=own.lag.drift)
    for window in own.left_out:
        message = (
            f"{name} contradicts the other cameras{_when(window)}, and no pose or clock mends "
            f"that. It is {'left out' if applied else 'used as it is'}. Check that the video is "
            "this camera's and that nobody zoomed it, then calibrate it again."
        )
        yield Finding(OUTLIER, (name,), message, window)


def inconsistent(names: Sequence[str]) -> Finding:
    message = (
        f"{', '.join(names)} disagree on where people are, and too few cameras agree to tell which "
        "is wrong. The 3D poses are unreliable. Check that the calibration is this room's, that "
        "each video bears its camera's name and that any keypoints are in the calibration's "
        "pixels, then calibrate again."
    )
    return Finding(INCONSISTENT, tuple(names), message)


def unchecked(names: Sequence[str], *, disagreeing: bool = False) -> Finding:
    message = f"{', '.join(names)}: not checkable, as too few people move in view."
    if disagreeing:
        message += " What little there is disagrees with the other cameras: check the calibration."
    return Finding("unchecked", tuple(names), message, is_doubt=disagreeing)


def alone(name: str) -> Finding:
    return Finding("unchecked", (name,), f"{name}: not checkable, as there is no other camera.")


def wrong_depth(name: str, fault: str, *, applied: bool) -> Finding:
    message = (
        f"The depth of {name} {fault}. It is {'left out' if applied else 'used as it is'}. Check "
        "that it is this camera's, in millimetres, and registered to the calibrated picture."
    )
    return Finding("depth", (name,), message)


def _knock(calibrated: Camera, true: Camera, window: Window, applied: bool) -> Finding:
    turn_deg = float(angle_deg(true.rotation, calibrated.rotation))
    shift = true.centre - calibrated.centre
    shift_m = round(float(np.linalg.norm(shift)), 3)
    moved = f" and moved by {shift_m * 100:.0f} cm" if shift_m else ""
    if shift_m and abs(shift @ true.rotation[2]) > 0.9 * shift_m:
        moved += " along its line of sight (or zoomed)"
    message = (
        f"{true.name} is turned by {turn_deg:.1f}°{moved} from its calibration{_when(window)}. "
        f"{_outcome(applied)}"
    )
    rotation = true.rotation.tolist()
    return Finding("knock", (true.name,), message, window, turn_deg, shift_m, rotation)


def _outcome(applied: bool) -> str:
    return "That is corrected." if applied else "That is not corrected."


def _behind(lag_s: float) -> str:
    return f"{abs(lag_s):.2f} s {'ahead' if lag_s < -0.005 else 'behind'}"


def _when(window: Window) -> str:
    start = "" if window.start_s is None else f" from {window.start_s:.1f} s"
    end = " on" if start else ""
    return start + (end if window.end_s is None else f" until {window.end_s:.1f} s")
