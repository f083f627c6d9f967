"""Training a top-down pose model to find the joints that the labels name."""

from dataclasses import replace
from typing import Any, cast

import cv2
import numpy as np
import torch

from scrubtrack_operators.model.arrays import Bools, Floats
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.pictures import Bitmap
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.perception.backends.openmmlab import configs, topdown
from scrubtrack_operators.perception.backends.openmmlab.architectures.base import PoseModel
from scrubtrack_operators.perception.backends.openmmlab.checkpoint import Checkpoint
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.imaging.tensors import imaging_on
from scrubtrack_operators.perception.joint_names import in_our_words
from scrubtrack_operators.perception.pose import PoseEstimator
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.training.labels import LabelledPeople, LabelSet
from scrubtrack_operators.training.pose_losses import LOSSES
from scrubtrack_operators.training.precision import Precision, average_precision
from scrubtrack_operators.training.task import Example, Sample, Weights, inference_config

_LAST_LAYER = ("head.final_layer.weight", "head.final_layer.bias")
# The most that a crop is shifted and scaled, as shares of its size, and turned. These are milder
# than is usual for photographs, since the cameras are fixed to a ceiling.
_SHIFT, _SCALE, _TURN_DEGREES = 0.1, 0.25, 30.0
_SHIFTED_SHARE, _TURNED_SHARE = 0.5, 0.6
# The deviations of a new head's weights, as in mmpose.
_HEAD_DEVIATIONS = {torch.nn.Conv2d: 0.001, torch.nn.ConvTranspose2d: 0.001, torch.nn.Linear: 0.01}


class PoseTask:
    """The `TrainingTask` for the pose model of `files`."""

    def __init__(self, files: ModelFiles, labels: LabelSet) -> None:
        config = topdown.read_config(files)
        self._architecture, self._codec = topdown.architecture_of(config["model"], files)
        if type(self._codec) not in LOSSES:
            raise UserError(f"{files.name} can run, but there is no loss to train its output by.")
        self._dataset, self._skeleton = configs.dataset_of(config), labels.skeleton
        model = configs.plain(config["model"]) | {"train_cfg": {"compute_acc": False}}
        model.pop("metainfo", None)
        self._head = model["head"]
        self._head["out_channels"] = len(self._skeleton)
        if configs.type_of(self._head) == "HeatmapHead":
            self._head["loss"] = {"type": "KeypointMSELoss", "use_target_weight": True}
        self._size = np.array(self._head["decoder"]["input_size"])
        self._colours = configs.colours_of(config)
        self._margin = configs.step_of(config, "GetBBoxCenterScale").get("padding", 1.25)
        # Without names that tell the sides apart, a mirror would teach the model to swap them.
        self._is_sided = any(joint.startswith("left_") for joint in self._skeleton.joints)
        crop = {"type": "GetBBoxCenterScale", "padding": self._margin}
        self.config = inference_config(config, model, crop)
        self.dataset_meta: dict[str, Any] = {
            "keypoint_id2name": dict(enumerate(self._skeleton.joints))
        }

    def build(self) -> PoseModel:
        network = self._architecture(self.config["model"])
        for name, weight in network.get_submodule("head").named_parameters():
            layer = network.get_submodule(f"head.{name}".rpartition(".")[0])
            if deviation := _HEAD_DEVIATIONS.get(type(layer)):
                torch.nn.init.normal_(weight, std=deviation if weight.ndim > 1 else 0)
        return network

    def inherit(self, checkpoint: Checkpoint, network: torch.nn.Module) -> Weights:
        """A joint that it knew by the same name keeps its weights, and the others start afresh."""
        weights, fresh = (
            cast(PoseModel, network).current(dict(checkpoint.weights)),
            network.state_dict(),
        )
        known = in_our_words(topdown.joints_of(self._dataset, checkpoint) or COCO_17.joints)
        for name in weights.keys() & _LAST_LAYER:
            old, new = weights[name], fresh[name].cpu().clone()
            if old.shape[1:] == new.shape[1:]:
                for row, joint in enumerate(in_our_words(self._skeleton.joints)):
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

    def sample(self, example: Example) -> Sample:
        """A crop, the (J, 2) joints in its pixels, and how much each counts."""
        picture, rows = example
        person, (weight,) = picture.people[rows], picture.weights[rows]
        is_mirrored = self._is_sided and np.random.random() < 0.5
        to_crop = self._random_window(person.box[0], is_mirrored)
        bgr = cv2.warpAffine(picture.read(), to_crop, self._size.tolist())
        xy = np.nan_to_num(person.xy[0]) @ to_crop[:, :2].T + to_crop[:, 2]
        order = self._skeleton.mirror if is_mirrored else slice(None)
        return {"bgr": bgr, "xy": xy[order].astype(np.float32), "weight": weight[order]}

    def loss(self, network: torch.nn.Module, batch: list[Sample], device: str) -> torch.Tensor:
        bgr, xy, weight = (
            torch.from_numpy(np.stack([sample[key] for sample in batch])).to(device)
            for key in ("bgr", "xy", "weight")
        )
        output = network(imaging_on(device).planes(bgr, self._colours)).float()
        return LOSSES[type(self._codec)](self._codec, self._head, output, xy, weight)

    def measure(self, files: ModelFiles, labels: LabelSet, device: str, threads: int) -> Precision:
        """In the labelled boxes, so that no detector's faults count."""
        estimate = PoseEstimator(topdown.load_pose(files, device, threads), PerceptionSettings())
        found = []
        for picture in labels.pictures:
            people = picture.people[_have_joints(picture.people)]
            joints = estimate([Bitmap(picture.read())] * len(people), people.box)
            found.append((replace(people, xy=joints.xy), joints.confidence.mean(axis=1)))
        return average_precision(labels, found, "keypoints")

    def _random_window(self, box: Floats, is_mirrored: bool) -> Floats:
        """The (2, 3) map from the picture to the crop that `run` would take, jittered."""
        shift_x, shift_y, scale, turn = np.random.triangular(-1, 0, 1, 4)
        is_shifted, is_turned = np.random.random(2) < (_SHIFTED_SHARE, _TURNED_SHARE)
        extent = ((box[2:] - box[:2]) / self._size).max() * self._size * self._margin
        centre = (box[:2] + box[2:]) / 2 + is_shifted * _SHIFT * extent * (shift_x, shift_y)
        span = self._size - int(self._codec.corner_aligned)
        zoom = span / (extent * (1 + _SCALE * scale)) * (-1 if is_mirrored else 1, 1)
        rotation = cv2.getRotationMatrix2D((0, 0), is_turned * _TURN_DEGREES * turn, 1)[:, :2]
        linear = zoom[:, None] * rotation
        return np.column_stack([linear, span / 2 - linear @ centre])


def _have_joints(people: LabelledPeople) -> Bools:
    return np.asarray(people.labelled.any(axis=1) & ~people.crowd)
