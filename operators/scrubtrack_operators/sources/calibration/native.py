"""`calibration.toml`, in the layout of Anipose and Pose2Sim: one table for each camera."""

import json
from typing import Any, BinaryIO

import numpy as np
import tomli_w
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.sources.calibration.assembly import Choices, assemble
from scrubtrack_operators.sources.calibration.documents import read_document

# The text is hashed, and the last bits of a computed number differ between machines.
_DECIMALS = 12


def read_calibration(file: BinaryIO, name: str) -> Rig:
    """The rig in `file`, with its cameras in order of name. Messages call the file `name`."""
    return assemble([read_document(file, name)], name, Choices()).rig


def calibration_text(rig: Rig) -> str:
    """`rig` as the text of a `calibration.toml`. Equal rigs give equal text."""
    tables = {
        camera.name: {
            "name": camera.name,
            "size": list(camera.size),
            "matrix": _rounded(camera.matrix),
            "distortions": _rounded(camera.distortions),
            "rotation": _rounded(Rotation.from_matrix(camera.rotation.copy()).as_rotvec()),
            "translation": _rounded(camera.translation),
            "fisheye": camera.fisheye,
        }
        for camera in rig
    }
    return "\n".join(_table_text(name, table) for name, table in tables.items())


def _rounded(numbers: Floats) -> list[Any]:
    # Adding zero turns -0.0 into 0.0.
    return [_rounded(n) if np.ndim(n) else round(float(n), _DECIMALS) + 0.0 for n in numbers]


def _table_text(name: str, table: dict[str, object]) -> str:
    """One key a line, as people expect of this file. tomli_w would give each number a line."""
    title = tomli_w.dumps({name: {}})
    values = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items())
    return title + "".join(values)
