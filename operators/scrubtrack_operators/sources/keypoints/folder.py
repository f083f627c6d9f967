"""A recording of keypoints in a local folder, for work without the graph."""

from contextlib import ExitStack
from pathlib import Path

from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.sources.calibration.native import read_calibration
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.sources.keypoints.table import (
    Conventions,
    KeypointTable,
    ViewTable,
    align_keypoints,
)


def read_folder(folder: Path, calibration: Path | None = None) -> tuple[Rig, AlignedRecording]:
    """The rig and the detections in `folder`, which holds the calibration too unless given."""
    with ExitStack() as stack:
        calibration = calibration or folder / "calibration.toml"
        rig = read_calibration(stack.enter_context(calibration.open("rb")), str(calibration))
        path = folder / "keypoints.parquet"
        keypoints = KeypointTable(
            stack.enter_context(path.open("rb")),
            str(path),
            conventions=Conventions(respells_joints=True),
        )
        frames = None
        if (path := folder / "frames.parquet").exists():
            frames = ViewTable(stack.enter_context(path.open("rb")), str(path))
        return rig, align_keypoints(keypoints, frames, rig.names)
