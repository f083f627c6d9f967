"""The whole survey of a recording: its cameras are checked and corrected, its floor is found."""

from dataclasses import dataclass, replace

from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.scene import Scene
from scrubtrack_operators.model.timeline import is_watched
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.survey.cameras.corrected import CorrectedRecording
from scrubtrack_operators.survey.cameras.findings import SurveyReport
from scrubtrack_operators.survey.cameras.settings import SurveySettings
from scrubtrack_operators.survey.check.check import check_cameras, solve_cameras
from scrubtrack_operators.survey.depth import check_depth
from scrubtrack_operators.survey.room.masks import Masks
from scrubtrack_operators.survey.scene import Triangulate, find_scene, sample_frames


@dataclass(frozen=True)
class Surveyed:
    """A recording that is ready for fusion. `sample` is the part of it that showed the floor."""

    recording: CorrectedRecording
    scene: Scene
    sample: Views
    report: SurveyReport

    @property
    def is_floor_sound(self) -> bool:
        """Whether other recordings with the same calibration may rest on this one's floor."""
        is_triangulated = bool(is_watched(self.sample.has_picture, self.sample.has_depth).any())
        is_trusted = self.report.keeps_frame and not self.report.doubts
        return self.scene.floor.measured and is_triangulated and is_trusted


def survey(
    recording: AlignedRecording,
    rig: Rig,
    masks: Masks,
    settings: SurveySettings,
    triangulate: Triangulate,
    *,
    is_calibrated: bool = True,
) -> Surveyed:
    """Check the cameras and their depth, apply the corrections, and find the floor."""
    examine = check_cameras if is_calibrated else solve_cameras
    checked, skeleton = examine(recording, rig, masks, settings), recording.skeleton
    corrected = CorrectedRecording(recording, checked.corrections, masks)
    sample = corrected.select(sample_frames(corrected.timeline))
    faults = tuple(
        check_depth(sample, checked.rig, skeleton, triangulate, applied=settings.correct)
    )
    if faults and settings.correct:
        unsound = {name for fault in faults for name in fault.cameras}
        corrections = [
            replace(each, is_depth_sound=each.camera.name not in unsound)
            for each in checked.corrections
        ]
        corrected = CorrectedRecording(recording, corrections, masks)
        sample = corrected.select(sample_frames(corrected.timeline))
    report = replace(checked.report, findings=checked.report.findings + faults)
    scene = find_scene(sample, checked.rig, skeleton, triangulate)
    return Surveyed(corrected, scene, sample, report)
