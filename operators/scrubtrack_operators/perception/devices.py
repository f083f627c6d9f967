"""Whether this machine's GPUs work."""

import os
import shutil
import subprocess

from scrubtrack_operators.model.errors import UserError


def gpu_memories_bytes() -> list[int]:
    """The memory of each GPU that NVIDIA's driver lists, whatever torch makes of them."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    lines = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    return [int(line) * 2**20 for line in lines if line.strip().isdigit()]


def has_gpu() -> bool:
    """Whether there is one for this process, even if torch can't use it."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    return bool(gpu_memories_bytes() or visible_gpus())


def visible_gpus() -> dict[str, int]:
    """The memory of each GPU that torch sees, by what `CUDA_VISIBLE_DEVICES` would call it."""
    import torch

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = named.split(",")[:count] if named else map(str, range(count))
    sizes = (torch.cuda.get_device_properties(index).total_memory for index in range(count))
    return dict(zip(names, sizes, strict=True))


def try_gpu(device: str = "cuda") -> str:
    """Run a convolution there, and give the GPU's name.

    Torch lists a GPU even if it has no kernels for it, or the driver is too old for cuDNN.
    """
    import torch

    try:
        ones = torch.ones(1, 8, 8, 8, device=device)
        total = torch.nn.functional.conv2d(ones, ones).relu().item()
        if total != ones.numel():
            raise RuntimeError(f"it makes {total:g} of a sum that is {ones.numel()}")
    except (AssertionError, RuntimeError) as error:  # the first is how a CPU build says so
        raise UserError(
            f"torch {torch.__version__} can't use the GPU ({str(error).splitlines()[0]}). Install "
            "a CUDA build of torch that suits the GPU and its driver, or pass --device cpu."
        ) from None
    return torch.cuda.get_device_name(device)
