"""An ONNX file on a GPU, where `onnxruntime-gpu` is installed. Torch prepares its input there."""

from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception import agreement
from scrubtrack_operators.perception.backends.onnx.session import (
    Provider,
    Session,
    available_providers,
)
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.network import Network, Note

if TYPE_CHECKING:
    import torch

N = TypeVar("N", bound=Network)

_PROVIDERS = {"cuda": "CUDAExecutionProvider", "cpu": "CPUExecutionProvider"}


def on_gpu(network: N, files: ModelFiles, device: str, note: Note) -> N | None:
    """`network`, which is loaded on the CPU, on `device`; None unless it gives the same there."""
    kind, _, index = device.partition(":")
    if _PROVIDERS[kind] not in available_providers():
        return None
    # Torch comes first: it loads the CUDA libraries that ONNX Runtime then finds.
    from scrubtrack_operators.perception.imaging.tensors import imaging_on

    options: dict[str, object] = {"device_id": int(index or 0), "use_tf32": 0}
    provider: Provider = _PROVIDERS[kind], options if kind == "cuda" else {}
    expected = agreement.sample_output(network, pictures=2)
    try:
        session = Session(files, 1, provider)
        moved = replace(
            network,
            forward=_InPlace(session),
            device=f"{device} (ONNX Runtime)",
            max_batch=session.batch,
            imaging=imaging_on(device),
        )
        if session.providers[0] != provider[0]:
            cause = "ONNX Runtime can't load its CUDA libraries"
        elif agreement.agrees(moved, expected):
            return moved
        else:
            cause = "it gives another output there"
    except (UserError, MemoryError, RuntimeError) as error:
        cause = str(error).rstrip(".")
    note(f"{files.name} stays on the CPU, not on {device}: {cause}.")
    return None


class _InPlace:
    """Hands ONNX Runtime the batch where torch made it. The output comes back on the host."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def __call__(self, images: "torch.Tensor") -> "torch.Tensor":
        import torch

        from scrubtrack_operators.perception.imaging.tensors import padded_size

        count, session = len(images), self._session
        shape = (session.batch or padded_size(count), *images.shape[1:])
        batch = images.new_zeros(shape, dtype=getattr(torch, session.input_type.__name__))
        batch[:count] = images
        if batch.is_cuda:  # ONNX Runtime has a stream of its own, which would not wait for torch's.
            torch.cuda.current_stream(batch.device).synchronize()
        device = batch.device.type, batch.device.index or 0
        return torch.from_numpy(session.run_in_place(device, shape, batch.data_ptr())[:count])
