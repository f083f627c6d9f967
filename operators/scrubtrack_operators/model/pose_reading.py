"""`poses3d.parquet`, read back as arrays."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.skeleton import Skeleton

_BATCH_ROWS = 2**15
_KEYS = ("frame", "time_s", "person")
_PARTS = ("x", "y", "z", "score", "views", "sigma_m")


def stored_skeleton(file: BinaryIO) -> Skeleton:
    return Skeleton(tuple(name[:-2] for name in pq.read_schema(file).names if name.endswith("_z")))


def read_poses(file: BinaryIO, skeleton: Skeleton, frames: Ints | None = None) -> Iterator[Poses]:
    """The poses at `frames`, or all, in batches and in order of time.

    A joint of `skeleton` that the file lacks is never located. `detection` has no columns.
    """
    parquet = pq.ParquetFile(file, buffer_size=2**18, pre_buffer=False)
    wanted = {f"{joint}_{part}" for joint in skeleton.joints for part in _PARTS}
    columns = [*_KEYS, *wanted.intersection(parquet.schema_arrow.names)]
    for batch in parquet.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False):
        if frames is not None:
            batch = batch.filter(pa.array(np.isin(batch["frame"], frames)))
        x, y, z, score, views, sigma_m = (_by_joint(batch, skeleton, part) for part in _PARTS)
        frame, time_s, person = (np.asarray(batch[key]) for key in _KEYS)
        yield Poses(
            frame=frame,
            time_s=time_s,
            person=person,
            xyz=np.stack([x, y, z], axis=-1),
            score=np.nan_to_num(score),
            views=np.nan_to_num(views).astype(np.uint8),
            detection=np.empty((len(batch), 0), np.int16),
            sigma_m=sigma_m,
        )


def _by_joint(batch: pa.RecordBatch, skeleton: Skeleton, part: str) -> Floats:
    """(N, J) float32; NaN where the column is null or absent."""
    values = np.full((len(skeleton), len(batch)), np.nan, np.float32)
    for row, joint in zip(values, skeleton.joints, strict=True):
        if (column := batch.schema.get_field_index(f"{joint}_{part}")) >= 0:
            row[:] = batch[column].to_numpy(zero_copy_only=False)
    return values.T
