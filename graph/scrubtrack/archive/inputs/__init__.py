"""What a recording's folder holds, checked against its calibration from the headers alone."""

from collections.abc import Sequence

from scrubtrack.archive.contents import CameraFiles
from scrubtrack.archive.discovery import Contents
from scrubtrack.archive.inputs.cameras import ExpectedCameras
from scrubtrack.archive.inputs.keypoint_files import keypoint_files_input
from scrubtrack.archive.inputs.keypoint_table import table_input
from scrubtrack.archive.inputs.keypoints import KeypointInput
from scrubtrack.archive.inputs.video import VideoInput, video_input
from scrubtrack.archive.tree import Calibration
from scrubtrack.store.layout import KEYPOINTS
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.calibration.assembly import doubts
from scrubtrack_operators.sources.camera_names import CameraNames, is_depth, own_name
from scrubtrack_operators.sources.settings import InputSettings

__all__ = ["Input", "KeypointInput", "VideoInput", "read_input"]

Input = VideoInput | KeypointInput

_PICTURES_UNUSED = "The keypoints are used, and the pictures beside them are not."


def read_input(
    contents: Contents, calibration: Calibration | None, settings: InputSettings
) -> Input:
    """The recording in a folder. Keypoints, where there are some, take the place of video."""
    picture_files = [files for files in contents.cameras if not files.holds_keypoints]
    keypoint_files = [files for files in contents.cameras if files.holds_keypoints]
    notes = (
        [f"In the calibration: {each}" for each in doubts(calibration.rig)] if calibration else []
    )
    if _are_trials(keypoint_files, picture_files):
        notes += [
            f"{f.location.name} is not used: other cameras have no keypoints."
            for f in keypoint_files
        ]
        keypoint_files = []
    expected = ExpectedCameras.of(keypoint_files or picture_files, calibration, settings)
    expected.require(settings.cameras, "[input.cameras] in scrubtrack.toml")
    if KEYPOINTS in contents.listing.files:
        notes += [_PICTURES_UNUSED] if contents.cameras else []
        return table_input(contents, expected, settings, notes)
    depth_files = [f for f in picture_files if is_depth(f.label, expected.names.names)]
    colour_files = [files for files in picture_files if files not in depth_files]
    if keypoint_files:
        cameras = expected.assign(keypoint_files, settings, notes)
        filmed = {name: f for f in colour_files for name in expected.names.owners(f.label)}
        _require_keypoints_of_all(contents, list(cameras), list(filmed))
        notes += [_PICTURES_UNUSED] if picture_files else []
        return keypoint_files_input(contents.folder, cameras, filmed, expected.rig, settings, notes)
    colour = expected.assign(colour_files, settings, notes)
    if settings.depth:
        _require_readable_depth(contents, expected.names)
    depth = expected.assign(depth_files if settings.depth else [], settings, notes)
    if not (colour or depth):
        raise UserError(f"{contents.folder} has no camera but for depth, and depth = false is set.")
    return video_input(contents.folder, colour, depth, expected.rig, settings, notes)


def _are_trials(keypoints: Sequence[CameraFiles], pictures: Sequence[CameraFiles]) -> bool:
    """Whether another tool was tried on just some of the videos, and left its files beside them."""
    filmed = {own_name(files.label) for files in pictures if not is_depth(files.label, ())}
    found = {own_name(files.label) for files in keypoints}
    return found < filmed and all(files.kind == "keypoint file" for files in keypoints)


def _require_keypoints_of_all(
    contents: Contents, cameras: Sequence[str], filmed: Sequence[str]
) -> None:
    if pictures_only := set(filmed) - set(cameras):
        raise UserError(
            f"{contents.folder} has keypoints for {', '.join(cameras)}, but only pictures for "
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
