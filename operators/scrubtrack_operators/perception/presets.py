"""The official OpenMMLab checkpoints, which users call by name, and the presets that pair them."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from scrubtrack_operators.perception.downloads import Download

Role = Literal["detector", "pose"]
ROLES: tuple[Role, ...] = ("detector", "pose")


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

    @property
    def training_data(self) -> str:
        """The data sets that it learnt from, as its file's name tells. Each has its own terms."""
        if "body7" in self.file_name:
            return "COCO and six other sets"
        return "COCO and AI Challenger" if "aic" in self.file_name else "COCO"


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


def _rtmdet(size: str, coco_ap: float, stamp: str) -> PublishedModel:
    run = f"rtmdet_{size}_8xb32-300e_coco"
    path = f"mmdetection/v3.0/rtmdet/{run}/{run}_{stamp}.pth"
    return _published(f"rtmdet-{size}", coco_ap, f"mmdet::rtmdet/{run}.py", path)


def _rtmpose(name: str, coco_ap: float | None, config: str, file: str) -> PublishedModel:
    config = f"mmpose::body_2d_keypoint/rtmpose/{config}.py"
    return _published(name, coco_ap, config, f"mmpose/v1/projects/rtmposev1/{file}.pth")


PUBLISHED = {
    model.name: model
    for model in (
        _rtmdet("tiny", 40.9, "20220902_112414-78e30dcc"),
        _rtmdet("s", 44.5, "20220905_161602-387a891e"),
        _rtmdet("m", 49.1, "20220719_112220-229f527c"),
        _rtmdet("l", 51.3, "20220719_112030-5a0be7c4"),
        _yolox("tiny", 32.0, "20211124_171234-b4047906"),
        _yolox("s", 40.5, "20211121_095711-4592a793"),
        _yolox("x", 50.9, "20211126_140254-1ef88d67"),
        _rtmpose(
            "rtmpose-s",
            71.6,
            "coco/rtmpose-s_8xb256-420e_coco-256x192",
            "rtmpose-s_simcc-coco_pt-aic-coco_420e-256x192-8edcf0d7_20230127",
        ),
        _rtmpose(
            "rtmpose-m",
            74.6,
            "coco/rtmpose-m_8xb256-420e_coco-256x192",
            "rtmpose-m_simcc-coco_pt-aic-coco_420e-256x192-d8dd5ca4_20230127",
        ),
        _rtmpose(
            "rtmpose-m-aic",
            75.8,
            "coco/rtmpose-m_8xb256-420e_aic-coco-256x192",
            "rtmpose-m_simcc-aic-coco_pt-aic-coco_420e-256x192-63eb25f7_20230126",
        ),
        _rtmpose(
            "rtmpose-l",
            77.3,
            "coco/rtmpose-l_8xb256-420e_aic-coco-384x288",
            "rtmpose-l_simcc-aic-coco_pt-aic-coco_420e-384x288-97d6cb0f_20230228",
        ),
        _rtmpose(
            "rtmpose-m-halpe26",
            None,
            "body8/rtmpose-m_8xb512-700e_body8-halpe26-256x192",
            "rtmpose-m_simcc-body7_pt-body7-halpe26_700e-256x192-4d3e73dd_20230605",
        ),
        _heatmap("hrnet-w32", 74.6, "hrnet-w32_8xb64", "81c58e40_20220909"),
        _heatmap("hrnet-w48", 75.6, "hrnet-w48_8xb32", "0e67c616_20220913"),
        _heatmap("vitpose-base", 75.7, "ViTPose-base_8xb64", "216eae50_20230314"),
        _heatmap("vitpose-huge", 78.8, "ViTPose-huge_8xb64", "e32adcd4_20230314"),
    )
}


class Preset(NamedTuple):
    """The names of a detector and a pose model that go well together."""

    detector: str
    pose: str


PresetName = Literal["fast", "balanced", "accurate", "jiang2022"]
PRESETS: dict[PresetName, Preset] = {
    "fast": Preset("rtmdet-tiny", "rtmpose-s"),
    "balanced": Preset("rtmdet-tiny", "rtmpose-m"),
    "accurate": Preset("rtmdet-l", "rtmpose-l"),
    "jiang2022": Preset("yolox-x", "hrnet-w48"),
}


def default_models(gpu: bool) -> Preset:
    """For a user who names none."""
    return PRESETS["accurate" if gpu else "balanced"]
