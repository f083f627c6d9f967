"""From what a user calls a model to its files, without loading anything."""

import ast
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from typing import Literal

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.downloads import fetch, sha256
from scrubtrack_operators.perception.presets import PUBLISHED, PublishedModel, Role

Backend = Literal["onnx", "openmmlab", "parts"]

# These come with the package. They were trained on the simulator, and know nothing of real people.
DEMO_MODELS: dict[Role, str] = {"detector": "demo-yolox", "pose": "demo-hrnet"}
NAMED_MODELS = frozenset({*PUBLISHED, *DEMO_MODELS.values()})


@dataclass(frozen=True)
class ModelFiles:
    """Where a model lies. All paths are absolute.

    Attributes:
        name: what to print. `locate` takes it again, from any working directory.
        weights: the ONNX file, the checkpoint or the parts model.
        configs: the user's OpenMMLab config, then the files beside it that it inherits from.
        external_data: `NAME.onnx.data`, where an exporter put the tensors beside the graph.
    """

    name: str
    backend: Backend
    weights: Path
    configs: tuple[Path, ...] = ()
    external_data: tuple[Path, ...] = ()
    published: PublishedModel | None = None

    @property
    def paths(self) -> tuple[Path, ...]:
        """The files that must exist wherever the model is loaded."""
        return (*self.configs, self.weights, *self.external_data)

    @property
    def uses_gpu(self) -> bool:
        """Whether the backend can use a GPU. ONNX Runtime's plain wheel is for CPUs alone."""
        if self.backend == "onnx":
            return any(distributions(name="onnxruntime-gpu"))
        return self.backend == "openmmlab"

    def digest(self) -> str:
        """A hash of the model's content, wherever it lies. A published one needs no file."""
        if self.published:
            parts = [self.published.name, self.published.sha256_prefix]
        else:
            parts = [sha256(path) for path in self.paths]
        return hashlib.sha256(" ".join(parts).encode()).hexdigest()

    def ensure(self) -> None:
        """Download a published file if it is absent, and verify it. Other models need nothing."""
        if self.published:
            fetch(self.published, self.weights.parent)


class _DemoFiles(ModelFiles):
    def __reduce__(self) -> tuple[Callable[[str], ModelFiles], tuple[str]]:
        """A worker finds them in its own installation, wherever that lies."""
        return _demo_files, (self.name,)


def _demo_files(name: str) -> ModelFiles:
    stem = Path(__file__).parent / "demo" / name.removeprefix("demo-")
    return _DemoFiles(name, "openmmlab", stem.with_suffix(".pth"), (stem.with_suffix(".py"),))


def is_parts_model(name: str) -> bool:
    return name.lower().endswith(".npz")


def locate(name: str, role: Role, folder: Path) -> ModelFiles:
    """Find a published model (kept in `folder`), an `.onnx`, an `.npz` or `CONFIG,CHECKPOINT`."""
    if is_parts_model(name):
        if role != "pose":
            raise UserError(f"{name} is a parts model, which needs no {role}. Name it with --pose.")
        weights = _existing(name, role)
        return ModelFiles(str(weights), "parts", weights)
    if name == DEMO_MODELS[role]:
        return _demo_files(name)
    if published := PUBLISHED.get(name):
        if published.role != role:
            raise UserError(
                f"{name} is a {published.role} model, not a {role} model. {_forms(role)}"
            )
        return ModelFiles(
            name, "openmmlab", _absolute(folder) / published.file_name, published=published
        )
    if name.lower().endswith(".onnx"):
        weights = _existing(name, role)
        data = Path(f"{weights}.data")
        external_data = (data,) if data.is_file() else ()
        return ModelFiles(str(weights), "onnx", weights, external_data=external_data)
    stem, comma, checkpoint = name.partition(".py,")
    if comma and checkpoint.strip():
        config, weights = _existing(f"{stem}.py", role), _existing(checkpoint.strip(), role)
        return ModelFiles(f"{config},{weights}", "openmmlab", weights, _with_bases(config))
    raise UserError(f"{name!r} names no {role} model. {_forms(role)}")


def _forms(role: Role) -> str:
    names = ", ".join(name for name, published in PUBLISHED.items() if published.role == role)
    files = "an .onnx file, a parts model's .npz" if role == "pose" else "an .onnx file"
    return f"Give a name ({names}), {files} or CONFIG.py,CHECKPOINT.pth."


def _absolute(path: str | Path) -> Path:
    # Links stay unresolved: their targets may have other suffixes, or other names on a worker.
    return Path(path).expanduser().absolute()


def _existing(name: str, role: Role) -> Path:
    path = _absolute(name)
    try:
        path.open("rb").close()
    except OSError as error:
        raise UserError(
            f"{path}: can't read this file of the {role} model ({error.strerror}). Check the path."
        ) from error
    return path


def _with_bases(config: Path) -> tuple[Path, ...]:
    """`config` and the local files that it inherits from: an edit to any changes the model."""
    found = [config]
    for path in found:
        for base in _bases(path):
            parent = (path.parent / base).resolve()
            if parent.is_file() and parent not in found:
                found.append(parent)
    return tuple(found)


def _bases(config: Path) -> list[str]:
    """A config's `_base_`, read without running it. Faults are left for mmengine to report."""
    try:
        for statement in ast.parse(config.read_bytes()).body:
            match statement:
                case ast.Assign(targets=[ast.Name(id="_base_")], value=value):
                    bases = ast.literal_eval(value)
                    return [bases] if isinstance(bases, str) else [str(base) for base in bases]
                case ast.With(body=body):  # the newer form, `with read_base(): from .base import *`
                    return [
                        "../" * (line.level - 1) + f"{line.module.replace('.', '/')}.py"
                        for line in body
                        if isinstance(line, ast.ImportFrom) and line.level and line.module
                    ]
    except (OSError, SyntaxError, TypeError, ValueError):
        pass
    return []
