"""The settings of the survey's checks."""

from pydantic import Field

from scrubtrack_operators.model.settings import Section


class SurveySettings(Section):
    """What the survey may correct.

    Attributes:
        correct: whether faults are corrected, or left out, as well as reported.
        unit_m: the calibration's unit of length, such as 0.0254 for inches. By default it is
            the metre, the centimetre or the millimetre, or else an estimate from people's size.
        min_turn_deg: a camera that is off by less is left alone. Lowering it mends slighter
            faults, and begins to fit the pose network's bias in place of the room.
        max_lag_s: how far a clock is looked for. 0 checks no clocks.
    """

    correct: bool = True
    unit_m: float | None = Field(None, ge=1e-6, le=1e3)
    min_turn_deg: float = Field(1.0, ge=0.1, le=45)
    max_lag_s: float = Field(600.0, ge=0, le=3600)
