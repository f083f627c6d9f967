"""`keypoints.parquet` as input, from an earlier run or another tool, in any row order."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK, Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_FRAMES, MAX_JOINTS
from scrubtrack_operators.model.skeleton import COCO_17, Skeleton
from scrubtrack_operators.model.tables import BOX_COLUMNS, depth_columns
from scrubtrack_operators.model.timeline import WHOLE, Clock, Window
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.sources.keypoints.joint_names import usual_joint_name, usual_skeleton
from scrubtrack_operators.sources.sync.clocks import join_clocks

_BATCH_ROWS = 2**15
_WHEN = ("camera", "frame", "time_s")
# Times of one picture may differ by this much, having passed through text or float32.
_SAME_TIME_S = 1e-3
# Scores may overshoot 1 a little, and coordinates that are fractions of the picture may too.
_ABOUT_ONE = 2.0
_FURTHEST_M = 30.0
_SAMPLED_ROWS = 20_000
_JOINT_COLUMN = re.compile(r"(.+)[_. ](x|y|score|conf|confidence|likelihood|visibility)", re.I)


@dataclass(frozen=True)
class Conventions:
    """How another tool's table departs from those that a run writes.

    Attributes:
        unit_s: the seconds in one of `time_s`.
        camera_of: the camera that a name in the table stands for.
        respells_joints: whether LHip and the like become left_hip.
    """

    unit_s: float = 1.0
    camera_of: Callable[[str], str] = str
    respells_joints: bool = False


OWN = Conventions()


class CameraSpan(NamedTuple):
    """The first and the last of one camera's rows."""

    first_s: float
    last_s: float
    first_frame: int
    last_frame: int

    @property
    def frame_s(self) -> float:
        """The time from one frame number to the next; NaN if there is but one."""
        frames = self.last_frame - self.first_frame
        return (self.last_s - self.first_s) / frames if frames else np.nan


