"""The official OpenMMLab checkpoints: their table, and how each is downloaded and verified."""

import hashlib
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from scrubtrack_operators.model.errors import UserError

Role = Literal["detector", "pose"]

_CONNECT_TIMEOUT_S = 5
_READ_TIMEOUT_S = 30


@dataclass(frozen=True)
class Preset:
    """A published checkpoint.

    Attributes:
        sha256_prefix: the first hex digits of the file's SHA-256, which is all that is published.
        coco_ap: the publisher's box or keypoint AP on COCO val2017.
        config: its config, as `package::path` below that package's configs.
    """

    name: str
    role: Role
    url: str
    sha256_prefix: str
    coco_ap: float
    config: str

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]


def _yolox(size: str, stamp: str, sha256_prefix: str, coco_ap: float) -> Preset:
    run = f"yolox_{size}_8x8_300e_coco"
    folder = f"https://download.openmmlab.com/mmdetection/v2.0/yolox/{run}"
    url = f"{folder}/{run}_{stamp}-{sha256_prefix}.pth"
    config = f"mmdet::yolox/yolox_{size}_8xb8-300e_coco.py"
    return Preset(f"yolox-{size}", "detector", url, sha256_prefix, coco_ap, config)


def _hrnet(width: int, batch: int, stamp: str, sha256_prefix: str, coco_ap: float) -> Preset:
    run = f"body_2d_keypoint/topdown_heatmap/coco/td-hm_hrnet-w{width}_8xb{batch}-210e_coco-256x192"
    url = f"https://download.openmmlab.com/mmpose/v1/{run}-{sha256_prefix}_{stamp}.pth"
    return Preset(f"hrnet-w{width}", "pose", url, sha256_prefix, coco_ap, f"mmpose::{run}.py")


PRESETS: dict[str, Preset] = {
    preset.name: preset
    for preset in (
        _yolox("tiny", "20211124_171234", "b4047906", coco_ap=32.0),
        _yolox("s", "20211121_095711", "4592a793", coco_ap=40.5),
        _yolox("x", "20211126_140254", "1ef88d67", coco_ap=50.9),
        _hrnet(32, 64, "20220909", "81c58e40", coco_ap=74.6),
        _hrnet(48, 32, "20220913", "0e67c616", coco_ap=75.6),
    )
}


def default_models(gpu: bool) -> tuple[str, str]:
    """The names of the detector and the pose model for a user who names none."""
    return ("yolox-x", "hrnet-w48") if gpu else ("yolox-tiny", "hrnet-w32")


def fetch(preset: Preset, folder: Path) -> Path:
    """The preset's verified file in `folder`, downloaded first if it is not there.

    A file that is there needs neither the network nor leave to write. Of several processes that
    lack it, one downloads and the others wait.
    """
    path = folder / preset.file_name
    try:
        if not path.exists():
            _download_once(preset, path)
    except OSError as error:
        raise UserError(
            f"{folder}: can't store {preset.file_name} there ({error.strerror or error}). "
            "Name a folder that has the file, or one that can be written, with --models FOLDER."
        ) from error
    verify(preset, path)
    return path


def verify(preset: Preset, path: Path) -> None:
    """Raise `UserError` unless `path` is the preset's file. The file is left as it is."""
    if not path.exists():
        raise UserError(f"{path} is missing. {_how_to_supply(preset)}")
    digest = sha256(path)
    if not digest.startswith(preset.sha256_prefix):
        raise UserError(
            f"{path} is damaged or is not {preset.name}: its SHA-256 begins {digest[:8]}, not "
            f"{preset.sha256_prefix}. Move it away, then copy or fetch it again."
        )


def sha256(path: Path) -> str:
    """The hex digest of a model's file."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UserError(
            f"{path} can't be read ({error.strerror}). Check the path and its permissions."
        ) from error


def _download_once(preset: Preset, path: Path) -> None:
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        if path.exists():
            return
        with tempfile.TemporaryDirectory(prefix=".download-", dir=path.parent) as staging:
            staged = Path(staging, "part")
            _download(preset, staged)
            staged.replace(path)


def _download(preset: Preset, target: Path) -> None:
    # `pooch.retrieve` checks only whole hashes, and replaces a file that fails the check.
    from pooch import HTTPDownloader
    from requests import HTTPError, RequestException

    failure = f"Can't download {preset.file_name} from {preset.url}"
    download = HTTPDownloader(timeout=(_CONNECT_TIMEOUT_S, _READ_TIMEOUT_S), chunk_size=2**20)
    try:
        download(preset.url, str(target), None)
    except RequestException as error:
        cause = "no connection, or it broke"
        if isinstance(error, HTTPError) and error.response is not None:
            cause = f"the server answered {error.response.status_code}"
        raise UserError(f"{failure}: {cause}. {_how_to_supply(preset)}") from error
    if not sha256(target).startswith(preset.sha256_prefix):
        cause = "what came has the wrong SHA-256, as a proxy's own page would"
        raise UserError(f"{failure}: {cause}. {_how_to_supply(preset)}")


def _how_to_supply(preset: Preset) -> str:
    return (
        f"Run `scrubtrack models fetch {preset.name} --to FOLDER` on a connected machine, "
        "carry the folder here and pass `--models FOLDER`."
    )
