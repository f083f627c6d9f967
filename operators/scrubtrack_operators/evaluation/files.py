"""Tables of truth and of results, as Parquet or CSV, in whatever types their writer chose."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from scrubtrack_operators.evaluation.labels import Labels, Matches
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_DETECTIONS_A_VIEW, MAX_JOINTS
from scrubtrack_operators.model.skeleton import Skeleton

_LARGEST_PERSON_M = 10


class TruthKind(StrEnum):
    POSES = "3D poses"
    LABELS = "2D labels"
    MATCHES = "matches"


class LabelFile:
    """A table with a `frame` column. It is CSV if `name`, which messages call it, ends in .csv."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self.name = name
        with self._reading():
            if name.lower().endswith(".csv"):
                # A camera called 01 is not the number 1.
                options = csv.ConvertOptions(
                    column_types={"camera": pa.string()}, strings_can_be_null=True
                )
                table = csv.read_csv(file, convert_options=options)
                self._read, self._columns = table.select, table.column_names
            else:
                parquet = pq.ParquetFile(file, pre_buffer=False)
                self._read, self._columns = parquet.read, parquet.schema_arrow.names
        if "recording" in self._columns and len(self._column("recording").unique()) > 1:
            raise UserError(f"{name} holds several recordings. Give each a file of its own.")

    @property
    def kind(self) -> TruthKind:
        """What the columns say that the table holds."""
        if any(column.endswith("_z") for column in self._columns):
            return TruthKind.POSES
        if "camera" in self._columns and any(column.endswith("_x") for column in self._columns):
            return TruthKind.LABELS
        if "detection" in self._columns:
            return TruthKind.MATCHES
        raise UserError(
            f"{self.name} is not a table of truth. Beside `frame` and `person`, 3D poses have "
            "columns such as left_wrist_x, _y and _z; 2D labels have `camera`, left_wrist_x and "
            "_y; matches have `camera` and `detection`."
        )

    @property
    def has_people(self) -> bool:
        return "person" in self._columns

    def frames(self) -> Ints:
        return self._integers("frame")

    def poses(self) -> Labels:
        """The table as 3D poses."""
        frame = self.frames()
        poses = self._labels("xyz", frame, np.zeros(len(frame), np.int32), *self._people())
        sample = poses.points[:: max(1, len(poses) // 1000)]
        size_m = (np.fmax.reduce(sample, axis=1) - np.fmin.reduce(sample, axis=1)).max(axis=1)
        if len(size_m) and np.median(size_m) > _LARGEST_PERSON_M:
            raise UserError(
                f"The people in {self.name} are {np.median(size_m):.0f} units tall. Convert its "
                "coordinates to metres."
            )
        return poses

    def labels(self, cameras: Sequence[str]) -> Labels:
        """The table as 2D labels. Without a `person` column, each row is somebody else."""
        frame = self.frames()
        person, names = self._people() if self.has_people else (np.arange(len(frame)), {})
        return self._labels("xy", frame, self._cameras(cameras), person, names)

    def matches(self, cameras: Sequence[str]) -> Matches:
        """The table as one row for each detection of a person."""
        detection = self._integers("detection")
        if ((detection < 0) | (detection >= MAX_DETECTIONS_A_VIEW)).any():
            raise UserError(f"{self.name}: `detection` must count from 0 within each view.")
        person, _ = self._people()
        camera = self._cameras(cameras)
        matches = Matches.gather(self.frames(), person, camera, detection, len(cameras))
        if np.count_nonzero(matches.detection >= 0) < len(detection):
            raise UserError(f"{self.name} gives a person two detections in one view. Keep one.")
        return matches

    def _labels(
        self, axes: str, frame: Ints, camera: Ints, person: Ints, names: dict[int, str]
    ) -> Labels:
        suffixes = tuple(f"_{axis}" for axis in axes)
        joints = tuple(dict.fromkeys(c[:-2] for c in self._columns if c.endswith(suffixes)))
        if not 1 <= len(joints) <= MAX_JOINTS:
            raise UserError(f"{self.name} has {len(joints)} joints; 1 to {MAX_JOINTS} are taken.")
        order = np.argsort(frame, kind="stable")
        points = np.empty((len(frame), len(joints), len(axes)), np.float32)
        given = np.zeros(len(frame), bool)
        for column, joint in enumerate(joints):
            point = np.column_stack([self._floats(joint + suffix)[order] for suffix in suffixes])
            found = np.isfinite(point.sum(axis=1))
            points[:, column] = np.where(found[:, None], point, np.nan)
            given |= found
        labels = Labels(Skeleton(joints), frame[order], person[order], points, camera[order], names)
        people_a_view = np.unique(frame * (camera.max(initial=0) + 1) + camera, return_counts=True)[
            1
        ]
        if people_a_view.max(initial=0) > MAX_DETECTIONS_A_VIEW:
            raise UserError(
                f"{self.name} has {people_a_view.max()} people at one frame, and the limit is "
                f"{MAX_DETECTIONS_A_VIEW}. Check its `frame` column."
            )
        return labels if given.all() else labels[given]

    def _people(self) -> tuple[Ints, dict[int, str]]:
        kind = self._column("person").type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            return self._integers("person"), {}
        text = self._filled("person", pa.string())
        names = text.unique().sort()
        return np.asarray(pc.index_in(text, names), np.int64), dict(enumerate(names.to_pylist()))

    def _cameras(self, cameras: Sequence[str]) -> Ints:
        text = self._filled("camera", pa.string())
        if unknown := set(text.unique().to_pylist()) - set(cameras):
            raise UserError(
                f"{self.name} names the camera {min(unknown)!r}, but the result's cameras are "
                f"{', '.join(cameras)}. Use those names."
            )
        return np.asarray(pc.index_in(text, pa.array(cameras, pa.string())), np.int32)

    def _integers(self, column: str) -> Ints:
        return np.asarray(self._filled(column, pa.int64()))

    def _floats(self, column: str) -> Floats:
        return np.asarray(self._cast(column, pa.float64()))

    def _filled(self, column: str, kind: pa.DataType) -> pa.ChunkedArray:
        values = self._cast(column, kind)
        if values.null_count:
            raise UserError(f"{self.name}: column `{column}` needs a value in every row.")
        return values

    def _cast(self, column: str, kind: pa.DataType) -> pa.ChunkedArray:
        try:
            return self._column(column).cast(kind)
        except pa.ArrowException as error:
            raise UserError(f"{self.name}: column `{column}` is not {kind}. {error}") from None

    def _column(self, column: str) -> pa.ChunkedArray:
        if self._columns.count(column) != 1:
            raise UserError(f"{self.name} must have one column named `{column}`.")
        with self._reading():
            return self._read([column])[column]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowInvalid, OSError, UnicodeError) as error:
            if getattr(error, "errno", None):  # the disk's fault rather than the file's
                raise
            raise UserError(f"{self.name} is not a readable Parquet or CSV file: {error}") from None
