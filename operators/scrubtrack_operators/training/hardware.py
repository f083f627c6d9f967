"""Where a network is trained."""

from dataclasses import dataclass
from typing import Self

import cv2
import torch

from scrubtrack_operators.model.errors import UserError

_GPU_WORKERS = 8


@dataclass(frozen=True)
class Hardware:
    """`workers` are processes that prepare batches; 0 does without."""

    device: str
    threads: int
    workers: int

    @classmethod
    def choose(cls, device: str, workers: int | None) -> Self:
        gpu = device != "cpu" and torch.cuda.is_available()
        if device == "gpu" and not gpu:
            raise UserError(
                f"torch {torch.__version__} sees no GPU. Install a CUDA build, or use the CPU."
            )
        threads = torch.get_num_threads()
        cv2.setNumThreads(1)  # OpenCV's threads don't survive the fork of a worker.
        usual = min(threads, _GPU_WORKERS) if gpu else 0
        return cls("cuda" if gpu else "cpu", threads, usual if workers is None else workers)
