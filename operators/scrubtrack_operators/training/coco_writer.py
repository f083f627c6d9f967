"""Labels as a COCO keypoints file, in the folders that CVAT imports."""

import json
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.training.labels import LabelledPeople, LabelledPicture

LABELS_FILE = "annotations/person_keypoints_default.json"
PICTURES_FOLDER = "images/default"

Labeller = Literal["model", "simulator"]

_DESCRIPTIONS = {
    "model": "Model-labelled: 3D poses from scrubtrack, projected into each view and not checked.",
    "simulator": "Rendered and labelled by scrubtrack's simulator.",
}
_LIMBS = ("shoulder elbow", "elbow wrist", "shoulder hip", "hip knee", "knee ankle", "eye ear")
_LINKS = (
    *([f"{side}_{end}" for end in limb.split()] for limb in _LIMBS for side in ("left", "right")),
    *([f"left_{part}", f"right_{part}"] for part in ("eye", "shoulder", "hip")),
    ["head", "torso"],
    ["torso", "stomach"],
)


def coco_bytes(
    pictures: Sequence[LabelledPicture], skeleton: Skeleton, labeller: Labeller
) -> bytes:
    """`LABELS_FILE` for `pictures`, whose files are given from `PICTURES_FOLDER`."""
    links = [
        (skeleton.index(*ends) + 1).tolist() for ends in _LINKS if set(ends) <= {*skeleton.joints}
    ]
    images, annotations = [], list[dict[str, Any]]()
    for number, picture in enumerate(pictures, 1):
        width, height = picture.size
        place = {"file_name": picture.file.as_posix(), "recording": picture.recording}
        if picture.depth_file is not None:
            place["depth_file_name"] = picture.depth_file.as_posix()
        images.append({"id": number, **place, "width": width, "height": height})
        for labels in coco_annotations(picture.people):
            names = {"id": len(annotations) + 1, "image_id": number, "labelled_by": labeller}
            annotations.append(names | labels)
    document = {
        "info": {"description": _DESCRIPTIONS[labeller], "labelled_by": labeller},
        "licenses": [],
        "categories": [
            {"id": 1, "name": "person", "keypoints": skeleton.joints, "skeleton": links}
        ],
        "images": images,
        "annotations": annotations,
    }
    return json.dumps(document, allow_nan=False).encode()


def coco_annotations(people: LabelledPeople) -> list[dict[str, Any]]:
    """An annotation for each of `people`, without its own and its image's id."""
    box = people.box.astype(float)
    xywh = np.hstack([box[:, :2], box[:, 2:] - box[:, :2]]).round(2)
    xy = np.nan_to_num(people.xy.astype(float)).round(2).tolist()
    flags = (people.labelled * (1 + people.visible)).tolist()
    return [
        {
            "category_id": 1,
            "bbox": xywh[row].tolist(),
            "area": round(float(xywh[row, 2:].prod()), 2),
            "iscrowd": int(people.crowd[row]),
            "segmentation": [],  # CVAT's importer refuses an annotation without it.
            "keypoints": [
                n for at, flag in zip(xy[row], flags[row], strict=True) for n in (*at, flag)
            ],
            "num_keypoints": int(people.labelled[row].sum()),
        }
        for row in range(len(people))
    ]
