"""Folders of JSON files as OpenPose writes them: one for each picture, named by its number."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK, Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_DETECTIONS_A_VIEW, MAX_FRAMES, MAX_TEXT_FILE_BYTES
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.model.timeline import WHOLE, Clock, Window
from scrubtrack_operators.sources.file import File, Folder
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.sources.keypoints.table import usable_joints
from scrubtrack_operators.sources.names import counter
from scrubtrack_operators.sources.sync.clocks import join_clocks

_COCO_FIRST = tuple(range(17))
# Where COCO's joints are, by the number of points. The files don't name their model.
_LAYOUTS = {
    17: _COCO_FIRST,
    18: (0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10),  # OpenPose's COCO
    25: (0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11),  # BODY_25
    26: _COCO_FIRST,  # Halpe
    133: _COCO_FIRST,  # COCO-WholeBody
}
_BODY_25B = _LAYOUTS | {25: _COCO_FIRST}
_SAMPLED_FILES = 64
_BATCH_FILES = 512
# Object stores answer slowly but many requests at once.
_READERS = 16


class _Person(BaseModel):
    pose_keypoints_2d: list[float | None]


class _Picture(BaseModel):
    people: list[_Person] = Field(max_length=MAX_DETECTIONS_A_VIEW)


@dataclass(frozen=True, eq=False)
class OpenPoseFolder:
    """One camera's files.

    Attributes:
        frame: (P,) the number in each name, increasing.
    """

    folder: Folder
    names: tuple[str, ...]
    frame: Ints
    fps: float
    offset_s: float

    @classmethod
    def probe(cls, folder: Folder, names: Sequence[str], fps: float, offset_s: float) -> Self:
        """The files with these `names`, which are in natural order. Only the first is opened."""
        frame = counter(names)
        if frame is None:
            raise UserError(
                f"The names of the JSON files in {folder} must differ in one number, that of the "
                "frame. If they are of several videos, give each a recording of its own."
            )
        if frame[-1] - frame[0] >= MAX_FRAMES:
            raise UserError(f"The numbers in {folder} span more than {MAX_FRAMES:,} frames.")
        _read_people(folder / names[0])
        return cls(folder, tuple(names), frame, fps, offset_s)

    @property
    def span_s(self) -> tuple[float, float]:
        return self._time_s(self.frame[0]), self._time_s(self.frame[-1] + self._step)

    @property
    def gaps_s(self) -> list[tuple[float, float]]:
        step, frame = self._step, self.frame
        before = np.flatnonzero(np.diff(frame) > step)
        return [(self._time_s(frame[i] + step), self._time_s(frame[i + 1])) for i in before]

    def clock(self) -> Clock:
        """Its frames, with those whose file is missing."""
        frame = np.arange(self.frame[0], self.frame[-1] + 1, self._step)
        return Clock(frame, frame / self.fps + self.offset_s, np.isin(frame, self.frame))

    def detections(self, camera: int, wanted: Ints) -> Iterator[Detections]:
        """Batches of the people at the `wanted` frames."""
        rows = np.flatnonzero(np.isin(self.frame, wanted))
        with ThreadPoolExecutor(_READERS) as pool:
            sample = (self.folder / n for n in self.names[:: 1 + len(self.names) // _SAMPLED_FILES])
            layouts = _layouts_of(chain.from_iterable(pool.map(_read_people, sample)))
            for start in range(0, len(rows), _BATCH_FILES):
                batch = rows[start : start + _BATCH_FILES]
                people = list(pool.map(_read_people, (self.folder / self.names[i] for i in batch)))
                joints = [each[layouts[len(each)], :] for each in chain.from_iterable(people)]
                points = np.array(joints, np.float32).reshape(-1, len(COCO_17), 3)
                xy, confidence = usable_joints(points, self.folder)
                yield Detections(
                    camera=np.full(len(xy), camera, np.int32),
                    frame=np.repeat(self.frame[batch], list(map(len, people))),
                    score=np.full(len(xy), np.nan, np.float32),
                    track=np.full(len(xy), NO_TRACK),
                    box=np.full((len(xy), 4), np.nan, np.float32),
                    xy=xy,
                    confidence=confidence,
                )

    @property
    def _step(self) -> int:
        """Numbers that all step by five are every fifth picture, not four that are lost."""
        return int(np.gcd.reduce(np.diff(self.frame))) or 1

    def _time_s(self, frame: int) -> float:
        return float(frame / self.fps + self.offset_s)


def align_openpose(
    folders: Mapping[str, OpenPoseFolder], cameras: Sequence[str], window: Window = WHOLE
) -> AlignedRecording:
    """Read the `folders` of some of the `cameras` into batches."""
    clocks = [folders[camera].clock() if camera in folders else Clock.empty() for camera in cameras]
    timeline = join_clocks(clocks)
    timeline = timeline[window.holds(timeline.time_s)]
    detections = (
        batch
        for index, camera in enumerate(cameras)
        if camera in folders
        for batch in folders[camera].detections(index, timeline.camera_frame[:, index])
    )
    return AlignedRecording(timeline, COCO_17, detections)


def _layouts_of(people: Iterable[Floats]) -> Mapping[int, tuple[int, ...]]:
    """Two models have 25 points. In BODY_25, point 1 is the neck, halfway between points 2 and 5.

    In BODY_25B those are two eyes and a shoulder, and point 1 is near one end.
    """
    triples = np.array([each[[1, 2, 5]] for each in people if len(each) == 25]).reshape(-1, 3, 3)
    neck, right, left = triples[(triples[..., 2] > 0).all(axis=1), :, :2].transpose(1, 0, 2)
    off, apart = np.linalg.norm([2 * neck - right - left, right - left], axis=2)
    return _BODY_25B if 2 * np.count_nonzero(off > apart / 2) > len(off) else _LAYOUTS


def _read_people(file: File) -> list[Floats]:
    """Each person's (points, 3) x, y and score."""
    with file.open() as data:
        text = data.read(MAX_TEXT_FILE_BYTES)
    try:
        people = _Picture.model_validate_json(text.decode("utf-8-sig")).people
    except (ValidationError, UnicodeDecodeError) as error:
        raise UserError(
            f"{file} is not as OpenPose writes it ({_cause(error)}). If it is damaged, delete it, "
            "and it will count as a missing picture."
        ) from None
    found: list[Floats] = []
    for values in filter(None, (person.pose_keypoints_2d for person in people)):
        if len(values) % 3 or len(values) // 3 not in _LAYOUTS:
            raise UserError(
                f"{file} has {len(values) / 3:g} points a person, and the known models have "
                f"{', '.join(map(str, _LAYOUTS))}. Convert it to keypoints.parquet."
            )
        found.append(np.array(values, np.float32).reshape(-1, 3))
    return found


def _cause(error: ValidationError | UnicodeDecodeError) -> str:
    if isinstance(error, UnicodeDecodeError):
        return "not UTF-8 text"
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".removeprefix(": ")
