"""A folder of pictures and their COCO labels, for a labelling tool or for `scrubtrack train`."""

from pathlib import Path
from urllib.parse import quote

import cv2

from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.model.depth import png_bytes
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.training.coco_writer import (
    LABELS_FILE,
    PICTURES_FOLDER,
    Labeller,
    coco_bytes,
)
from scrubtrack_operators.training.labels import DEPTH_SUFFIX, LabelledPeople, LabelledPicture

_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 92)


class LabelFolder:
    """Pictures are written as they come, and the labels last."""

    def __init__(self, folder: StoragePath) -> None:
        self.labels = folder / LABELS_FILE
        self.pictures: list[LabelledPicture] = []
        self._folder = folder / PICTURES_FOLDER

    def add(
        self,
        recording: str,
        camera: str,
        frame: int,
        bgr: Pixels,
        people: LabelledPeople,
        depth_m: Floats | None = None,
    ) -> None:
        # Labelling tools keep a picture's path and drop our other fields, so it has the recording.
        name = Path(recording, f"{quote(camera, safe='')}-{frame:06}.jpg")
        if not (file := self._folder / name.as_posix()).exists():
            file.write(cv2.imencode(".jpg", bgr, _JPEG)[1].tobytes())
        depth_name = None
        if depth_m is not None:
            depth_name = name.with_suffix(DEPTH_SUFFIX)
            if not (file := self._folder / depth_name.as_posix()).exists():
                file.write(png_bytes(depth_m))
        size = bgr.shape[1], bgr.shape[0]
        self.pictures.append(LabelledPicture(name, size, recording, people, depth_name))

    def finish(self, skeleton: Skeleton, labeller: Labeller) -> None:
        self.labels.write(coco_bytes(self.pictures, skeleton, labeller))
