"""Reading an OpenMMLab checkpoint, and putting all of its weights into a network or none."""

import re
from dataclasses import dataclass
from typing import Any, Self

import torch

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.backends.openmmlab.workarounds import load_weights_only
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.downloads import verify

# Checkpoints also hold moving averages and the preprocessor's constants.
_NETWORK_PARTS = ("backbone.", "neck.", "head.", "bbox_head.")


@dataclass(frozen=True)
class Checkpoint:
    """A network's weights, with the names of its classes or joints if training recorded them."""

    files: ModelFiles
    weights: dict[str, torch.Tensor]
    classes: tuple[str, ...]
    joints: tuple[str, ...]

    @classmethod
    def read(cls, files: ModelFiles) -> Self:
        if files.published:
            verify(files.published, files.weights)
        try:
            content = load_weights_only(files.weights)
            weights = content.get("state_dict", content)
            dataset = (content.get("meta") or {}).get("dataset_meta") or {}
            joints = dataset.get("keypoint_id2name", {})
            return cls(
                files,
                weights={_current_name(name): weights[name] for name in weights},
                classes=tuple(dataset.get("classes", ())),
                joints=tuple(joints[index] for index in sorted(joints)),
            )
        except Exception as error:  # A damaged pickle can raise anything.
            raise _unreadable(files, error) from error

    def load_into(self, network: torch.nn.Module) -> None:
        """OpenMMLab only warns of weights that don't fit, and then runs with random ones."""
        weights = {name: self.weights[name] for name in self.weights if _in_network(name)}
        wanted, given = _shapes(network.state_dict()), _shapes(weights)
        mismatches = [name for name in wanted | given if wanted.get(name) != given.get(name)]
        if mismatches:
            first = mismatches[0]
            config = self.files.configs[0] if self.files.configs else self.files.name
            raise UserError(
                f"{self.files.weights} does not fit {config}: {len(mismatches)} weights differ, "
                f"such as {first} ({given.get(first, 'absent')} in the checkpoint, "
                f"{wanted.get(first, 'absent')} in the config). Give the config that it was "
                "trained with."
            )
        network.load_state_dict(weights, strict=False)


def _current_name(name: str) -> str:
    """Undo the prefixes of data-parallel training and of mmpose 0.x."""
    return re.sub(r"^keypoint_head\.", "head.", name.removeprefix("module."))


def _in_network(name: str) -> bool:
    return name.startswith(_NETWORK_PARTS) and not name.endswith("num_batches_tracked")


def _shapes(weights: dict[str, Any]) -> dict[str, list[int]]:
    return {
        name: list(getattr(weights[name], "shape", ())) for name in weights if _in_network(name)
    }


def _unreadable(files: ModelFiles, error: Exception) -> UserError:
    if found := re.search(r"GLOBAL (\S+)", str(error)):
        return UserError(
            f"{files.weights} holds a pickled {found[1]}, and loading that could run any code. "
            "Where you trust it, save its state_dict alone with torch.save, and give that file."
        )
    return UserError(
        f"{files.weights} is damaged or is not a PyTorch checkpoint ({type(error).__name__}). "
        "If it was cut short, copy it again."
    )