class ViewTable:
    """A Parquet file whose rows each name a camera, a frame and a time. Messages call it `name`."""

    def __init__(self, file: BinaryIO, name: str, conventions: Conventions = OWN) -> None:
        self.name, self._conventions = name, conventions
        with self._reading():
            self._parquet = pq.ParquetFile(file, buffer_size=2**18, pre_buffer=False)
        self.columns: list[str] = self._parquet.schema_arrow.names
        self._require(*_WHEN)

    def contents(self) -> tuple[dict[str, CameraSpan], int]:
        """The span of each camera with rows, and the number of frames with rows."""
        spans: dict[str, CameraSpan] = {}
        frames = [np.empty(0, np.int64)]
        for batch in self._batches(list(_WHEN)):
            (names, index), time_s, frame = (
                self._names(batch),
                self._time_s(batch),
                self._frame(batch),
            )
            for position, camera in enumerate(names):
                own_s, own = time_s[index == position], frame[index == position]
                if earlier := spans.get(camera):
                    own_s, own = np.r_[own_s, earlier[:2]], np.r_[own, earlier[2:]]
                spans[camera] = CameraSpan(
                    float(own_s.min()), float(own_s.max()), int(own.min()), int(own.max())
                )
            frames.append(np.unique(frame))
        count = len(np.unique(np.concatenate(frames)))
        if count > MAX_FRAMES:
            raise UserError(f"{self.name} has over {MAX_FRAMES:,} frames. Split it into several.")
        return spans, count

    def pictures(self, cameras: Sequence[str]) -> Iterator[tuple[Ints, Clock]]:
        """Batches of rows, as their index into `cameras` and their frames."""
        flags = [name for name in ("has_picture", "has_depth") if name in self.columns]
        for batch in self._batches([*_WHEN, *flags]):
            if "has_picture" in flags:
                batch = batch.filter(batch["has_picture"].is_valid())
            time_s = self._time_s(batch)
            has_picture, has_depth = (
                self._flag(batch, "has_picture"),
                self._flag(batch, "has_depth"),
            )
            clock = Clock(self._frame(batch), time_s, has_picture, has_depth)
            yield self._camera(batch, cameras), clock

    def _flag(self, batch: pa.RecordBatch, column: str) -> Bools:
        """True in every row of a file that lacks the column."""
        if column not in self.columns:
            return np.ones(len(batch), bool)
        return np.asarray(self._cast(batch, column, pa.bool_()).fill_null(False))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowInvalid, OSError) as error:
            if getattr(error, "errno", None):  # the disk's fault rather than the file's
                raise
            raise UserError(f"{self.name} is not a readable Parquet file: {error}") from None

    def _require(self, *columns: str) -> None:
        for column in columns:
            if self.columns.count(column) != 1:
                raise UserError(f"{self.name} must have one column named `{column}`.")

    def _batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        with self._reading():
            yield from self._parquet.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)

    def _cast(self, batch: pa.RecordBatch, column: str, kind: pa.DataType) -> pa.Array:
        values = batch[column]
        if pa.types.is_floating(values.type) and not pa.types.is_floating(kind):
            values = pc.if_else(pc.is_nan(values), None, values)
        try:
            if pa.types.is_duration(values.type):  # a timedelta in pandas, a difftime in R
                values = pc.divide(values, pa.scalar(1, pa.duration("s")))
            return values.cast(kind, safe=not pa.types.is_floating(kind))
        except pa.ArrowException as error:
            raise UserError(f"{self.name}: column `{column}` is not {kind}. {error}") from None

    def _filled(self, batch: pa.RecordBatch, column: str, kind: pa.DataType) -> pa.Array:
        values = self._cast(batch, column, kind)
        if values.null_count or (pa.types.is_floating(kind) and not np.isfinite(values).all()):
            raise UserError(f"{self.name}: column `{column}` needs a value in every row.")
        return values

    def _numbers(self, batch: pa.RecordBatch, column: str, kind: pa.DataType) -> NDArray[Any]:
        return np.asarray(self._filled(batch, column, kind))

    def _camera(self, batch: pa.RecordBatch, cameras: Sequence[str]) -> Ints:
        names, index = self._names(batch)
        return np.array([cameras.index(name) for name in names], np.int32)[index]

    def _names(self, batch: pa.RecordBatch) -> tuple[list[str], Ints]:
        """The cameras in a batch, and each row's position among them."""
        coded = self._filled(batch, "camera", pa.string()).dictionary_encode()
        names = map(self._conventions.camera_of, coded.dictionary.to_pylist())
        return list(names), np.asarray(coded.indices)

    def _time_s(self, batch: pa.RecordBatch) -> Floats:
        has_unit = pa.types.is_duration(batch["time_s"].type)
        unit_s = 1 if has_unit else self._conventions.unit_s
        return np.asarray(self._numbers(batch, "time_s", pa.float64()) * unit_s)

    def _frame(self, batch: pa.RecordBatch) -> Ints:
        frame = self._numbers(batch, "frame", pa.int64())
        if (frame < 0).any():
            raise UserError(f"{self.name}: column `frame` has negative numbers. Count from 0.")
        return frame


