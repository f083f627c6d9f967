"""Training an mmdet detector to find one class, people."""

from typing import Any, Literal

import torch

from scrubtrack_operators.model.pictures import Bitmap
from scrubtrack_operators.perception.backends.openmmlab import configs, detectors, workarounds
from scrubtrack_operators.perception.backends.openmmlab.checkpoint import Checkpoint
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.detector import Detector
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.training.labels import LabelledPeople, LabelSet
from scrubtrack_operators.training.precision import Precision, average_precision
from scrubtrack_operators.training.task import Example, Weights, inference_config

# As mmdet validates a YOLOX, since precision is averaged over all recalls.
_EVERY_BOX = PerceptionSettings(
    tracked_score=0.01, duplicate_iou=0.65, max_people=100, pad_to_square=True
)
_PADDING = {"pad_size_divisor": 32, "pad_value": 114, "batch_augments": None}


class DetectorTask:
    """The `TrainingTask` for the detector that `config` describes."""

    package: Literal["mmdet", "mmpose"] = "mmdet"

    def __init__(self, config: configs.Config, files: ModelFiles, labels: LabelSet) -> None:
        self._architecture = detectors.architecture_of(config["model"], files)
        self._classes = configs.dataset_of(config).get("metainfo", {}).get("classes")
        model = configs.plain(config["model"])
        model["bbox_head"]["num_classes"] = 1
        preprocessor = model.get("data_preprocessor") or {"type": "DetDataPreprocessor"}
        model["data_preprocessor"] = preprocessor | _PADDING
        model["train_cfg"] = model.get("train_cfg") or self._architecture.train_cfg
        square = (max(configs.step_of(config, "Resize").get("scale", (640, 640))),) * 2
        resize = {"type": "Resize", "scale": square, "keep_ratio": True}
        self.config = inference_config(config, model, resize)
        self.train_pipeline = [
            {"type": "LoadAnnotations"},
            {
                "type": "RandomResize",
                "scale": square,
                "ratio_range": (0.8, 1.2),
                "keep_ratio": True,
            },
            {"type": "RandomCrop", "crop_size": square, "allow_negative_crop": True},
            {"type": "YOLOXHSVRandomAug"},
            {"type": "RandomFlip", "prob": 0.5},
            {"type": "PackDetInputs", "meta_keys": ("img_shape",)},
        ]
        self.dataset_meta: dict[str, Any] = {"classes": ("person",)}

    def build(self) -> Any:
        network = configs.build("mmdet", self.config["model"])
        workarounds.initialise(network.bbox_head)
        network.bbox_head.register_forward_hook(_in_full_precision)
        return network

    def inherit(self, checkpoint: Checkpoint, fresh: Weights) -> Weights:
        """Of all the classes that it knew, it keeps people."""
        classes = tuple(self._classes or checkpoint.classes)
        person = classes.index("person") if "person" in classes else 0
        return {
            name: weight[person : person + 1]
            if name.startswith(self._architecture.class_layers)
            else weight
            for name, weight in checkpoint.weights.items()
        }

    def examples(self, labels: LabelSet) -> list[Example]:
        return [(picture, slice(None)) for picture in labels.pictures]

    def load(self, example: Example) -> dict[str, Any]:
        picture, rows = example
        bgr, people = picture.read(), picture.people[rows]
        instances = [
            {"bbox": box, "bbox_label": 0, "ignore_flag": crowd}
            for box, crowd in zip(people.box.tolist(), people.crowd, strict=True)
        ]
        return {"img": bgr, "img_shape": bgr.shape[:2], "instances": instances}

    def measure(self, files: ModelFiles, labels: LabelSet, device: str, threads: int) -> Precision:
        detect = Detector(detectors.load_detector(files, device, threads), _EVERY_BOX)
        found = []
        for picture in labels.pictures:
            (boxes,) = detect([Bitmap(picture.read())])
            found.append((LabelledPeople.boxed(boxes.xyxy), boxes.score))
        return average_precision(labels, found, "bbox")


def _in_full_precision(
    head: object, features: object, outputs: tuple[list[torch.Tensor], ...]
) -> tuple[list[torch.Tensor], ...]:
    """The loss decodes boxes in the type of these maps, and 16 bits would be pixels off."""
    return tuple([level.float() for level in levels] for levels in outputs)
