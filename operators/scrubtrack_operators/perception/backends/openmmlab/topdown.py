"""mmpose's top-down heatmap models."""

from importlib import import_module
from typing import Any

import torch

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.backends.openmmlab import configs, hrnet, workarounds
from scrubtrack_operators.perception.backends.openmmlab.checkpoint import Checkpoint
from scrubtrack_operators.perception.backends.openmmlab.runner import Runner
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.network import Decoding, PoseNetwork


def load_pose(files: ModelFiles, device: str, threads: int) -> PoseNetwork:
    if files.preset:
        config = hrnet.coco_config(hrnet.PRESET_WIDTHS[files.preset.name])
    else:
        config = configs.read_config(files)
    with configs.blame(files):
        check_architecture(config["model"], files)
        codec = config["model"]["head"]["decoder"]
        decoding = decoding_of(codec, files)
        width, height = codec["input_size"]
        checkpoint = Checkpoint.read(files)
        model = _build(config["model"], files)
        checkpoint.load_into(model)
        joints = joints_of(configs.dataset_of(config), checkpoint)
        colours = configs.colours_of(config)
    runner = Runner(model, device, threads)
    return PoseNetwork(
        name=files.name,
        forward=runner,
        device=runner.device,
        size=(width, height),
        colours=colours,
        max_batch=runner.max_batch,
        joints=joints,
        margin=configs.step_of(config, "GetBBoxCenterScale").get("padding", 1.25),
        decoding=decoding,
        blur_kernel=codec.get("blur_kernel_size", 11),
    )


def check_architecture(model: configs.Config, files: ModelFiles) -> None:
    if "bbox_head" in model or "roi_head" in model:
        raise UserError(f"{files.configs[0]} describes a detector. Give it as --detector.")
    kind, head = configs.type_of(model), configs.type_of(model.get("head") or {})
    if (kind, head) != ("TopdownPoseEstimator", "HeatmapHead"):
        raise UserError(
            f"{files.configs[0]} describes a {kind} with {head or 'no head'}, which can't run. "
            "Give a TopdownPoseEstimator with a HeatmapHead, such as HRNet."
        )


def decoding_of(codec: configs.Config, files: ModelFiles) -> Decoding:
    match configs.type_of(codec), codec.get("heatmap_type", "gaussian"):
        case "MSRAHeatmap", _:
            return "dark" if codec.get("unbiased") else "quarter"
        case "UDPHeatmap", "gaussian":
            return "udp"
        case kind, heatmaps:
            raise UserError(
                f"{files.configs[0]}: its codec, a {heatmaps} {kind}, can't be decoded. "
                "Give a model trained with MSRAHeatmap or a gaussian UDPHeatmap."
            )


def _build(model: configs.Config, files: ModelFiles) -> torch.nn.Module:
    if hrnet.is_plain_hrnet(model):
        return hrnet.HRNet(model)
    if not workarounds.has_mmpose():
        raise UserError(
            f"{files.configs[0]} needs mmpose, as every pose model but a plain HRNet does: "
            f"{workarounds.INSTALL_MMPOSE}"
        )
    return _Topdown(configs.build("mmpose", model))


class _Topdown(torch.nn.Module):
    """An estimator's layers, without its own pre- and post-processing."""

    def __init__(self, estimator: Any) -> None:
        super().__init__()
        self.backbone = estimator.backbone
        self.neck = estimator.neck if estimator.with_neck else torch.nn.Identity()
        self.head = estimator.head

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        heatmaps: torch.Tensor = self.head(self.neck(self.backbone(images)))
        return heatmaps


def joints_of(dataset: configs.Config, checkpoint: Checkpoint) -> tuple[str, ...] | None:
    """The names in the config's metainfo, else the checkpoint's, else those of its dataset."""
    metainfo = dataset.get("metainfo") or {}
    if "keypoint_info" in metainfo:
        return tuple(joint["name"] for _, joint in sorted(metainfo["keypoint_info"].items()))
    if checkpoint.joints:
        return checkpoint.joints
    is_coco = configs.type_of(dataset) == "CocoDataset" and not metainfo
    if is_coco or not dataset or not workarounds.has_mmpose():
        return None
    with workarounds.scope("mmpose"):
        if not metainfo:
            metainfo = import_module("mmpose.registry").DATASETS.get(dataset["type"]).METAINFO
        parsed = import_module("mmpose.datasets.datasets.utils").parse_pose_metainfo(metainfo)
    return tuple(name for _, name in sorted(parsed["keypoint_id2name"].items()))
