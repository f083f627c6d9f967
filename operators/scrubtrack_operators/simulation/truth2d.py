"""Where everybody's joints truly are in each camera's picture."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from scrubtrack_operators.simulation.body import BODY
from scrubtrack_operators.simulation.recording import SimulatedRecording
from scrubtrack_operators.simulation.routes import NOBODY
from scrubtrack_operators.simulation.visibility import find_visibility


def write_truth2d(recording: SimulatedRecording, file: Path) -> None:
    """Write a table with a row for each person in each picture, seen or not.

    Pixels are the calibration's, and null for a joint outside the picture.
    """
    tables = _tables(recording)
    first = next(tables)
    with pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _tables(recording: SimulatedRecording) -> Iterator[pa.Table]:
    joints = BODY.index(*recording.skeleton.joints)
    for frames, bodies in recording.body_pieces():
        for camera in recording.true_rig:
            xy = camera.project(bodies.xyz[:, :, joints]).astype(np.float32)
            inside = np.asarray(((xy >= 0) & (xy < camera.size)).all(axis=-1))
            visibility = find_visibility(camera, recording.room, bodies)
            visible = (np.isfinite(visibility.xy[..., 0]) & ~visibility.occluded)[:, :, joints]
            frame_index, body = np.nonzero((bodies.person != NOBODY) & inside.any(axis=-1))
            columns = {
                "camera": pa.repeat(camera.name, len(frame_index)),
                "frame": frames.frame[frame_index],
                "person": bodies.person[frame_index, body].astype(np.int32),
            }
            for column, joint in enumerate(recording.skeleton.joints):
                at = frame_index, body, column
                for axis, values in zip("xy", xy[at].T.copy(), strict=True):
                    columns[f"{joint}_{axis}"] = pa.array(values, mask=~inside[at])
                columns[f"{joint}_visible"] = visible[at]
            yield pa.table(columns)
