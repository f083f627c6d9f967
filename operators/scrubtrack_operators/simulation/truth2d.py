"""Where everybody's joints truly are in each camera's picture."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from scrubtrack_operators.simulation.body import BODY
from scrubtrack_operators.simulation.errands import NOBODY
from scrubtrack_operators.simulation.recording import SimulatedRecording
from scrubtrack_operators.simulation.visibility import look


def truth2d_tables(recording: SimulatedRecording) -> Iterator[pa.Table]:
    """Consecutive pieces of a table with a row for each person in each picture, seen or not.

    Pixels are the calibration's, and null for a joint outside the picture.
    """
    joints = BODY.index(*recording.skeleton.joints)
    for frames, figures in recording.scenes():
        for camera in recording.true_rig:
            xy = camera.project(figures.xyz[:, :, joints]).astype(np.float32)
            inside = np.asarray(((xy >= 0) & (xy < camera.size)).all(axis=-1))
            sight = look(camera, recording.room, figures)
            visible = (np.isfinite(sight.xy[..., 0]) & ~sight.screened)[:, :, joints]
            slot, figure = np.nonzero((figures.person != NOBODY) & inside.any(axis=-1))
            columns = {
                "camera": pa.repeat(camera.name, len(slot)),
                "frame": frames.frame[slot],
                "person": figures.person[slot, figure].astype(np.int32),
            }
            for column, joint in enumerate(recording.skeleton.joints):
                at = slot, figure, column
                for axis, values in zip("xy", xy[at].T.copy(), strict=True):
                    columns[f"{joint}_{axis}"] = pa.array(values, mask=~inside[at])
                columns[f"{joint}_visible"] = visible[at]
            yield pa.table(columns)