class KeypointTable(ViewTable):
    """A table of detections. Its joints are those that have `_x`, `_y` and `_score` columns.

    Attributes:
        has_depth: whether any has a `_depth_m` column too, and `depth` is wanted.
    """

    def __init__(
        self, file: BinaryIO, name: str, depth: bool = True, conventions: Conventions = OWN
    ) -> None:
        super().__init__(file, name, conventions)
        joints = _joint_columns(self.columns)
        respells = conventions.respells_joints
        self.skeleton = usual_skeleton([*joints], name) if respells else Skeleton(tuple(joints))
        if not 1 <= len(self.skeleton) <= MAX_JOINTS:
            raise UserError(
                f"{name} has {len(self.skeleton)} joints, and from 1 to {MAX_JOINTS} are taken. "
                "A joint is three columns, such as left_wrist_x, left_wrist_y and left_wrist_score."
            )
        self._joint_columns = [column for own in joints.values() for column in own]
        self._all_depth_columns = wanted = depth_columns(Skeleton(tuple(joints))) if depth else []
        self._depth_columns = [column for column in wanted if column in self.columns]
        self._require(*self._joint_columns, *self._depth_columns)
        self.has_depth = bool(self._depth_columns)

    def depth_cameras(self) -> set[str]:
        """Those that measured the depth of any joint."""
        cameras: set[str] = set()
        for batch in self._batches(["camera", *self._depth_columns]) if self.has_depth else ():
            measured = np.isfinite(self._depth_m(batch)).any(axis=1)
            names, index = self._names(batch)
            cameras.update(names[position] for position in np.unique(index[measured]))
        return cameras

    def sample(self, cameras: Sequence[str]) -> list[Detections]:
        """The first some thousand rows of each of `cameras`."""
        samples = [Detections.empty(len(self.skeleton)) for _ in cameras]
        for batch in self.detections(cameras):
            for index, own in enumerate(samples):
                rows = np.flatnonzero(batch.camera == index)[: _SAMPLED_ROWS - len(own)]
                samples[index] = Detections.concatenate([own, batch[rows]]) if len(rows) else own
            if min(map(len, samples)) == _SAMPLED_ROWS:
                break
        return samples

    def detections(
        self, cameras: Sequence[str], untracked: Collection[str] = ()
    ) -> Iterator[Detections]:
        """Batches of rows, in the file's order, and with no tracks for the cameras `untracked`."""
        keeps_tracks = np.array([name not in untracked for name in cameras])
        optional = [name for name in ("score", "track", *BOX_COLUMNS) if name in self.columns]
        columns = ["camera", "frame", *optional, *self._joint_columns, *self._depth_columns]
        for batch in self._batches(columns):
            joints = self._floats(batch, self._joint_columns).reshape(-1, len(self.skeleton), 3)
            xy, confidence = usable_joints(joints, self.name)
            camera, track = self._camera(batch, cameras), np.full(len(batch), NO_TRACK)
            if "track" in optional:
                track = np.asarray(self._cast(batch, "track", pa.int64()).fill_null(NO_TRACK))
            yield Detections(
                camera=camera,
                frame=self._frame(batch),
                score=self._floats(batch, ["score"])[:, 0],
                track=np.where(keeps_tracks[camera], np.maximum(track, NO_TRACK), NO_TRACK),
                box=self._floats(batch, BOX_COLUMNS),
                xy=xy,
                confidence=confidence,
                depth_m=self._depth_m(batch),
            )

    def _depth_m(self, batch: pa.RecordBatch) -> Floats:
        depth_m = self._floats(batch, self._all_depth_columns if self.has_depth else [])
        measured = np.isfinite(depth_m) & (depth_m > 0)
        if measured.any() and (usual := np.median(depth_m[measured])) > _FURTHEST_M:
            raise UserError(
                f"{self.name} has depths of about {usual:,.0f}, which are not metres. Give the "
                "`_depth_m` columns in metres."
            )
        return np.where(measured, depth_m, np.nan)

    def _floats(self, batch: pa.RecordBatch, columns: Sequence[str]) -> Floats:
        """(N, len(columns)), with NaN for nulls and for the columns that the file lacks."""
        values = np.full((len(columns), len(batch)), np.nan, np.float32)
        for row, column in zip(values, columns, strict=True):
            if column in self.columns:
                row[:] = self._cast(batch, column, pa.float32())
        return np.ascontiguousarray(values.T)


def _joint_columns(columns: Sequence[str]) -> dict[str, tuple[str, str, str]]:
    """Each joint's columns of x, y and score. One that is missing is called as it should be."""
    parts: dict[str, dict[str, str]] = {}
    for found in filter(None, map(_JOINT_COLUMN.fullmatch, columns)):
        part = found[2].lower() if found[2].lower() in ("x", "y") else "score"
        own = parts.setdefault(found[1], {})
        own[part] = found[0] if found[2] == part else own.get(part, found[0])
    return {
        joint: (
            own.get("x", f"{joint}_x"),
            own.get("y", f"{joint}_y"),
            own.get("score", f"{joint}_score"),
        )
        for joint, own in parts.items()
        # A pair without a score, such as centre_x and centre_y, is no joint.
        if own.keys() - {"score"} and ("score" in own or usual_joint_name(joint) in COCO_17)
    }


