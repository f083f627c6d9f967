"""Loading an mmdet detector from its config and checkpoint."""

import math

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.backends.openmmlab import configs
from scrubtrack_operators.perception.backends.openmmlab.architectures.base import DetectorModel
from scrubtrack_operators.perception.backends.openmmlab.architectures.table import DETECTORS
from scrubtrack_operators.perception.backends.openmmlab.checkpoint import Checkpoint
from scrubtrack_operators.perception.backends.openmmlab.runner import Runner
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.network import DetectorNetwork


def load_detector(files: ModelFiles, device: str, threads: int) -> DetectorNetwork:
    config = configs.read_config(files)
    with configs.as_config_error(files):
        architecture = architecture_of(config.model, files)
        checkpoint = Checkpoint.read(files)
        person = person_class(configs.dataset_of(config), checkpoint)
        model = architecture(config.model, person)
        checkpoint.load_into(model.model)
        strides = model.strides
        scale = configs.step_of(config, "Resize").get("scale", (640, 640))
        side = math.ceil(max(scale) / max(strides)) * max(strides)
        colours = configs.colours_of(config)
    runner = Runner(model, device, threads)
    return DetectorNetwork(
        name=files.name,
        forward=runner,
        device=runner.device,
        size=(side, side),
        colours=colours,
        max_batch=runner.max_batch,
        strides=strides,
        person=model.person,
    )


def person_class(dataset: configs.Config, checkpoint: Checkpoint) -> int:
    """The class that the config or else the checkpoint calls `person`, or else the first."""
    classes = tuple(dataset.get("metainfo", {}).get("classes") or checkpoint.classes)
    return classes.index("person") if "person" in classes else 0


def architecture_of(model: configs.Config, files: ModelFiles) -> type[DetectorModel]:
    heads = {each.head: each for each in DETECTORS}
    if architecture := heads.get(configs.type_of(model.get("bbox_head") or {})):
        return architecture
    kind = configs.type_of(model)
    fix = "Give it as --pose." if "Pose" in kind else f"Give one with a {' or '.join(heads)}."
    raise UserError(f"{files.configs[0]} describes a {kind}, not a detector that can run. {fix}")
