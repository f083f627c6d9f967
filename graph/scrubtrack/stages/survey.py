"""The survey stage: the survey under a recording's settings, with the default method's help."""

from scrubtrack.archive.settings import Settings
from scrubtrack_operators.fusion.default.stills import triangulate_stills
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.survey.room.masks import Masks
from scrubtrack_operators.survey.survey import Surveyed, survey

__all__ = ["Surveyed", "survey_recording"]


def survey_recording(
    recording: AlignedRecording, rig: Rig, settings: Settings, *, is_calibrated: bool = True
) -> Surveyed:
    """Unless it `is_calibrated`, `rig` gives only names and sizes, and the rest is solved."""
    masks = Masks(settings.room, rig.names)
    return survey(
        recording, rig, masks, settings.survey, triangulate_stills, is_calibrated=is_calibrated
    )
