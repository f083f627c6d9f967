"""Loading a top-down pose model from its config and checkpoint."""

from dataclasses import replace
from importlib import import_module

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.backends.openmmlab import configs, workarounds
from scrubtrack_operators.perception.backends.openmmlab.architectures.any_mmpose import AnyMMPose
from scrubtrack_operators.perception.backends.openmmlab.architectures.base import PoseModel
from scrubtrack_operators.perception.backends.openmmlab.architectures.table import POSE_MODELS
from scrubtrack_operators.perception.backends.openmmlab.checkpoint import Checkpoint
from scrubtrack_operators.perception.backends.openmmlab.runner import Runner
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.codecs import Codec
from scrubtrack_operators.perception.network import PoseNetwork


def load_pose(files: ModelFiles, device: str, threads: int) -> PoseNetwork:
    config = read_config(files)
    with configs.as_config_error(files):
        architecture, codec = architecture_of(config["model"], files)
        width, height = config["model"]["head"]["decoder"]["input_size"]
        checkpoint = Checkpoint.read(files)
        model = architecture(config["model"])
        replace(checkpoint, weights=model.current(checkpoint.weights)).load_into(model)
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
        codec=codec,
    )


def read_config(files: ModelFiles) -> configs.Config:
    """A published model's is our own, since mmpose may not be installed."""
    if files.published:
        name = files.published.name
        return next(each.published[name] for each in POSE_MODELS if name in each.published)
    return configs.read_config(files)


def architecture_of(model: configs.Config, files: ModelFiles) -> tuple[type[PoseModel], Codec]:
    """What builds `model`, and what reads its output."""
    if "bbox_head" in model or "roi_head" in model:
        raise UserError(f"{files.configs[0]} describes a detector. Give it as --detector.")
    kind, head = configs.type_of(model), configs.type_of(model.get("head") or {})
    candidates = POSE_MODELS if kind == "TopdownPoseEstimator" and head else []
    architecture = next((each for each in candidates if each.recognises(model)), None)
    if architecture is None:
        raise UserError(
            f"{files.configs[0]} describes a {kind} with {head or 'no head'}, which can't run. "
            "Give a TopdownPoseEstimator with a HeatmapHead, an RTMCCHead or a SimCCHead."
        )
    if (codec := architecture.codec(model)) is None:
        raise UserError(
            f"{files.configs[0]}: its codec, a {configs.type_of(model['head']['decoder'])}, can't "
            "be decoded. Give a model with MSRAHeatmap, SimCCLabel or a gaussian UDPHeatmap."
        )
    if architecture is AnyMMPose and not workarounds.has_mmpose():
        raise UserError(
            f"{files.configs[0]} needs mmpose, as every pose model but a plain HRNet, "
            f"RTMPose or ViTPose does: {workarounds.INSTALL_MMPOSE}"
        )
    return architecture, codec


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
