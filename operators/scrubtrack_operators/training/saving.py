"""The bytes of a trained model's files, and of a training that can be taken up again."""

import hashlib
import io
from dataclasses import asdict
from pprint import pformat
from typing import Any

import torch
from pydantic import TypeAdapter

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.training.history import History
from scrubtrack_operators.training.task import TrainingTask, Weights


def config_bytes(task: TrainingTask) -> bytes:
    """A config is Python, so the names that came with the labels go into the checkpoint instead."""
    lines = (f"{key} = {pformat(value, sort_dicts=False)}\n" for key, value in task.config.items())
    return "".join(lines).encode()


def digest(task: TrainingTask) -> str:
    """A hash of the architecture."""
    return hashlib.sha256(config_bytes(task)).hexdigest()


def checkpoint_bytes(task: TrainingTask, weights: Weights, *, half: bool) -> bytes:
    """With `half`, vectors keep their 32 bits, since a variance can overflow 16."""
    stored = {
        name: each.half() if half and each.ndim > 1 else each for name, each in weights.items()
    }
    return _saved({"meta": {"dataset_meta": task.dataset_meta}, "state_dict": stored})


def progress_bytes(state: dict[str, Any], history: History) -> bytes:
    return _saved({"state": state, "history": asdict(history)})


def read_progress(data: bytes, name: str) -> tuple[dict[str, Any], History]:
    """What `progress_bytes` was given. Messages call the file `name`."""
    try:
        saved = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
        return saved["state"], TypeAdapter(History).validate_python(saved["history"])
    except Exception as error:  # A damaged pickle can raise anything.
        raise UserError(f"{name} is damaged. Train again into another folder.") from error


def _saved(content: dict[str, Any]) -> bytes:
    file = io.BytesIO()
    torch.save(content, file)
    return file.getvalue()
