"""The survey stage: the cameras are checked and corrected, and then the floor is found."""

from dataclasses import dataclass, replace

from scrubtrack.archive.settings import Settings
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.scene import Scene
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.survey.cameras.check import check_cameras
from scrubtrack_operators.survey.cameras.corrected import CorrectedRecording
from scrubtrack_operators.survey.cameras.findings import SurveyReport
from scrubtrack_operators.survey.depth import check_depth
from scrubtrack_operators.survey.room.masks import Masks
from scrubtrack_operators.survey.survey import sample_slots, survey


@dataclass(frozen=True)
class Surveyed:
    """A recording that is ready for fusion. `sample` is the part of it that showed the floor."""

    recording: CorrectedRecording
    scene: Scene
    sample: Views
    report: SurveyReport


def survey_recording(recording: AlignedRecording, rig: Rig, settings: Settings) -> Surveyed:
    masks = Masks(settings.room, rig.names)
    checked = check_cameras(recording, rig, masks, settings.survey)
    corrected = CorrectedRecording(recording, checked.corrections, masks)
    sample = corrected.select(sample_slots(corrected.timeline))
    report, applied = checked.report, settings.survey.correct
    if faults := tuple(check_depth(sample, checked.rig, recording.skeleton, applied=applied)):
        report = replace(report, findings=report.findings + faults)
    if faults and applied:
        unsound = {name for fault in faults for name in fault.cameras}
        corrections = [
            replace(each, is_depth_sound=each.camera.name not in unsound)
            for each in checked.corrections
        ]
        corrected = CorrectedRecording(recording, corrections, masks)
        sample = corrected.select(sample_slots(corrected.timeline))
    scene = survey(sample, checked.rig, recording.skeleton)
    return Surveyed(corrected, scene, sample, report)
