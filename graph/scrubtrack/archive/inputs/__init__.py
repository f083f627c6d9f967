"""What a recording's folder holds, checked against its calibration from the headers alone."""

from scrubtrack.archive.discovery import CameraFiles, Contents, camera_named, is_depth, owner
from scrubtrack.archive.inputs.cameras import by_camera, require_calibrated, require_two
from scrubtrack.archive.inputs.keypoints import KeypointInput, openpose_input, table_input
from scrubtrack.archive.inputs.video import VideoInput, video_input
from scrubtrack.archive.tree import Calibration
from scrubtrack.store.layout import KEYPOINTS
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.calibration.assembly import doubts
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
    keypoint_files, picture_files, depth_files = _by_content(contents, calibration.rig.names)
    cameras, left_out = by_camera(keypoint_files or picture_files, calibration)
    notes += left_out
    if not keypoint_files:
        if settings.depth:
            _require_readable_depth(contents, calibration.rig.names)
        depth, left_out = by_camera(depth_files if settings.depth else [], calibration)
        if not depth:
            require_two(cameras, contents.folder, calibration)
        notes += left_out
        return video_input(contents.folder, cameras, depth, calibration.rig, settings, notes)
    filmed = (camera_named(files.label, calibration.rig.names) for files in picture_files)
    if pictures_only := set(filter(None, filmed)) - cameras.keys():
        raise UserError(
            f"{contents.folder} has OpenPose files for {', '.join(cameras)}, but only pictures for "
            f"{', '.join(sorted(pictures_only))}. Give every camera the one or the other."
        )
    require_two(cameras, contents.folder, calibration)
    return openpose_input(
        cameras, settings, [*notes, unused] if picture_files + depth_files else notes
    )


def _by_content(
    contents: Contents, names: tuple[str, ...]
) -> tuple[list[CameraFiles], list[CameraFiles], list[CameraFiles]]:
    """What holds keypoints, what holds colour, and what holds depth."""
    keypoints, colour, depth = list[CameraFiles](), list[CameraFiles](), list[CameraFiles]()
    for files in contents.cameras:
        pictures = depth if is_depth(files.label, names) else colour
        (keypoints if files.kind == "openpose" else pictures).append(files)
    return keypoints, colour, depth


def _require_readable_depth(contents: Contents, names: tuple[str, ...]) -> None:
    """A folder of `.npy` or `.raw` would else be passed over as documents are."""
    readable = {files.location.name for files in contents.cameras}
    for name in contents.listing.folders:
        if name not in readable and is_depth(name, names) and owner(name, names):
            raise UserError(
                f"{contents.folder / name} holds no 16-bit PNG or TIFF images and no video. "
                "Convert its depth to those, or set depth = false in [input]."
            )
