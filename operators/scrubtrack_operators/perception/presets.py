"""The official OpenMMLab checkpoints, which users call by name."""

import re
from dataclasses import dataclass
from typing import Literal

from scrubtrack_operators.perception.downloads import Download

Role = Literal["detector", "pose"]


@dataclass(frozen=True)
class PublishedModel(Download):
    """A checkpoint of OpenMMLab's.

    Attributes:
        coco_ap: the publisher's box or keypoint AP on COCO val2017.
        config: its config, as `package::path` below that package's configs.
    """

    role: Role
    coco_ap: float | None
    config: str


def _published(name: str, coco_ap: float | None, config: str, path: str) -> PublishedModel:
    file_name = path.rpartition("/")[2]
    return PublishedModel(
        name=name,
        url=f"https://download.openmmlab.com/{path}",
        file_name=file_name,
        sha256_prefix=re.findall(r"-([0-9a-f]{8})[_.]", file_name)[0],
        role="detector" if config.startswith("mmdet::") else "pose",
        coco_ap=coco_ap,
        config=config,
    )


def _yolox(size: str, coco_ap: float, stamp: str) -> PublishedModel:
    run = f"yolox_{size}_8x8_300e_coco"
    config = f"mmdet::yolox/yolox_{size}_8xb8-300e_coco.py"
    path = f"mmdetection/v2.0/yolox/{run}/{run}_{stamp}.pth"
    return _published(f"yolox-{size}", coco_ap, config, path)


def _heatmap(name: str, coco_ap: float, run: str, stamp: str) -> PublishedModel:
    run = f"body_2d_keypoint/topdown_heatmap/coco/td-hm_{run}-210e_coco-256x192"
    return _published(name, coco_ap, f"mmpose::{run}.py", f"mmpose/v1/{run}-{stamp}.pth")


PUBLISHED = {
    model.name: model
    for model in (
        _yolox("tiny", 32.0, "20211124_171234-b4047906"),
        _yolox("s", 40.5, "20211121_095711-4592a793"),
        _yolox("x", 50.9, "20211126_140254-1ef88d67"),
        _heatmap("hrnet-w32", 74.6, "hrnet-w32_8xb64", "81c58e40_20220909"),
        _heatmap("hrnet-w48", 75.6, "hrnet-w48_8xb32", "0e67c616_20220913"),
    )
}


def default_models(gpu: bool) -> tuple[str, str]:
    """The names of the detector and the pose model for a user who names none."""
    return ("yolox-x", "hrnet-w48") if gpu else ("yolox-tiny", "hrnet-w32")
