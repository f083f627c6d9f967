"""Training an mmdet detector to find one class, people."""

from typing import Any

import torch

from scrubtrack_operators.model.pictures import Bitmap
from scrubtrack_operators.perception.backends.openmmlab import configs, detectors, workarounds
from scrubtrack_operators.perception.backends.openmmlab.checkpoint import Checkpoint
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.detector import Detector
from scrubtrack_operators.perception.imaging import PADDING_GREY
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.training.labels import LabelledPeople, LabelSet
from scrubtrack_operators.training.precision import Precision, average_precision
from scrubtrack_operators.training.task import Example, Sample, Weights, inference_config

# As mmdet validates a YOLOX, since precision is averaged over all recalls.
_EVERY_BOX = PerceptionSettings(
    tracked_score=0.01, duplicate_iou=0.65, max_people=100, pad_to_square=True
)
# The logit that an ignored anchor is given: so sure of nobody that it has no loss.
_NOBODY_LOGIT = -30.0
# How far outside a small box YOLOX may find the anchor that is to learn it.
_OWN_CELLS = 2.5


class DetectorTask:
    """The `TrainingTask` for the detector of `files`."""

    def __init__(self, files: ModelFiles, labels: LabelSet) -> None:
        config = configs.read_config(files)
        self._architecture = detectors.architecture_of(config["model"], files)
        self._dataset = configs.dataset_of(config)
        model = configs.plain(config["model"])
        model["bbox_head"]["num_classes"] = 1
        preprocessor = model.get("data_preprocessor") or {"type": "DetDataPreprocessor"}
        model["data_preprocessor"] = preprocessor | {
            "pad_size_divisor": 32,
            "pad_value": 0 if preprocessor.get("mean") else PADDING_GREY,  # after normalising
            "batch_augments": None,
        }
        model["train_cfg"] = model.get("train_cfg") or self._architecture.train_cfg
        square = (max(configs.step_of(config, "Resize").get("scale", (640, 640))),) * 2
        resize = {"type": "Resize", "scale": square, "keep_ratio": True}
        self.config = inference_config(config, model, resize)
        augmentation = [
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
        self._augment = workarounds.transforms("mmdet", augmentation)
        self.dataset_meta: dict[str, Any] = {"classes": ("person",)}

    def build(self) -> Any:
        network = configs.build("mmdet", self.config["model"])
        workarounds.initialise(network.bbox_head)
        return network

    def inherit(self, checkpoint: Checkpoint, network: torch.nn.Module) -> Weights:
        """Of all the classes that it knew, it keeps people."""
        person = detectors.person_class(self._dataset, checkpoint)
        return {
            name: weight[person : person + 1]
            if name.startswith(self._architecture.class_layers)
            else weight
            for name, weight in checkpoint.weights.items()
        }

    def examples(self, labels: LabelSet) -> list[Example]:
        return [(picture, slice(None)) for picture in labels.pictures]

    def sample(self, example: Example) -> Sample:
        picture, rows = example
        bgr, people = picture.read(), picture.people[rows]
        instances = [
            {"bbox": box, "bbox_label": 0, "ignore_flag": crowd}
            for box, crowd in zip(people.box.tolist(), people.crowd, strict=True)
        ]
        return dict(self._augment({"img": bgr, "img_shape": bgr.shape[:2], "instances": instances}))

    def loss(self, network: Any, batch: list[Sample], device: str) -> torch.Tensor:
        """The head's own. Anchors in a crowd's box learn nothing, where mmdet teaches `nobody`."""
        columns = {key: [sample[key] for sample in batch] for key in batch[0]}
        inputs, head = network.data_preprocessor(columns, True), network.bbox_head
        samples, presence = inputs["data_samples"], self._architecture.presence_maps
        # The loss decodes boxes in the type of these maps, and 16 bits would be pixels off.
        outputs = head(network.extract_feat(inputs["inputs"]))
        maps = [[level.float() for level in levels] for levels in outputs]
        maps[presence] = [
            level.masked_fill(self._ignored(samples, level, stride), _NOBODY_LOGIT)
            for level, (stride, _) in zip(maps[presence], head.prior_generator.strides, strict=True)
        ]
        people, shapes = (
            [each.gt_instances for each in samples],
            [each.metainfo for each in samples],
        )
        loss: torch.Tensor = network.parse_losses(head.loss_by_feat(*maps, people, shapes))[0]
        return loss

    def measure(self, files: ModelFiles, labels: LabelSet, device: str, threads: int) -> Precision:
        detect = Detector(detectors.load_detector(files, device, threads), _EVERY_BOX)
        found = []
        for picture in labels.pictures:
            (boxes,) = detect([Bitmap(picture.read())])
            found.append((LabelledPeople.boxed(boxes.xyxy), boxes.score))
        return average_precision(labels, found, "bbox")

    def never_ignored(self, boxes: torch.Tensor, stride: int) -> torch.Tensor:
        """(N, 4) where the anchors lie that may learn each of `boxes`, even within a crowd."""
        return boxes + boxes.new_tensor([-1, -1, 1, 1]) * _OWN_CELLS * stride

    def _ignored(self, samples: list[Any], level: torch.Tensor, stride: int) -> torch.Tensor:
        """(N, 1, h, w) the anchors that lie in a crowd's box, and may be ignored."""
        y, x = (torch.arange(side, device=level.device) * stride for side in level.shape[2:])

        def covered(boxes: torch.Tensor) -> torch.Tensor:
            x1, y1, x2, y2 = boxes[:, :, None, None].unbind(1)
            across = (x >= x1) & (x <= x2)
            return (across & (y[:, None] >= y1) & (y[:, None] <= y2)).any(0)

        masks = [
            covered(each.ignored_instances.bboxes)
            & ~covered(self.never_ignored(each.gt_instances.bboxes, stride))
            for each in samples
        ]
        return torch.stack(masks)[:, None]
