"""COCO label files. Every fault is found before training starts, and named."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_JOINTS
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.training.labels import (
    DEPTH_SUFFIX,
    LabelledPeople,
    LabelledPicture,
    LabelSet,
)

_PATTERNS = ("annotations/person_keypoints*.json", "annotations/*.json", "*.json")
_FAULTS_SHOWN = 10
_EXIF_ORIENTATION = 0x0112
_SHAPE_TOLERANCE = 0.02
# How far a body reaches beyond its joints, as a share of their longer extent.
_FLESH = 0.09

_Id = int | str


class _Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


class _Category(_Entry):
    id: _Id
    name: str
    keypoints: list[str] = Field([], max_length=MAX_JOINTS)


class _Image(_Entry):
    id: _Id
    file_name: str
    depth_file_name: str | None = None
    width: int | None = None
    height: int | None = None
    recording: str | None = None


class _Annotation(_Entry):
    image_id: _Id
    category_id: _Id
    bbox: tuple[float, float, float, float]
    keypoints: list[float] | None = None
    iscrowd: bool = False


class _Document(_Entry):
    info: Any = None
    categories: list[_Category] = Field(min_length=1)
    images: list[_Image] = Field(min_length=1)
    annotations: list[dict[str, Any]]


def read_labels(sources: Sequence[Path], *, joints: bool) -> LabelSet:
    """The people in some COCO files or folders of them, with their `joints` or as boxes alone."""
    files = dict.fromkeys(file.resolve() for source in sources for file in _label_files(source))
    sets = {file: _LabelFile(file, joints).read() for file in files}
    (first, labels), *others = sets.items()
    for file, other in others:
        if other.skeleton != labels.skeleton:
            raise UserError(f"{file} has other keypoints than {first}. Give both the same list.")
    pictures = tuple(picture for each in sets.values() for picture in each.pictures)
    return LabelSet(labels.skeleton, pictures, any(each.model_labelled for each in sets.values()))


def _label_files(source: Path) -> list[Path]:
    if source.suffix.lower() == ".zip":
        raise UserError(f"{source} is an archive. Unpack it, and give that folder.")
    if not source.is_dir():
        return [source]
    for pattern in _PATTERNS:
        if files := sorted(file for file in source.glob(pattern) if not file.name.startswith(".")):
            return files
    raise UserError(f"{source} holds no COCO labels. Put the .json there or in its annotations/.")


class _LabelFile:
    def __init__(self, file: Path, joints: bool) -> None:
        self._file = file
        self._document = _parse(file)
        self._categories = self._people_categories()
        self._skeleton = self._named_joints() if joints else Skeleton(())
        self._faults: list[str] = []

    def read(self) -> LabelSet:
        annotations = self._annotations_by_image()
        folder = self._pictures_folder()
        pictures = []
        for image in self._document.images:
            with self._noting(f"image {image.id} ({image.file_name})"):
                if image.id not in annotations:
                    raise ValueError("an earlier image has the same id")
                pictures.append(self._picture(image, folder, annotations.pop(image.id)))
        if self._faults:
            shown = "".join(f"\n  {fault}" for fault in self._faults[:_FAULTS_SHOWN])
            more = "\n  …" if len(self._faults) > _FAULTS_SHOWN else ""
            raise UserError(
                f"{self._file} has {len(self._faults)} bad label(s). Correct or remove them:"
                f"{shown}{more}"
            )
        info = self._document.info
        by_model = isinstance(info, dict) and info.get("labelled_by") == "model"
        return LabelSet(self._skeleton, tuple(pictures), by_model)

    def _people_categories(self) -> list[_Category]:
        every = self._document.categories
        people = [each for each in every if each.keypoints or each.name.lower() == "person"]
        if not people and len(every) > 1:
            names = ", ".join(repr(each.name) for each in every[:_FAULTS_SHOWN])
            raise UserError(f"{self._file} has the categories {names}. Call people's 'person'.")
        return people or every

    def _named_joints(self) -> Skeleton:
        lists = {tuple(each.keypoints) for each in self._categories if each.keypoints}
        if len(lists) != 1:
            raise UserError(
                f"{self._file} has {len(lists) or 'no'} lists of `keypoints` in its categories, "
                "and a pose model takes one. Export them as COCO Keypoints, with one skeleton."
            )
        joints = tuple(re.sub(r"[ -]+", "_", name.strip().lower()) for name in lists.pop())
        for joint in joints:
            if joints.count(joint) > 1 or not re.fullmatch(r"\w+", joint):
                raise UserError(
                    f"{self._file} has the keypoint {joint!r}. Give each a name of its own, made "
                    "of letters, digits and underscores, such as left_wrist."
                )
        return Skeleton(joints)

    def _annotations_by_image(self) -> dict[_Id, list[tuple[str, _Annotation]]]:
        """People's annotations, each with what messages call it."""
        names = defaultdict(str, {i.id: f" ({i.file_name})" for i in self._document.images})
        found: dict[_Id, list[tuple[str, _Annotation]]] = {image: [] for image in names}
        people = {each.id for each in self._categories}
        known = {each.id for each in self._document.categories}
        for place, entry in enumerate(self._document.annotations, 1):
            image = entry.get("image_id")
            name = f"image {image}{names[image] if isinstance(image, _Id) else ''}, annotation "
            name += str(entry.get("id", f"number {place}"))
            with self._noting(name):
                annotation = _Annotation.model_validate(entry)
                if annotation.image_id not in found:
                    raise ValueError("no image has that id")
                if annotation.category_id not in known:
                    raise ValueError(f"no category has the id {annotation.category_id}")
                if annotation.category_id in people:
                    found[annotation.image_id].append((name, annotation))
        return found

    def _pictures_folder(self) -> Path:
        """Where COCO, CVAT and others put the pictures, as seen from their label files."""
        beside, subset = self._file.parent, self._file.stem.rpartition("_")[2]
        root = beside.parent if beside.name == "annotations" else beside
        folders = (root / "images" / subset, root / "images", root / subset, root)
        for image in self._document.images:
            for folder in folders:
                if (folder / _relative(image.file_name)).is_file():
                    return folder
        raise UserError(
            f"{self._file}: none of its pictures, such as {self._document.images[0].file_name}, is "
            f"there. Put them in {root / 'images'}."
        )

    def _picture(
        self, image: _Image, folder: Path, annotations: list[tuple[str, _Annotation]]
    ) -> LabelledPicture:
        file = folder / _relative(image.file_name)
        size = _size_of(file)
        if (image.width or size[0], image.height or size[1]) != size:
            raise ValueError(f"it is {size[0]}×{size[1]}, not {image.width}×{image.height}")
        count, joints = len(annotations), len(self._skeleton)
        box, marks = np.zeros((count, 4), np.float32), np.zeros((count, joints, 3), np.float32)
        for row, (name, annotation) in enumerate(annotations):
            with self._noting(name):
                box[row] = _box(annotation, size)
                if joints and annotation.keypoints:
                    marks[row] = _marks(annotation.keypoints, self._skeleton, size)
        xy = np.where(marks[..., 2:] > 0, marks[..., :2], np.nan)
        crowd = np.array([annotation.iscrowd for _, annotation in annotations], bool)
        recording = image.recording or str(_relative(image.file_name).parent)
        if recording == ".":  # pictures that lie loose are one recording for each file of labels
            recording = str(self._file)
        people = LabelledPeople(box, xy, marks[..., 2] > 1, crowd)
        return LabelledPicture(file, size, recording, people, _depth_file(image, folder, size))

    @contextmanager
    def _noting(self, name: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self._faults.append(f"{name}: {_in_words(error)}")


def _parse(file: Path) -> _Document:
    try:
        return _Document.model_validate(json.loads(file.read_bytes()))
    except OSError as error:
        raise UserError(f"{file} can't be read ({error.strerror}). Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{file} is not a file of COCO labels ({_in_words(error)}). Export them as COCO."
        ) from None


def _relative(file_name: str) -> PurePosixPath:
    return PurePosixPath(file_name.replace("\\", "/"))


def _depth_file(image: _Image, folder: Path, size: tuple[int, int]) -> Path | None:
    """Labelling tools drop `depth_file_name`, so a file beside the picture counts too."""
    if image.depth_file_name is not None:
        file = folder / _relative(image.depth_file_name)
    elif not (file := (folder / _relative(image.file_name)).with_suffix(DEPTH_SUFFIX)).is_file():
        return None
    width, height = _size_of(file)
    with Image.open(file) as depth:
        if not depth.mode.startswith("I;16"):
            raise ValueError(f"its depth, {file}, is not a 16-bit grey picture of millimetres")
    if abs(width * size[1] / (height * size[0]) - 1) > _SHAPE_TOLERANCE:
        raise ValueError(f"its depth is {width}×{height}, so it is not registered to the picture")
    return file


def _size_of(file: Path) -> tuple[int, int]:
    """From the header, and turned as OpenCV and the labelling tools turn the picture."""
    try:
        with Image.open(file) as image:
            turned = image.getexif().get(_EXIF_ORIENTATION, 1) != 1
            return (ImageOps.exif_transpose(image) if turned else image).size
    except (OSError, Image.DecompressionBombError):
        raise ValueError(f"{file} is missing, or is not a picture") from None


def _box(annotation: _Annotation, size: tuple[int, int]) -> list[float]:
    x, y, width, height = _whole_body(annotation)
    right, bottom = min(x + width, size[0]), min(y + height, size[1])
    if right <= max(x, 0) or bottom <= max(y, 0):
        raise ValueError(f"its bbox {list(annotation.bbox)} covers none of the picture")
    if max(annotation.bbox) <= 1:
        raise ValueError(f"its bbox {list(annotation.bbox)} is not in pixels")
    return [max(x, 0), max(y, 0), right, bottom]


def _whole_body(annotation: _Annotation) -> tuple[float, float, float, float]:
    """CVAT drops a skeleton's box, and saves the extent of its joints in its place."""
    x, y, width, height = annotation.bbox
    xy = np.array([mark[:2] for mark in _in_threes(annotation.keypoints or []) if mark[2]])
    if not len(xy) or not np.allclose([*xy.min(0), *np.ptp(xy, 0)], annotation.bbox, atol=0.02):
        return annotation.bbox
    margin = max(_FLESH * max(width, height), 1)
    return x - margin, y - margin, width + 2 * margin, height + 2 * margin


def _marks(numbers: list[float], skeleton: Skeleton, size: tuple[int, int]) -> list[list[float]]:
    if len(numbers) != 3 * len(skeleton):
        raise ValueError(f"its keypoints are {len(numbers)} numbers, not 3 × {len(skeleton)}")
    marks = _in_threes(numbers)
    for joint, (x, y, flag) in zip(skeleton.joints, marks, strict=True):
        if flag not in (0, 1, 2):
            raise ValueError(f"its {joint} has the visibility {flag:g}, not 0, 1 or 2")
        if flag and not (-size[0] < x < 2 * size[0] and -size[1] < y < 2 * size[1]):
            raise ValueError(f"its {joint}, at ({x:g}, {y:g}), is far outside the picture")
    return marks


def _in_threes(numbers: list[float]) -> list[list[float]]:
    """Each joint's x, y and visibility, without any numbers that are left over."""
    return [numbers[start : start + 3] for start in range(0, len(numbers) - 2, 3)]


def _in_words(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc'])) or 'the top level'}: {fault['msg']}"
