"""What an architecture is: a torch module that is built from an OpenMMLab config's `model`."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import ClassVar

import torch

from scrubtrack_operators.perception.backends.openmmlab import configs
from scrubtrack_operators.perception.backends.openmmlab.configs import Config
from scrubtrack_operators.perception.codecs import Codec
from scrubtrack_operators.perception.codecs.heatmaps import HeatmapCodec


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
            case "UDPHeatmap", "gaussian":
                return HeatmapCodec("udp", blur_kernel)
        return None


class DetectorModel(torch.nn.Module):
    """An mmdet detector, whose `forward` gives the output that `DetectorNetwork` describes.

    Attributes:
        head: the type of the `bbox_head` by which it is recognised.
        class_layers: the start of the names of the weights that have a row for each class.
        train_cfg: what it is trained with, where its config does not say.
    """

    head: ClassVar[str]
    class_layers: ClassVar[str]
    train_cfg: ClassVar[Config]

    def __init__(self, model: Config) -> None:
        super().__init__()
        self.model = configs.build("mmdet", model)

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(stride for stride, _ in self.model.bbox_head.prior_generator.strides)