def usable_joints(joints: Floats, name: object) -> tuple[Floats, Floats]:
    """The `xy` and `confidence` of `Detections`, from (N, J, 3) x, y and score as tools give them.

    Tools mark a joint that they did not find by NaN, a score of 0, or the point (0, 0) or (-1, -1).
    """
    x, y, score = joints.transpose(2, 0, 1)
    score = np.nan_to_num(score, nan=1, posinf=0)
    found = np.isfinite(x + y) & (score > 0) & ~((x == y) & ((x == 0) | (x == -1)))
    if found.sum() >= joints.shape[1]:
        if np.abs(joints[found, :2]).max() < _ABOUT_ONE:
            raise UserError(
                f"{name} has coordinates that are fractions of the picture. Give them in pixels."
            )
        if np.median(score[found]) > 10 * _ABOUT_ONE:
            raise UserError(f"{name} has scores that look like percentages. Give them from 0 to 1.")
    return np.where(found[..., None], joints[..., :2], np.nan), np.where(found, score, 0)


def align_keypoints(
    keypoints: KeypointTable,
    frames: ViewTable | None,
    cameras: Sequence[str],
    window: Window = WHOLE,
    offsets_s: Mapping[str, float] | None = None,
    untracked: Collection[str] = (),
) -> AlignedRecording:
    """Read `keypoints` into batches. `frames` says which views without rows had a picture."""
    tables = [keypoints, frames] if frames else [keypoints]
    parts: list[list[Clock]] = [[Clock.empty()] for _ in cameras]
    for table in tables:
        for camera, rows in table.pictures(cameras):
            for index in np.unique(camera):
                parts[index].append(_clock(rows[camera == index], cameras[index], table.name))
    names = " with ".join(table.name for table in tables)
    clocks = [
        _clock(Clock.concatenate(own), camera, names)
        for own, camera in zip(parts, cameras, strict=True)
    ]
    is_stated = keypoints.has_depth and frames is not None and "has_depth" in frames.columns
    with_depth = cameras if is_stated else keypoints.depth_cameras()
    clocks = [
        replace(clock, has_depth=clock.has_depth & (camera in with_depth))
        for clock, camera in zip(clocks, cameras, strict=True)
    ]
    for name, offset_s in (offsets_s or {}).items():
        index = cameras.index(name)
        clocks[index] = replace(clocks[index], time_s=clocks[index].time_s + offset_s)
    timeline = join_clocks(clocks)
    timeline = timeline[window.holds(timeline.time_s)]
    return AlignedRecording(timeline, keypoints.skeleton, keypoints.detections(cameras, untracked))


def _clock(rows: Clock, camera: str, name: str) -> Clock:
    """The first row of each frame, in order, once it is clear that the times make sense."""
    _, first, index = np.unique(rows.frame, return_index=True, return_inverse=True)
    lacks_depth = np.bincount(index, rows.has_picture & ~rows.has_depth, len(first)) > 0
    clock = replace(rows[first], has_depth=~lacks_depth)
    twice = rows.frame[np.abs(rows.time_s - clock.time_s[index]) > _SAME_TIME_S]
    if len(twice):
        raise UserError(
            f"{name}: frame {twice[0]} of camera {camera} has two different times. "
            "If the file holds several recordings, give each a folder of its own."
        )
    backwards = clock.frame[1:][np.diff(clock.time_s) <= 0]
    if len(backwards):
        raise UserError(
            f"{name}: `time_s` of camera {camera} does not advance at frame {backwards[0]}. "
            "It must grow with `frame`, in seconds."
        )
    return clock
