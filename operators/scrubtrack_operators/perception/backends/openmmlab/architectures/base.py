"""What an architecture is: a torch module that is built from an OpenMMLab config's `model`."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import ClassVar

import torch

from scrubtrack_operators.perception.backends.openmmlab import configs
from scrubtrack_operators.perception.backends.openmmlab.configs import Config
from scrubtrack_operators.perception.codecs import Codec
from scrubtrack_operators.perception.codecs.heatmaps import HeatmapCodec
from scrubtrack_operators.perception.codecs.simcc import SimCCCodec
from scrubtrack_operators.perception.imaging import IMAGENET


class PoseModel(torch.nn.Module):
    """From (N, 3, H, W) crops to one tensor, which its `codec` reads.

    Its layers are `backbone`, `neck` and `head`, with the names that checkpoints give them.

    Attributes:
        published: the configs of its published models by name, since mmpose's may be absent.
    """

    published: ClassVar[Mapping[str, Config]] = MappingProxyType({})

    def __init__(self, model: Config) -> None:
        super().__init__()

    @classmethod
    def recognises(cls, model: Config) -> bool:
        """Whether `model` is of this kind, and asks for nothing that this class lacks."""
        raise NotImplementedError

    @classmethod
    def codec(cls, model: Config) -> Codec | None:
        """The reader of its output, by the head's `decoder`; None if there is none for that."""
        decoder = model["head"]["decoder"]
        blur_kernel = decoder.get("blur_kernel_size", 11)
        match configs.type_of(decoder), decoder.get("heatmap_type", "gaussian"):
            case "MSRAHeatmap", _:
                return HeatmapCodec("dark" if decoder.get("unbiased") else "quarter", blur_kernel)
            case "SimCCLabel", _:
                width, height = decoder["input_size"]
                return SimCCCodec((width, height))
            case "UDPHeatmap", "gaussian":
                return HeatmapCodec("udp", blur_kernel)
        return None

    def current(self, weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        """A checkpoint's weights, with those of an older layout brought up to date."""
        return weights


def topdown_config(backbone: Config, head: Config, joints: tuple[str, ...] = ()) -> Config:
    """The parts of mmpose's config that we read, for a model with COCO's or these `joints`."""
    colours = {"mean": list(IMAGENET.mean), "std": list(IMAGENET.deviation), "bgr_to_rgb": True}
    model = {
        "type": "TopdownPoseEstimator",
        "data_preprocessor": {"type": "PoseDataPreprocessor", **colours},
        "backbone": backbone,
        "head": head | {"out_channels": len(joints) or 17},
    }
    names = {"keypoint_info": {index: {"name": name} for index, name in enumerate(joints)}}
    dataset = {"type": "CocoDataset", "metainfo": names if joints else {}}
    return {"model": model, "test_dataloader": {"dataset": dataset}}


def has_only(part: Config, *keys: str) -> bool:
    """Whether a part of a model sets nothing but `keys` and what makes no difference to it."""
    return set(part) <= {*keys, "type", "_scope_", "init_cfg", "loss", "decoder"}


class DetectorModel(torch.nn.Module):
    """An mmdet detector, whose `forward` gives the output that `DetectorNetwork` describes.

    Attributes:
        head: the type of the `bbox_head` by which it is recognised.
        class_layers: the start of the names of the weights that have a row for each class.
        train_cfg: what it is trained with, where its config does not say.
        presence_maps: which of its head's outputs says whether anybody is at an anchor.
        person: the class of people in its output.
    """

    head: ClassVar[str]
    class_layers: ClassVar[str]
    train_cfg: ClassVar[Config]
    presence_maps: ClassVar[int]

    def __init__(self, model: Config, person: int) -> None:
        super().__init__()
        self.model, self.person = configs.build("mmdet", model), person

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(stride for stride, _ in self.model.bbox_head.prior_generator.strides)
