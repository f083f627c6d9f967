"""What a recording's folder holds, checked against its calibration from the headers alone."""

from collections.abc import Sequence

from scrubtrack.archive.contents import CameraFiles
from scrubtrack.archive.discovery import Contents
from scrubtrack.archive.inputs.cameras import ExpectedCameras
from scrubtrack.archive.inputs.keypoints import KeypointInput, openpose_input, table_input
from scrubtrack.archive.inputs.video import VideoInput, video_input
from scrubtrack.archive.tree import Calibration
from scrubtrack.store.layout import KEYPOINTS
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.calibration.assembly import doubts
from scrubtrack_operators.sources.camera_names import CameraNames, is_depth
from scrubtrack_operators.sources.settings import InputSettings

__all__ = ["Input", "KeypointInput", "VideoInput", "read_input"]

Input = VideoInput | KeypointInput

_PICTURES_UNUSED = "The keypoints are used, and the pictures beside them are not."


def read_input(
    contents: Contents, calibration: Calibration | None, settings: InputSettings
) -> Input:
    """The recording in a folder. Keypoints, where there are some, take the place of video."""
    keypoint_files = [files for files in contents.cameras if files.kind == "openpose"]
    picture_files = [files for files in contents.cameras if files not in keypoint_files]
    expected = ExpectedCameras.of(keypoint_files or picture_files, calibration, settings)
    expected.require(settings.cameras, "[input.cameras] in scrubtrack.toml")
    notes = [f"In the calibration: {each}" for each in doubts(expected.rig)] if expected.rig else []
    if KEYPOINTS in contents.listing.files:
        notes += [_PICTURES_UNUSED] if contents.cameras else []
        return table_input(contents, expected, settings, notes)
    depth_files = [f for f in picture_files if is_depth(f.label, expected.names.names)]
    colour_files = [files for files in picture_files if files not in depth_files]
    if keypoint_files:
        cameras = expected.assign(keypoint_files, settings, notes)
        _require_keypoints_of_all(contents, list(cameras), colour_files, expected.names)
        notes += [_PICTURES_UNUSED] if picture_files else []
        return openpose_input(contents.folder, cameras, expected, settings, notes)
    colour = expected.assign(colour_files, settings, notes)
    if settings.depth:
        _require_readable_depth(contents, expected.names)
    depth = expected.assign(depth_files if settings.depth else [], settings, notes)
    if not (colour or depth):
        raise UserError(f"{contents.folder} has no camera but for depth, and depth = false is set.")
    return video_input(contents.folder, colour, depth, expected.rig, settings, notes)


def _require_keypoints_of_all(
    contents: Contents, cameras: Sequence[str], pictures: Sequence[CameraFiles], names: CameraNames
) -> None:
    filmed = {camera for files in pictures for camera in names.owners(files.label)}
    if pictures_only := filmed.difference(cameras):
        raise UserError(
            f"{contents.folder} has OpenPose files for {', '.join(cameras)}, but only pictures for "
            f"{', '.join(sorted(pictures_only))}. Give every camera the one or the other."
        )


def _require_readable_depth(contents: Contents, names: CameraNames) -> None:
    """A folder of `.npy` or `.raw` would else be passed over as documents are."""
    readable = {files.location.name for files in contents.cameras}
    for name in contents.listing.folders:
        if name not in readable and is_depth(name, names.names) and names.owners(name):
            raise UserError(
                f"{contents.folder / name} holds no 16-bit PNG or TIFF images and no video. "
                "Convert its depth to those, or set depth = false in [input]."
            )
