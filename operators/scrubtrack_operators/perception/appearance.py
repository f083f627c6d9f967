"""What people look like, as ImageNet features of their crops. Torch loads with the `Embedder`."""

import os
from pathlib import Path

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.downloads import Download, fetch

REPOSITORY = "timm/resnet18.a1_in1k"
_REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
_HUB = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
WEIGHTS = Download(
    name="resnet18",
    url=f"{_HUB}/{REPOSITORY}/resolve/{_REVISION}/model.safetensors",
    file_name="resnet18.a1_in1k.safetensors",
    sha256_prefix="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
)
FEATURES = 512
CROP_SIZE = (128, 256)  # width and height, as is usual in person re-identification
_MEAN_RGB = np.array([123.675, 116.28, 103.53], np.float32)
_DEVIATION_RGB = np.array([58.395, 57.12, 57.375], np.float32)


def fetch_weights(folder: Path) -> Path:
    """The verified weights in `folder`, downloaded from Hugging Face only if they are not there."""
    return fetch(WEIGHTS, folder)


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
