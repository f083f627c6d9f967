"""What a recording's folder holds, checked against its calibration from the headers alone."""

from scrubtrack.archive import Calibration
from scrubtrack.discovery import Contents, camera_named
from scrubtrack.inputs.cameras import by_camera, require_calibrated, require_two
from scrubtrack.inputs.keypoints import KeypointInput, openpose_input, table_input
from scrubtrack.inputs.video import VideoInput, video_input
from scrubtrack.output.layout import KEYPOINTS
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.calibrations.assembly import doubts
from scrubtrack_operators.sources.settings import InputSettings

__all__ = ["Input", "KeypointInput", "VideoInput", "read_input"]

Input = VideoInput | KeypointInput


def read_input(contents: Contents, calibration: Calibration, settings: InputSettings) -> Input:
    """The recording in a folder. Keypoints, where there are some, take the place of video."""
    require_calibrated(settings.cameras, "[input.cameras] in scrubtrack.toml", calibration)
    notes = [f"In the calibration: {doubt}" for doubt in doubts(calibration.rig)]
    unused = "The keypoints are used, and the pictures beside them are not."
    if KEYPOINTS in contents.listing.files:
        notes += [unused] if contents.cameras else []
        return table_input(contents, calibration, settings, notes)
    keypoint_files = [files for files in contents.cameras if files.kind == "openpose"]
    picture_files = [files for files in contents.cameras if files.kind != "openpose"]
    cameras, strangers = by_camera(keypoint_files or picture_files, calibration)
    notes += strangers
    if not keypoint_files:
        require_two(cameras, contents.folder, calibration)
        return video_input(contents.folder, cameras, calibration.rig, settings, notes)
    filmed = (camera_named(files.label, calibration.rig.names) for files in picture_files)
    if filmed_only := set(filter(None, filmed)) - cameras.keys():
        raise UserError(
            f"{contents.folder} has OpenPose files for {', '.join(cameras)}, but only pictures for "
            f"{', '.join(sorted(filmed_only))}. Give every camera the one or the other."
        )
    require_two(cameras, contents.folder, calibration)
    return openpose_input(cameras, settings, [*notes, unused] if picture_files else notes)
