"""How many camera workers share a GPU.

One video is decoded by one thread, at a fraction of the rate that a GPU's networks can take. So
a GPU is kept busy by working on several videos at once.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # every actor imports this module, and none needs the planner
    from scrubtrack.planning.planner import Job

# One decodes, and one prepares batches.
_CORES_EACH = 2
_USUAL, _MOST = 2, 8
# Torch with CUDA's libraries, and two batches of pictures.
_HOST_BYTES_EACH = 4 * 2**30
# CUDA's context, a batch of pictures and the networks' activations, with room to spare.
_GPU_BYTES_EACH = 4 * 2**30
# Weights are held in 32 bits and in 16, and once more while they are checked.
_WEIGHT_COPIES = 2.5


def workers_per_gpu(cores: float, host_bytes: float, gpu_bytes: float, weight_bytes: int) -> int:
    """As many as one GPU's share of its node can feed and hold. An amount of 0 is unknown."""
    if not gpu_bytes:
        return _USUAL
    fed = min(cores // _CORES_EACH, host_bytes // _HOST_BYTES_EACH if host_bytes else _MOST, _MOST)
    held = gpu_bytes // (_GPU_BYTES_EACH + _WEIGHT_COPIES * weight_bytes)
    return int(max(1, min(max(fed, _USUAL), held)))


def weight_bytes(jobs: Sequence["Job"]) -> int:
    """The size of the largest pair of models that the jobs run."""
    pairs = {(task.detector.weights, task.pose.weights) for job in jobs for task in job.cameras}
    return max((sum(file.stat().st_size for file in pair) for pair in pairs), default=0)
