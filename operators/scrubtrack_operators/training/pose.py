"""Training mmpose's top-down heatmap models to find the joints that the labels name."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from scrubtrack_operators.model.arrays import Bools
from scrubtrack_operators.model.pictures import Bitmap
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.perception.backends.openmmlab import configs, topdown, workarounds
from scrubtrack_operators.perception.backends.openmmlab.checkpoint import Checkpoint
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.pose import PoseEstimator
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.training.labels import LabelledPeople, LabelSet
from scrubtrack_operators.training.precision import Precision, average_precision
from scrubtrack_operators.training.task import Example, Weights, inference_config

_LAST_LAYER = ("head.final_layer.weight", "head.final_layer.bias")
# Milder than mmpose's for photographs, since these cameras are fixed to a ceiling.
_JITTER = {
    "shift_factor": 0.1,
    "shift_prob": 0.5,
    "scale_factor": (0.75, 1.25),
    "rotate_factor": 30,
}


class PoseTask:
    """The `TrainingTask` for the pose model that `config` describes."""

    package: Literal["mmdet", "mmpose"] = "mmpose"

    def __init__(self, config: configs.Config, files: ModelFiles, labels: LabelSet) -> None:
        _, reader = topdown.architecture_of(config["model"], files)
        self._dataset, self._skeleton = configs.dataset_of(config), labels.skeleton
        model = configs.plain(config["model"]) | {"train_cfg": {"compute_acc": False}}
        model.pop("metainfo", None)
        model["head"]["out_channels"] = len(self._skeleton)
        model["head"]["loss"] = {"type": "KeypointMSELoss", "use_target_weight": True}
        codec = model["head"]["decoder"]
        udp = reader.corner_aligned
        margin = configs.step_of(config, "GetBBoxCenterScale").get("padding", 1.25)
        # Without names that tell the sides apart, a mirror would teach the model to swap them.
        sided = any(joint.startswith("left_") for joint in self._skeleton.joints)
        crop = {"type": "GetBBoxCenterScale", "padding": margin}
        self.config = inference_config(config, model, crop)
        self.train_pipeline = [
            crop,
            {"type": "RandomFlip", "prob": 0.5 * sided},
            {"type": "RandomBBoxTransform", **_JITTER},
            {"type": "TopdownAffine", "input_size": codec["input_size"], "use_udp": udp},
            {"type": "GenerateTarget", "encoder": codec},
            {"type": "PackPoseInputs", "meta_keys": ()},
        ]
        self.dataset_meta: dict[str, Any] = {
            "keypoint_id2name": dict(enumerate(self._skeleton.joints))
        }

    def build(self) -> Any:
        network = configs.build("mmpose", self.config["model"])
        workarounds.initialise(network.head)
        return network

    def inherit(self, checkpoint: Checkpoint, fresh: Weights) -> Weights:
        """A joint that it knew by the same name keeps its heatmap, and the others start afresh."""
        weights = dict(checkpoint.weights)
        known = topdown.joints_of(self._dataset, checkpoint) or COCO_17.joints
        for name in weights.keys() & _LAST_LAYER:
            old, new = weights[name], fresh[name].clone()
            if old.shape[1:] == new.shape[1:]:
                for row, joint in enumerate(self._skeleton.joints):
                    if joint in known and len(known) == len(old):
                        new[row] = old[known.index(joint)]
                weights[name] = new
        return weights

    def examples(self, labels: LabelSet) -> list[Example]:
        return [
            (picture, slice(row, row + 1))
            for picture in labels.pictures
            for row in np.flatnonzero(_have_joints(picture.people))
        ]

    def load(self, example: Example) -> dict[str, Any]:
        picture, rows = example
        bgr, person = picture.read(), picture.people[rows]
        return {
            "img": bgr,
            "img_shape": bgr.shape[:2],
            "bbox": person.box.copy(),
            "keypoints": np.nan_to_num(person.xy),
            "keypoints_visible": person.labelled.astype(np.float32),
            "flip_indices": self._skeleton.mirror.tolist(),
        }

    def measure(self, files: ModelFiles, labels: LabelSet, device: str, threads: int) -> Precision:
        """In the labelled boxes, so that no detector's faults count."""
        estimate = PoseEstimator(topdown.load_pose(files, device, threads), PerceptionSettings())
        found = []
        for picture in labels.pictures:
            people = picture.people[_have_joints(picture.people)]
            joints = estimate([Bitmap(picture.read())] * len(people), people.box)
            found.append((replace(people, xy=joints.xy), joints.confidence.mean(axis=1)))
        return average_precision(labels, found, "keypoints")


def _have_joints(people: LabelledPeople) -> Bools:
    return np.asarray(people.labelled.any(axis=1) & ~people.crowd)
