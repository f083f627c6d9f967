"""Reading OpenMMLab configs, and building the networks that they describe."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files as package_files
from typing import Any, Literal

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.backends.openmmlab import workarounds
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.imaging import Colours

Config = Any  # mmengine's, which has no type annotations to speak of.


def read_config(files: ModelFiles) -> Config:
    """Run the user's config, or a published model's as its package installed it."""
    with workarounds.quiet(), as_config_error(files):
        import mmengine

        if files.published is None:
            config = mmengine.Config.fromfile(files.configs[0], import_custom_modules=False)
            _import_custom_modules(config)
            return config
        package, _, path = files.published.config.partition("::")
        return mmengine.Config.fromfile(str(package_files(package) / ".mim" / "configs" / path))


def build(package: Literal["mmdet", "mmpose"], description: Config) -> Any:
    """A module with random weights. Nothing is downloaded, whatever its config starts from."""
    with workarounds.scope(package):
        from mmengine import ConfigDict
        from mmengine.registry import MODELS

        return MODELS.build(ConfigDict(_for_one_device(description)))


def type_of(description: Config) -> str:
    """The bare name of a `type`, which may have a scope or be the class itself."""
    kind = description.get("type", "")
    return str(getattr(kind, "__name__", kind)).rpartition(".")[2]


def plain(description: Config) -> Config:
    """A copy in Python's own types, whose `repr` is a config again."""
    if isinstance(description, dict):
        return {key: plain(value) for key, value in description.items()}
    if isinstance(description, list | tuple):
        return (tuple if isinstance(description, tuple) else list)(map(plain, description))
    return description.__name__ if isinstance(description, type) else description


def dataset_of(config: Config) -> Config:
    """The dataset that the model is tested on, without its wrappers; empty if none is named."""
    for purpose in ("test", "val", "train"):
        if dataset := (config.get(f"{purpose}_dataloader") or {}).get("dataset"):
            while "dataset" in dataset:
                dataset = dataset["dataset"]
            return dataset
    return {}


def step_of(config: Config, name: str) -> Config:
    """A step of that dataset's pipeline; empty if it has none of that name."""
    steps = dataset_of(config).get("pipeline", ())
    return next((step for step in steps if type_of(step) == name), {})


def colours_of(config: Config) -> Colours:
    """What the model's data preprocessor does to a BGR picture."""
    preprocessor = config["model"].get("data_preprocessor") or {}
    return Colours(
        rgb=bool(preprocessor.get("bgr_to_rgb") or preprocessor.get("rgb_to_bgr")),
        mean=tuple(preprocessor.get("mean") or Colours.mean),
        deviation=tuple(preprocessor.get("std") or Colours.deviation),
    )


@contextmanager
def as_config_error(files: ModelFiles) -> Iterator[None]:
    """Report what goes wrong as the fault of the user's config, which can raise anything."""
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:
        if files.published:
            raise
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:400]
        fix = "Check that it is a whole config for mmdet 3 or mmpose 1."
        if "mmpose" in cause and not workarounds.has_mmpose():
            fix = f"It needs mmpose: {workarounds.INSTALL_MMPOSE}"
        raise UserError(f"{files.configs[0]} can't be used ({cause}). {fix}") from error


def _import_custom_modules(config: Config) -> None:
    """mmpose's own are left out: they serve its training, and load with it where it is needed."""
    from mmengine.utils import import_modules_from_strings

    custom = config.get("custom_imports") or {}
    names = custom.get("imports") or []
    names = [names] if isinstance(names, str) else names
    if others := [name for name in names if not name.startswith("mmpose.engine.")]:
        import_modules_from_strings(others, custom.get("allow_failed_imports", False))


def _for_one_device(description: Config) -> Config:
    """Without pretrained weights, and with BatchNorm in place of its distributed form."""
    if not isinstance(description, dict):
        return "BN" if description == "SyncBN" else description
    return type(description)(
        {
            key: None if key in ("init_cfg", "pretrained") else _for_one_device(value)
            for key, value in description.items()
        }
    )
