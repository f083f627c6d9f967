"""The lenses of a calibration file, which may lack the cameras' poses."""

from dataclasses import replace
from typing import BinaryIO

import numpy as np

from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.calibration.documents import read_document
from scrubtrack_operators.sources.calibration.draft import Draft
from scrubtrack_operators.sources.calibration.formats import recognise

_SAME_SHAPE = 0.01  # a video of 1080 lines is often calibrated as 1088


def read_lenses(file: BinaryIO, name: str, rig: Rig, *, resize: bool = True) -> Rig:
    """`rig` with the lenses that `file` has under its cameras' names. A lone lens serves all.

    Args:
        name: what messages call the file.
        resize: whether the sizes in `rig` are true, so that each lens is scaled to its pictures.
    """
    document = read_document(file, name)
    format_, files = recognise([replace(document, value=_posed(document.value))], name)
    drafts = {each.name: each for each in format_.read(files) if isinstance(each, Draft)}
    if len(drafts) == 1:
        drafts = dict.fromkeys(rig.names, *drafts.values())
    if missing := [camera for camera in rig.names if camera not in drafts]:
        raise UserError(
            f"{name} has no lens for {', '.join(missing)}, only for {', '.join(drafts) or 'none'}. "
            "Name each camera in it as its video is named."
        )
    return Rig(tuple(_with_lens(camera, drafts[camera.name], resize) for camera in rig))


def _posed(value: object) -> object:
    """With a stand-in pose in every table that has a lens, as the formats' readers expect."""
    if not isinstance(value, dict):
        return value
    pose = {"rotation": [0, 0, 0], "translation": [0, 0, 0]} if "matrix" in value else {}
    return {key: _posed(each) for key, each in value.items()} | pose


def _with_lens(camera: Camera, draft: Draft, resize: bool) -> Camera:
    lens = (replace(draft, size=camera.size) if draft.size is None else draft).camera()
    if resize:
        factors = np.divide(camera.size, lens.size)
        if np.ptp(factors) > _SAME_SHAPE * factors.max():
            raise draft.fault(
                f"was calibrated at {lens.size[0]}x{lens.size[1]}, which is not the shape of the "
                f"{camera.size[0]}x{camera.size[1]} pictures of {camera.name}"
            )
        lens = replace(lens.scaled(float(factors.max())), size=camera.size)
    return replace(lens, name=camera.name, rotation=camera.rotation, translation=camera.translation)
