"""What people look like, as ImageNet features of their crops. Torch loads with the `Embedder`."""

import hashlib
import os
import tempfile
from pathlib import Path

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.model.errors import UserError

REPOSITORY = "timm/resnet18.a1_in1k"
REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
SHA256 = "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"
FILE_NAME = "resnet18.a1_in1k.safetensors"

FEATURES = 512
CROP_SIZE = (128, 256)  # width and height, as is usual in person re-identification
_MEAN_RGB = np.array([123.675, 116.28, 103.53], np.float32)
_DEVIATION_RGB = np.array([58.395, 57.12, 57.375], np.float32)


def fetch_weights(folder: Path) -> Path:
    """The verified weights in `folder`, downloaded from Hugging Face only if they are not there."""
    weights = folder / FILE_NAME
    if weights.exists():
        _verify(weights, f"{weights} is damaged or another model. Delete it and fetch it again.")
        return weights
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as staging:
            download = _download(Path(staging))
            _verify(download, f"The download of {weights} has the wrong hash. Try again.")
            download.replace(weights)
    except UserError:
        raise
    except Exception as error:  # the hub's client lets its HTTP library's own errors through
        raise UserError(
            f"{weights} is missing, and fetching {REPOSITORY} from Hugging Face failed "
            f"({type(error).__name__}). On a machine with internet access run `scrubtrack models "
            "fetch resnet18 --to FOLDER`, carry the folder here and pass `--models FOLDER`."
        ) from error
    return weights


class Embedder:
    """ResNet-18 without its classifier, on the CPU."""

    def __init__(self, weights: Path, threads: int) -> None:
        import torch
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        from scrubtrack_operators.perception.backends.openmmlab.workarounds import scope

        with scope("mmdet"):
            from mmdet.models.backbones import ResNet

            self._network = ResNet(depth=18, out_indices=(3,))
        torch.set_num_threads(threads)
        try:
            state = load_file(weights)
            self._network.load_state_dict({k: v for k, v in state.items() if k[:3] != "fc."})
        except (OSError, RuntimeError, SafetensorError) as error:
            raise UserError(
                f"{weights} does not hold the weights of {REPOSITORY}. "
                "Get them with `scrubtrack models fetch resnet18`."
            ) from error
        self._network.eval()

    def embed(self, bgr: Pixels, boxes: Floats) -> Floats:
        """(N, FEATURES) unit vectors for `boxes` (N, 4) of one picture: x1, y1, x2, y2 in pixels.

        A box that is NaN, or that holds no pixel of the picture, gives NaN.
        """
        import torch

        height, width = bgr.shape[:2]
        edges = np.nan_to_num(boxes).clip(0, [width, height, width, height]).round().astype(int)
        usable = np.isfinite(boxes).all(axis=1) & (edges[:, 2:] > edges[:, :2]).all(axis=1)
        embeddings = np.full((len(boxes), FEATURES), np.nan, np.float32)
        if usable.any():
            crops = [
                cv2.resize(bgr[y1:y2, x1:x2], CROP_SIZE, interpolation=cv2.INTER_AREA)
                for x1, y1, x2, y2 in edges[usable]
            ]
            rgb = (np.stack(crops)[..., ::-1] - _MEAN_RGB) / _DEVIATION_RGB
            with torch.inference_mode():
                (features,) = self._network(torch.from_numpy(rgb).permute(0, 3, 1, 2))
                embeddings[usable] = torch.nn.functional.normalize(features.mean((2, 3))).numpy()
        return embeddings


def _download(folder: Path) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read once, when the library is imported
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    # The model is public, so a token that the user happens to have stays at home.
    name = "model.safetensors"
    # Ask once first: with no network, the download would retry for over 20 seconds.
    get_hf_file_metadata(hf_hub_url(REPOSITORY, name, revision=REVISION), token=False)
    return Path(hf_hub_download(REPOSITORY, name, revision=REVISION, local_dir=folder, token=False))


def _verify(path: Path, complaint: str) -> None:
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != SHA256:
            raise UserError(complaint)
