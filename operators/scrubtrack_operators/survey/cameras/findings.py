"""What the survey has to say of the cameras, as it is stored in a manifest."""

from dataclasses import dataclass
from typing import Literal

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import WHOLE, Window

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
    "rough",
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
        zoom: the true focal length over the calibration's.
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
    zoom: float | None = None
    is_doubt: bool = False


@dataclass(frozen=True)
class CameraCheck:
    """How one camera fared.

    Attributes:
        verdict: "faulty" is a camera that is used as it is, though it seems wrong.
        agreement, agreement_corrected: before and after all corrections, the share of its people
            whose rays meet those of another camera. It is over 0.5 in most sound rigs, and under
            0.3 by chance.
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
