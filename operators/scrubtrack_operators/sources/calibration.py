"""`calibration.toml`, in the layout of Anipose and Pose2Sim: one table for each camera."""

from collections import Counter
from typing import Annotated, BinaryIO, Self

import cv2
import numpy as np
import tomli_w
from pydantic import BaseModel, ConfigDict, Field, model_validator

from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_CAMERAS
from scrubtrack_operators.sources.text import read_toml, validate

_Number = Annotated[float, Field(gt=-1e9, lt=1e9)]
_Triple = tuple[_Number, _Number, _Number]
_Side = Annotated[int, Field(gt=0, le=2**15)]


class _Entry(BaseModel):
    """One camera's table. Other tools add keys of their own, which are passed over."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: Annotated[str, Field(min_length=1)]
    size: tuple[_Side, _Side]
    matrix: tuple[_Triple, _Triple, _Triple]
    distortions: list[_Number]
    rotation: _Triple
    translation: _Triple
    fisheye: bool = False

    @model_validator(mode="after")
    def _describes_a_lens(self) -> Self:
        (fx, _, _), (zero, fy, _), last_row = self.matrix
        if fx < 1 or fy < 1 or zero != 0 or last_row != (0, 0, 1):
            raise ValueError("`matrix` must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in pixels")
        terms = (4,) if self.fisheye else (4, 5, 8, 12, 14)
        if len(self.distortions) not in terms:
            wanted = " or ".join(map(str, terms))
            raise ValueError(f"`distortions` has {len(self.distortions)} terms, not {wanted}")
        return self

    def camera(self) -> Camera:
        return Camera(
            self.name,
            self.size,
            np.array(self.matrix),
            np.array(self.distortions),
            np.asarray(cv2.Rodrigues(np.array(self.rotation))[0], np.float64),
            np.array(self.translation),
            self.fisheye,
        )


def read_calibration(file: BinaryIO, name: str) -> Rig:
    """The rig in `file`, with its cameras in order of name. Messages call the file `name`."""
    tables = {
        title: table
        for title, table in read_toml(file, name).items()
        if isinstance(table, dict) and table.keys() & _Entry.model_fields.keys() - {"name"}
    }
    if not 2 <= len(tables) <= MAX_CAMERAS:
        raise UserError(
            f"{name} describes {len(tables)} camera(s), but 3D takes from 2 to {MAX_CAMERAS}. "
            "Give each a table with name, size, matrix, distortions, rotation and translation."
        )
    cameras = [
        validate(_Entry, {"name": title} | table, f"{name}, table [{title}]").camera()
        for title, table in tables.items()
    ]
    [(commonest, uses)] = Counter(camera.name for camera in cameras).most_common(1)
    if uses > 1:
        raise UserError(f"{name} names {uses} cameras {commonest!r}. Give each its own name.")
    rig = Rig(tuple(sorted(cameras, key=lambda camera: camera.name)))
    if np.ptp(rig.centres, axis=0).max() < 1e-6:
        raise UserError(f"{name} puts every camera in one place. Calibrate their positions too.")
    return rig


def calibration_text(rig: Rig) -> str:
    """`rig` as the text of a `calibration.toml`."""
    tables = {
        camera.name: {
            "name": camera.name,
            "size": list(camera.size),
            "matrix": camera.matrix.tolist(),
            "distortions": camera.distortions.tolist(),
            "rotation": cv2.Rodrigues(camera.rotation)[0].ravel().tolist(),
            "translation": camera.translation.tolist(),
            "fisheye": camera.fisheye,
        }
        for camera in rig
    }
    return tomli_w.dumps(tables)
