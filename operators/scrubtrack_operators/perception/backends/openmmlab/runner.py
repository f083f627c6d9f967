"""A torch module as a function of numpy arrays, on a CPU or a GPU."""

import torch

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.errors import UserError


class Runner:
    """Holds `module` on `device`, ready for inference.

    Attributes:
        device: where it runs, in words.
        max_batch: 1 on a CPU, where torch picks its kernels, and so its rounding, by batch size.
    """

    def __init__(self, module: torch.nn.Module, device: str, threads: int) -> None:
        torch.set_num_threads(threads)
        self._device = torch.device(device)
        self.device = _describe(self._device)
        self.max_batch = 1 if self._device.type == "cpu" else None
        self.module = module.to(self._device)
        self.module.eval()

    def __call__(self, images: Floats) -> Floats:
        try:
            with torch.inference_mode():
                output: torch.Tensor = self.module(torch.from_numpy(images).to(self._device))
                return output.cpu().numpy()
        except torch.OutOfMemoryError as error:
            raise MemoryError(f"{self.device} has no room for a batch of {len(images)}") from error


def _describe(device: torch.device) -> str:
    if device.type != "cuda":
        return f"{device} (torch)"
    if (device.index or 0) >= torch.cuda.device_count():
        raise UserError(
            f"The device {device} was asked for, but torch {torch.__version__} can't see it. "
            "Install a CUDA build of torch that suits the driver, or run on the CPU."
        )
    return f"{device} ({torch.cuda.get_device_name(device)}, torch)"
