"""Where a network is trained."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import cv2
import torch

from scrubtrack_operators.model.cores import free_cores
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.devices import has_gpu, try_gpu

_GPU_WORKERS = 8


@dataclass(frozen=True)
class Hardware:
    """`workers` are processes that prepare batches; 0 does without."""

    device: str
    threads: int
    workers: int

    @classmethod
    def choose(cls, device: str, workers: int | None, note: Callable[[str], None]) -> Self:
        """Threads that outnumber the free cores mostly wait for each other."""
        gpu = device == "gpu" or (device == "auto" and has_gpu())
        if gpu:
            try:
                try_gpu()
            except UserError as error:
                if device == "gpu":
                    raise
                note(f"Training falls back to the CPU, which may take days: {error}")
                gpu = False
        cv2.setNumThreads(1)  # OpenCV's threads don't survive the fork of a worker.
        cores = free_cores()
        if workers is None:
            workers = min(cores - 1, _GPU_WORKERS) if gpu else 0
        threads = max(1, min(torch.get_num_threads(), cores - workers))
        return cls("cuda" if gpu else "cpu", threads, workers)
