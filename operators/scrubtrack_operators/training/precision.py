"""COCO's average precision, as pycocotools computes it."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.training.coco_writer import coco_annotations
from scrubtrack_operators.training.labels import LabelledPeople, LabelSet

# COCO's tolerances. The spine's joints take those of the pairs between which they lie.
_SIGMAS = {"nose": 0.026, "eye": 0.025, "ear": 0.035, "shoulder": 0.079, "elbow": 0.072}
_SIGMAS |= {"wrist": 0.062, "hip": 0.107, "knee": 0.087, "ankle": 0.089}
_SIGMAS |= {"head": _SIGMAS["ear"], "stomach": _SIGMAS["hip"]}
# The share of its box that a person covers, as mmpose takes it where there is no outline.
_BODY_SHARE = 0.53


@dataclass(frozen=True)
class Precision:
    """Average precision over the thresholds .50:.95, and at .50 and .75."""

    ap: float
    ap50: float
    ap75: float


def average_precision(
    truth: LabelSet,
    found: Sequence[tuple[LabelledPeople, Floats]],
    kind: Literal["bbox", "keypoints"],
) -> Precision:
    """`found` has, for each picture of `truth`, the people that a model found and their scores."""
    labelled = [(picture.people, np.ones(len(picture.people))) for picture in truth.pictures]
    with redirect_stdout(io.StringIO()):
        evaluation = COCOeval(_indexed(labelled), _indexed(found), kind)
        parts = (joint.rpartition("_")[2] for joint in truth.skeleton.joints)
        sigmas = [_SIGMAS.get(part, _SIGMAS["shoulder"]) for part in parts]
        evaluation.params.kpt_oks_sigmas = np.array(sigmas)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return Precision(*map(float, evaluation.stats[:3]))


def _indexed(pictures: Sequence[tuple[LabelledPeople, Floats]]) -> COCO:
    annotations: list[dict[str, Any]] = []
    for image, (people, scores) in enumerate(pictures):
        for annotation, score in zip(coco_annotations(people), scores, strict=True):
            annotation |= {"id": len(annotations) + 1, "image_id": image, "score": float(score)}
            annotations.append(annotation | {"area": _BODY_SHARE * annotation["area"]})
    coco = COCO()
    images = [{"id": image} for image in range(len(pictures))]
    coco.dataset = {"images": images, "annotations": annotations, "categories": [{"id": 1}]}
    coco.createIndex()
    return coco
